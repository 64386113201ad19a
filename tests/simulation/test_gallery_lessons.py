"""Each graph in the gallery teaches what it says, in the graph's verdict and in the numbers."""

import re
from functools import cache

import numpy as np
import pytest

from dagkit.designs.rows.any_controls import attempt, bind_for_controls
from dagkit.identify.plan import make_plan
from dagkit.language import gallery
from dagkit.language.reading import parse
from dagkit.simulation.experiment import compare_controls
from dagkit.simulation.sampling import simulate
from dagkit.simulation.truth import truth_of

# For each choice of controls, whether the estimate lands on the truth (0), above it or below it.
LESSONS = {
    "fork": {"": 1, "loyalty": 0},
    "chain": {"": 0, "visits": -1},
    "collider": {"": 0, "review": -1},
    "collider-descendant": {"": 0, "points": -1},
    "m-bias": {"": 0, "online_billing": -1},
    "butterfly": {"": 1, "past_orders": -1, "past_orders tenure": 0, "past_orders income": 0},
    "simpson": {"": -1, "phone": 0},
    "berkson": {"": -1},
    "survivorship": {"": 1},
    "front-door": {"": 1},
    "napkin": {"": 1, "tier": -1, "last_year": -1},
    "bias-amplification": {"": 1, "budget": 1},
    "table-2-fallacy": {"": 1, "income education": 0},
    "location": {"": 1, "near_store": 1},
    "encouragement": {"": 1, "invited": 1},
    "conditional-instrument": {"": 1, "home_market": 1},
    "leaky-instrument": {"": 1, "invited": 1},
    "hidden-confounder": {"": 1},
    "proxy-confounder": {"": 1, "page_views": 1},
    "blocked-backdoor": {"": -1, "churn_score": 0},
    "mediator-confounder": {"": 1, "high_season": 0},
    "precision-control": {"": 0, "last_year": 0},
    "treatment-predictor": {"": 0, "monday": 0},
    "mediator-proxy": {"": 0, "cookies": -1},
    "outcome-descendant": {"": 0, "vip": -1},
    "harmless-descendant": {"": 0, "postage": 0},
    "opened-paradox": {"": 0, "opened": -1},
    "feedback": {"": 1, "sales_jan": 0},
    "cheapest-controls": {"": 1, "postcode_score": 0, "income": 0, "savings": 0},
    "corrib": {"": 1, "boxes newsletter": 1},
    "free-shipping": {"": 1, "plan sessions yearly_purchases": 0},
}
ROWS = 20_000


def model(name):
    return parse(gallery.text(name))


@cache
def table(name):
    return simulate(model(name), ROWS)


@cache
def truth(name):
    return truth_of(model(name), rows=ROWS).ate


def tried(name, controls=""):
    return attempt(model(name), bind_for_controls(model(name), table(name)), controls.split())


def effect(name, controls=""):
    return tried(name, controls).estimate.effect


def wald(name, instrument, within=None):
    rows = table(name).astype(float)
    if within:
        rows = rows - rows.groupby(within).transform("mean")
    (treatment,), (outcome,) = model(name).treatments, model(name).outcomes
    return rows[instrument].cov(rows[outcome]) / rows[instrument].cov(rows[treatment])


def instruments(graph):
    return {found.name: found.given for found in make_plan(graph).all_instruments}


def test_every_graph_has_a_plain_name_a_title_and_a_question():
    assert len(gallery.names()) >= 25
    for name in gallery.names():
        assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name)
        assert gallery.text(name).startswith(f"# {gallery.title(name)}\n")
        assert model(name).treatments and model(name).outcomes
        # The other designs have lessons in their own tests.
        assert (
            name in LESSONS
            or model(name).time
            or model(name).treatments[1:]
            or model(name).indicators
            or name in ("churn", "gold-status", "win-back")
        )


