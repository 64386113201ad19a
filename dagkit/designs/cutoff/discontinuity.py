"""The effect at the cutoff: the outcome's jump, divided by the treatment's.

In a sharp design the treatment jumps by one. In a fuzzy one the rule is an instrument, and the effect is
about those whom it moves.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from dagkit.data.sample import CLUSTER, Sample
from dagkit.data.whole import columns_of, standardised, terms_of
from dagkit.designs.cutoff import support
from dagkit.designs.cutoff.diagnostics import AtBandwidth, Discontinuity, TakeUp
from dagkit.designs.cutoff.method import CutoffOptions
from dagkit.designs.rows.methods.iv import WEAK
from dagkit.findings import Finding
from dagkit.graph.rule import Rule
from dagkit.identify.cutoff import CutoffPlan
from dagkit.keywords import flag
from dagkit.options import Options
from dagkit.results.decision import Caveats
from dagkit.results.estimand import Estimand
from dagkit.results.estimate import Estimate, Procedure, Reference
from dagkit.results.scale import ScaleOptions
from dagkit_estimators.core.distributions import critical_wald
from dagkit_estimators.core.rows import SAMPLING, collect
from dagkit_estimators.core.variance import Effect
from dagkit_estimators.cutoff import bandwidth as choice
from dagkit_estimators.cutoff.bins import binned
from dagkit_estimators.cutoff.jump import Bandwidths, Column, Jumps, Window, adjusted
from dagkit_estimators.cutoff.leftover import Leftover
from dagkit_estimators.cutoff.sides import Sides, sides_of
from dagkit_estimators.effects.anderson_rubin import confidence_set

_MULTIPLES = (0.5, 0.75, 1, 1.5, 2)  # of the bandwidth, at which the estimate is shown again
_FEW_CLUSTERS = 10
_CCT = Reference(
    "Calonico, Cattaneo and Titiunik",
    2014,
    "Robust nonparametric confidence intervals for regression-discontinuity designs. "
    "Econometrica 82(6), 2295–2326.",
)
_CONTROLS = Reference(
    "Calonico, Cattaneo, Farrell and Titiunik",
    2019,
    "Regression discontinuity designs using covariates. Review of Economics and Statistics 101(3), 442–451.",
)


class _Ratio(NamedTuple):
    effect: float
    corrected: Effect
    pieces: tuple[tuple[float, float], ...]
    p_value: float
    strength: float  # the first stage's F

    @property
    def ends(self) -> tuple[float, float]:
        return self.pieces[0][0], self.pieces[-1][1]


def split(sample: Sample, rule: Rule) -> Sides:
    """The sample's rows on each side of the cutoff."""
    columns = columns_of(sample, [rule.running])
    centred = columns[rule.running] - rule.cutoff
    return sides_of(centred, rule.ties_above, columns.get(SAMPLING), columns.get(CLUSTER))


def run(plan: CutoffPlan, sample: Sample, sides: Sides, options: Options) -> Estimate:
    rule, level, asked = plan.rule, options[ScaleOptions].level, options[CutoffOptions].bandwidth
    support.require_both_sides(plan, sample, sides, asked is not None)
    table = collect(sample.rows, [plan.outcome, plan.treatment])
    step = support.sharp_step(plan, sample)
    columns = np.array([table[plan.outcome]] + [table[plan.treatment]] * (not step))
    used = tuple(node for node in plan.controls if node not in sample.left_out)
    controls = standardised(terms_of(sample, used))

    if asked is None:
        first = choice.pilot(sides)
        outcome = Column.of(sides, adjusted(sides, first, columns[:1], controls)[0][0])
        widths = choice.optimal(sides, outcome, first)
    else:
        widths = Bandwidths(asked, asked)
    if fault := support.too_narrow(plan, sides, widths):
        raise fault
    columns, rank = adjusted(sides, widths.main, columns, controls)
    same = asked is None and not rank
    fitted = [outcome if same and not at else Column.of(sides, each) for at, each in enumerate(columns)]

    window = Window.of(sides, widths)
    support.require_clusters(plan, window)
    jumps = window.jumps(fitted, rank)
    support.require_jump(plan, jumps, columns)
    leftover = None
    if asked is None:  # a given bandwidth is the parabolas' too, which leaves them little bias
        slope = jumps.plain[0] / (jumps.plain[-1] or math.inf)
        net = fitted[0] if step else Column.of(sides, columns[0] - columns[1] * slope)
        leftover = Leftover.of(window, net)

    def ratio(each: Window, its: Jumps) -> _Ratio:
        return _ratio(its, step, leftover.squared(each) if leftover else 0, level)

    def again(multiple: float) -> Iterator[AtBandwidth]:
        scaled = Bandwidths(multiple * widths.main, multiple * widths.bias)
        if not support.too_narrow(plan, sides, scaled):
            each = window if multiple == 1 else Window.of(sides, scaled)
            other = found if multiple == 1 else ratio(each, each.jumps(fitted, rank))
            yield AtBandwidth(scaled.main, each.size, other.effect, *other.ends)

    found, lines = ratio(window, jumps), window.lines
    take_up = None if step else TakeUp(float(jumps.plain[1]) * (1 if rule.above else -1), found.strength)
    sweep = tuple(each for multiple in _MULTIPLES for each in again(multiple))
    ends = tuple(
        tuple(
            tuple(np.cumsum(line.coefficients(part)).tolist())
            for line, part in zip(lines, each.values, strict=True)
        )
        for each in fitted
    )
    facts = Discontinuity(
        str(rule),
        bool(step),
        widths.main,
        widths.bias,
        lines[0].size,
        lines[1].size,
        found.corrected.effect,
        _ratio(jumps, step, 0, level).ends,
        take_up,
        sweep,
        ends,
    )
    estimate = Estimate(
        "rd",
        _target(plan, sample, bool(step)),
        found.effect,
        found.corrected.se,
        *found.ends,
        used,
        procedure=_procedure(plan, facts, bool(used), asked is None),
        pieces=found.pieces if found.pieces[1:] else (),
        p_value=found.p_value,
        level=level,
    )
    rows, offset, *means = binned(sides, fitted, widths.main, rule.ties_above)
    bins = {"running": rule.cutoff + offset, "rows": rows.astype(int)}
    bins |= zip(("outcome", "treatment"), means, strict=False)
    return estimate.having(
        facts,
        Caveats((f"that the effect at the cutoff holds for all who got `{plan.treatment}`",)),
        *_first_stage(plan, step, take_up),
        *_doubts(plan, found, sample),
        bandwidths=partial(list, [vars(each) for each in sweep]),
        bins=partial(dict, bins),
    )


