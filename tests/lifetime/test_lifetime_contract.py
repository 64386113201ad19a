"""What `clv` promises through `dagkit.estimate`, from a table and from logs alike."""

import pickle

import numpy as np
import pandas as pd
import pytest

from dagkit.designs.lifetime.diagnostics import Valuation
from dagkit.identify.lifetime import LifetimePlan
from dagkit.simulation.examples.lifetime_value import Market, draw
from lifetime.customer_data import HIDDEN, run

WORLD = draw(Market(500, 16, baseline=-1.0))
TABLE = WORLD.table()
PRICES = {"worth": 50, "margin": 0.4, "cost": 0.5}
SHAPES = {
    "table": {"data": TABLE},
    "logs": {
        "data": TABLE.query("purchase == 1")[["customer", "week"]],
        "contacts": TABLE.query("contact == 1")[["customer", "week"]],
        "customer_table": TABLE.groupby("customer", as_index=False)["loyalty"].first(),
    },
}
HEADERS = ["channel", "total", "store", "weight", "count", "amount", "month", "id", "Unnamed: 0"]
LABELS = [["Total", "subtotal", "item"], ["Max", "Min", "Mean"], [-1, 999, np.nan], ["SMS", "post", None]]


@pytest.fixture(scope="module", params=SHAPES)
def frames(request):
    return SHAPES[request.param]


@pytest.fixture(scope="module")
def analysis(frames):
    return run(**frames, **PRICES)


def numbers(analysis):
    found = [end for estimate in analysis for end in (estimate.effect, estimate.low, estimate.high)]
    return [
        *found,
        analysis.rows_used,
        *analysis.table("scenarios")["value"],
        analysis.decision.totals[0].net,
    ]


def test_the_true_lift_is_found_and_the_plain_comparison_misses_it(analysis):
    truth = (WORLD.chance(np.ones(1)) - WORLD.chance(np.zeros(1))).mean()

    assert abs(analysis.headline.effect - truth) < 3 * analysis.headline.se
    assert analysis["naive"].low > truth and not analysis["naive"].target.causal


def test_row_order_and_the_index_do_not_matter(frames, analysis):
    shuffled = {
        name: frame.sample(frac=1, random_state=1).set_axis(np.arange(len(frame)) // 2)
        for name, frame in frames.items()
    }

    assert numbers(run(**shuffled, **PRICES)) == pytest.approx(numbers(analysis), rel=1e-7)


def test_the_input_is_untouched(frames):
    copies = {name: frame.copy(deep=True) for name, frame in frames.items()}

    run(**copies, **PRICES).table("customers")

    for name, frame in frames.items():
        pd.testing.assert_frame_equal(copies[name], frame)


@pytest.mark.parametrize("seed", range(3))
def test_columns_outside_the_graph_change_nothing(frames, analysis, seed):
    rng, wider = np.random.default_rng(seed), {name: frame.copy() for name, frame in frames.items()}
    for frame in wider.values():
        for header in rng.permutation(HEADERS):
            labels = pd.Series(LABELS[rng.integers(len(LABELS))])
            frame.insert(int(rng.integers(frame.shape[1] + 1)), header, rng.choice(labels, len(frame)))

    assert numbers(run(**wider, **PRICES)) == numbers(analysis)


def test_it_pickles_with_its_tables_and_the_plan_that_was_used(analysis):
    again = pickle.loads(pickle.dumps(analysis))

    assert again.to_dict() == analysis.to_dict() and repr(again) == repr(analysis)
    pd.testing.assert_frame_equal(again.table("customers"), analysis.table("customers"))
    assert isinstance(again.plan, LifetimePlan) and again.plan.causes == again.headline.adjusted
    assert all(estimate.procedure for estimate in again)


def test_the_decision_prices_todays_policy_against_no_contact(analysis):
    decision, gain = analysis.decision, analysis.get(Valuation).today.against_none

    assert decision.totals[0].net == pytest.approx(gain.mean)
    assert decision.totals[0].low * 20 - decision.prices.cost == pytest.approx(gain.low)
    assert decision.verdict == "pays"


def test_the_opening_sentence_states_what_the_table_cannot_show():
    data = TABLE.query("customer > 10 or week < '2025-03-01'").assign(store=lambda d: d["customer"] % 40)

    opening = " ".join(repr(run(data, HIDDEN + "cluster: store", calendar="none")).split("\n\n")[0].split())

    for words in ("does not change over time", "only that week", "normal", "season", "stop early", "`store`"):
        assert words in opening
