"""`synth` and `sdid`: the treated units against a blend of untreated ones."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from dagkit.designs.series import figures
from dagkit.designs.series.launches import Campaign
from dagkit.designs.series.options import SyntheticOptions
from dagkit.designs.series.pool import Pool, build_pool
from dagkit.errors import InputError, Refusal
from dagkit.findings import Finding, ticked
from dagkit.identify.campaign import CampaignPlan
from dagkit.progress import working
from dagkit.results.estimand import Estimand
from dagkit.results.estimate import Estimate
from dagkit_estimators.panel import diagnostics
from dagkit_estimators.panel.distributions import ALPHA, Distribution, StudentT
from dagkit_estimators.panel.fits import SyntheticFit
from dagkit_estimators.panel.inference import INFERENCE, combined, regression_error

if TYPE_CHECKING:
    import pandas as pd

_CITATIONS = {
    "synth": "Abadie, Diamond and Hainmueller 2010",
    "sdid": "Arkhangelsky and others 2021",
    "ttest": "Chernozhukov, Wüthrich and Zhu 2018",
    "conformal": "Chernozhukov, Wüthrich and Zhu 2021",
}
_SMALLEST_WEIGHT = 5e-5  # below this a weight rounds to nothing
_NEGLIGIBLE = 0.33  # of an interval's width: an error this large would add 5% to it


def estimate(method: str, campaign: Campaign, plan: CampaignPlan, options: SyntheticOptions) -> Estimate:
    if options.inference == "conformal" and (
        method == "sdid" or options.predictors or len(campaign.cohorts) > 1
    ):
        message = "conformal inference needs plain `synth`, with no predictors and a single launch"
        raise InputError.of("bad-option", message, "leave out `--inference`")
    pool, infer = build_pool(method, campaign, plan, options), INFERENCE[options.inference]
    calendar = campaign.grid.calendar
    with working("Fitting the synthetic control") as step:
        fits = [pool.fit(units, window) for window, units in campaign.cohorts.items()]
        for fit in fits:
            refuse_poor_fit(pool, fit)
        distributions = [infer(fit) for fit in fits]
        units = []
        for unit, window in sorted(campaign.windows.items()):
            step(campaign.grid.units[unit])
            units.append(_unit(pool, pool.fit([unit], window), options.inference))
        step("placebos")
        # The launch that carries most of the outcome speaks for the rest in the checks.
        main, main_law = max(zip(fits, distributions, strict=True), key=lambda pair: abs(pair[0].baseline))
        # Any other fit would take minutes on hundreds of donors.
        plain = method == "synth" and not pool.predictors
        placebos = main.placebos if plain or options.inference == "placebo" else main.neighbours
        checks = _checks(pool, main, placebos)

    lengths = np.array([fit.stop - fit.start for fit in fits])
    distribution, total = (
        combined(fits, distributions, weights) for weights in (np.ones(len(fits)), lengths / lengths.max())
    )
    _refuse_uncounted_error(pool, fits, distribution, options.inference)
    observed = float(sum(pool.seen(fit)[fit.start : fit.stop].sum() for fit in fits))
    emphasis = {}
    if main.blend.emphasis is not None:
        key, names = ("importance", pool.predictors) if pool.predictors else ("time_weights", calendar.labels)
        emphasis[key] = _heaviest(names, main.blend.emphasis, least=0 if pool.predictors else _SMALLEST_WEIGHT)
    details = {
        "treated": campaign.names(sorted(campaign.windows)),
        "period": calendar.period,
        **figures.span(calendar, campaign.start, campaign.stop),
        "history": campaign.start,
        **figures.totals(total, int(lengths.max()), observed, positive=pool.positive),
        "average": figures.bounded(distribution, 1 / len(campaign.windows)),
        "units": units,
        "scale": pool.scale,
        "inference": options.inference,
        "citations": [_CITATIONS[key] for key in (method, options.inference) if key in _CITATIONS],
        "donors": len(main.donors),
        "checked": [pool.name(column) for column in main.treated],
        "weights": _weights(pool, main),
        **emphasis,
        **checks,
        "series": _series(pool, fits, distributions),
    }
    findings = [*pool.findings, *(f for fit in fits for f in _weak_fit(pool, fit))]
    findings += _doubts(pool, main, main_law, details)
    tables: dict[str, Callable[[], pd.DataFrame]] = {
        "series": figures.Frame(lambda: figures.by_period(calendar, details["series"])),
        "units": lambda: _unit_table(units),
        "weights": figures.Frame(lambda: _weight_columns(pool, main)),
        "placebos": figures.Frame(lambda: _placebo_gaps(pool, [main, *placebos])),
    }
    assumes = [f"the donors track `{f.nodes[0]}`" for f in pool.findings if f.code == "confounder-assumed"]
    return Estimate(
        method,
        Estimand("treated", aggregate="sum"),
        distribution.centre,
        distribution.se,
        *distribution.interval,
        adjusted=pool.adjusted,
        assumes=(*assumes, *plan.assumptions(donors=True)),
        details=details,
        findings=tuple(findings),
        tables=tables,
    )


def refuse_poor_fit(pool: Pool, fit: SyntheticFit) -> None:
    quality = diagnostics.quality(fit)
    if quality.verdict != "poor":
        return
    advice = (
        "add donors that are more alike, shorten the history with `--since DATE`, or try `--method impact`"
    )
    if pool.scale == "none":
        advice = "put the units on one scale with `--scale mean`"
    message = (
        f"no blend of the donors follows {_misfit(pool, fit, quality)}, so a gap after launch is no effect"
    )
    raise Refusal.of("poor-fit", message, advice)


def _refuse_uncounted_error(pool: Pool, fits: Sequence[SyntheticFit], distribution: Distribution, inference: str) -> None:
    """Ranks and permutations take the confounders' effect as known, which will do only if it nearly is."""
    (low, high), error = distribution.interval, regression_error(fits, np.ones(len(fits)))
    if not isinstance(distribution, StudentT) and 4 * error > _NEGLIGIBLE * (high - low):
        message = (
            f"{ticked(pool.adjusted)} changed mostly with the campaign, and `{inference}` inference"
            " cannot allow for the doubt about its own effect"
        )
        raise Refusal.of("changes-with-campaign", message, "leave out `--inference`", nodes=pool.adjusted)


