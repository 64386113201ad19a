"""The shrunk model and the sandwich variance, against closed forms and brute force."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import dagkit
from adjust.studies import codes, confounded, estimate
from dagkit_estimators.core.design import DesignMatrix
from dagkit_estimators.core.glm import Response, fit
from dagkit_estimators.core.rows import MemoryRows, Variable
from dagkit_estimators.core.terms import Number
from dagkit_estimators.core.variance import interval
from dagkit_estimators.nuisance.model import fit_model
from dagkit_estimators.nuisance.shrinkage import Evidence, Kind, prior


@pytest.mark.parametrize("t", [0.3, 2.0, 4.0, 12.0])
def test_a_lone_term_keeps_the_share_that_its_t_statistic_earns(t):
    x, noise = np.random.default_rng(0).normal(size=(2, 4_000))
    x -= x.mean()
    noise -= np.polyval(np.polyfit(x, noise, 1), x)
    slope = t * noise.std() / np.sqrt(x @ x)
    rows, response = MemoryRows.of({"x": x, "y": slope * x + noise}), Response("y")
    plain = DesignMatrix.of(rows, ())
    design = plain.extended(rows, [Number("x")])

    found = prior(
        Evidence.of(rows, design, fit(rows, plain, response), np.array([1]), None), [Kind("", 1)], None, 200
    )

    kept = fit(rows, design.under(found), response).coefficients[1] / design.scales[0] / slope
    assert kept == pytest.approx(max(1 - 1 / t**2, 0), abs=0.11 if t < 1 else 0.02)


@pytest.mark.parametrize("family", ["linear", "logit"])
def test_the_model_predicts_unseen_rows_better_than_straight_lines(family):
    rng = np.random.default_rng(1)
    a, b = rng.normal(size=(2, 4_000))
    response = Response("y", family)
    truth = response.curve(np.abs(a) + a * b / 2 - 1)[0]
    y = truth + rng.normal(size=4_000) if family == "linear" else 1.0 * (rng.random(4_000) < truth)
    rows = MemoryRows.of({"a": a[:2_000], "b": b[:2_000], "y": y[:2_000]})
    plain, unseen = DesignMatrix.of(rows, [Variable("a"), Variable("b")]), {"a": a[2_000:], "b": b[2_000:]}

    learned, straight = (
        each(rows, plain, response).predict(unseen) - truth[2_000:] for each in (fit_model, fit)
    )

    assert learned.std() < straight.std() / 3


def test_either_model_being_right_is_enough(monkeypatch):
    table = confounded(30_000, 4, lambda a, b: a**2 - 1 + b)
    straight = lambda rows, plain, response, *_: fit(rows, plain, response)  # noqa: E731
    monkeypatch.setattr("dagkit.designs.rows.comparison.fit_model", straight)

    alone, corrected = estimate("regression", table), estimate("aipw", table)

    assert abs(corrected.effect - 2) < abs(alone.effect - 2) / 4


def test_an_interval_takes_its_level():
    assert interval(0, 1, 10, level=0.9)[1] == pytest.approx(1.812461, abs=1e-6)


def test_randomised_tables_are_seldom_warned_about():
    warned = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(300, 8))).add_prefix("c").assign(t=rng.random(300) < 0.4)
        warned += bool(codes(estimate("psm", table.assign(y=table.c0 + table.t + rng.normal(size=300)))))
    assert warned <= 2


def test_a_small_trial_with_many_controls_is_answered_and_shows_no_shapes():
    shaped = 0
    for seed in range(15):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(100, 10))).add_prefix("c").assign(t=np.arange(100) % 2)
        shaped += bool(estimate("aipw", table.assign(y=table.t + rng.normal(size=100))).details["terms"])
    assert shaped <= 3


@pytest.mark.parametrize("dose", [lambda a, noise: a**2, lambda a, noise: np.append(noise[1:], 400)])
def test_a_dose_that_the_controls_or_one_row_decide_is_refused(dose):
    a, noise, error = np.random.default_rng(0).normal(size=(3, 1_000))

    with pytest.raises(dagkit.Refusal) as refusal:
        estimate("regression", {"a": a, "t": dose(a, noise), "y": 2 * a**2 + error})

    assert refusal.value.findings[0].nodes == ("t",)


def test_noise_that_grows_with_the_dose_is_no_bend():
    bent = 0
    for seed in range(15):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(500, 6))).add_prefix("c")
        table["t"] = np.exp((table.c0 + rng.normal(size=500)) / 2)
        table["y"] = table.c1 + table.t * (2 + rng.normal(size=500))
        bent += "slope" in estimate("regression", table).details
    assert bent <= 2


def test_an_outcome_that_a_control_decides_has_a_sane_interval():
    table = confounded(1_000, 5)

    found = estimate("aipw", table.assign(y=table.a > 0))

    assert -0.1 < found.low <= 0 <= found.high < 0.1


def test_uneven_weak_levels_are_judged_by_the_effective_f():
    model, covered = dagkit.parse("treatment: x; outcome: y; z -> x -> y; x <-> y; z [type=category]"), 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        z, (hidden, own, noise) = rng.integers(0, 20, 2_000), rng.normal(size=(3, 2_000))
        quiet = z < 2  # two levels that differ plainly, and make the robust F large on their own
        x = np.where(quiet, 0.2 * z + 0.01 * own, hidden + own / 2)
        found = dagkit.estimate(model, pd.DataFrame({"z": z, "x": x, "y": x + hidden + noise / 2})).headline
        assert found.details["first_stage_f"] > 104.7 and "weak-instrument" in codes(found)
        covered += any(low <= 1 <= high for low, high in found.intervals)
    assert covered >= 17


def test_the_models_need_numpy_alone():
    script = """
import sys
sys.modules.update(dict.fromkeys(["scipy", "pandas", "pyarrow", "sklearn"]))
import numpy as np
from dagkit_estimators.core.design import DesignMatrix
from dagkit_estimators.core.glm import Response
from dagkit_estimators.core.rows import MemoryRows, Variable
from dagkit_estimators.core.variance import interval
from dagkit_estimators.nuisance.model import fit_model
rng = np.random.default_rng(0)
a, town = rng.normal(size=900), rng.integers(0, 30, 900)
rows = MemoryRows.of({"a": a, "town": town, "y": a * a + rng.normal(size=900)})
plain = DesignMatrix.of(rows, [Variable("a"), Variable("town", tuple(map(str, range(30))))])
print(len(fit_model(rows, plain, Response("y")).design.clear) > 0, round(interval(0, 1, 3)[1], 3))
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
        == "True 3.182\n"
    )
