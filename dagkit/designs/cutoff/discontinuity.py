"""The effect at the cutoff: the outcome's jump, divided by the treatment's.

In a sharp design the treatment jumps by one. In a fuzzy one the rule is an instrument, and the effect is
about those whom it moves.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from dagkit.data.sample import CLUSTER, Sample
from dagkit.designs.cutoff.diagnostics import AtBandwidth, Discontinuity, TakeUp
from dagkit.designs.cutoff.method import CutoffOptions
from dagkit.designs.cutoff.thresholds import rule_in
from dagkit.designs.rows.comparison import HANDFUL
from dagkit.designs.rows.methods.iv import WEAK
from dagkit.errors import InputError, Refusal
from dagkit.findings import Finding, ticked
from dagkit.graph.rule import Rule
from dagkit.identify.cutoff import CutoffPlan
from dagkit.keywords import flag
from dagkit.options import Options
from dagkit.results.decision import Caveats
from dagkit.results.estimand import Estimand
from dagkit.results.estimate import Estimate, Procedure, Reference
from dagkit.results.scale import ScaleOptions
from dagkit_estimators.core.design import DesignMatrix, evaluate
from dagkit_estimators.core.distributions import critical_wald
from dagkit_estimators.core.rows import SAMPLING, Array, Block, collect
from dagkit_estimators.core.variance import Effect
from dagkit_estimators.cutoff import bandwidth as choice
from dagkit_estimators.cutoff.jump import Bandwidths, Column, Jumps, Window, adjusted
from dagkit_estimators.cutoff.sides import Sides, sides_of
from dagkit_estimators.effects.anderson_rubin import confidence_set

_MULTIPLES = (0.5, 0.75, 1, 1.5, 2)  # of the bandwidth, at which the estimate is shown again
_PARABOLA = 3  # different values
_MOST_CELLS = 100_000_000  # rows times the controls' terms, which are all held at once
_BINS, _SHOWN = 20, 3  # on each side, over so many bandwidths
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


def split(sample: Sample, rule: Rule) -> Sides:
    """The sample's rows on each side of the cutoff."""
    keys = [key for key in (SAMPLING, CLUSTER) if key in sample.rows.map(list)[0]]
    columns = collect(sample.rows, [rule.running, *keys])
    centred = columns[rule.running] - rule.cutoff
    return sides_of(centred, rule.ties_above, columns.get(SAMPLING), columns.get(CLUSTER))


def terms_of(sample: Sample, nodes: Sequence[str]) -> Array:
    """The nodes' numbers and levels, a line for each."""
    terms = DesignMatrix.of(sample.rows, sample.of(nodes)).columns if nodes else []
    if len(terms) * sample.used > _MOST_CELLS:
        message = f"{ticked(nodes)} make too many terms for this many rows"
        raise Refusal.of("too-large", message, "group their labels, or keep only the rows near the cutoff")
    return np.concatenate(sample.rows.map(partial(evaluate, terms))).T


