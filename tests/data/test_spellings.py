"""Every way of saving the table gives the table."""

import bz2
import csv
import gzip
import io
import json
import lzma
import unicodedata
import zipfile
from decimal import Decimal
from itertools import cycle
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from dagkit.tables.table import open_table
from data.customers import CLEAN, assert_clean, cells, sample, saved, text, with_cell, workbook

HEADER, *BODY = cells()
TOTALS = ["", str(CLEAN.email.sum()), "", "", str(CLEAN.boxes.sum()), "", f"{CLEAN.spend.sum():.2f}"]
FOOTER = [["Spring campaign"], ["Confidential - do not distribute"], ["Generated 8/1/2024, 9:14 AM"]]


def comma(value):
    return str(value).replace(".", ",")


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def answers(no, yes):
    no, yes = cycle(no.split("|")), cycle(yes.split("|"))
    return text(cells(email=lambda value: next(yes if value else no)))


def dated(form):
    return text(cells(signup=lambda day: day.strftime(form)))


def money(spell):
    return text(cells(spend=spell))


def lines(change):
    header, *body = text().splitlines()
    return "\n".join(change(header, body)) + "\n"


def zipped(content):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/table.csv", content)
        archive.writestr("__MACOSX/export/._table.csv", "")
    return out.getvalue()


def as_r_writes(separator):
    frame = CLEAN.set_axis([str(at + 1) for at in range(len(CLEAN))])
    return frame.to_csv(sep=separator, index_label=False, quoting=csv.QUOTE_NONNUMERIC)


def summary(label, statistic):
    email, boxes, share, spend = CLEAN[["email", "boxes", "share", "spend"]].agg(statistic).round(2)
    return [label, str(email), "", "", str(boxes), str(share), str(spend)]


def with_subtotals():
    rows = [HEADER]
    for half, part in enumerate((slice(0, 20), slice(20, None))):
        rows += [*BODY[part], [f"Half {half} Total", "", "", "", "", "", f"{CLEAN.spend[part].sum():.2f}"]]
    return text([*rows, ["Grand Total", *TOTALS[1:]]])