def _misfit(pool: Pool, fit: SyntheticFit, quality: diagnostics.Quality) -> str:
    others = f", against {quality.placebos:.1%} for a donor" if math.isfinite(quality.placebos) else ""
    return (
        f"{ticked(map(pool.name, fit.treated))} before launch (it misses by {quality.typical:.1%}{others})"
    )


def _weak_fit(pool: Pool, fit: SyntheticFit) -> Iterator[Finding]:
    if (quality := diagnostics.quality(fit)).verdict == "weak":
        message = f"the blend of donors only loosely follows {_misfit(pool, fit, quality)}"
        yield Finding("weak-fit", "warning", message, "donors that are more alike would narrow the interval")


def _unit(pool: Pool, fit: SyntheticFit, inference: str) -> dict[str, Any]:
    """One treated unit on its own. Where it fits poorly it has no effect to show."""
    verdict = diagnostics.quality(fit).verdict
    about = {
        "unit": pool.name(fit.treated[0]),
        **figures.span(pool.campaign.grid.calendar, fit.start, fit.stop),
        "fit": verdict,
    }
    if verdict == "poor":
        return about
    distribution = combined([fit], [INFERENCE[inference](fit)], np.ones(1))
    observed = float(pool.seen(fit)[fit.start : fit.stop].sum())
    totals = figures.totals(distribution, fit.stop - fit.start, observed, positive=pool.positive)
    return about | figures.bounded(distribution) | totals | {"weights": _weights(pool, fit)}


def _weights(pool: Pool, fit: SyntheticFit) -> dict[str, float]:
    return _heaviest([pool.name(donor) for donor in fit.donors], fit.blend.weights, _SMALLEST_WEIGHT)


def _heaviest(names: Sequence[str], weights: Any, least: float) -> dict[str, float]:
    return {
        names[at]: float(weights[at]) for at in np.argsort(-weights, kind="stable") if weights[at] >= least
    }


