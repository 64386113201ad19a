"""What a file declares is believed: value labels, missing codes, errors, merged cells and a table's log."""

import csv
import gzip
import random
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import time, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import dagkit
from dagkit.errors import InputError
from dagkit.tables.readings import Request
from dagkit.tables.table import open_table
from data.customers import CLEAN, assert_clean, cells, sample, saved, text, workbook

GRAPH = "treatment: email; outcome: spend; email -> spend\n"
_random = np.random.default_rng(2)
EMAIL = _random.integers(0, 2, 600)
SPEND = 20 + 5 * EMAIL + _random.normal(size=600)
RATING = _random.integers(1, 5, 600) + EMAIL * _random.integers(0, 2, 600)
SCALE = dict(enumerate(["Very poor", "Poor", "Fair", "Good", "Very good"], 1))


def effect(data, extra=""):
    return dagkit.estimate(dagkit.parse(GRAPH + extra), data, "naive").headline.effect


def difference(values, kept=True):
    return pytest.approx(values[(EMAIL == 1) & kept].mean() - values[(EMAIL == 0) & kept].mean())


@pytest.fixture(params=["dta", "sav"])
def labelled(request, tmp_path):
    def write(labels, **columns):
        frame = pd.DataFrame({"email": EMAIL, "spend": SPEND} | columns)
        getattr(pyreadstat, f"write_{request.param}")(frame, tmp_path / "t", variable_value_labels=labels)
        return tmp_path / "t"

    return write


@pytest.mark.parametrize("words", [("Treated", "Control"), ("Yes", "No"), ("Email", "No email")])
def test_labels_win_over_codes_that_run_backwards(labelled, words):
    assert effect(labelled({"email": dict(enumerate(words))}, email=1 - EMAIL)) == difference(SPEND)


@pytest.mark.parametrize("extra", ["", "email [treated=1]", "email [treated=Winner]"])
def test_one_is_treated_where_the_labels_do_not_say(labelled, extra):
    assert effect(labelled({"email": {0: "Loser", 1: "Winner"}}), extra) == difference(SPEND)


def test_a_label_that_is_the_name_of_its_column_means_yes(labelled):
    path = labelled({"unsent": {0: "Sent", 1: "Unsent"}}, unsent=EMAIL)
    assert effect(path, "email [column=unsent]") == difference(SPEND)


def test_an_outcome_with_backward_labels(labelled):
    bought = 1.0 * (SPEND > 22)
    assert effect(labelled({"spend": {0: "Yes", 1: "No"}}, spend=1 - bought)) == difference(bought)
    path = labelled({"spend": {0: "Bought", 1: "Did not buy"}}, spend=1 - bought)
    with pytest.raises(InputError, match="unclear-treatment"):
        effect(path)
    assert effect(path, "spend [treated=Bought]") == difference(bought)


def test_arms_that_share_a_label_are_one_arm(labelled):
    path = labelled({"email": {1: "Control", 2: "Treated", 3: "Treated"}}, email=1 + EMAIL * (1 + RATING % 2))
    assert effect(path) == difference(SPEND)


def test_towns_that_share_a_name_stay_apart(labelled):
    path = labelled({"town": {1: "Newport", 2: "Newport", 3: "Cork"}}, town=1 + RATING % 3)
    assert open_table(path).load({"town": "auto"}).town.nunique() == 3


def test_a_labelled_scale_is_an_outcome_in_its_codes(labelled):
    assert effect(labelled({"spend": SCALE}, spend=RATING)) == difference(RATING)


@pytest.mark.parametrize("scale", [SCALE, {}, {1: "Very poor", 5: "Very good"}])
@pytest.mark.parametrize(
    ("code", "label"), [(99, "Don't know"), (6, "Refused"), (8, "Ei tiedä"), (-1, "Vet ej")]
)
def test_a_labelled_code_off_the_scale_is_asked_about(labelled, scale, code, label):
    known = np.arange(600) % 20 > 0
    path = labelled({"spend": scale | {code: label}}, spend=np.where(known, RATING, code))
    reading = open_table(path).typed({"spend": Request("spend", role="outcome")}).readings["spend"]
    assert reading.suspect_codes == {code: label}
    assert effect(path, f"spend [missing=[{code}]]") == difference(RATING, known)
    assert effect(path, f'spend [missing=["{label}"]]') == difference(RATING, known)


def test_a_code_for_unknown_leaves_a_yes_no_treatment(labelled):
    known = np.arange(600) % 20 > 0
    path = labelled({"email": {1: "Yes", 2: "No", 9: "Refused"}}, email=np.where(known, 2 - EMAIL, 9))
    assert effect(path, "email [missing=[9]]") == difference(SPEND, known)


