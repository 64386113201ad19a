import csv

import openpyxl
import pandas as pd
import pytest

from dagkit.errors import InputError
from dagkit.tables.export import ENDINGS, write_table
from data.customers import CLEAN, assert_clean, sample

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1"]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_written_table_reads_back(ending, tmp_path):
    write_table(CLEAN, tmp_path / f"out{ending}")
    assert_clean(sample(tmp_path / f"out{ending}"))


@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_formulas_stay_text_in_csv(dtype, tmp_path):
    frame = pd.DataFrame({"=name": pd.Series([*FORMULAS, "-5", "a\r=1"], dtype=dtype), "x": -1.5})
    before = frame.copy()
    write_table(frame, tmp_path / "out.csv")

    with open(tmp_path / "out.csv", newline="") as file:
        names, numbers = zip(*csv.reader(file), strict=True)
    assert names == ("'=name", *(f"'{formula}" for formula in FORMULAS), "-5", "a\r=1")
    assert set(numbers[1:]) == {"-1.5"}
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.bz2", "out.csv.xz"])
@pytest.mark.parametrize("label", ["plain", 'a,"b"\tc\nd'])
def test_text_files_hold_what_pandas_would_write(name, label, tmp_path, monkeypatch):
    monkeypatch.setattr("dagkit.tables.export._CELLS_AT_ONCE", 10)
    frame = pd.DataFrame(
        {
            label: [label, None, "é"],
            "x": [0.1 + 0.2, None, -1e-300],
            "key": pd.array([2**62 + 1, 1, None], "Int64"),
            "on": [True, False, True],
            "day": pd.to_datetime(["2024-01-31", None, "2024-02-29"]),
            "plan": pd.Categorical([None, "a", "b"]),
        }
    )
    separator = "\t" if name.endswith("tsv") else ","
    write_table(frame, tmp_path / name)
    frame.to_csv(tmp_path / "expected", sep=separator, index=False)
    found, expected = (pd.read_csv(tmp_path / file, sep=separator, dtype=str) for file in (name, "expected"))
    pd.testing.assert_frame_equal(found, expected)


def test_formulas_stay_text_in_a_workbook(tmp_path):
    write_table(pd.DataFrame({"=name": [*FORMULAS, "{=1+1}"]}), tmp_path / "out.xlsx")
    (column,) = openpyxl.load_workbook(tmp_path / "out.xlsx").active.columns
    assert {cell.data_type for cell in column} == {"s"}


def test_an_input_is_never_overwritten_and_an_unknown_ending_writes_nothing(tmp_path):
    source = tmp_path / "in.csv"
    source.write_text("kept")
    with pytest.raises(InputError, match="one of the inputs"):
        write_table(CLEAN, source, [source])
    with pytest.raises(InputError, match=r"`\.parquet`"):
        write_table(CLEAN, tmp_path / "out.docx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_write_that_fails_is_reported_and_leaves_nothing(ending, tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (300, limits[1]))
    try:
        with pytest.raises(InputError, match="cannot write"):
            write_table(CLEAN, tmp_path / f"out{ending}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())
