"""Before an experiment on rows: how large it must be, or what it could detect, from past outcomes."""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from dagkit.data.binding import bind
from dagkit.data.refusals import refusing
from dagkit.data.sample import CLUSTER, Sample
from dagkit.designs.rows.jobs import plan_jobs
from dagkit.designs.rows.methods import lin
from dagkit.designs.rows.planning import one_question
from dagkit.designs.rows.sizing_options import SizingOptions
from dagkit.errors import InputError, Refusal
from dagkit.findings import Finding
from dagkit.graph.duration import refuse_duration
from dagkit.graph.model import Model
from dagkit.identify.plan import make_plan
from dagkit.keywords import flag
from dagkit.results.diagnostic import HIDDEN, plain
from dagkit.tables.options import ReadOptions
from dagkit_estimators.core.design import DesignMatrix
from dagkit_estimators.core.moments import Moments
from dagkit_estimators.core.rows import SAMPLING
from dagkit_estimators.effects.power import Noise, Test

if TYPE_CHECKING:
    import pandas as pd

_MULTIPLES = (0.25, 0.5, 1, 2, 4)


@dataclass(frozen=True)
class Size:
    """The minimum detectable effect of a test of one size."""

    rows: int
    clusters: int | None
    effect: float
    lift: float | None  # None for an outcome that can be negative
    plain_effect: float  # without the baseline variables


@dataclass(frozen=True)
class Sizing:
    outcome: str
    rows: int
    clusters: int | None
    effect: float
    lift: float | None
    power: float
    planned_power: float  # that of `sizes`
    level: float
    share: float
    mean: float  # of the outcome in the past rows
    sd: float
    baseline: tuple[str, ...]
    variance_removed: float  # the share of the estimate's variance that the baseline variables remove
    design_effect: float  # how many times the clusters multiply that variance
    sizes: tuple[Size, ...]
    rate_of: str | None  # for a yes/no outcome, the answer that is counted
    log: bool
    past_rows: int
    cluster: str | None
    weight: str | None
    findings: tuple[Finding, ...] = field(metadata=HIDDEN)

    def to_dict(self) -> dict[str, Any]:
        return {**plain(self), "findings": [finding.to_dict() for finding in self.findings]}

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(map(asdict, self.sizes)).dropna(axis="columns", how="all")


@refusing()
def size_test(model: Model, data: Any, options: SizingOptions, reading: ReadOptions) -> Sizing:
    """With an effect it finds the rows, with rows the effect, and with both the power."""
    sample, outcome, baseline = _past(model, data, reading)
    coding, cluster = sample.codings[outcome], CLUSTER if sample.clusters else None
    moments = sample.rows.fold(lambda block: Moments.of(block[outcome][:, None], block.get(SAMPLING)))
    mean, per_unit = float(moments.mean[0]), sample.used / (sample.clusters or sample.used)
    rate = mean if coding.kind == "binary" else None
    positive = not coding.log and (rate is not None or sample.ranges[outcome][0] >= 0)

    def noise(nodes: tuple[str, ...], cluster: str | None) -> Noise:
        return Noise.of(sample.rows, DesignMatrix.of(sample.rows, sample.of(nodes)), outcome, cluster)

    def lift(effect: float) -> float | None:
        return math.expm1(min(effect, 700)) if coding.log else effect / mean if positive else None

    test = Test(noise(baseline, cluster), options.share, options.level, bool(cluster), rate)
    unadjusted = replace(test, noise=noise((), cluster))
    if test.noise.variance <= 1e-9 * unadjusted.noise.variance:
        message = f"the baseline variables and clusters leave nothing of `{outcome}` unexplained"
        raise Refusal.of("adjusts-outcome", message, "keep only what is known before the test begins")

    effect, power = _wanted(options, outcome, mean if positive else None, rate, coding.log), options.power
    if effect is not None and options.rows is None:
        units = test.units(effect, power)
    else:
        units = round((options.rows or sample.used) / per_unit)
        if units < test.fewest:
            message = f"a test of {units:,} {'clusters' if cluster else 'rows'} would be too small to analyse"
            raise Refusal.of(
                "few-rows", message, f"give {flag('rows', math.ceil(test.fewest * per_unit))} or more"
            )
        effect, power = (
            (test.effect(units, power), power) if effect is None else (effect, test.power(effect, units))
        )

    def size(count: int) -> Size:
        least = test.effect(count, options.power)
        plain_least = unadjusted.effect(count, options.power)
        return Size(round(count * per_unit), count if cluster else None, least, lift(least), plain_least)

    counts = (round(units * times) for times in _MULTIPLES)
    return Sizing(
        outcome,
        round(units * per_unit),
        units if cluster else None,
        effect,
        lift(effect),
        power,
        options.power,
        options.level,
        options.share,
        mean,
        float(moments.sd[0]),
        baseline,
        1 - test.noise.variance / unadjusted.noise.variance,
        test.noise.variance * per_unit / noise(baseline, None).variance,
        tuple(size(count) for count in counts if count >= test.fewest),
        coding.levels[1] if rate is not None else None,
        coding.log,
        sample.used,
        model.grouping,
        model.weight,
        sample.findings,
    )


def _past(model: Model, data: Any, reading: ReadOptions) -> tuple[Sample, str, tuple[str, ...]]:
    """The outcome and the baseline variables. No other node needs a column, least of all the treatment."""
    refuse_duration(model, "`power`")
    make_plan(model)  # which says so if the graph asks no question
    treatment, outcome = one_question(model)
    # In the test, chance takes the place of whatever decides the treatment now.
    assigned = model.without_arrows(*(arrow for arrow in model.graph.arrows if arrow[1] == treatment))
    assigned = assigned.without_links(*(link for link in model.graph.links if treatment in link))
    baseline = plan_jobs(make_plan(assigned), [lin.METHOD])[-1].controls
    kept = {outcome, *baseline}
    past = model.without_nodes(*(node for node in model.graph.nodes if node not in kept))
    cluster = model.grouping and model.columns_of(model.grouping)[0]
    sample = bind(
        replace(past, cluster=cluster), data, [outcome, *baseline], options=reading, filled=baseline
    )
    return sample, outcome, baseline


def _wanted(
    options: SizingOptions, outcome: str, mean: float | None, rate: float | None, log: bool
) -> float | None:
    """The effect to plan for, in the outcome's units. `mean` is None if a share of it would mean nothing."""
    effect, lift = options.effect, options.lift
    if lift is not None:
        if effect is not None:
            raise InputError.of("bad-option", f"{flag('effect')} and {flag('lift')} say the same", "give one")
        if mean is None and not log:
            message = f"`{outcome}` can be negative, so a share of its mean says nothing"
            raise InputError.of("bad-option", message, f"give {flag('effect')}, in its own units")
        effect = math.log(max(1 + lift, 1e-300)) if mean is None else lift * mean
    if effect is not None and rate is not None and not 0 <= rate + effect <= 1:
        message = f"the rate of `{outcome}` is {rate:.1%}, so it cannot change by {100 * effect:g} points"
        raise InputError.of("bad-option", message, f"write one point as {flag('effect', 0.01)}")
    return effect
