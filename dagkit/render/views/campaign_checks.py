"""How a campaign's counterfactual was built, and how it stood up to its checks."""

from collections.abc import Iterator, Mapping
from typing import Any

from dagkit.findings import listing, p_value, ticked
from dagkit.render.document import Section, Table, Text
from dagkit.render.views.campaign_words import METHODS, amount, between, percent, plural
from dagkit.results.analysis import Analysis
from dagkit.results.estimate import Estimate

_INTERVALS = {
    "backtest": "from the misses at false launches and in placebo units",
    "ttest": "from the cross-fitted t-test",
    "placebo": "from the rank among placebo units",
    "conformal": "from conformal inference",
}
_SCALES = {"mean": "each scaled by its mean", "z": "each as z-scores", "none": "unscaled"}
_NAMED_DONORS = 4


def lines(analysis: Analysis) -> Iterator[str]:
    estimate = analysis.headline
    found = estimate.details
    history = plural(found["history"], found["period"])
    yield f"{METHODS[estimate.method]}, fitted on {history} before launch: {analysis.reason}."
    yield from _impact(estimate) if estimate.method == "impact" else _synthetic(estimate)
    priced = analysis.details["money"]
    if priced and priced["cost"] and priced["margin"] is None:
        worth = f", and `--worth` if `{analysis.model.outcomes[0]}` is not revenue" * (
            priced["worth"] is None
        )
        yield f"To learn whether it paid, give `--margin`{worth}."
    if after := analysis.details["periods_after"]:
        rest = f"{plural(after, found['period'])} after {found['end']}"
        yield f"Not counted: {rest}. A later `--end` counts carry-over."


def _synthetic(estimate: Estimate) -> Iterator[str]:
    found = estimate.details
    weights, fit, placebo = found["weights"], found["fit"], found["placebo"]
    if len(found["checked"]) < len(found["treated"]):
        yield f"Each launch has its own blend. These checks are of the largest: {listing(found['checked'])}."
    blend = listing((f"{donor} {weight:.0%}" for donor, weight in weights.items()), most=_NAMED_DONORS + 1)
    yield f"Of {plural(found['donors'], 'donor')}, {_SCALES[found['scale']]}, the blend is {blend}."
    if "importance" in found:
        yield f"It matches {ticked(found['importance'])}."
    elif estimate.adjusted:
        yield f"The effect of {ticked(estimate.adjusted)} is taken out."
    miss = f"{fit['relative']:.1%} in a typical {found['period']}"
    yield f"The fit before launch is {fit['verdict']}: it misses by {miss}."
    if placebo["units"] > 1:
        yield _rank(placebo["rank"], placebo["units"], found["p_value"])
    if others := list(found["leave_one_out"].values()):
        span = between({"low": min(others), "high": max(others)}, amount)
        yield f"Leaving out one main donor at a time gives {span} per {found['period']}."
    yield f"The interval and the p-value come {_INTERVALS[found['inference']]}."


def _rank(rank: int, units: int, p: float) -> str:
    words = f"With each donor as a placebo, the gap after launch ranks {rank} of {units:,}."
    if (p < 0.05) == (rank / units < 0.05) and p > rank / units / 2:
        return words
    return f"{words} Rank alone would give {p_value(rank / units)}; the p above also weighs the gap's size."


def _impact(estimate: Estimate) -> Iterator[str]:
    found = estimate.details
    parts = ["a drifting level", *["steady growth"] * found["trend"], *found["seasons"]]
    parts += [f"`{node}`" for node in estimate.adjusted]
    parts += [plural(found["donors"], "untreated unit")] * bool(found["donors"])
    words = f"The forecast uses {listing(parts, most=12)}{', on a log scale' * found['log']}."
    yield (
        words
        + " There are too many controls for the history, so their main components stand in."
        * found["condensed"]
    )
    launches = found["false_launches"]
    if not launches:
        yield "The history is too short for a back-test."
        return
    alarms = sum(not launch["low"] <= 0 <= launch["high"] for launch in launches)
    count = f"{len(launches)} false launch{'es' * (len(launches) > 1)}"
    words = f"Back-test: at {count} before the real one, it found an effect at {alarms or 'none'}."
    wider = f" The checks make the intervals {found['widening']:.1f} times as wide."
    yield words + wider * (found["widening"] >= 1.05)


def tables(estimate: Estimate) -> Iterator[Section]:
    found = estimate.details
    per_period = f"Gap per {found['period']}"
    if launches := found["false_launches"]:
        bounded = "low" in launches[0]
        header = ("From", "To", per_period, *["95% interval"] * bounded, "As a lift")
        rows = tuple(_launch(launch, bounded) for launch in launches)
        words = Text("The same analysis of stretches with no campaign, each fitted on earlier data only.")
        yield Section("False launches", (words, Table(header, rows, right=tuple(range(2, len(header))))))
    if "weights" in found:
        without = found["leave_one_out"]
        rows = tuple(
            (donor, f"{weight:.1%}", amount(without[donor]))
            for donor, weight in found["weights"].items()
            if donor in without
        )
        words = Text(f"With every donor the gap is {amount(found['with_all_donors'])} per {found['period']}.")
        yield Section(
            "Main donors", (words, Table(("Donor", "Weight", "Gap without it"), rows, right=(1, 2)))
        )
    for key, title, name in (
        ("importance", "Predictors", "Predictor"),
        ("time_weights", "Baseline", "Period"),
    ):
        if key in found:
            rows = tuple((each, f"{weight:.1%}") for each, weight in found[key].items())
            yield Section(title, (Table((name, "Weight"), rows, right=(1,)),))


def _launch(launch: Mapping[str, Any], bounded: bool) -> tuple[str, ...]:
    span = [between(launch)] if bounded else []
    lift = "" if launch["lift"] is None else percent(launch["lift"])
    return launch["start"], launch["end"], amount(launch["effect"]), *span, lift
