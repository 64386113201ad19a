import numpy as np
import pandas as pd
import pytest

import dagkit
from dagkit.simulation.examples import corrib
from dagkit_estimators.effects.omitted_variable import adjusted_effect, e_value, robustness_value


def sensitivity(graph, table, **options):
    analysis = dagkit.estimate(
        dagkit.parse(graph), table, "regression", terms="linear", pooled=True, **options
    )
    return analysis.details["sensitivity"]


def test_lalonde_agrees_with_sensemakr(shared):
    """The expected values are those of PySensemakr 0.0.8."""
    graph = """treatment: treat; outcome: re78; treat -> re78
        age, educ, race, married, nodegree, re74, re75 -> treat, re78"""
    found = sensitivity(graph, shared / "data/lalonde.csv")
    bounds = {benchmark["node"]: benchmark["bounds"] for benchmark in found["benchmarks"]}
    assert found["robustness_value"] == pytest.approx(0.077448, abs=1e-6)
    assert list(bounds["re74"][2].values()) == pytest.approx([3, 0.0204582825, 0.1302718020, 546.6926998929])
    assert list(bounds["race"][0].values()) == pytest.approx([1, 0.4250431099, 0.0154009636, -500.5468386317])


def test_the_true_strengths_give_the_estimate_that_measuring_the_confounder_would():
    c, u, a, e = np.random.default_rng(0).normal(size=(4, 500))
    x = c + u + a
    y = 2 * x + c + 1.5 * u + e

    def fit(response, *columns):
        return np.linalg.lstsq(np.column_stack([*columns, np.ones(500)]), response)

    shares = 1 - fit(x, c, u)[1] / fit(x, c)[1], 1 - fit(y, x, c, u)[1] / fit(y, x, c)[1]
    found = sensitivity("treatment: x; outcome: y; c -> x, y; x -> y", pd.DataFrame({"c": c, "x": x, "y": y}))
    assert adjusted_effect(found["effect"], found["scale"], *shares) == pytest.approx(fit(y, x, c, u)[0][0])
    assert adjusted_effect(
        found["effect"], found["scale"], *[found["robustness_value"]] * 2
    ) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("effect", "margin"), [(0.3, 0.1), (2.0, 0.2), (-4.0, 0.8)])
def test_the_robustness_value_is_the_least_strength_that_brings_the_interval_to_zero(effect, margin):
    treatment, outcome = np.meshgrid(*[np.linspace(0, 0.999, 700)] * 2)
    nearest = abs(effect) - (np.sqrt(treatment * outcome) + margin * np.sqrt(1 - outcome)) / np.sqrt(
        1 - treatment
    )
    least = np.maximum(treatment, outcome)[nearest <= 0].min()
    assert robustness_value(effect, 1.0, margin) == pytest.approx(least, abs=0.002)


def test_a_confounder_as_strong_as_the_e_value_explains_the_ratio():
    strength = e_value(3.9)
    assert strength**2 / (2 * strength - 1) == pytest.approx(3.9)
    assert e_value(1 / 3.9) == pytest.approx(strength)


def test_the_sentence_names_what_was_assumed_away():
    graph = (
        "treatment: email; outcome: spend; unobserved: intent; boxes, intent -> email, spend; email -> spend"
    )
    found = dagkit.estimate(dagkit.parse(graph), corrib.table(), "psm", assume_no="intent").details[
        "sensitivity"
    ]
    assert f"`intent` would have to explain {found['robustness_value']:.0%}" in found["sentence"]
    assert 0 < found["robustness_value_interval"] < found["robustness_value"]
    assert 1 < found["e_value_interval"] < found["e_value"]


def test_an_outcome_that_the_controls_decide_has_no_sensitivity():
    table = pd.DataFrame({"c": np.arange(50.0), "d": np.arange(50.0) % 7, "x": np.arange(50) % 2})
    table["y"] = 3 * table.c + 5 * table.d
    model = dagkit.parse("treatment: x; outcome: y; c, d -> x, y; x -> y")
    assert "sensitivity" not in dagkit.estimate(model, table, "regression").details
