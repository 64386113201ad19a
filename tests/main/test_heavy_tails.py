"""Spend that is mostly zero and sometimes huge, as an outcome and as a control."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import dagkit


@pytest.mark.parametrize(("arrows", "uptake"), [("t -> y", 1), ("z -> t -> y; t <-> y", 0.6)])
def test_a_holdout_with_few_buyers_does_not_flatter_the_programme(arrows, uptake):
    model, raised = dagkit.parse(f"treatment: t; outcome: y; {arrows}"), []
    for seed in range(120):
        rng, n = np.random.default_rng(seed), 6_000
        z, spend = rng.random(n) > 0.05, (rng.random(n) < 0.03) * rng.lognormal(4, 1.2, n)
        table = pd.DataFrame({"z": z, "t": z & (rng.random(n) < uptake), "y": spend})
        raised.append([dagkit.estimate(model, table, terms=t).headline.low > 0 for t in ("auto", "linear")])

    default, textbook = np.mean(raised, axis=0)
    assert default <= 0.05 < textbook  # there is no effect, and 2.5% are promised


def test_curves_learned_from_a_few_far_rows_do_not_run_wild():
    model = dagkit.parse("treatment: t; outcome: y; x -> t, y; t -> y")
    for seed in range(60):
        rng, n = np.random.default_rng(seed), 5_000
        x = rng.lognormal(size=n)
        t = rng.random(n) < expit(np.log(x) - 1)
        y = (rng.random(n) < expit(np.log(x) - 4 + 0.4 * t)) * rng.lognormal(4, 1, n)

        found = dagkit.estimate(model, pd.DataFrame({"x": x, "t": t, "y": y})).headline

        assert abs(found.effect - 1.8) < 8  # the errors' standard deviation is about 2
