"""What cannot be read for certain is refused, with the column, the row and the value."""

import bz2
import gzip
import lzma

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import dagkit
from dagkit.errors import DagkitError, InputError
from dagkit.tables import compression as packed
from dagkit.tables.options import ReadOptions
from dagkit.tables.table import open_table
from dagkit_estimators.core.rows import collect
from data.customers import CLEAN, cells, sample, saved, text, with_cell, workbook

HEADER, *BODY = cells()
WORDS = {"email": ["no", "yes"].__getitem__}
THOUSANDS = cells(spend=lambda v: f"{abs(v) / 1000 + 1:.3f}", share=lambda v: str(round(100 * v)))
EARLY_DAYS = cells(signup=lambda day: f"{day.day % 12 + 1:02}/{day.month:02}/2024")
UNITS = ["key", "", "name", "date", "", "%", "EUR"]


CASES = {
    "word among numbers": (text(with_cell("spend", 7, "12o.5")), "bad-cell", "`spend` has `12o.5` in row 7"),
    "word among counts": (text(with_cell("boxes", 41, "many")), "bad-cell", "`boxes` has `many` in row 41"),
    "rows count from the top of the file": (
        "Title\n\n" + text([*with_cell("spend", 7, "tbc")[:3], [], *with_cell("spend", 7, "tbc")[3:]]),
        "bad-cell",
        "`tbc` in row 10",
    ),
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
    "a row of units": (
        text([HEADER, UNITS, *BODY]),
        "bad-cell",
        "row 2 holds units or descriptions, not values: `date` under `signup`, `%` under `share` and `EUR`",
    ),
    "one unit, under a title": (
        "Title\n" + text([HEADER, ["", "", "-", "", "", "", "EUR"], *BODY]),
        "bad-cell",
        "row 3 holds units or descriptions, not values: `EUR` under `spend`",
    ),
    "dashes for units": (
        text([HEADER, ["", "-", "", "", "-", "-", "-"], *BODY]),
        "bad-cell",
        "row 2 holds units",
    ),
    "a word in the first record": (
        text(with_cell("spend", 2, "EUR")),
        "bad-cell",
        "`spend` has `EUR` in row 2",
    ),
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
    "1.234 beside a version": (
        text([["2.1" if at else "app", *row] for at, row in enumerate(THOUSANDS)], ";"),
        "ambiguous-column",
        "`spend`",
    ),
    "dates half swapped by a spreadsheet": (
        text(cells(signup=lambda day: f"{day:%Y-%d-%m}" if day.day <= 12 else f"{day:%d/%m/%Y}")),
        "bad-cell",
        "swapped day and month",
    ),
    "a dash that may be zero": (text(with_cell("spend", 5, "-")), "bad-cell", "`-` in row 5, and no 0"),
    "lengths of time": (text(cells(spend=lambda v: f"0:07:{int(v) % 60:02}")), "bad-cell", "not a number"),
    "1/2": (text(cells(email="12".__getitem__)), "unclear-treatment", "either could mean treated"),
    "a web page called .xls": (CLEAN.to_html(), "bad-file", "web page"),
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
    "header with a unit": (
        text().replace("boxes", "Boxes (per month)"),
        "missing-column",
        "did you mean `Boxes (per month)`?",
    ),
    "no header": (text(BODY), "missing-column", "no column `region`, `signup`"),
    "one endless line": ("a," * 150_000, "too-large", "150,001 cells"),
    "empty file": ("", "empty-table", "is empty"),
    "blank file": (" \r\n\n", "empty-table", "is empty"),
    "only a header": (text([HEADER]), "empty-table", "no rows"),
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


@pytest.mark.parametrize(("other", "expected"), [("1.234;0,5", 1234), ("1.234,0.5", 1.234)])
def test_another_column_settles_the_decimal_mark(other, expected, tmp_path):
    table = open_table(saved(tmp_path, f"a{other[5]}b\n{other}\n{other}\n"))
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
    rows = [[], ["Title"], *with_cell("spend", 4, "tbc")]
    with pytest.raises(InputError, match="`tbc` in row 6"):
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
    monkeypatch.setattr(packed, "MOST_BYTES", 1500)
    with pytest.raises(InputError, match="too-large"):
        sample(saved(tmp_path, pack(text().encode())))


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, lambda data: pa.compress(data, "zstd", asbytes=True)]
)
def test_a_packed_file_past_the_limit_is_refused_at_its_start(pack, tmp_path):
    # The end is damaged, so a reader that got there would say so instead.
    content = pack(b"1,2\n" * (1 << 18)) * 5000 + b"\xff" * 9
    with pytest.raises(InputError, match="too-large"):
        sample(saved(tmp_path, content))


