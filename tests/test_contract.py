"""What every method of every design promises through `dagkit.estimate`.

The methods come from the registry. A new one is tried on the world for its design and strategy, and fails
here if there is none.
"""

import json
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import dagkit
from dagkit.designs.registry import METHODS
from dagkit.identify.campaign import CampaignPlan
from dagkit.identify.cutoff import CutoffPlan
from dagkit.identify.lifetime import LifetimePlan
from dagkit.identify.panel import PanelPlan
from dagkit.identify.plan import Plan
from dagkit.identify.randomised import Randomised
from dagkit.identify.strategies import Adjustment, Direct, FrontDoor, Instruments, Within
from dagkit.simulation.examples.lifetime_value import Market, draw
from lifetime.customer_data import HEAD, HIDDEN

YES_NO = {0: "no", 1: "yes"}


@dataclass(frozen=True)
class World:
    graph: str
    frames: dict[str, pd.DataFrame]  # `data`, and any option that takes a table
    truth: float
    largest_se: float
    plan: type
    controls: set[str]  # those of the plan
    recodings: dict[str, Callable]  # for some columns, the same facts in other units or labels
    factor: float = 1  # what the recodings multiply the effect by
    options: dict = field(default_factory=dict)


def customers():
    """Controls, an instrument and a front door all identify the effect of 1.5 * 2. Nothing acts directly."""
    random, count = np.random.default_rng(0), 2_500
    age, region, slot = (
        random.normal(size=count),
        random.integers(3, size=count),
        random.integers(2, size=count),
    )
    offer = random.logistic(size=count) < -1.6 + 0.5 * age + 0.3 * age**2 + 0.4 * (region == 1) + 2 * slot
    visits = 1.5 * offer + random.normal(size=count)
    spend = 2 * visits + 2 * age + 2 * age**2 + region + random.normal(size=count)
    labels = np.array(["north", "south", "west"])[region]
    table = pd.DataFrame(
        {"age": age, "region": labels, "slot": slot, "offer": 1 * offer, "visits": visits, "spend": spend}
    )
    recodings = {
        "age": lambda age: 12 * age + 480,
        "spend": lambda spend: 100 * spend + 7,
        "offer": YES_NO.get,
        "slot": bool,
        "region": {"north": "z", "south": "y", "west": "x"}.get,
    }
    graph = (
        "treatment: offer; outcome: spend; age, region -> offer, spend; slot -> offer -> visits -> spend\n"
    )
    return World(graph, {"data": table}, 3, 0.6, Plan, {"age", "region"}, recodings, 100, {"cost": 100})


def stores():
    """Offers that come and go in stores whose hidden quality draws both offers and spending."""
    random = np.random.default_rng(0)
    store, week = np.indices((100, 8)).reshape(2, -1)
    quality, rain = random.normal(size=100)[store], random.normal(size=800)
    offer = random.logistic(size=800) < quality + rain + week / 8
    spend = 3 * offer + 3 * quality + rain + week + random.normal(size=800)
    table = pd.DataFrame({"store": store, "week": week, "rain": rain, "offer": 1 * offer, "spend": spend})
    recodings = {
        "store": lambda store: f"no. {999 - store}",
        "week": lambda week: pd.Timestamp("2025-01-06") + pd.Timedelta(weeks=week),
        "rain": lambda rain: 12 * rain + 480,
        "spend": lambda spend: 100 * spend + 7,
        "offer": YES_NO.get,
    }
    graph = """treatment: offer; outcome: spend; unit: store; time: week; unobserved: quality
        quality, rain -> offer, spend; offer -> spend\n"""
    frames = {"data": table.sample(frac=0.9, random_state=0)}
    return World(graph, frames, 3, 0.2, PanelPlan, {"rain"}, recodings, 100, {"cost": 100})


def rollout():
    """The same stores, of which 70 get the offer in three waves and keep it."""
    world = stores()
    table = world.frames["data"]
    offer = 1 * ((table["store"] < 70) & (table["week"] > 2 + table["store"] % 3))
    table = table.assign(offer=offer, spend=table["spend"] + 3 * (offer - table["offer"]))
    return replace(world, frames={"data": table}, largest_se=0.4)