def _checks(pool: Pool, fit: SyntheticFit, placebos: list[SyntheticFit]) -> dict[str, Any]:
    quality, calendar = diagnostics.quality(fit), pool.campaign.grid.calendar
    ratio, *others = diagnostics.ratios([fit, *placebos])
    return {
        "fit": asdict(quality),
        "placebo": {
            "ratio": ratio,
            "rank": 1 + sum(other >= ratio for other in others),
            "units": 1 + len(placebos),
        },
        "false_launches": [
            figures.span(calendar, launch.start, launch.stop)
            | {"effect": launch.effect, "lift": _share(pool, launch.effect, launch.baseline)}
            for launch in reversed(fit.false_launches)
        ],
        "with_all_donors": fit.effect,
        "leave_one_out": {
            pool.name(donor): effect for donor, effect in diagnostics.leave_one_out(fit).items()
        },
    }


def _share(pool: Pool, effect: float, baseline: float) -> float | None:
    return effect / baseline if pool.positive and baseline > 0 else None


def _doubts(pool: Pool, fit: SyntheticFit, distribution: Distribution, details: dict[str, Any]) -> Iterator[Finding]:
    low, high = distribution.interval
    shifts = {donor: effect - fit.effect for donor, effect in details["leave_one_out"].items()}
    decisive = [donor for donor, shift in shifts.items() if not low <= distribution.centre + shift <= high]
    # Without noise the interval is a point, and any change falls outside it.
    if decisive and high - low > 1e-6 * abs(fit.baseline):
        message = f"without {ticked(decisive, last='or')} the estimate would fall outside its interval"
        advice = "look for something else that happened there, and name it under `spillover:` to leave it out"
        yield Finding("one-donor-decides", "warning", message, advice)
    if details["inference"] == "placebo" and len(fit.donors) + 1 < 1 / ALPHA:
        message = f"{len(fit.donors)} placebos cannot bound a 95% interval: it takes {round(1 / ALPHA) - 1}"
        yield Finding("few-placebos", "warning", message, "leave out `--inference`")
    if poor := [unit["unit"] for unit in details["units"] if unit["fit"] == "poor"]:
        message = f"the donors follow the treated units' sum, but not {ticked(poor)} alone"
        yield Finding("poor-fit", "note", f"{message}, so no effect is given there")


def _series(pool: Pool, fits: Sequence[SyntheticFit], distributions: Sequence[Distribution]) -> dict[str, Any]:
    """All treated units as one series. Once the first has launched, only units on air have a gap."""
    start = pool.campaign.start
    gaps = np.zeros(len(pool.observed))
    for fit, distribution in zip(fits, distributions, strict=True):
        gaps[:start] += fit.before[:start]
        # The t-test moves the estimate off the fit's own mean gap, and the picture must add up to it.
        gaps[fit.start : fit.stop] += fit.after + distribution.centre - fit.effect
    observed = np.sum([pool.seen(fit) for fit in fits], axis=0)
    return figures.series(pool.campaign.grid.calendar, start, observed, observed - gaps)


def _unit_table(units: Sequence[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd

    return pd.json_normalize([{k: v for k, v in unit.items() if k != "weights"} for unit in units], sep="_")


def _weight_columns(pool: Pool, fit: SyntheticFit) -> dict[str, Any]:
    order = np.argsort(-fit.blend.weights, kind="stable")
    return {"donor": [*map(pool.name, fit.donors[order])], "weight": fit.blend.weights[order]}


def _placebo_gaps(pool: Pool, fits: list[SyntheticFit]) -> dict[str, Any]:
    """Each unit's gap in each period, the treated first."""
    start, stop = fits[0].start, fits[0].stop
    names = np.array([" + ".join(map(pool.name, fit.treated)) for fit in fits], object)
    return {
        "unit": names.repeat(stop),
        "time": np.tile(pool.campaign.grid.calendar.times[:stop], len(fits)),
        "gap": np.concatenate([fit.blend.gaps[:stop] for fit in fits]),
        "launched": np.tile(np.arange(stop) >= start, len(fits)),
        "rmspe": np.repeat([fit.rmspe for fit in fits], stop),
        "ratio": np.repeat(diagnostics.ratios(fits), stop),
    }
