"""Estimates in words. Every sentence is built from the interval, so it cannot contradict it."""

import math
from dataclasses import dataclass
from typing import Self

from dagkit.designs.registry import METHODS
from dagkit.findings import capital, listing, ticked
from dagkit.identify.strategies import Adjustment
from dagkit.render.document import number
from dagkit.results.analysis import Analysis
from dagkit.results.estimate import Estimate

# The warnings that put an estimate itself in question, and not just its precision.
_DOUBTS = {
    "instrument-imbalance": "the instrument does not look random",
    "instruments-disagree": "the instruments point to different effects",
    "imbalance": "the groups still differ after adjustment",
    "contradicted-by-data": "the data contradict the graph",
}


def method_name(estimate: Estimate) -> str:
    title = METHODS[estimate.method].title
    return f"{title}, {estimate.contrast}" if estimate.contrast else title


@dataclass(frozen=True)
class Scale:
    """How one analysis prints its effects: all to the same decimals, and chances in percentage points."""

    factor: float
    like: float

    @classmethod
    def of(cls, analysis: Analysis) -> Self:
        coding = analysis.codings.get(analysis.model.outcomes[0])
        factor = 100 if coding and coding.kind == "binary" else 1
        headline = analysis.headline
        return cls(factor, factor * max(abs(headline.effect), headline.se or 0))

    @property
    def unit(self) -> str:
        return " percentage points" if self.factor == 100 else ""

    def __call__(self, value: float) -> str:
        return number(value * self.factor, self.like)

    def end(self, value: float) -> str:
        """An interval's end. One that rounds to zero gets the digits that show its side."""
        shown = self(value)
        return (
            shown
            if shown.strip("-0.") or abs(value * self.factor) < 1e-9 * self.like
            else number(value * self.factor)
        )

    def interval(self, estimate: Estimate) -> str:
        if estimate.intervals == ((-math.inf, math.inf),):
            return "any value"
        return " or ".join(self._stretch(*ends) for ends in estimate.intervals)

    def _stretch(self, low: float, high: float) -> str:
        if math.isinf(low):
            return f"below {self.end(high)}"
        return f"above {self.end(low)}" if math.isinf(high) else f"{self.end(low)} to {self.end(high)}"


def graded(analysis: Analysis) -> bool:
    return analysis.codings[analysis.model.treatments[0]].kind in ("count", "number")


def rows_used(analysis: Analysis) -> str:
    used, read = analysis.rows_used, analysis.rows_read
    return f"{used:,} rows" if used == read else f"{used:,} of {read:,} rows"


def shapes(analysis: Analysis) -> list[str]:
    """The terms that any method added where a straight line did not fit."""
    return list(dict.fromkeys(term for estimate in analysis for term in estimate.details.get("terms", ())))


def whom(analysis: Analysis, estimate: Estimate) -> str:
    """The rows that an estimate is about."""
    kind, _, limit = estimate.estimand.partition(" ")
    if estimate.method == "naive":
        return "not causal"
    if kind == "LATE":
        return f"those moved by {ticked(estimate.details['instruments'])}"
    if kind == "ATE" and limit:
        return f"the {limit.strip('()')}"
    groups = {"ATT": "the treated", "ATE": "everyone", "ATO": "those who could be in either arm"}
    return f"{groups[kind]} {limit}".strip() if kind in groups else "everyone"


def caution(analysis: Analysis) -> str:
    """A sentence to follow any claim that rests on the headline, when a check on it has failed."""
    headline = analysis.headline
    codes = {finding.code for finding in headline.findings if finding.severity != "note"}
    if METHODS[headline.method].strategy is Adjustment:
        codes.update(finding.code for finding in analysis.findings if finding.code == "contradicted-by-data")
    doubts = listing(words for code, words in _DOUBTS.items() if code in codes)
    return f" Treat this with caution: {doubts}." if doubts else ""


def answer(analysis: Analysis) -> str:
    """The headline in a few sentences."""
    headline, scale = analysis.headline, Scale.of(analysis)
    others = [e for e in analysis if e.method == headline.method and e is not headline]
    rest = listing((f"{e.contrast} {scale(e.effect)}" for e in others), most=4)
    return _claim(analysis) + f" The other labels: {rest}." * bool(others) + caution(analysis)


def _claim(analysis: Analysis) -> str:
    estimate, scale = analysis.headline, Scale.of(analysis)
    (treatment,), (outcome,) = analysis.model.treatments, analysis.model.outcomes
    cause = f"`{treatment}`"
    if graded(analysis):
        unit = analysis.codings[treatment].unit
        cause = f"{'the average' if estimate.estimand == 'ATT' else 'one more'} unit of {cause}"
        cause += f" (that is, {unit})" if unit else ""
    cause += f" ({estimate.contrast})" if estimate.contrast else ""
    target = f"the rate of `{outcome}`" if scale.unit else f"`{outcome}`"
    interval = f"95% interval: {scale.interval(estimate)}"
    if estimate.method == "naive":
        gap = f"a difference of {scale(estimate.effect)}{scale.unit} in {target}"
        return f"{capital(cause)} goes with {gap} ({interval}). That is not an effect."
    opening = "" if estimate.identified else f"assuming {assumptions(estimate)}, "
    group = "" if whom(analysis, estimate) == "everyone" else f" among {whom(analysis, estimate)}"
    manner = " directly" if estimate.method == "direct" else ""
    if not estimate.bounded:
        return capital(f"{opening}the data put no bound on the effect of {cause} on {target} ({interval}).")
    if not (estimate.low > 0 or estimate.high < 0):
        figure = f"{scale(estimate.effect)}{scale.unit} ({interval})"
        ruled = "Its direction is not settled." if estimate.excludes_zero else "Zero is not ruled out."
        effect = "direct effect" if manner else "effect"
        return capital(
            f"{opening}the {effect} of {cause} on {target}{group} is estimated at {figure}. {ruled}"
        )
    if estimate.high < 0:
        interval = f"95% interval: {scale.end(-estimate.high)} to {scale.end(-estimate.low)}"
    change = (
        f"{'raised' if estimate.low > 0 else 'lowered'} {target}{manner} by {scale(abs(estimate.effect))}"
    )
    return capital(f"{opening}{cause} {change}{scale.unit}{group} ({interval}).")


def assumptions(estimate: Estimate) -> str:
    """`no intent` as the user's name in backticks; any other assumption as it stands."""
    return listing(
        f"no `{words[3:]}`" if words.startswith("no ") and "`" not in words else words
        for words in estimate.assumes
    )