def members():
    """Gold status at 500 points adds 3 to spending that bends with the points."""
    random = np.random.default_rng(0)
    points, age = random.integers(200, 800, 3000), random.normal(size=3000)
    spend = 3 * (points >= 500) + np.sin(points / 100) + age + random.normal(size=3000)
    table = pd.DataFrame({"points": points, "age": age, "gold": 1 * (points >= 500), "spend": spend})
    recodings = {
        "points": lambda points: 500 + (points - 500) / 8,
        "age": lambda age: 12 * age + 480,
        "spend": lambda spend: 100 * spend + 7,
        "gold": YES_NO.get,
    }
    graph = """treatment: gold; outcome: spend; points -> gold, spend; age, gold -> spend
        gold [cutoff="points >= 500"]\n"""
    return World(graph, {"data": table}, 3, 0.3, CutoffPlan, {"age"}, recodings, 100, {"cost": 100})


def cities():
    """Ten cities over 70 days, with TV adding 200 a day in one of them for the last 14."""
    random = np.random.default_rng(0)
    common = 0.02 * random.normal(size=(70, 1)).cumsum(axis=0)
    sales = np.linspace(2000, 300, 10) * np.exp(common + random.normal(0, 0.01, (70, 10)))
    wide = pd.DataFrame(sales, pd.date_range("2025-01-06", periods=70, name="date"), list("ABCDEFGHIJ"))
    table = wide.reset_index().melt("date", var_name="city", value_name="sales")
    table["tv"] = 1 * ((table["city"] == "A") & (table["date"] >= "2025-03-03"))
    table["sales"] += 200 * table["tv"]
    recodings = {
        "sales": lambda sales: 1e8 * sales,
        "tv": YES_NO.get,
        "city": dict(zip("ABCDEFGHIJ", "zyxwvutsrq", strict=True)).get,
    }
    graph = "treatment: tv; outcome: sales; unit: city; time: date; tv -> sales"
    return World(graph, {"data": table}, 200, 20, CampaignPlan, set(), recodings, 1e8, {"cost": 100})


def buyers():
    market = draw(Market(500, 16, baseline=-1.0))
    lift = (market.chance(np.ones(1)) - market.chance(np.zeros(1))).mean()
    recodings = {"customer": lambda customer: f"c{customer}", "contact": YES_NO.get, "purchase": bool}
    prices = {"worth": 50, "margin": 0.4, "cost": 0.5}
    return World(
        HEAD + HIDDEN, {"data": market.table()}, lift, 0.05, LifetimePlan, {"loyalty"}, recodings, 1, prices
    )


def logs():
    """The same buyers as a log of purchases, a log of contacts and a table of customers."""
    world = buyers()
    table = world.frames["data"]
    frames = {
        "data": table.query("purchase == 1")[["customer", "week"]],
        "contacts": table.query("contact == 1")[["customer", "week"]],
        "customer_table": table.groupby("customer", as_index=False)["loyalty"].first(),
    }
    return replace(world, frames=frames)


def sequences():
    """The second offer follows the visits that the first one brought."""
    model = dagkit.from_gallery("two-emails")
    recodings = {"spend": lambda spend: 100 * spend + 7, "first_email": YES_NO.get, "visited": bool}
    frames = {"data": dagkit.simulate(model, 1_500)}
    return World(f"{model}\n", frames, 7.05, 1, Plan, {"visited"}, recodings, 100)


def trial():
    """The same customers, had the offer been given at random."""
    world, random = customers(), np.random.default_rng(1)
    table = world.frames["data"][["age", "region"]].assign(offer=random.integers(2, size=2_500))
    table["spend"] = 3 * table["offer"] + 2 * table["age"] + random.normal(size=2_500)
    graph = "treatment: offer; outcome: spend; age, region, offer -> spend\n"
    return replace(world, graph=graph, frames={"data": table})


def no_direct_effect():
    return replace(customers(), truth=0, options={})


