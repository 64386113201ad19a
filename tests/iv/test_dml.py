import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import LinearSVC
from sklearn.tree import ExtraTreeRegressor

import dagkit
from dagkit_estimators.core.rows import Variable
from dagkit_estimators.nuisance.crossfit import Folds

GRAPH = "treatment: x; outcome: y; a, b -> x, y; x -> y"


def dml(table, graph=GRAPH, **options):
    return dagkit.estimate(dagkit.parse(graph), table, "dml", **options)["dml"]


def drawn(graded=False, rows=1_500):
    a, b, u, e = np.random.default_rng(5).normal(size=(4, rows))
    curve = 0.4 * (a**2 - 1) + 0.5 * b
    x = curve + u if graded else (curve + 1.5 * u > 0).astype(int)
    return pd.DataFrame({"a": a, "b": b, "x": x, "y": x * (2 + b * (not graded)) + 3 * curve + e})


@pytest.mark.parametrize(("graded", "estimand"), [(False, "att"), (False, "ate"), (True, None)])
def test_the_default_learner_recovers_the_effect(graded, estimand):
    table = drawn(graded)
    found, truth = dml(table, estimand=estimand), 2 + table.b[table.x == 1].mean() if estimand == "att" else 2
    assert abs(found.effect - truth) < 3 * found.se < 0.3


def test_the_users_learner_is_used_and_left_unfitted():
    table, straight = drawn(), LinearRegression()
    curved = [make_pipeline(PolynomialFeatures(), model) for model in (straight, LogisticRegression())]
    found = dml(table, learner=curved, estimand="ate")
    assert abs(found.effect - 2) < 3 * found.se
    assert dml(table, learner=straight, estimand="ate").low > 2.2
    assert not hasattr(straight, "coef_")


@pytest.mark.parametrize("learner", ["auto", ExtraTreeRegressor(min_samples_leaf=30)])
@pytest.mark.parametrize("extra", ["", "; cluster: g"])
def test_row_order_and_units_do_not_matter(learner, extra):
    table = drawn(rows=400).round().assign(g=np.arange(400) % 40)
    other = table.sample(frac=1, random_state=0).assign(a=lambda t: 1000 * t.a + 5, g=lambda t: 99 - t.g)
    one, two = (dml(rows, GRAPH + extra, learner=learner, folds=2) for rows in (table, other))
    assert (one.effect, one.se) == pytest.approx((two.effect, two.se), rel=1e-6)


def test_a_cluster_stays_in_one_fold_and_equal_rows_do_not():
    columns = {"a": np.zeros(100), "x": np.arange(100.0) % 2, "y": np.zeros(100), "g": np.arange(100) // 5}
    by_row, by_cluster = (Folds.of(columns, [Variable("a")], "x", "y", key, 5).fold for key in (None, "g"))
    assert np.bincount(by_row, columns["x"]).tolist() == [10] * 5
    assert not np.ptp(by_cluster.reshape(20, 5), axis=1).any()


@pytest.mark.parametrize("learner", ["magic", LinearRegression, LinearSVC(), 3, [LinearRegression()] * 2])
def test_what_is_no_learner_is_refused(learner):
    with pytest.raises(dagkit.DagkitError, match="`learner` cannot be"):
        dml(drawn(rows=100), learner=learner)
