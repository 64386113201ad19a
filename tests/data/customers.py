"""One small table, and ways to write it down."""

import csv
import io

import numpy as np
import pandas as pd

from dagkit.data.binding import bind
from dagkit.language.reading import parse
from dagkit.tables.options import ReadOptions
from dagkit_estimators.core.rows import collect

GRAPH = "treatment: email; outcome: spend; region, signup, boxes, share -> email, spend; email -> spend"
ROWS = 40

_random = np.random.default_rng(5)
CLEAN = pd.DataFrame(
    {
        "customer": [f"C{at:03}" for at in range(ROWS)],
        "email": _random.integers(0, 2, ROWS),
        "region": _random.choice(["Zürich", "NA", "None", "São Paulo"], ROWS),
        "signup": pd.date_range("2024-01-03", periods=ROWS, freq="5D"),
        "boxes": _random.integers(0, 9, ROWS),
        "share": _random.integers(1, 99, ROWS) / 100,
        "spend": _random.uniform(-300, 3000, ROWS).round(2),
    }
)


def sample(data, extra="", **options):
    model = parse(f"{GRAPH}\n{extra}")
    return bind(model, data, model.graph.nodes, options=ReadOptions(**options))


def assert_clean(found):
    """The sample holds the table's own values, compared with the frame and not with another reading."""
    values = collect(found.rows, list(found.variables))
    assert (found.read, found.used) == (ROWS, ROWS)
    assert found.codings["email"].kind == "binary"
    for name in ("email", "boxes", "share", "spend"):
        np.testing.assert_allclose(values[name], CLEAN[name], rtol=1e-14, err_msg=name)
    assert values["signup"].tolist() == (CLEAN.signup - pd.Timestamp(0)).dt.days.tolist()
    assert [found.codings["region"].levels[code] for code in values["region"]] == CLEAN.region.tolist()


def cells(**spell):
    """The table as rows of text, header first. A keyword says how to spell that column."""
    spell = {"signup": "{:%Y-%m-%d}".format} | spell
    columns = [[spell.get(name, str)(value) for value in CLEAN[name]] for name in CLEAN]
    return [list(CLEAN), *map(list, zip(*columns, strict=True))]


def text(rows=None, separator=",", **dialect):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n", **dialect).writerows(rows or cells())
    return out.getvalue()


def with_cell(column, row, value, rows=None):
    """The rows with one cell changed. The header is row 1, as in a spreadsheet."""
    rows = rows or cells()
    rows[row - 1][rows[0].index(column)] = value
    return rows


def saved(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def workbook(folder, **sheets):
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "table.xlsx")
    return folder / "table.xlsx"