def run(plan: CutoffPlan, sample: Sample, sides: Sides, options: Options) -> Estimate:
    rule, level, asked = plan.rule, options[ScaleOptions].level, options[CutoffOptions].bandwidth
    _require_both_sides(plan, sample, sides, _PARABOLA if asked else choice.FEWEST_DISTINCT)
    table = collect(sample.rows, [plan.outcome, plan.treatment])
    step = _step(plan, sample)
    columns = np.array([table[plan.outcome]] + [table[plan.treatment]] * (not step))
    used = tuple(node for node in plan.controls if node not in sample.left_out)
    controls = terms_of(sample, used)
    controls = (controls - controls.mean(axis=1, keepdims=True)) / controls.std(axis=1, keepdims=True)

    if asked is None:
        first = choice.pilot(sides)
        outcome = Column.of(sides, adjusted(sides, first, columns[:1], controls)[0][0])
        widths = choice.optimal(sides, outcome, first)
    else:
        widths = Bandwidths(asked, asked)
    if fault := _too_narrow(plan, sides, widths):
        raise fault
    columns, rank = adjusted(sides, widths.main, columns, controls)
    same = asked is None and not rank
    fitted = [outcome if same and not at else Column.of(sides, each) for at, each in enumerate(columns)]

    windows = {
        multiple: Window.of(sides, scaled)
        for multiple in _MULTIPLES
        if not _too_narrow(plan, sides, scaled := Bandwidths(*(multiple * each for each in widths)))
    }
    jumps = {multiple: window.jumps(fitted, rank) for multiple, window in windows.items()}
    _require_jump(plan, jumps[1], columns)
    ratios = {multiple: _ratio(each, step, level) for multiple, each in jumps.items()}
    found, lines = ratios[1], windows[1].lines
    take_up = None if step else TakeUp(float(jumps[1].plain[1]) * (1 if rule.above else -1), found.strength)
    sweep = tuple(
        AtBandwidth(
            multiple * widths.main,
            windows[multiple].size,
            each.effect,
            each.pieces[0][0],
            each.pieces[-1][1],
        )
        for multiple, each in ratios.items()
    )
    ends = tuple(
        tuple(tuple(np.cumsum(line.coefficients(part)).tolist()) for line, part in zip(lines, each.values))
        for each in fitted
    )
    facts = Discontinuity(
        str(rule),
        bool(step),
        *widths,
        *(line.size for line in lines),
        found.corrected.effect,
        take_up,
        sweep,
        ends,
    )
    estimate = Estimate(
        "rd",
        _target(plan, sample, bool(step)),
        found.effect,
        found.corrected.se,
        found.pieces[0][0],
        found.pieces[-1][1],
        used,
        procedure=_procedure(plan, facts, bool(used), asked is None),
        pieces=found.pieces if found.pieces[1:] else (),
        p_value=found.p_value,
        level=level,
    )
    return estimate.having(
        facts,
        Caveats((f"that the effect at the cutoff holds for all who got `{plan.treatment}`",)),
        *_first_stage(plan, step, take_up),
        bandwidths=partial(list, [vars(each) for each in sweep]),
        bins=partial(dict, _bins(rule, sides, fitted, widths.main)),
    )


def _require_both_sides(plan: CutoffPlan, sample: Sample, sides: Sides, fewest: int) -> None:
    rule = plan.rule
    for side, word in zip(sides, ("below", "above"), strict=True):
        if side.distinct >= fewest:
            continue
        message = f"`{rule.running}` has {side.distinct} different values {word} the cutoff of `{rule}`"
        advice = (
            f"a curve on each side needs {choice.FEWEST_DISTINCT}, or {_PARABOLA} with {flag('bandwidth')}"
        )
        if not side.distinct and rule.running in sample.ranges:
            ends = " to ".join(map(rule.spell, sample.ranges[rule.running]))
            advice = f"its values run from {ends}: write the cutoff in the same units"
        raise Refusal.of("bad-cutoff", message, advice, nodes=(rule.running,))


def _step(plan: CutoffPlan, sample: Sample) -> int:
    """In a sharp design, the treatment's jump from below the cutoff to above: 1 or -1. In a fuzzy one, 0."""
    rule, treatment = plan.rule, plan.treatment
    kind = sample.codings[treatment].kind
    if kind == "category":
        message = f"`{treatment}` has many labels, and a cutoff separates two"
        advice = "name the one that the rule assigns with `treated=`"
        raise Refusal.of("graded-treatment", message, advice, nodes=(treatment,))
    if kind != "binary" or not (shown := rule_in(sample, treatment, rule.running)):
        return 0
    flipped = rule.above != shown.above  # then the two rules split the rows alike if they never agree

    def misplaced(block: Block) -> bool:
        return bool(((rule.holds(block[rule.running]) != shown.holds(block[rule.running])) != flipped).any())

    if sample.rows.fold(misplaced):
        message = f"the graph says `{rule}`, but `{treatment}` went to exactly the rows with `{shown}`"
        line = shown.line(treatment)
        raise Refusal(
            Finding("bad-cutoff", "error", message, f"write `{line}`", (treatment,), answers=(line,))
        )
    return 1 if shown.above else -1


