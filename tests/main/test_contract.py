"""What every method on independent rows must do. A new row in the table of methods is tested here unasked."""

import json

import numpy as np
import pandas as pd
import pytest

import dagkit
from dagkit.designs.registry import METHODS

NAMES = [method.name for method in METHODS.values() if method.design == "rows"]
every_method = pytest.mark.parametrize("method", NAMES)

# Controls, an instrument and a front door all identify the total effect of 1.5 * 2. Nothing acts directly.
GRAPH = """
treatment: offer
outcome: spend
age, region -> offer, spend
slot -> offer -> visits -> spend
"""
MODEL = dagkit.parse(GRAPH)
TRUTH = dict.fromkeys(NAMES, 3.0) | {"direct": 0.0}


def customers(count=2_500, seed=0):
    random = np.random.default_rng(seed)
    age, region, slot = (
        random.normal(size=count),
        random.integers(3, size=count),
        random.integers(2, size=count),
    )
    offer = random.logistic(size=count) < -1.6 + 0.5 * age + 0.3 * age**2 + 0.4 * (region == 1) + 2 * slot
    visits = 1.5 * offer + random.normal(size=count)
    spend = 2 * visits + 2 * age + 2 * age**2 + region + random.normal(size=count)
    labels = np.array(["north", "south", "west"])[region]
    return pd.DataFrame(
        {
            "age": age,
            "region": labels,
            "slot": slot,
            "offer": offer.astype(int),
            "visits": visits,
            "spend": spend,
        }
    )


TABLE = customers()


def run(method, table=TABLE, model=MODEL):
    return dagkit.estimate(model, table, method)[method]


@pytest.fixture(scope="module")
def baseline():
    return {method: run(method) for method in NAMES}


@every_method
def test_a_method_recovers_the_known_effect_and_the_plain_comparison_does_not(method, baseline):
    found = baseline[method]
    assert found.low < found.effect < found.high
    assert found.se < 0.6
    assert (abs(found.effect - TRUTH[method]) < 3 * found.se) == (method != "naive")
    assert found.identified == (method != "naive")


@every_method
def test_row_order_and_the_index_do_not_matter(method, baseline):
    shuffled = TABLE.sample(frac=1, random_state=1).set_axis(np.arange(len(TABLE)) // 2)
    found = run(method, shuffled)
    assert (found.effect, found.se) == pytest.approx((baseline[method].effect, baseline[method].se), rel=1e-7)


@every_method
def test_units_and_codings_do_not_matter(method, baseline):
    recoded = TABLE.assign(
        age=TABLE["age"] * 12 + 480,
        spend=TABLE["spend"] * 100 + 7,
        offer=TABLE["offer"].map({0: "no", 1: "yes"}),
        slot=TABLE["slot"].astype(bool),
        region=TABLE["region"].map({"north": "z", "south": "y", "west": "x"}),
    )
    found = run(method, recoded)
    expected = (100 * baseline[method].effect, 100 * baseline[method].se)
    assert (found.effect, found.se) == pytest.approx(expected, rel=1e-6)


@every_method
def test_the_input_is_untouched_and_a_second_run_is_identical(method, baseline):
    table = TABLE.copy()
    found = run(method, table)
    pd.testing.assert_frame_equal(table, customers())
    assert json.dumps(found.to_dict(), allow_nan=False) == json.dumps(baseline[method].to_dict())


@every_method
def test_copies_of_a_row_in_one_cluster_add_no_certainty(method, baseline):
    copies = pd.concat([TABLE.assign(customer=np.arange(len(TABLE)))] * 4)
    found = run(method, copies, dagkit.parse(GRAPH + "cluster: customer"))
    assert found.se == pytest.approx(baseline[method].se, rel=0.25)  # ignoring the clusters would halve it
