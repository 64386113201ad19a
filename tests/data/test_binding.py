import numpy as np
import pandas as pd
import pytest

from dagkit.data.binding import bind
from dagkit.data.sample import CLUSTER, Coding
from dagkit.errors import InputError, Refusal
from dagkit.language.reading import parse
from dagkit.tables.table import open_table
from dagkit_estimators.core.design import MAX_COLUMNS
from dagkit_estimators.core.rows import ROW, collect
from data.customers import CLEAN, GRAPH, sample


def column(found, name):
    return collect(found.rows, [name])[name]


def blank(name, rows):
    return CLEAN.assign(**{name: CLEAN[name].mask(CLEAN.index.isin(rows))})


def test_gaps_are_dropped_counted_and_stated():
    found = sample(blank("spend", [3, 4]).assign(region=blank("region", [4, 9]).region))

    assert (found.read, found.used, found.gaps) == (40, 37, {"region": 2, "spend": 2})
    assert column(found, ROW).tolist() == [row for row in range(40) if row not in (3, 4, 9)]
    assert "assumes" in found.findings[0].message


def test_past_a_fifth_gaps_are_dropped_only_when_asked():
    assert sample(blank("spend", range(8))).used == 32
    with pytest.raises(Refusal, match="9 in `spend`"):
        sample(blank("spend", range(9)))
    assert sample(blank("spend", range(9)), drop_gaps=True).used == 31


def test_an_optional_node_gives_way_only_if_its_gaps_would_cost_rows():
    model = parse(GRAPH)
    costly = bind(model, blank("share", [1]), ["email", "spend"], optional=["share", "boxes"])
    assert (costly.used, costly.left_out, list(costly.variables)) == (
        40,
        ("share",),
        ["email", "spend", "boxes"],
    )

    frame = blank("share", [1]).assign(spend=blank("spend", [1]).spend)
    assert bind(model, frame, ["email", "spend"], optional=["share"]).left_out == ()


def test_a_node_that_is_not_needed_must_have_a_column_but_is_not_read():
    model = parse(GRAPH)
    assert bind(model, CLEAN.assign(share=np.inf), ["email", "spend"]).used == 40
    with pytest.raises(InputError, match="unobserved: share"):
        bind(model, CLEAN.drop(columns="share"), ["email", "spend"])


def test_a_column_is_not_lent_to_a_node_that_differs_in_case():
    with pytest.raises(InputError, match="no column `Boxes`"):
        bind(parse(GRAPH + "; Boxes -> spend"), CLEAN, ["email", "spend", "Boxes"])


def test_na_among_numbered_clusters_is_a_gap():
    found = sample(CLEAN.assign(store=["NA", *"123" * 13]), "cluster: store")
    assert (found.clusters, found.gaps) == (3, {"store": 1})


def test_a_selected_node_needs_no_column():
    assert sample(CLEAN, "selected: active; boxes -> active").variables["active"] == ()


def test_a_node_may_have_another_column_or_several():
    frame = CLEAN.rename(columns={"spend": "Spend (€)"})
    found = sample(frame.assign(a=1.5, b=CLEAN.region), 'spend [column="spend (€)"]; share [column=[a, b]]')

    assert column(found, "spend").tolist() == CLEAN.spend.tolist()
    assert [(v.name, v.levels is None) for v in found.variables["share"]] == [("a", True), ("b", False)]


def test_two_nodes_cannot_share_a_column():
    with pytest.raises(InputError, match="both stand for column `boxes`"):
        sample(CLEAN, "share [column=boxes]")


def test_numbers_are_a_category_when_the_graph_or_the_frame_says_so():
    frame = CLEAN.assign(boxes=[10, 2, 1, 2] * 10)
    expected = Coding("category", ("1", "2", "10"))
    assert sample(frame).codings["boxes"] == Coding("count")
    assert sample(frame, "boxes [type=category]").codings["boxes"] == expected
    assert sample(frame.astype({"boxes": "category"})).codings["boxes"] == expected


@pytest.mark.parametrize(
    ("labels", "extra", "options", "levels"),
    [
        (["A", "B"], "email [treated=A]", {}, ("B", "A")),
        (["A", "B"], "", {"reference": "b"}, ("B", "A")),
        ([10, 20], "", {}, ("10", "20")),
        ([1, 2], "email [treated=1]", {}, ("2", "1")),
        ([0, 1], "email [treated=0]", {}, ("1", "0")),
        ([-1, 1], "email [treated=1]", {}, ("-1", "1")),
        ([False, True], "email [treated=yes]", {}, ("false", "true")),
        (["subscribed", "unsubscribed"], "", {}, ("unsubscribed", "subscribed")),
        (["a", "b", "c", "c"], "email [treated=b]", {}, ("a or c", "b")),
    ],
)
def test_the_treated_label_becomes_one(labels, extra, options, levels):
    values = np.resize(labels, 40)
    found = sample(CLEAN.assign(email=values), extra, **options)

    assert found.codings["email"] == Coding("binary", levels)
    assert column(found, "email").tolist() == [str(value).lower() == levels[1].lower() for value in values]


