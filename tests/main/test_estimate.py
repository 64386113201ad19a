"""What the graph decides in an analysis: the methods, the headline, segments and cross-checks."""

import math

import numpy as np
import pandas as pd
import pytest

import dagkit
from dagkit.render.phrases import answer

QUESTION = "treatment: x; outcome: y; x -> y\n"


def draws(count=3_000, seed=0):
    random = np.random.default_rng(seed)
    return (lambda: random.normal(size=count)), (lambda index: (random.logistic(size=count) < index) * 1)


def confounded(effect=2.0, count=3_000):
    noise, coin = draws(count)
    c = noise()
    x = coin(c)
    return pd.DataFrame({"c": c, "x": x, "y": effect * x + 2 * c + noise()})


FORK = dagkit.parse(QUESTION + "c -> x, y")


def codes(analysis):
    return {finding.code for finding in analysis.findings}


def screen(analysis):
    return " ".join(repr(analysis).split())


def near(estimate, truth):
    return abs(estimate.effect - truth) < 3.5 * estimate.se


def test_two_arms_get_matching_and_an_amount_gets_regression():
    table = confounded()
    assert [e.method for e in dagkit.estimate(FORK, table)] == ["naive", "psm", "aipw"]
    amount = table.assign(x=table["c"] + np.random.default_rng(5).normal(size=len(table)))
    analysis = dagkit.estimate(FORK, amount.assign(y=3 * amount["x"] + amount["y"] - 2 * table["x"]))
    assert [e.method for e in analysis] == ["naive", "regression"]
    assert near(analysis.headline, 3) and "ne more unit of `x`" in answer(analysis)


def test_asking_for_an_instrument_where_there_is_none_says_what_would_work():
    with pytest.raises(dagkit.Refusal, match=r"(?s)needs an instrument.*adjust for `c`"):
        dagkit.estimate(FORK, confounded(), "iv")


def test_an_unidentified_effect_is_refused_unless_the_cause_is_assumed_away():
    model = dagkit.parse(QUESTION + "c -> x, y; x <-> y")
    with pytest.raises(dagkit.Refusal, match="not-identified"):
        dagkit.estimate(model, confounded())

    analysis = dagkit.estimate(model, confounded(), assume_no="x <-> y")
    assert not analysis.headline.identified and answer(analysis).startswith("Assuming no `x <-> y`")


def test_a_graph_with_no_causal_path_gives_no_measured_zero():
    with pytest.raises(dagkit.Refusal, match="no-causal-path"):
        dagkit.estimate(dagkit.parse("treatment: x; outcome: y; c -> x, y"), confounded())


@pytest.mark.parametrize(("effect", "words"), [(2, "raised"), (-2, "lowered"), (0, "Zero is not ruled out")])
def test_the_words_follow_the_interval(effect, words):
    analysis = dagkit.estimate(FORK, confounded(effect), "aipw")
    assert analysis.headline.excludes_zero == bool(effect)
    assert words in answer(analysis)


def test_an_instrument_that_moves_nothing_bounds_nothing():
    table = confounded().assign(z=lambda rows: rows.sort_values("x").groupby("x").cumcount() % 2)
    analysis = dagkit.estimate(dagkit.parse(QUESTION + "z -> x <-> y"), table)

    assert math.isinf(analysis.headline.high) and "no bound" in answer(analysis)
    assert "no figure to quote" in screen(analysis) and "selection" not in screen(analysis)
    assert analysis.to_dict()["estimates"][1]["high"] is None


def test_a_precision_variable_with_gaps_is_left_out_and_costs_no_rows():
    table = confounded().assign(p=lambda rows: rows["c"].sample(frac=0.5, random_state=0) ** 2)
    analysis = dagkit.estimate(dagkit.parse(QUESTION + "c -> x, y; p -> y"), table)

    assert analysis.headline.adjusted == ("c",) and analysis.rows_used == len(table)
    assert "missing values" in analysis.left_out["p"]


def test_each_label_of_a_treatment_is_compared_with_the_untreated_one():
    noise, _ = draws(4_000)
    c = noise()
    arm = np.digitize(c + 2 * noise(), [-1, 1])
    table = pd.DataFrame(
        {"c": c, "x": np.array(["none", "email", "call"])[arm], "y": 2 * arm + 3 * c + noise()}
    )
    analysis = dagkit.estimate(FORK, table)

    assert near(analysis["psm", "email vs none"], 2) and near(analysis["psm", "call vs none"], 4)
    assert not near(analysis["naive", "call vs none"], 4)


def test_segments_show_an_effect_that_differs():
    table = confounded().assign(plan=lambda rows: np.where(rows.index % 3, "basic", "pro"))
    table["y"] += 3 * table["x"] * (table["plan"] == "pro")
    analysis = dagkit.estimate(dagkit.parse(QUESTION + "c -> x, y; plan -> y"), table, by="plan")

    basic, pro = analysis.segments
    assert (basic.segment, pro.segment) == ("plan = basic", "plan = pro")
    assert near(basic, 2) and near(pro, 5) and analysis.details["segments_differ_p"] < 1e-6