@pytest.mark.parametrize("name", LESSONS)
def test_the_verdict_and_the_numbers_agree_with_the_lesson(name):
    for controls, side in LESSONS[name].items():
        found = tried(name, controls)
        errors = (found.estimate.effect - truth(name)) / found.estimate.se

        assert (0 if abs(errors) < 4 else np.sign(errors)) == side, controls
        assert found.valid == (side == 0) == (not found.faults), controls


def test_signs_flip():
    assert effect("simpson") < 0 < effect("simpson", "phone")
    assert effect("opened-paradox", "opened") < 0 < effect("opened-paradox")
    assert truth("survivorship") < 0 < effect("survivorship")
    assert truth("berkson") == 0


def test_some_controls_change_how_large_the_bias_is():
    assert effect("bias-amplification", "budget") - 2 > 3 * (effect("bias-amplification") - 2)
    assert effect("proxy-confounder", "page_views") < effect("proxy-confounder") - 2
    assert effect("chain", "visits") == pytest.approx(0, abs=0.1)


def test_some_controls_change_only_the_precision():
    def widening(name, control):
        return tried(name, control).estimate.se / tried(name).estimate.se

    assert widening("precision-control", "last_year") < 0.3
    assert widening("treatment-predictor", "monday") > 2
    assert widening("harmless-descendant", "postage") > 1.3
    assert make_plan(model("cheapest-controls"), kind="cheapest").adjustment.nodes == ("postcode_score",)
    assert make_plan(model("cheapest-controls")).adjustment.nodes == ("savings",)


def test_instruments_work_only_where_the_graph_says_so():
    for name, instrument, within in [
        ("encouragement", "invited", None),
        ("bias-amplification", "budget", None),
        ("conditional-instrument", "invited", "home_market"),
    ]:
        assert instruments(model(name)) == {instrument: (within,) if within else ()}
        assert wald(name, instrument, within) == pytest.approx(truth(name), rel=0.2)
    assert wald("conditional-instrument", "invited") > 10
    assert "slot" in instruments(model("corrib"))

    for name, instrument in [("location", "near_store"), ("leaky-instrument", "invited")]:
        assert instruments(model(name)) == {}
        assert wald(name, instrument) > 2 * truth(name)
    assert instruments(model("location").asking(unobserved="keenness")) == {"near_store": ("affluence",)}


def test_what_is_identified_without_controls():
    assert make_plan(model("front-door")).front_door.mediators == ("demo",)
    assert not make_plan(model("hidden-confounder")).identified
    napkin = make_plan(model("napkin"))
    assert napkin.formula and not napkin.adjustment and not napkin.front_door


def test_another_question_needs_other_controls():
    income = compare_controls(
        model("table-2-fallacy").asking(treatment="income"), ["card", "education"], 5000
    )
    assert (income["card"].valid, income["education"].valid) == (False, True)
    assert income["card"].estimate.effect > income.truth.ate + 1

    january = compare_controls(model("feedback").asking(treatment="ads_jan"), [[], "sales_jan"], 5000)
    assert [found.valid for found in january] == [True, False]
    assert january.truth.ate == pytest.approx(1.6)


def test_the_default_comparison_and_its_table():
    frame = compare_controls(model("collider"), n=2000).to_frame()

    assert frame.controls.tolist() == [(), ("review",)]
    assert frame.valid.tolist() == [True, False]
    assert frame.truth.tolist() == [2, 2]
    assert "`review`" in frame.reason[1]


def test_the_estimate_is_the_least_squares_coefficient():
    rows = table("collider")
    fit = np.linalg.lstsq(np.c_[rows.gift, rows.review, np.ones(ROWS)], rows.spend)[0]

    assert effect("collider", "review") == pytest.approx(fit[0])


def test_a_control_with_no_column_gives_a_reason_in_place_of_a_number():
    found = tried("hidden-confounder", "intent")

    assert found.estimate is None and "`intent`" in found.obstacle.message