def test_codes_that_the_file_declares_missing_are_missing(tmp_path):
    known = np.arange(600) % 20 > 0
    frame = pd.DataFrame({"email": EMAIL, "spend": np.where(known, SPEND, 97)})
    pyreadstat.write_sav(frame, tmp_path / "t.sav", missing_ranges={"spend": [{"lo": 90, "hi": 99}]})
    frame["spend"] = frame.spend.astype(object).where(known, "a")
    options = {"missing_user_values": {"spend": ["a"]}, "variable_value_labels": {"spend": {"a": "Refused"}}}
    pyreadstat.write_dta(frame, tmp_path / "t.dta", **options)
    assert effect(tmp_path / "t.sav") == difference(SPEND, known)
    assert effect(tmp_path / "t.dta") == difference(SPEND, known)


@pytest.mark.parametrize("kind", ["sav", "xport", "dta"])
def test_spss_sas_and_stata_files_give_the_table(kind, tmp_path):
    getattr(pyreadstat, f"write_{kind}")(CLEAN, tmp_path / "table")
    assert_clean(sample(tmp_path / "table"))
    with pytest.raises(InputError, match="bad-file"):
        sample(saved(tmp_path, (tmp_path / "table").read_bytes()[:300]))


def test_reading_in_threads_leaves_the_warning_filters_alone(labelled):
    path = labelled({"spend": SCALE}, spend=RATING)
    effect(path)
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: open_table(path).load({"spend": "auto"}), range(40)))
    assert warnings.filters == before


@pytest.mark.parametrize("error", ["#REF!", "#VALUE!", "#DIV/0!", "#N/A"])
@pytest.mark.parametrize("column", ["region", "boxes"])
def test_a_spreadsheet_error_is_a_missing_value(error, column, tmp_path):
    frame = CLEAN.astype({column: object})
    frame.loc[:3, column] = error
    frame.to_excel(tmp_path / "t.xlsx", engine="openpyxl")
    for data in (frame, tmp_path / "t.xlsx", saved(tmp_path, frame.to_csv())):
        assert sample(data).used == len(frame) - 4


def test_a_word_that_the_graph_calls_missing_may_stand_among_numbers():
    frame = CLEAN.astype({"boxes": object})
    frame.loc[:3, "boxes"] = "Refused"
    assert sample(frame, "boxes [missing=[refused]]").used == len(frame) - 4


def test_durations_in_a_workbook_count_in_days(tmp_path):
    rows = [["long", "short", "slot"], [timedelta(hours=36), time(0, 45), time(9)], [0, time(6), time(9, 30)]]
    found = open_table(workbook(tmp_path, Data=rows)).load(dict.fromkeys(rows[0], "auto"))
    assert found.long.tolist() == [1.5, 0]
    assert found.short.tolist() == [1 / 32, 1 / 4]
    assert found.slot.tolist() == ["09:00:00", "09:30:00"]


def test_merged_row_labels_belong_to_each_of_their_rows(tmp_path):
    frame = CLEAN.sort_values("region").set_index(["region", "customer"])
    frame.to_excel(tmp_path / "t.xlsx", startrow=2, startcol=1)
    found = open_table(tmp_path / "t.xlsx", ["region", "spend"]).load({"region": "auto"})
    assert found.region.tolist() == sorted(CLEAN.region)
    with pytest.raises(InputError, match="merged"):  # as CSV, the file no longer says which cells were merged
        sample(saved(tmp_path, frame.reset_index().pipe(first_of_each_region).to_csv()))


def first_of_each_region(frame):
    return frame.assign(region=frame.region.mask(frame.region.duplicated()))


@pytest.mark.parametrize("outcome", ["spend", "after", "spend_after"])
def test_a_merged_header_is_named_as_the_cause(outcome, tmp_path):
    book = openpyxl.Workbook()
    for row in [["email", "spend"], [None, "before", "after"], *zip(EMAIL, SPEND, SPEND, strict=True)]:
        book.active.append(row)
    book.active.merge_cells("A1:A2")
    book.active.merge_cells("B1:C1")
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="merged"):
        effect(tmp_path / "t.xlsx", f"spend [column={outcome}]")


def test_a_delta_table_gives_its_current_rows(tmp_path):
    deltalake = pytest.importorskip("deltalake")
    frame = pd.DataFrame({"email": EMAIL, "spend": SPEND, "town": np.where(RATING > 2, "São Paulo", "a/b")})
    path = tmp_path / "my table"
    deltalake.write_deltalake(path, frame.assign(spend=9.0 * EMAIL), partition_by=["town"])
    deltalake.write_deltalake(path, frame, partition_by=["town"], mode="overwrite")
    assert effect(path) == difference(SPEND)
    assert set(open_table(path).load({"town": "auto"}).town) == set(frame.town)
    with pytest.raises(InputError, match="Delta Lake"):
        effect(next(path.glob("town=*")))


@pytest.mark.parametrize(
    "log", ["metadata/v2.metadata.json", ".hoodie/x", "_delta_log/00000000000000000000.json"]
)
def test_a_folder_whose_log_cannot_be_read_is_refused(log, tmp_path):
    pytest.importorskip("distributed")
    CLEAN.to_parquet(tmp_path / "part.parquet")
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).write_text("{")
    with pytest.raises(InputError, match=r"Iceberg|Hudi|Delta"):
        effect(tmp_path)