@pytest.mark.parametrize("cell", [" $ -   ", "- $", "$-"])
def test_a_dash_beside_a_currency_is_zero(cell):
    assert open_table(pd.DataFrame({"a": ["$5.50", cell]})).load({"a": "number"}).a.tolist() == [5.5, 0]


def test_a_dash_is_a_gap_where_zero_is_written_or_the_user_says_so(tmp_path):
    rows = with_cell("spend", 5, "-")
    assert sample(saved(tmp_path, text(rows)), drop_gaps=True).gaps == {"spend": 1}
    assert sample(saved(tmp_path, text(with_cell("spend", 6, "0", rows)))).gaps == {"spend": 1}


@pytest.mark.parametrize("days", [[45322, 45351], ["45322", "2024-02-29"]])
def test_serial_numbers_are_dates_where_a_time_is_wanted(days):
    table = open_table(pd.DataFrame({"day": days, "period": [202401, 202402]}))
    found = table.load({"day": "time", "period": "time"})
    assert found.day.tolist() == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-29")]
    assert found.period.tolist() == [202401, 202402]
    assert "`45322` is 2024-01-31" in table.findings[0].message


def test_keys_that_a_spreadsheet_has_rounded_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"`4\.21E\+15` in row 9, a long key"):
        sample(saved(tmp_path, text(with_cell("customer", 9, "4.21E+15"))), "cluster: customer")


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
def test_firsts_of_the_month_show_their_order_after_a_year(form):
    months = pd.date_range("2023-01-01", periods=13, freq="MS")
    frame = pd.DataFrame({"month": months.strftime(form)})
    assert open_table(frame).load({"month": "time"}).month.tolist() == months.tolist()
    with pytest.raises(InputError, match="day or the month"):
        open_table(frame[:12]).load({"month": "time"})


def test_an_amount_is_no_serial_number():
    assert open_table(pd.DataFrame({"pay": ["45322", "45351"]})).load({"pay": "auto"}).pay[0] == 45322


def test_short_years_on_both_sides_of_40_are_refused():
    with pytest.raises(InputError, match="century"):
        open_table(pd.DataFrame({"born": ["3/15/38", "3/15/41"]})).load({"born": "auto"})


def test_a_birth_in_55_is_in_the_last_century():
    assert open_table(pd.DataFrame({"born": ["3/15/55"]})).load({"born": "time"}).born[0].year == 1955


@pytest.mark.parametrize("form", ["%b-%y", "%y-%b", "%b %y", "%B/%y", "%b '%y", "%b %Y", "%b-%Y"])
@pytest.mark.parametrize(
    ("start", "step"), [("2023-11-01", "MS"), ("1998-01-01", "YS"), ("2019-04-01", "QS")]
)
def test_months_are_read_as_a_spreadsheet_saves_them(form, start, step):
    months = pd.date_range(start, periods=5, freq=step)
    table = open_table(pd.DataFrame({"month": months.strftime(form)}))
    for want in ("time", "auto"):
        assert table.load({"month": want}).month.tolist() == months.tolist()


@pytest.mark.parametrize("form", ["%b-%d", "%d-%b"])
@pytest.mark.parametrize(
    ("count", "step"), [(1, "D"), (20, "D"), (365, "D"), (52, "W"), (12, "MS"), (24, "SMS")]
)
def test_days_with_no_year_are_not_taken_for_months(form, count, step):
    table = open_table(
        pd.DataFrame({"day": pd.date_range("2023-07-01", periods=count, freq=step).strftime(form)})
    )
    with pytest.raises(InputError, match="in row 0, in which the number may be a year or a day"):
        table.load({"day": "time"})
    assert table.load({"day": "auto"}).day.dtype == "category"


def test_a_slip_among_short_months_is_named():
    with pytest.raises(InputError, match="`Mra-24` in row 2, among months like `Jan-24`"):
        open_table(pd.DataFrame({"month": ["Jan-24", "Feb-24", "Mra-24", "Apr-24"]})).load({"month": "time"})


def test_a_damaged_workbook_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        sample(saved(tmp_path, b"\xd0\xcf\x11\xe0" + bytes(600)))


def test_another_nodes_column_is_never_suggested():
    model = dagkit.parse("treatment: email; outcome: revenue; tenure -> email -> revenue; tenure -> revenue")
    table = pd.DataFrame({"email": [0, 1], "Revenue": [1, 2], "months": [3, 4]})

    with pytest.raises(InputError, match="no column `tenure`") as raised:
        dagkit.estimate(model, table)

    assert "did you mean" not in str(raised.value)