TEXTS = {
    "clean": text(),
    "tabs": text(separator="\t"),
    "semicolons": text(separator=";"),
    "bars": text(separator="|"),
    "semicolons and decimal commas": text(cells(spend=comma, share=comma), ";"),
    "tabs and decimal commas": text(cells(spend=comma, share=comma), "\t"),
    "quoted decimal commas": text(cells(spend=comma, share=comma)),
    "a decimal mark for each column": text(cells(spend=comma), ";"),
    "everything quoted": text(quoting=csv.QUOTE_ALL),
    "single quotes": text(quoting=csv.QUOTE_ALL, quotechar="'"),
    "apostrophes": text(cells(customer="O'Brien {}'s".format)),
    "inch marks": lines(lambda header, body: [header, *(row.replace(",", ' 5",', 1) for row in body)]),
    "doubled quotes": text(cells(customer='the "{}", Ltd'.format)),
    "backslash escapes": text(
        cells(customer='the "{}", Ltd'.format), doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL
    ),
    "line breaks in cells": text(cells(customer="{}\nsecond line".format)),
    "semicolons in cells": text(cells(customer="{};a;b;c;d;e;f;g".format)),
    "space after separator": text().replace(",", ", "),
    "space before a quotation": text(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "padded cells": text([[f" {cell}  " for cell in row] for row in cells()]),
    "no-break spaces": text([[f"{cell}\u00a0" for cell in row] for row in cells()]),
    "UTF-8 with a mark": text().encode("utf-8-sig"),
    "a mark before a quote": text([row[1:] for row in cells()], quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "UTF-16": text(separator="\t").encode("utf-16"),
    "UTF-16, big end first": ("\ufeff" + text()).encode("utf-16-be"),
    "Windows-1252": money("€{}".format).encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", text()),
    "CRLF": text().replace("\n", "\r\n"),
    "CR": text().replace("\n", "\r"),
    "CR CR LF": text().replace("\n", "\r\r\n"),
    "mixed line ends": text().replace("\n", "\r\n", 9),
    "no last line end": text().rstrip(),
    "end-of-file mark": text() + "\x1a",
    "title": "Loyalty export, spring\n\n" + text(),
    "title that names a node": "spend\n" + text(),
    "padded title": "Loyalty export,,,,,,\n,,,,,,\n" + text(),
    "padded title and semicolons": "Export, Mai;;;;;;\n" + text(cells(spend=comma, share=comma), ";"),
    "long title": "Some notes, on this export, and who made it\n" * 60 + text(separator=";"),
    "comments": "# Exported: 2024-08-01\n# Source: CRM\n" + text() + "# end\n",
    "row of groups": "Who,,,,What,,\n" + text(),
    "sep= line": "sep=;\n" + text(separator=";"),
    "code fence": f"```csv\n{text()}```\n",
    "count of rows": text() + "\n(40 rows affected)\n",
    "blank lines first": "\n\n" + text(),
    "blank lines last": text() + "\n\n",
    "blank line between": text([HEADER, *BODY[:5], [], *BODY[5:]]),
    "line of spaces": text([HEADER, *BODY[:5], ["  "], *BODY[5:]]),
    "rows of separators": text() + ",,,,,,\n" * 30,
    "repeated header": text([HEADER, *BODY[:5], HEADER, *BODY[5:]]),
    "trailing separator": text().replace("\n", ",\n"),
    "trailing separator on rows": lines(lambda header, body: [header, *(row + "," for row in body)]),
    "trailing separator on header": lines(lambda header, body: [header + ",", *body]),
    "saved index": CLEAN.to_csv(),
    "index saved twice": CLEAN.reset_index(names="Unnamed: 0").to_csv(),
    "columns reversed": text([row[::-1] for row in cells()]),
    "unneeded column twice": text([[row[0], *row] for row in cells()]),
    "upper-case header": text([[name.upper() for name in HEADER], *BODY]),
    "spaces in header": text([[f" {name.title()} " for name in HEADER], *BODY]),
    "totals last": text([*cells(), ["Total", *TOTALS[1:]]]),
    "totals first": text([HEADER, ["TOTAL:", *TOTALS[1:]], *BODY]),
    "totals after a gap": text([*cells(), [], ["Summe", *TOTALS[1:]]]),
    "totals under a node": text([*cells(), [*TOTALS[:2], "Total", *TOTALS[3:]]]),
    "totals in a column of numbers": text([*cells(), ["", "Total", *TOTALS[2:]]]),
    "averages": text([*cells(), summary("Average", "mean")]),
    "subtotals alone": with_subtotals().rpartition("Half 1")[0],
    "totals with no label": text([*cells(), TOTALS]),
    "statistics": text([*cells(), *(summary(name, name) for name in ("min", "mean", "max", "std", "sum"))]),
    "customers called Total and Max": text(
        with_cell("customer", 41, "Max", with_cell("customer", 20, "Total"))
    ),
    "guarded cells": text(cells(boxes='="{}"'.format)),
    "ticks": answers("✗", "✓"),
    "subtotals": with_subtotals(),
    "euro first": money("€{:,.2f}".format),
    "euro last": text(cells(spend=lambda v: german(v) + " €", share=comma), ";"),
    "dollars": money(lambda v: f"{'-' * (v < 0)}${abs(v):,.2f}"),
    "currency code": money("USD {:.2f}".format),
    "accounting": money(lambda v: f" $ {v:,.2f} " if v > 0 else f" $ ({-v:,.2f})"),
    "brackets": money(lambda v: f"£{v}" if v > 0 else f"(£{-v})"),
    "trailing minus": money(lambda v: f"{abs(v)}{'-' * (v < 0)}"),
    "true minus": money(lambda v: str(v).replace("-", "−")),
    "plus sign": money("{:+}".format),
    "thousands commas": money("{:,.2f}".format),
    "thousands points": text(cells(spend=german), ";"),
    "thousands spaces": text(cells(spend=lambda v: german(v).replace(".", "\u202f")), ";"),
    "thousands apostrophes": money(lambda v: f"{v:,.2f}".replace(",", "’")),
    "exponents": money("{:.8E}".format),
    "whole numbers with a point": text(cells(boxes="{}.0".format, email="{}.0".format)),
    "leading zeros": text(cells(boxes="{:03}".format)),
    "no leading zero": text(cells(share=lambda v: str(v)[1:])),
    "percent": text(cells(share="{:.0%}".format)),
    "percent after a space": text(cells(share=lambda v: f"{100 * v:.1f} %".replace(".", ",")), ";"),
    "yes/no": answers("no", "yes"),
    "TRUE/FALSE": answers("FALSE", "TRUE"),
    "Y/N": answers("N", "Y"),
    "t/f": answers("f", "t"),
    "WAHR/FALSCH": answers("FALSCH", "WAHR"),
    "mixed case": answers("no|No|NO ", "yes|Yes| YES"),
    "mixed words": answers("no|0|False|N", "yes|1|TRUE|y"),
    "control/treated": answers("Control|control", "Treated|TREATED"),
    "holdout": answers("Holdout", "Campaign"),
    "none": answers("None", "Email"),
    "negation": answers("not sent", "sent"),
    "-1/0": answers("0", "-1"),
    "day first": dated("%d/%m/%Y"),
    "month first": text(cells(signup="{0.month}/{0.day}/{0.year}".format)),
    "two-digit years": dated("%m/%d/%y"),
    "dotted dates": dated("%d.%m.%Y"),
    "year and slashes": dated("%Y/%m/%d"),
    "month's name": dated("%d %b %Y"),
    "month's name first": dated("%B %d, %Y"),
    "weekday": dated("%A, %B %d, %Y"),
    "03-Jan-24": dated("%d-%b-%y"),
    "03JAN2024": dated("%d%b%Y").replace("Jan", "JAN"),
    "midnight": dated("%Y-%m-%d 00:00:00"),
    "ISO with a zone": dated("%Y-%m-%dT00:00:00.000+02:00"),
    "twelve-hour clock": dated("%m/%d/%Y 12:00:00 AM"),
    "20240103": dated("%Y%m%d"),
    "Oracle timestamps": dated("%d-%b-%y 12.00.00.000000 AM"),
    "SAS timestamps": dated("%d%b%Y:00:00:00"),
    "named zone": dated("%Y-%m-%d 00:00:00 CET"),
    "rule under the header": text([HEADER, ["-" * len(name) for name in HEADER], *BODY]),
    "files joined with their marks": text([row[1:] for row in [HEADER, *BODY[:5]]]).encode("utf-8-sig")
    + text([row[1:] for row in [HEADER, *BODY[5:]]]).encode("utf-8-sig"),
    "report's footer": text([*cells(), [], *FOOTER], quoting=csv.QUOTE_ALL),
    "footer under a node": text([*(row[1:] for row in cells()), [], *([*row, *[""] * 5] for row in FOOTER)]),
    "gzip": gzip.compress(text().encode()),
    "bzip2": bz2.compress(text().encode(), 5),
    "xz": lzma.compress(text().encode()),
    "zstd": pa.compress(text().encode(), "zstd", asbytes=True),
    "zip": zipped(text()),
    "JSON Lines": CLEAN.to_json(orient="records", lines=True, date_format="iso"),
    "JSON Lines of text": "\n\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in BODY),
    "JSON list": CLEAN.to_json(orient="records", date_format="iso", indent=2),
    **{
        f"JSON by {orient}": CLEAN.to_json(orient=orient, date_format="iso")
        for orient in ("columns", "index", "split", "table")
    },
    "JSON Lines in a fence": "```json\n// An export\n"
    + CLEAN.to_json(orient="records", lines=True, date_format="iso")
    + "```",
    "full-width digits": money(lambda v: "".join(chr(ord(char) + 0xFEE0) for char in str(v))),
    "JSON of lists": json.dumps(dict(zip(HEADER, zip(*BODY, strict=True), strict=True)), indent=1),
    "write.table": as_r_writes(" "),
    "write.table with tabs": as_r_writes("\t"),
    "write.table with commas": as_r_writes(","),
    "write.table with no row names": text(separator=" ", quoting=csv.QUOTE_ALL),
    "spaces and a saved index": CLEAN.to_csv(sep=" "),
    "aligned columns": "".join("".join(f'"{cell}"'.rjust(14) for cell in row) + "\n" for row in cells()),
    "single quotes around text alone": text([HEADER]) + text(BODY, quoting=csv.QUOTE_ALL, quotechar="'"),
    "Parquet": CLEAN.to_parquet(),
    "Parquet in row groups": CLEAN.to_parquet(row_group_size=7),
    "Parquet with an index": CLEAN.set_index("signup").to_parquet(),
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_file_gives_the_same_table_however_it_is_saved(name, tmp_path):
    assert_clean(sample(saved(tmp_path, TEXTS[name], "table")))


@pytest.mark.parametrize("name", ["clean", "UTF-16", "gzip", "Parquet", "JSON Lines"])
def test_standard_input_takes_any_format(name, monkeypatch):
    content = TEXTS[name]
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(stream))
    assert_clean(sample("-"))


FRAMES = {
    "plain": lambda: CLEAN,
    "nullable": lambda: CLEAN.convert_dtypes(),
    "Arrow columns": lambda: CLEAN.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda: CLEAN.astype(object),
    "text": lambda: CLEAN.astype(str),
    "categorical": lambda: CLEAN.astype({"region": "category", "email": "category", "spend": "category"}),
    "unused categories": lambda: CLEAN.assign(region=pd.Categorical(CLEAN.region, ["x", *set(CLEAN.region)])),
    "booleans": lambda: CLEAN.astype({"email": bool}),
    "nullable booleans": lambda: CLEAN.astype({"email": "boolean"}),
    "narrow numbers": lambda: CLEAN.astype({"email": "uint8", "boxes": "float32"}),
    "sparse": lambda: CLEAN.astype({"boxes": "Sparse[int]"}),
    "decimals": lambda: CLEAN.assign(spend=[Decimal(str(value)) for value in CLEAN.spend]),
    "numbers and text": lambda: CLEAN.assign(spend=[f"{v:,}" if v > 1000 else v for v in CLEAN.spend]),
    "dates": lambda: CLEAN.assign(signup=CLEAN.signup.dt.date),
    "periods": lambda: CLEAN.assign(signup=CLEAN.signup.dt.to_period("D")),
    "time zone": lambda: CLEAN.assign(signup=CLEAN.signup.dt.tz_localize("Europe/Dublin")),
    "duplicate index": lambda: CLEAN.set_axis([7] * len(CLEAN)),
    "nodes in the index": lambda: CLEAN.set_index(["region", "signup"]),
    "lists in another column": lambda: CLEAN.assign(customer=[[1, "a"]] * len(CLEAN)),
    "Polars": lambda: pl.from_pandas(CLEAN),
    "lazy Polars": lambda: pl.from_pandas(CLEAN).lazy(),
    "Polars long keys": lambda: pl.from_pandas(CLEAN).with_columns(customer=pl.lit(1, pl.Int128)),
    "Polars categories": lambda: pl.from_pandas(CLEAN).cast({"region": pl.Categorical, "signup": pl.Date}),
    "Arrow": lambda: pa.table(CLEAN),
}


@pytest.mark.parametrize("name", FRAMES)
def test_a_frame_gives_the_same_table_whatever_its_types(name):
    assert_clean(sample(FRAMES[name]()))


TYPED = [HEADER, *CLEAN.astype(object).values.tolist()]
NOTES = [["About this export"], ["spend", "euro, before returns"]]
BOOKS = {
    "plain": {"Data": TYPED},
    "all text": {"Data": cells(spend="€{:,.2f}".format)},
    "later sheet": {"Notes": NOTES, "Empty": [], "Data": TYPED},
    "offset": {"Data": [[], [None, "Loyalty export"], *([None, *row] for row in TYPED)]},
    "totals and a footer": {"Data": [*TYPED, ["Total", *TOTALS[1:]], [], *FOOTER]},
    "blank row and totals": {"Data": [*TYPED[:9], [], *TYPED[9:], ["Total", *TOTALS[1:]]]},
}


@pytest.mark.parametrize("name", BOOKS)
def test_a_workbook_gives_the_same_table(name, tmp_path):
    assert_clean(sample(workbook(tmp_path, **BOOKS[name])))


@pytest.mark.parametrize("name", ["days.xls", "days.ods"])
def test_other_workbooks_are_read(name):
    found = open_table(Path(__file__).with_name(name), ["day", "spend"]).load(
        {"day": "time", "spend": "number"}
    )
    assert found.day.tolist() == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-29")]
    assert found.spend.tolist() == [1.234, 20]


@pytest.mark.parametrize("sheet", ["June", "june", 2, "2"])
def test_a_sheet_is_chosen_by_name_or_number(sheet, tmp_path):
    assert_clean(sample(workbook(tmp_path, May=TYPED[:9], June=TYPED), sheet=sheet))


@pytest.mark.parametrize("version", [114, 118])
def test_stata_value_labels_say_which_code_is_yes(version, tmp_path):
    coded = CLEAN.assign(email=2 - CLEAN.email)
    labels = {"email": {1: "yes", 2: "no"}, "boxes": {0: "none"}}
    coded.to_stata(tmp_path / "t.dta", version=version, value_labels=labels, convert_dates={"signup": "td"})
    assert_clean(sample(tmp_path / "t.dta"))


def test_a_totals_row_is_reported(tmp_path):
    (note,) = sample(saved(tmp_path, TEXTS["totals after a gap"])).findings
    assert note.code == "totals-row" and note.message.endswith("row 43")


def test_a_plan_called_total_is_a_label():
    frame = CLEAN.assign(region=["Total", "Basic", "Average", "Colgate Total"] * 10)
    found = sample(frame)
    assert found.used == 40
    assert found.codings["region"].levels == ("Average", "Basic", "Colgate Total", "Total")


@pytest.mark.parametrize("block", [150, 400])
def test_cells_that_span_lines_may_cross_the_blocks_that_arrow_reads(block, tmp_path, monkeypatch):
    monkeypatch.setattr("dagkit.tables.delimited._BLOCK_BYTES", block)
    monkeypatch.setattr("dagkit.tables.delimited._CHUNK_BYTES", 1)
    rows = cells(customer="{}\n1,1,NA,2024-01-01,1,1,1\nend".format)
    assert_clean(sample(saved(tmp_path, text(rows))))