WORLDS = {
    **{("rows", strategy): [customers] for strategy in (None, Adjustment, Instruments, FrontDoor)},
    ("rows", Randomised): [trial],
    ("rows", Direct): [no_direct_effect],
    ("rows", Within): [stores],
    "steps": [sequences],
    "panel": [rollout],
    "cutoff": [members],
    "campaign": [cities],
    "customers": [buyers, logs],
}


def worlds_for(method):
    return WORLDS.get((method.design, method.strategy)) or WORLDS.get(method.design, [])


@dataclass(frozen=True)
class Case:
    method: str
    make: Callable[[], World]

    def __str__(self):
        return f"{self.method} on {self.make.__name__}"

    @property
    def is_causal(self):
        """For rows, a method that asks nothing of the graph is a plain comparison."""
        return METHODS[self.method].design != "rows" or METHODS[self.method].strategy is not None

    def run(self, change=lambda frame: frame, more="", **given):
        """The analysis of the world's tables, once each has been through `change`."""
        world = self.make()
        frames = {name: change(frame) for name, frame in world.frames.items()}
        options = world.options if self.is_causal else {}
        return dagkit.estimate(
            dagkit.parse(world.graph + more), method=self.method, **frames, **options, **given
        )


CASES = [Case(name, make) for name, method in METHODS.items() for make in worlds_for(method)]
every_case = pytest.mark.parametrize("case", CASES, ids=str)
baseline = cache(Case.run)


def numbers(analysis):
    found = [end for each in analysis for end in (each.effect, each.low, each.high)]
    return np.array(
        found + [total.gain for total in analysis.decision.totals] if analysis.decision else found
    )


def as_json(analysis):
    return json.dumps(analysis.to_dict(), allow_nan=False)


def test_every_method_has_a_world():
    assert [name for name, method in METHODS.items() if not worlds_for(method)] == []


@every_case
def test_the_known_effect_is_found_and_the_plain_comparison_misses_it(case):
    world, analysis = case.make(), baseline(case)
    found = analysis.headline
    se = found.se or (found.high - found.low) / 4

    assert found.low < found.effect < found.high and se < world.largest_se
    assert analysis.design != "campaign" or found.effect == pytest.approx(world.truth, rel=0.1)
    assert (abs(found.effect - world.truth) < 3 * se) == found.target.causal == case.is_causal
    if "naive" in analysis and world.truth and case.make is not trial:
        assert analysis["naive"].low > world.truth and not analysis["naive"].identified