def test_a_stray_cell_far_down_a_sheet_is_refused_before_it_fills_the_memory(tmp_path):
    book = openpyxl.Workbook()
    for row in cells():
        book.active.append(row)
    book.active["CL1048576"].number_format = "0.0"
    book.save(tmp_path / "formatted.xlsx")
    book.active["CL1048576"] = "x"
    book.save(tmp_path / "stray.xlsx")
    assert_clean(sample(tmp_path / "formatted.xlsx"))
    with pytest.raises(InputError, match=r"too-large.*row 1,048,576 and column 90"):
        sample(tmp_path / "stray.xlsx")


def test_so_is_one_in_an_open_document(tmp_path):
    stray = (
        b'<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
        b'<table:table-row><table:table-cell table:number-columns-repeated="89"/>'
        b'<table:table-cell office:value-type="float" office:value="1"/></table:table-row></table:table>'
    )
    with (
        zipfile.ZipFile(Path(__file__).with_name("days.ods")) as old,
        zipfile.ZipFile(tmp_path / "t", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</table:table>", stray))
    with pytest.raises(InputError, match=r"too-large.*column 90"):
        sample(tmp_path / "t")


def test_a_small_file_that_unpacks_to_gigabytes_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"too-large.*100 times"):
        sample(saved(tmp_path, gzip.compress(b"1,2\n" * (1 << 20)) * 760))


IDLE = [
    *[
        "'tis",
        "'a', 'b'",
        "C:\\dir\\",
        'a \\"b\\"',
        "1,5",
        "2.5",
        "1.234",
        "a;b;c;d;e;f;g;h;i",
        "a|b",
        "a\tb",
    ],
    *["email", "# note", "03/14/2024", "two\nlines", '5"', " ", "", "{", "NA"],
]


@pytest.mark.parametrize("separator", ",;\t|")
def test_other_columns_change_neither_the_dialect_nor_the_numbers(separator, tmp_path):
    rng = random.Random(separator)
    for _ in range(15):
        rows = cells()
        for _ in range(rng.randint(1, 3)):
            at, words = rng.randint(0, len(rows[0])), rng.sample(IDLE, 2)
            for row, word in zip(
                rows, [rng.choice(IDLE[:10]), *rng.choices(words, k=len(CLEAN))], strict=True
            ):
                row.insert(at, word)
        assert_clean(sample(saved(tmp_path, text(rows, separator))))


@pytest.mark.parametrize("other", ["0,5", "0.5"])
def test_another_column_does_not_settle_the_decimal_mark(other, tmp_path):
    path = saved(tmp_path, "email\tspend\tother\n" + f"0\t1.234\t{other}\n1\t2.345\t{other}\n" * 9)
    with pytest.raises(InputError, match="ambiguous-column"):
        effect(path)


def test_ditto_marks_in_another_column_do_not_swallow_rows(tmp_path):
    content = text().replace("C010", '"').replace("C020", '"')
    with pytest.raises(InputError, match=r"bad-row.*row 12"):
        sample(saved(tmp_path, content))


@pytest.mark.parametrize("kind", ["frame", "csv", "parquet", "json", "folder", "dask"])
def test_every_source_gives_its_first_rows(kind, tmp_path, monkeypatch):
    for module in ("source", "partitions"):
        monkeypatch.setattr(f"dagkit.tables.{module}.TOP_ROWS", 5)
    (tmp_path / "folder").mkdir()
    CLEAN.to_csv(tmp_path / "csv", index=False)
    CLEAN.to_json(tmp_path / "json", date_format="iso")
    CLEAN.to_parquet(tmp_path / "parquet")
    CLEAN.to_parquet(tmp_path / "folder/a.parquet")
    frames = {"frame": CLEAN, "dask": pytest.importorskip("dask.dataframe").from_pandas(CLEAN, 2)}
    source = open_table(frames.get(kind, tmp_path / kind), ["email", "spend"]).source
    assert source.top([0])[0].to_pylist() == CLEAN.customer[:5].tolist()


def test_in_a_file_from_r_a_bare_na_is_missing_and_a_quoted_one_is_a_label(tmp_path):
    content = CLEAN.to_csv(quoting=csv.QUOTE_NONNUMERIC).replace('"None"', "NA")
    found = sample(saved(tmp_path, content), drop_gaps=True)
    assert found.used == (CLEAN.region != "None").sum()
    assert "NA" in found.codings["region"].levels


def test_json_holds_a_time_as_milliseconds(tmp_path):
    content = CLEAN.assign(signup=CLEAN.signup.dt.as_unit("ms").astype("int64")).to_json()
    found = open_table(saved(tmp_path, content)).load({"signup": "time"})
    assert found.signup.tolist() == CLEAN.signup.tolist()