def test_segmenting_on_a_collider_needs_the_control_that_closes_its_path():
    noise, coin = draws(8_000)
    a, b = noise(), noise()
    x = coin(1.5 * a)
    table = pd.DataFrame({"a": a, "m": (a + b > 0) * 1, "x": x, "y": 2 * x + 4 * b + noise()})
    model = dagkit.parse(QUESTION + "unobserved: b; x <- a -> m <- b -> y")

    segments = dagkit.estimate(model, table, by="m").segments
    assert len(segments) == 2 and all("a" in segment.adjusted and near(segment, 2) for segment in segments)
    with pytest.raises(dagkit.Refusal, match="within a segment of `m`"):
        dagkit.estimate(model, table, adjust=(), by="m")


@pytest.mark.parametrize(("by", "words"), [("opened", "email -> opened"), ("shoe", "not in the graph")])
def test_a_segment_that_the_treatment_may_cause_is_refused(by, words):
    with pytest.raises(dagkit.DagkitError, match=words):
        dagkit.estimate(*dagkit.example(), by=by)


@pytest.mark.parametrize("leak", [0, 1])
def test_a_placebo_outcome_reveals_a_missing_confounder(leak):
    noise, coin = draws()
    c, u = noise(), noise()
    x = coin(c + leak * u)
    table = pd.DataFrame({"c": c, "x": x, "before": c + u + noise(), "y": x + c + u + noise()})
    analysis = dagkit.estimate(dagkit.parse(QUESTION + "c -> x, y, before"), table)

    assert [test["y"] for test in analysis.details["placebos"]] == ["before"]
    assert ("contradicted-by-data" in codes(analysis)) == bool(leak)


@pytest.mark.parametrize("leak", [0, 2])
def test_valid_sets_disagree_when_an_arrow_is_missing(leak):
    noise, coin = draws()
    a = noise()
    b, x = a + noise(), coin(a)
    table = pd.DataFrame({"a": a, "b": b, "x": x, "y": x + b + leak * a + noise()})
    analysis = dagkit.estimate(dagkit.parse(QUESTION + "x <- a -> b -> y"), table)

    assert [(other["adjusted"], other["agrees"]) for other in analysis.details["other_sets"]] == [
        (["a"], not leak)
    ]


@pytest.mark.parametrize("leak", [0, 3])
def test_methods_disagree_when_the_graph_misses_a_confounder(leak):
    noise, coin = draws()
    z, u = coin(0), noise()
    x = coin(3 * z - 1.5 + u)
    table = pd.DataFrame({"z": z, "x": x, "y": x + leak * u + noise()})

    assert ("methods-disagree" in codes(dagkit.estimate(dagkit.parse(QUESTION + "z -> x"), table))) == bool(
        leak
    )


def test_the_rows_of_one_unit_are_clustered_unasked():
    table = pd.concat([confounded(count=500).assign(shop=range(500), week=week) for week in range(9)])
    panel = dagkit.estimate(dagkit.parse(QUESTION + "c -> x, y; unit: shop; time: week"), table, "regression")

    one_week = dagkit.estimate(FORK, confounded(count=500), "regression")
    assert panel.headline.se == pytest.approx(one_week.headline.se, rel=0.1)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ({"method": "pms"}, "no method `pms`"),
        ({"estimand": "late"}, "`att` or `ate`"),
        ({"calliper": 0.2}, "did you mean `caliper`"),
        ({"neighbours": 0}, "a whole number from 1"),
        ({"method": "ipw", "caliper": 0.2}, "no effect on `ipw`"),
        ({"liml": True}, "an option of `iv`"),
        ({"method": ["psm", "synth"]}, "different kinds of table"),
    ],
)
def test_a_call_that_makes_no_sense_is_an_input_error(call, words):
    with pytest.raises(dagkit.InputError, match=words):
        dagkit.estimate(FORK, confounded(count=200), **call)


def instrumented(tie=0):
    """`z` moves `x`, and is tied to `c` as strongly as asked. `early` moves `z`."""
    noise, coin = draws(4_000)
    c, u, early = noise(), noise(), noise()
    z = coin(tie * c + 2 * early)
    x = coin(3 * z - 1.5 + u)
    return pd.DataFrame({"c": c, "early": early, "z": z, "x": x, "y": 2 * x + u + 3 * c + noise()})


NUDGED = QUESTION + "early -> z -> x <-> y; c -> y"


def test_own_controls_that_need_the_assumption_are_used_and_marked():
    model = dagkit.parse(QUESTION + "unobserved: u; x <- b <- u -> y; c -> x, y; adjust: c")
    analysis = dagkit.estimate(model, confounded().assign(b=draws(seed=1)[0]()), "psm", assume_no="u")

    assert (analysis.headline.adjusted, analysis.headline.assumes) == (("c",), ("no u",))
    assert "open-backdoor" in codes(analysis) & codes(dagkit.check(model, assume_no="u"))


