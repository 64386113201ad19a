"""How strong a confounder that was not adjusted for would have to be to erase an estimate.

The strengths are those of a regression on the estimate's own terms. For `regression` with one
pooled fit the bias that they imply is exact. For other methods it is that regression's bias,
taken off the method's own estimate.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dagkit.designs.rows.study import Study
from dagkit.findings import ticked
from dagkit.results.estimate import Estimate
from dagkit_estimators.core.glm import Response
from dagkit_estimators.core.least_squares import least_squares
from dagkit_estimators.core.rows import Array
from dagkit_estimators.effects import omitted_variable as omitted

MOST_BENCHMARKS = 5
_TIMES = (1, 2, 3)


def assess(study: Study, estimate: Estimate, hidden: Sequence[str] = ()) -> dict[str, Any]:
    """The sensitivity of an estimate that adjusts, or nothing when no variation is left to weigh it by.

    `hidden` names what was assumed away, for the sentence.
    """
    if "balance" not in estimate.details:  # a slope over all the rows, with no arms compared
        rows = study.rows
        design = study.design_for(study.adjusted, [Response(study.outcome), study.response(study.treatment)])
    else:
        rows, design = study.comparison.rows, study.comparison.design
    left = omitted.Leftover(least_squares(rows, design, [study.treatment, study.outcome]))
    if not left.varies:
        return {}
    effect, scale = estimate.effect, left.scale
    margin = abs(effect - (estimate.low if effect > 0 else estimate.high))
    strengths = {
        node: left.shares([variable.name for variable in study.sample.variables[node]])
        for node in study.adjusted
    }
    strongest = sorted(strengths, key=lambda node: -round(float(np.prod(strengths[node])), 12))
    found = {
        "method": estimate.method,
        "hidden": list(hidden),
        "effect": effect,
        "scale": scale,
        "robustness_value": omitted.robustness_value(effect, scale),
        "robustness_value_interval": omitted.robustness_value(effect, scale, margin),
        "benchmarks": [
            _benchmark(node, effect, scale, *strengths[node]) for node in strongest[:MOST_BENCHMARKS]
        ],
        **_e_values(study, estimate),
    }
    return found | {"sentence": _sentence(study, estimate, found)}


def adjusted_effect(
    sensitivity: Mapping[str, Any], treatment_share: Array | float, outcome_share: Array | float
) -> Array:
    """The estimate without the bias of a confounder with these partial R², acting against it."""
    effect = sensitivity["effect"]
    bias = omitted.bias(sensitivity["scale"], treatment_share, outcome_share)
    return np.asarray(effect - np.copysign(bias, effect))


def _benchmark(node: str, effect: float, scale: float, treatment: float, outcome: float) -> dict[str, Any]:
    bounds = [
        {
            "times": times,
            "treatment_share": shares[0],
            "outcome_share": shares[1],
            "effect": float(adjusted_effect({"effect": effect, "scale": scale}, *shares)),
        }
        for times in _TIMES
        if (shares := omitted.benchmark(treatment, outcome, times))
    ]
    needed = omitted.times_to_erase(effect, scale, treatment, outcome)
    return {"node": node, "times_to_erase": needed, "bounds": bounds}


def _e_values(study: Study, estimate: Estimate) -> dict[str, float | None]:
    ratios = None
    if ratio := estimate.details.get("risk_ratio"):
        ratios = [ratio["effect"], ratio["low"], ratio["high"]]
    elif not study.graded and study.sample.codings[study.outcome].kind != "binary":
        ends, sd = (estimate.effect, estimate.low, estimate.high), float(study.arms.pooled.sd[0])
        ratios = [omitted.approximate_ratio(end, sd) for end in ends] if sd else None
    if not ratios or None in ratios:
        return {"e_value": None, "e_value_interval": None}
    middle, low, high = ratios
    nearest = min(max(1.0, low), high) if estimate.excludes_zero else 1.0
    return {"e_value": omitted.e_value(middle), "e_value_interval": omitted.e_value(nearest)}


def _sentence(study: Study, estimate: Estimate, found: Mapping[str, Any]) -> str:
    hidden = found["hidden"]
    subject = ticked(hidden) + " together" * (len(hidden) > 1) if hidden else "a hidden confounder"
    both = f"both `{study.treatment}` and `{study.outcome}`"
    variation = (
        f"the variation that the controls leave in {both}" if study.adjusted else f"the variation in {both}"
    )
    text = f"To erase the `{estimate.method}` estimate, {subject} would have to explain "
    text += f"{_percent(found['robustness_value'])} of {variation}"
    times = found["benchmarks"][0]["times_to_erase"] if found["benchmarks"] else None
    if times is not None and 0 < times < 100:
        strength = (
            f"{times:.0f} times"
            if times >= 10
            else f"{times:.1f} times"
            if times >= 0.95
            else _percent(times)
        )
        text += f", or be {strength} as strong as `{found['benchmarks'][0]['node']}`"
    return text + ("." if estimate.excludes_zero else "; even without it, the interval includes zero.")


def _percent(share: float) -> str:
    return "under 0.1%" if share < 0.001 else f"{share:.1%}" if share < 0.0995 else f"{share:.0%}"