@every_case
def test_row_order_and_the_index_do_not_matter(case):
    found = case.run(lambda frame: frame.sample(frac=1, random_state=1).set_axis(np.arange(len(frame)) // 2))
    assert numbers(found) == pytest.approx(numbers(baseline(case)), rel=1e-7)


@every_case
def test_units_and_codings_do_not_matter(case):
    world = case.make()

    def recoded(frame):
        return frame.assign(
            **{name: frame[name].map(to) for name, to in world.recodings.items() if name in frame}
        )

    assert numbers(case.run(recoded)) == pytest.approx(world.factor * numbers(baseline(case)), rel=1e-6)


@every_case
def test_columns_outside_the_graph_change_nothing_and_the_input_is_untouched(case):
    random, given = np.random.default_rng(0), []
    labels = [["Total", "subtotal", "item"], ["Max", "Min", "Mean"], [-1, 999, np.nan], ["SMS", "post", None]]

    def widened(frame):
        for header in [
            "channel",
            "total",
            "weight",
            "count",
            "amount",
            "month",
            "season",
            "id",
            "Unnamed: 0",
        ]:
            values = random.choice(pd.Series(labels[random.integers(4)]), len(frame))
            frame.insert(int(random.integers(frame.shape[1] + 1)), header, values)
        given.append((frame, frame.copy()))
        return frame

    found = case.run(widened)
    for name in found.headline.tables:
        found.table(name)

    # A header such as `weight` may earn a warning, but no figure moves in any digit.
    assert as_json(replace(found, findings=())) == as_json(replace(baseline(case), findings=()))
    for frame, before in given:
        pd.testing.assert_frame_equal(frame, before)


@every_case
def test_a_result_pickles_with_its_tables_and_charts(case):
    analysis = baseline(case)
    again = pickle.loads(pickle.dumps(analysis))

    assert as_json(again) == as_json(analysis) and repr(again) == repr(analysis)
    assert again.headline.tables.keys() == analysis.headline.tables.keys()
    for name in analysis.headline.tables:
        pd.testing.assert_frame_equal(again.table(name), analysis.table(name))
    assert again.plot().axes


@every_case
def test_a_result_carries_the_plan_that_was_used(case):
    world, analysis = case.make(), baseline(case)
    plan, found = analysis.plan, analysis.headline

    assert type(plan) is world.plan and plan.model == analysis.model == dagkit.parse(world.graph)
    if analysis.design == "steps":
        used = plan.steps.given
        assert set(used) == world.controls
    elif isinstance(plan, Plan):
        used = {
            None: lambda: (),
            Adjustment: lambda: plan.adjustment.nodes,
            Randomised: lambda: plan.adjustment.nodes,
            Instruments: lambda: plan.instrumented().given,
            FrontDoor: lambda: plan.front_door.given,
            Direct: lambda: plan.direct.given,
            Within: lambda: plan.within.given,
        }[METHODS[case.method].strategy]()
        assert set(plan.adjustment.nodes) == world.controls
    else:
        used = plan.causes if isinstance(plan, LifetimePlan) else plan.controls
        assert set(used) == world.controls
    assert found.adjusted == used
    assert all(each.procedure.how for each in analysis if each.target.causal)


@pytest.mark.parametrize("case", [case for case in CASES if case.make().options and case.is_causal], ids=str)
def test_the_decision_prices_the_headline_over_the_programme(case):
    analysis = baseline(case)
    total = analysis.decision.totals[0]

    assert total.method == analysis.headline.method and total.low < total.gain < total.high
    if analysis.design != "customers":  # where a contact also keeps a customer, and so earns in later periods
        assert total.gain == pytest.approx(total.estimate.effect * analysis.decision.units)
    if analysis.design == "campaign":
        assert analysis.decision.units == 14
        assert analysis.headline.details["series"]["cumulative"][-1] == pytest.approx(total.gain)


@pytest.mark.parametrize("case", [case for case in CASES if METHODS[case.method].design == "rows"], ids=str)
def test_copies_of_a_row_in_one_cluster_add_no_certainty(case):
    found = case.run(lambda frame: pd.concat([frame.assign(copy=frame.index)] * 4), "cluster: copy")
    assert found.headline.se == pytest.approx(
        baseline(case).headline.se, rel=0.25
    )  # unclustered, it would halve


def honoured(case, feature, *arguments, **options):
    """The analysis, or None once it is seen that a method without the feature refuses it by name."""
    if feature in METHODS[case.method].supports:
        return case.run(*arguments, **options)
    with pytest.raises(dagkit.Refusal, match=f"`{case.method}` cannot"):
        case.run(*arguments, **options)
    return None


@every_case
def test_a_table_of_counts_is_its_repeated_rows(case):
    def counted(frame):
        return frame.assign(copies=1 + (np.arange(len(frame)) % 5 == 0))

    def repeated(frame):
        return frame.loc[frame.index.repeat(counted(frame)["copies"])]

    if found := honoured(case, "count", counted, "\ncount: copies"):
        expected = case.run(repeated, "\ncluster:" * (not found.model.grouping))
        assert numbers(found) == pytest.approx(numbers(expected), rel=1e-7)


@every_case
def test_equal_weights_change_no_estimate(case):
    if found := honoured(case, "weight", lambda frame: frame.assign(w=1.0), "\nweight: w"):
        expected = baseline(case).headline
        assert found.headline.effect == pytest.approx(expected.effect, rel=1e-6)
        assert (found.headline.low, found.headline.high) == pytest.approx(
            (expected.low, expected.high), rel=0.01
        )


@every_case
def test_a_lower_level_narrows_every_interval_and_is_named(case):
    if found := honoured(case, "level", level=0.8):
        for narrow, wide in zip(found, baseline(case), strict=True):
            assert narrow.effect == pytest.approx(wide.effect) and narrow.level == 0.8
            assert not wide.bounded or wide.low < narrow.low < narrow.high < wide.high
        assert "80% interval" in str(found) and "95%" not in str(found)