def test_any_instrument_of_the_graph_can_be_chosen_and_no_other_node():
    table = instrumented().assign(z=lambda rows: rows["z"].mask(rows.index < 9))
    analysis = dagkit.estimate(dagkit.parse(NUDGED), table, instruments="early")
    assert analysis["iv"].details["instruments"] == ["early"] and near(analysis["iv"], 2)
    assert analysis.rows_used == len(table)

    with pytest.raises(dagkit.Refusal, match=r"(?s)`c` is no instrument.*c -> y.*offers `early` and `z`"):
        dagkit.estimate(dagkit.parse(NUDGED), table, instruments="c")


@pytest.mark.parametrize("estimand", [None, "ate", "att"])
def test_an_instrument_says_that_it_cannot_give_the_estimand_asked_for(estimand):
    analysis = dagkit.estimate(dagkit.parse(NUDGED), instrumented(), estimand=estimand)
    assert analysis.headline.estimand == "LATE" and ("other-estimand" in codes(analysis)) == bool(estimand)


@pytest.mark.parametrize("tie", [0, 1])
def test_a_headline_that_failed_its_check_is_not_offered_for_quoting(tie):
    shown = screen(dagkit.estimate(dagkit.parse(NUDGED), instrumented(tie), margin=0.5, cost=10))
    assert shown.count("caution: the instrument does not look random") == 2 * tie
    assert ("Quote `iv`" in shown) != bool(tie)


def test_the_mediator_of_a_direct_effect_is_said_to_be_used():
    table = confounded()
    table["m"] = table.x + draws(seed=1)[0]()

    analysis = dagkit.estimate(dagkit.parse(QUESTION + "c -> x, y; x -> m -> y"), table, "direct")

    assert analysis.left_out["m"] == "used as the mediator"


def test_the_controls_of_an_instrument_are_not_also_left_out():
    analysis = dagkit.estimate(dagkit.parse(NUDGED + ", z"), instrumented(tie=1))

    assert analysis["iv"].adjusted == ("c",) and "c" not in analysis.left_out
    assert analysis.left_out["z"] == "used as the instrument"


def test_gaps_in_the_instrument_of_a_cross_check_cost_the_headline_no_rows():
    table = confounded().assign(z=lambda rows: draws(seed=1)[1](0), before=np.nan)
    table.loc[::3, "z"] = np.nan
    analysis = dagkit.estimate(dagkit.parse(QUESTION + "c -> x, y, before; z -> x"), table)

    assert analysis.rows_used == len(table) and "iv" not in analysis
    assert "cross-check by `iv` was not run" in screen(analysis) and "precision" not in screen(analysis)


def test_when_matching_fails_the_instrument_leads_and_the_failure_is_told_once():
    table = instrumented().assign(c=lambda rows: rows["x"] + 0.01 * rows["c"])
    analysis = dagkit.estimate(dagkit.parse(QUESTION + "c -> x, y; z -> x"), table)

    (failure,) = (finding for finding in analysis.findings if finding.code == "poor-overlap")
    assert analysis.headline.method == "iv" and failure.message.startswith("`psm` and `aipw` gave no")


def test_the_luck_of_a_randomised_trial_is_not_called_selection():
    noise, coin = draws(1_000, seed=2)
    c, x = noise(), coin(0)
    table = pd.DataFrame({"c": c, "x": x, "y": 2 * x + 30 * c + noise()})
    analysis = dagkit.estimate(dagkit.parse(QUESTION + "c -> y"), table, "regression")

    assert not analysis.headline.low < analysis["naive"].effect < analysis.headline.high
    assert "within its margin of error" in screen(analysis) and "selection" not in screen(analysis)


def test_segments_carry_their_assumption_and_cannot_split_the_instrument():
    model, table = dagkit.example()
    shown = screen(dagkit.estimate(model, table, "aipw", assume_no="intent", by="newsletter"))
    assert shown.partition("By `newsletter`")[2].count("assuming no `intent`") == 2

    with pytest.raises(dagkit.Refusal, match="`slot` is the instrument"):
        dagkit.estimate(model, table, by="slot")


@pytest.mark.parametrize("by", ["both", "d"])
def test_a_node_of_several_columns_makes_no_segments(by):
    with pytest.raises(dagkit.Refusal, match="a node of its own"):
        dagkit.estimate(dagkit.parse(QUESTION + "both -> x, y; both [column=[c, d]]"), confounded(), by=by)


def test_rows_dropped_for_gaps_still_count_against_the_whole_cost():
    table = confounded(count=10_000)
    cost = 0.92 * 2 * table["x"].sum()
    table.loc[::6, "c"] = np.nan
    decision = dagkit.estimate(FORK, table, "aipw", margin=1, cost=cost).decision

    assert decision.treated == pytest.approx(table["x"].sum(), rel=0.02) and decision.verdict == "pays"


def test_a_control_chosen_for_precision_is_not_called_irrelevant():
    model = dagkit.parse(QUESTION + "unobserved: u; u -> y, p; q <-> y; far -> away")
    roles = dagkit.roles(model)

    assert set(dagkit.adjustment_set(model)) == {"p", "q"}
    assert [(role, role.path) for role in roles["p"]] == [("predictor of outcome", "p <- u -> y")]
    assert "predictor of outcome" in roles["q"] and "irrelevant" in roles["far"]
