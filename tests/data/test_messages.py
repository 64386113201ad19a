"""What cannot be read for certain is refused, with the column, the row and the value."""

import gzip

import numpy as np
import pandas as pd
import pytest

from dagkit.data import formats
from dagkit.data.options import ReadOptions
from dagkit.data.table import open_table
from dagkit.errors import DagkitError, InputError
from dagkit_estimators.rows import collect
from data.customers import CLEAN, cells, sample, saved, text, with_cell, workbook

HEADER, *BODY = cells()
WORDS = {"email": ["no", "yes"].__getitem__}
THOUSANDS = cells(spend=lambda v: f"{abs(v) / 1000 + 1:.3f}", share=lambda v: str(round(100 * v)))
EARLY_DAYS = cells(signup=lambda day: f"{day.day % 12 + 1:02}/{day.month:02}/2024")
SUMS = ["", CLEAN.email.sum(), "NA", "2024-09-09", CLEAN.boxes.sum(), 1, 1]

CASES = {
    "word among numbers": (text(with_cell("spend", 7, "12o.5")), "bad-cell", "`spend` has `12o.5` in row 7"),
    "word among counts": (text(with_cell("boxes", 41, "many")), "bad-cell", "`boxes` has `many` in row 41"),
    "rows count from the top of the file": (
        "Title\n\n" + text([*with_cell("spend", 7, "tbc")[:3], [], *with_cell("spend", 7, "tbc")[3:]]),
        "bad-cell",
        "`tbc` in row 10",
    ),
    "spreadsheet error": (text(with_cell("spend", 3, "#DIV/0!")), "bad-cell", "`#DIV/0!` in row 3"),
    "infinity": (text(with_cell("spend", 3, "-inf")), "bad-cell", "`-inf` in row 3"),
    "infinity in text": (
        text(with_cell("spend", 3, "1e999", cells(spend="${}".format))),
        "bad-cell",
        "`1e999`",
    ),
    "too many digits": (text(with_cell("spend", 3, "€" + "9" * 400)), "bad-cell", "not a finite number"),
    "two decimal marks": (text(with_cell("spend", 9, "12,5")), "bad-cell", "`12,5` in row 9"),
    "two currencies": (
        text(with_cell("spend", 9, "$5", cells(spend="€{}".format))),
        "bad-cell",
        "`$5` in row 9",
    ),
    "percent and bare": (text(with_cell("share", 9, "12%")), "bad-cell", "`12%` in row 9"),
    "misplaced thousands": (text(with_cell("spend", 9, "1,23,4.5")), "bad-cell", "`1,23,4.5` in row 9"),
    "units throughout": (text(cells(spend="{} pts".format)), "bad-cell", "pts` in row 2"),
    "no such day": (text(with_cell("signup", 4, "2024-02-30")), "bad-cell", "`2024-02-30` in row 4"),
    "two orders of date": (
        text(with_cell("signup", 4, "01/31/2024", cells(signup="{:%d/%m/%Y}".format))),
        "bad-cell",
        "`01/31/2024` in row 4",
    ),
    "slip in yes/no": (text(with_cell("email", 5, "yse", cells(**WORDS))), "bad-cell", "`yse` in row 5"),
    "slip in 0/1": (text(with_cell("email", 5, "11")), "bad-cell", "`email` has `11` in row 5"),
    "1.234 throughout": (text(THOUSANDS, ";"), "ambiguous-column", "--decimal comma"),
    "1,234 throughout": (text(THOUSANDS, ";").replace(".", ","), "ambiguous-column", "`spend`"),
    "03/04/2024 throughout": (text(EARLY_DAYS), "ambiguous-column", "--dates day-first"),
    "short row": (text([HEADER, *BODY[:4], BODY[4][:-2], *BODY[5:]]), "bad-row", "row 6 of"),
    "long row": (text([HEADER, *BODY[:4], [*BODY[4], "9"], *BODY[5:]]), "bad-row", "8 cells, not 7"),
    "long first row": (text([HEADER, [*BODY[0], ""], *BODY[1:]]), "bad-row", "row 3 of"),
    "file cut short": (text()[:-30], "bad-row", "row 41 of"),
    "open quotation": (
        text([[*row[1:], row[0]] for row in cells()]).replace("C010", '"C010'),
        "bad-row",
        "row 12 of",
    ),
    "header twice": (text([[*row, row[-1]] for row in cells()]), "duplicate-column", "`spend` (column 8)"),
    "near miss": (text().replace("boxes", "boxs"), "missing-column", "did you mean `boxs`?"),
    "no header": (text(BODY), "missing-column", "no column `region`, `signup`"),
    "one endless line": ("a," * 150_000, "too-large", "150,001 cells"),
    "empty file": ("", "empty-table", "is empty"),
    "blank file": (" \r\n\n", "empty-table", "is empty"),
    "only a header": (text([HEADER]), "empty-table", "no rows"),
    "totals with no label": (text([*cells(), SUMS]), "totals-row", "in row 42"),
    "identifier": (
        CLEAN.assign(region=CLEAN.customer).to_csv(),
        "identifier-column",
        "`C000` in row 2",
    ),
    "A/B": (text(cells(email="AB".__getitem__)), "unclear-treatment", 'email [treated="B"]'),
    "everyone treated": (text(cells(email=lambda _: "yes")), "no-variation", "`yes` in every row"),
    "outcome of labels": (text(cells(spend=lambda v: "abc"[int(v) % 3])), "bad-cell", "holds labels"),
    "a picture": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "bad-file", "not a table"),
    "half a gzip": (gzip.compress(text().encode())[:200], "bad-file", "cut short"),
    "half a Parquet file": (CLEAN.to_parquet()[:900], "bad-file", "cut short"),
    "broken JSON": ('{"email": 1}\n{"email": \n', "bad-row", "line 2 of"),
    "deep JSON": ('{"email": ' + "[" * 100_000, "bad-file", "cannot read"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_message_names_the_cause(name, tmp_path):
    content, code, words = CASES[name]
    with pytest.raises(DagkitError) as caught:
        sample(saved(tmp_path, content, "table"))
    assert caught.value.findings[0].code == code
    assert words in str(caught.value)


@pytest.mark.parametrize(("decimal", "scale"), [("point", 1), ("comma", 1000)])
def test_an_option_settles_the_decimal_mark(decimal, scale, tmp_path):
    found = sample(saved(tmp_path, text(THOUSANDS, ";")), decimal=decimal)
    expected = [scale * float(row[-1]) for row in THOUSANDS[1:]]
    np.testing.assert_allclose(collect(found.rows, ["spend"])["spend"], expected)


@pytest.mark.parametrize(("other", "expected"), [("0,5", 1234), ("0.5", 1.234)])
def test_another_column_settles_the_decimal_mark(other, expected, tmp_path):
    table = open_table(saved(tmp_path, f"a;b\n1.234;{other}\n2.345;{other}\n"))
    assert table.load({"a": "number"}).a[0] == expected


def test_the_option_outweighs_another_column(tmp_path):
    table = open_table(saved(tmp_path, "a;b\n1.234;0.5\n2.345;0.5\n"), options=ReadOptions(decimal="comma"))
    assert table.load({"a": "number", "b": "number"}).values.tolist() == [[1234, 0.5], [2345, 0.5]]


def test_thousands_that_begin_far_down_a_file_are_not_decimals(tmp_path):
    with pytest.raises(InputError, match=r"`1\.234` in row 1002"):
        open_table(saved(tmp_path, "a;b\n" + "12;x\n" * 1000 + "1.234;x\n")).load({"a": "number"})


@pytest.mark.parametrize(("dates", "expected"), [("day-first", "2024-04-03"), ("month-first", "2024-03-04")])
def test_an_option_settles_the_order_of_dates(dates, expected):
    table = open_table(pd.DataFrame({"day": ["03/04/2024"]}), options=ReadOptions(dates=dates))
    assert table.load({"day": "time"}).day[0] == pd.Timestamp(expected)


def test_a_workbook_counts_rows_as_the_sheet_does(tmp_path):
    rows = [[], ["Title"], *with_cell("spend", 4, "#REF!")]
    with pytest.raises(InputError, match="`#REF!` in row 6"):
        sample(workbook(tmp_path, Data=rows))


def test_two_sheets_with_the_columns_need_a_choice(tmp_path):
    book = workbook(tmp_path, May=cells(), June=cells())
    with pytest.raises(InputError, match=r"`May` and `June`(.|\n)*--sheet"):
        sample(book)
    with pytest.raises(InputError, match="did you mean `June`"):
        sample(book, sheet="Jnue")


def test_a_frame_names_the_position_and_the_index():
    frame = CLEAN.set_index("customer")
    frame.loc["C007", "spend"] = np.inf
    with pytest.raises(InputError, match=r"`spend` has `inf` in row 7 \(index C007\)"):
        sample(frame)


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    saved(tmp_path, text(), "customers.csv")
    with pytest.raises(InputError, match=r"did you mean `customers\.csv`"):
        sample(tmp_path / "customer.csv")


@pytest.mark.parametrize("data", [None, [1, 2], CLEAN.spend, CLEAN.values])
def test_what_is_no_table_is_refused(data):
    with pytest.raises(InputError, match="give a pandas, Polars or Dask frame"):
        sample(data)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_past_the_limit_is_refused(pack, tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MOST_BYTES", 1500)
    with pytest.raises(InputError, match="too-large"):
        sample(saved(tmp_path, pack(text().encode())))
