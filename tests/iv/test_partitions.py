import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import dagkit
from dagkit.designs.rows.implications import check_against

QUESTION = "treatment: x; outcome: y; cluster: g; c, k -> x, m, y; x -> m -> y; "


@pytest.fixture(scope="module")
def tables():
    """One table in memory and in partitions, of which one is empty and one alone has a level of `k`."""
    c, z, u, a, e = np.random.default_rng(6).normal(size=(5, 900))
    x = (z + 0.3 * c**2 + u > 0).astype(int)
    table = pd.DataFrame({"c": c, "z": z + c**2, "x": x, "m": x + a, "y": x + a + c**2 + u + e})
    table = table.assign(k=np.where(table.index < 100, "rare", "usual"), g=table.index % 60)
    parts = dd.from_pandas(table.assign(part=table.index // 300), chunksize=300)
    return table[table.index // 300 != 1], parts[parts.part != 1]


@pytest.mark.parametrize(
    ("method", "rest"), [("iv", "c -> z -> x; x <-> y"), ("frontdoor", "x <-> y"), ("direct", "x -> y")]
)
def test_partitions_give_the_same_numbers(tables, method, rest):
    one, two = (dagkit.estimate(dagkit.parse(QUESTION + rest), table, method)[method] for table in tables)
    assert one.details["terms"] == two.details["terms"] != []
    assert (one.effect, one.low, one.high) == pytest.approx((two.effect, two.low, two.high), rel=1e-8)


def test_partitions_give_the_same_tests(tables):
    one, two = (check_against(dagkit.parse("c -> m -> y"), table).tests[0] for table in tables)
    assert (one.size, one.p) == pytest.approx((two.size, two.p), rel=1e-8)


def test_dml_says_that_it_needs_one_table(tables):
    with pytest.raises(dagkit.DagkitError, match="in partitions"):
        dagkit.estimate(dagkit.parse(QUESTION), tables[1], "dml")


def test_partitions_find_the_same_weighted_sum_and_name_it_in_the_users_words():
    rng = np.random.default_rng(3)
    a, b, e = rng.normal(size=(3, 3_000))
    tier = 3.0 * (a - 0.7 * b > 0.5) - 1
    t = (rng.logistic(size=3_000) < 0.6 * tier - 0.5).astype(int)
    table = pd.DataFrame({"past spend": a, "días": b, "t": t, "y": 2 * t + 2 * tier + e})
    model = dagkit.parse('treatment: t; outcome: y; t -> y; "past spend", "días" -> t, y')

    one, two = (dagkit.estimate(model, data, "aipw")["aipw"] for data in (table, dd.from_pandas(table, 3)))

    assert one.details["terms"] == two.details["terms"]
    assert "a weighted sum of días and past spend" in one.details["terms"]
    assert (one.effect, one.low, one.high) == pytest.approx((two.effect, two.low, two.high), rel=1e-8)