def _ratio(jumps: Jumps, step: int, allowance: float, level: float) -> _Ratio:
    """With a strong first stage, the delta method's interval. With a weak one, Anderson and Rubin's set.

    `allowance` is a squared bias in the outcome's jump.
    """
    outcome = jumps.effect(0)
    if step:
        corrected = Effect(step * outcome.effect, math.sqrt(outcome.se**2 + allowance), jumps.dof)
        return _Ratio(
            step * float(jumps.plain[0]), corrected, (corrected.ends_at(level),), corrected.p_value, math.inf
        )
    rise, first = jumps.plain.tolist()
    first = first or math.ulp(1.0)  # at a narrower bandwidth than the main one, the treatment may not vary
    effect, gradient = rise / first, np.array([1, -rise / first]) / first
    se = math.sqrt(max(gradient @ jumps.covariance @ gradient, 0) + allowance / first / first)
    corrected = Effect(effect + float(gradient @ jumps.corrected), se, jumps.dof)
    strength = (first / noise) ** 2 if (noise := jumps.effect(1).se) else math.inf
    if strength >= WEAK:
        return _Ratio(effect, corrected, (corrected.ends_at(level),), corrected.p_value, strength)
    critical = critical_wald(1, jumps.dof, level)
    pieces = confidence_set(jumps.corrected[:1], jumps.corrected[1:], jumps.covariance, critical)
    return _Ratio(effect, corrected, pieces, outcome.p_value, strength)


def _first_stage(plan: CutoffPlan, step: int, take_up: TakeUp | None) -> Iterator[Finding]:
    if take_up and take_up.f < WEAK:
        yield Finding(
            "weak-instrument",
            "warning",
            f"`{plan.treatment}` hardly jumps at the cutoff (F {take_up.f:.1f}), so the estimate is unsteady",
            f"go by the interval, which allows for that; check the rule, or widen {flag('bandwidth')}",
            (plan.treatment,),
        )
    elif take_up.jump < 0 if take_up else (step > 0) != plan.rule.above:
        yield Finding(
            "bad-cutoff",
            "warning",
            f"`{plan.treatment}` is lower where `{plan.rule}` holds, not higher",
            f"this is still the effect of `{plan.treatment}`; check which of its values means treated",
            (plan.treatment,),
        )


def _doubts(plan: CutoffPlan, found: _Ratio, sample: Sample) -> Iterator[Finding]:
    if sample.clusters and (count := found.corrected.dof + 1) < _FEW_CLUSTERS:
        message = f"the estimate rests on the equivalent of {count:.0f} clusters, so its interval is rough"
        yield Finding("few-clusters", "warning", message, "more clusters help; more rows in each do not")
    if not found.ends[0] <= found.effect <= found.ends[1]:
        yield Finding(
            "sharp-bend",
            "warning",
            f"`{plan.outcome}` bends too much within the bandwidth for straight lines, "
            "so the estimate lies outside its own interval",
            f"go by the interval, which allows for the bend, or narrow {flag('bandwidth')}",
            (plan.rule.running,),
        )


def _target(plan: CutoffPlan, sample: Sample, sharp: bool) -> Estimand:
    treatment, outcome = sample.codings[plan.treatment], sample.codings[plan.outcome]
    return Estimand(
        "everyone" if sharp else "compliers",
        scale="difference" if treatment.kind == "binary" else "slope",
        restriction="rows at the cutoff" + " whom it moves" * (not sharp),
        log_outcome=outcome.log,
        log_treatment=treatment.log,
    )


def _procedure(plan: CutoffPlan, facts: Discontinuity, controlled: bool, chosen: bool) -> Procedure:
    how = (
        f"{'sharp' if facts.sharp else 'fuzzy'} regression discontinuity at `{plan.rule}`: local linear "
        f"regression with a triangular kernel and a bandwidth of {facts.bandwidth:.4g}"
        + ", chosen for the least mean squared error in the outcome's jump" * chosen
        + ", with a robust bias-corrected interval"
    )
    own = ["The interval takes Student's t on the effective number of rows or clusters near the cutoff."]
    own += ["It is widened where a local quintic shows bias that the correction leaves."] * chosen
    premise = plan.premise
    if facts.first_stage:
        premise += f"; and crossing it pushes everyone the same way in `{plan.treatment}`"
        own += ["As the first stage is weak, it inverts a test of the two jumps."] * (
            facts.first_stage.f < WEAK
        )
    return Procedure(how, (_CCT, *[_CONTROLS] * controlled), tuple(own), premise)