def test_a_treated_value_that_is_not_there_is_refused():
    with pytest.raises(InputError, match="its values are `0` and `1`"):
        sample(CLEAN, "email [treated=sent]")


def test_the_untreated_label_or_the_reference_comes_first():
    frame = CLEAN.assign(email=["sms", "none", "email", "call"] * 10)
    assert sample(frame).codings["email"].levels == ("none", "call", "email", "sms")
    found = sample(frame, reference="sms")
    assert found.codings["email"].levels == ("sms", "call", "email", "none")
    assert column(found, "email")[:4].tolist() == [0, 3, 2, 1]


@pytest.mark.parametrize("pair", [("no", "yes"), ("control", "treated")])
def test_na_beside_two_opposite_arms_is_a_gap(pair):
    found = sample(CLEAN.assign(email=["NA", *np.resize(pair, 39)]))
    assert (found.codings["email"].levels, found.gaps) == (pair, {"email": 1})


@pytest.mark.parametrize(
    "labels", [("F", "J", "Y"), ("A", "a", "b"), ("aB1", "Ab1", "x"), ("EU", "NA", "US")]
)
def test_different_labels_stay_different(labels):
    assert set(sample(CLEAN.assign(region=np.resize(labels, 40))).codings["region"].levels) == set(labels)


def test_a_label_typed_in_another_case_is_the_same_label():
    frame = CLEAN.assign(region=["Cork", "Cork", "CORK ", "Sligo", "Mayo"] * 8)
    assert sample(frame).codings["region"].levels == ("Cork", "Mayo", "Sligo")


def test_an_outcome_of_two_amounts_keeps_them_and_one_of_two_words_is_yes_or_no():
    assert set(column(sample(CLEAN.assign(spend=[0, 50] * 20)), "spend")) == {0, 50}
    assert sample(CLEAN.assign(spend=["Yes", "No"] * 20)).codings["spend"] == Coding("binary", ("No", "Yes"))


def test_levels_and_clusters_do_not_depend_on_row_order():
    frame = CLEAN.assign(store=np.arange(40) % 7 * 10**15 + 1)
    forward, backward = sample(frame, "cluster: store"), sample(frame[::-1], "cluster: store")

    assert forward.codings == backward.codings
    assert forward.clusters == 7
    assert column(forward, CLUSTER).tolist() == column(backward, CLUSTER)[::-1].tolist()


def test_levels_and_clusters_of_dropped_rows_are_not_counted():
    frame = blank("spend", [0]).assign(region=["A", *"BCD" * 13], store=[0, *[1, 2, 3] * 13])
    found = sample(frame, "cluster: store")

    assert found.codings["region"].levels == ("B", "C", "D")
    assert set(column(found, CLUSTER)) == {0, 1, 2}


def test_numbers_are_not_copied_and_cannot_be_written_to():
    frame = CLEAN.copy()
    (spend,) = sample(frame).rows.map(lambda block: block["spend"])

    assert np.shares_memory(spend, frame.spend.to_numpy())
    assert not spend.flags.writeable
    pd.testing.assert_frame_equal(frame, CLEAN)


def test_too_many_terms_are_refused():
    rows = np.arange(3 * MAX_COLUMNS)
    labels = [f"k{row % (MAX_COLUMNS - 1)}" for row in rows]
    frame = CLEAN.iloc[rows % 40].assign(region=labels, share=labels)
    with pytest.raises(Refusal, match="group the labels of `region` and `share`"):
        sample(frame)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (20240131, "2024-01-31"),
        ("2024-03", "2024-03-01"),
        ("Mar 2024", "2024-03-01"),
        ("2024Q2", "2024-04-01"),
        ("2021-W01", "2021-01-04"),
        ("2025-W01", "2024-12-30"),
        ("3. März 2024", "2024-03-03"),
        ("03.04.2024", "2024-04-03"),
        ("Jan 1st, 2024", "2024-01-01"),
        ("1/31/2024 1:05:09 PM", "2024-01-31 13:05:09"),
    ],
)
def test_times_are_loaded_as_timestamps(written, meant):
    loaded = open_table(pd.DataFrame({"day": [written, None]})).load({"day": "time"})
    assert loaded.day[0] == pd.Timestamp(meant)
    assert loaded.day.isna().tolist() == [False, True]


def test_loading_keeps_gaps_keys_and_numbered_periods(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("Unit,Year,On\n007,1989,yes\n\n7,1990,\nx,1991,no\n")
    table = open_table(path, ["unit", "year"])
    loaded = table.load({"unit": "category", "year": "time", "on": "number"})

    assert loaded.unit.tolist() == ["007", "7", "x"]
    assert loaded.year.tolist() == [1989, 1990, 1991]
    np.testing.assert_array_equal(loaded.on, [1, np.nan, 0])
    assert [table.where(row) for row in loaded.index] == ["row 2", "row 4", "row 5"]