def _too_narrow(plan: CutoffPlan, sides: Sides, widths: Bandwidths) -> InputError | None:
    for side in sides:
        rows = int(np.searchsorted(side.distance, widths.main))
        if rows < HANDFUL or np.searchsorted(side.edges, rows) < _PARABOLA:
            return InputError.of(
                "few-rows",
                f"within {widths.main:.4g} of the cutoff, one side has too few rows or values of "
                f"`{plan.rule.running}`",
                f"each side needs {HANDFUL} rows and {_PARABOLA} different values: widen {flag('bandwidth')}",
                nodes=(plan.rule.running,),
            )
    return None


def _require_jump(plan: CutoffPlan, jumps: Jumps, columns: Array) -> None:
    """Near the cutoff, each column must jump or at least vary."""
    for at, name in enumerate((plan.outcome, plan.treatment)[: len(columns)]):
        if abs(jumps.plain[at]) + jumps.effect(at).se <= 1e-9 * np.ptp(columns[at]):
            message = f"`{name}` does not vary among the rows near the cutoff of `{plan.rule}`"
            raise Refusal.of("no-variation", message, "check the rule's value and units", nodes=(name,))


def _ratio(jumps: Jumps, step: int, level: float) -> _Ratio:
    """With a strong first stage, the delta method's interval. With a weak one, Anderson and Rubin's set."""
    outcome = jumps.effect(0)
    if step:
        corrected = replace(outcome, effect=step * outcome.effect)
        return _Ratio(
            step * float(jumps.plain[0]), corrected, (corrected.ends_at(level),), outcome.p_value, math.inf
        )
    rise, first = jumps.plain.tolist()
    first = first or math.ulp(1.0)  # at a narrower bandwidth than the main one, the treatment may not vary
    effect, gradient = rise / first, np.array([1, -rise / first]) / first
    se = math.sqrt(max(gradient @ jumps.covariance @ gradient, 0))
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
            f"the estimate is still the effect of `{plan.treatment}`; check which of its values means treated",
            (plan.treatment,),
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
    premise = plan.premise
    if facts.first_stage:
        premise += f"; and crossing it pushes everyone the same way in `{plan.treatment}`"
        own += ["As the first stage is weak, it inverts a test of the two jumps."] * (
            facts.first_stage.f < WEAK
        )
    return Procedure(how, (_CCT, *[_CONTROLS] * controlled), tuple(own), premise)


def _bins(rule: Rule, sides: Sides, columns: Sequence[Column], bandwidth: float) -> dict[str, Array]:
    """Means in bins of one width, from the lowest running value up."""
    reach = min(_SHOWN * bandwidth, max(side.distance[-1] for side in sides))
    parts = []
    width = reach / _BINS
    step = np.diff(sides[1].distance[sides[1].edges[:-1][:100]]).min()
    width = step * math.ceil(width / step)  # or, of whole days or points, some bins would hold one more
    for at, side in enumerate(sides):
        closed = (side.sign > 0) == rule.ties_above  # whether the cutoff itself is on this side
        edges = np.searchsorted(side.distance, np.arange(_BINS + 1) * width, "left" if closed else "right")
        starts, end = np.unique(edges)[:-1], edges[-1]
        weight = np.ones(end) if side.weight is None else side.weight[:end]
        series = [rule.cutoff + side.sign * side.distance[:end], *(each.values[at][:end] for each in columns)]
        means = [np.add.reduceat(weight * each, starts) / np.add.reduceat(weight, starts) for each in series]
        parts.append(np.array([np.diff(np.append(starts, end)), *means])[:, :: side.sign])
    rows, *means = np.hstack(parts)
    return {**dict(zip(("running", "outcome", "treatment"), means, strict=False)), "rows": rows.astype(int)}
