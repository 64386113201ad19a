"""Estimates in words. Every sentence is built from the interval, so it cannot contradict it."""

import math
from dataclasses import dataclass
from typing import Self

from dagkit.designs.registry import METHODS
from dagkit.designs.rows.diagnostics import Bend, FirstStage, Shapes
from dagkit.findings import capital, listing, ticked
from dagkit.identify.plan import Plan
from dagkit.identify.strategies import Adjustment, Within
from dagkit.render.document import number
from dagkit.results.analysis import Analysis
from dagkit.results.estimate import Estimate
from dagkit.results.interval import Interval

# The warnings that put an estimate itself in question, and not just its precision.
_DOUBTS = {
    "instrument-imbalance": "the instrument does not look random",
    "instruments-disagree": "the instruments point to different effects",
    "imbalance": "the groups still differ after adjustment",
    "contradicted-by-data": "the data contradict the graph",
}
_FEW_LOST = 0.05
_SHORT = 500  # rows, under which a rule on several controls may go unseen


def strategy_of(estimate: Estimate) -> type | None:
    """What the estimate's method needs from the graph."""
    method = METHODS.get(estimate.method)
    return method.strategy if method else None


def method_name(estimate: Estimate) -> str:
    title = METHODS[estimate.method].title
    return f"{title}, {estimate.contrast}" if estimate.contrast else title


@dataclass(frozen=True)
class Scale:
    """How an analysis prints its effects: to the digits that its intervals support, and chances in points."""

    factor: float
    like: float  # the size of the headline
    decimals: int | None = None

    @classmethod
    def of(cls, analysis: Analysis) -> Self:
        coding = analysis.codings.get(analysis.model.outcomes[0])
        factor = 100 if coding and coding.kind == "binary" else 1
        headline = analysis.headline
        # A quarter of the interval gives its margin a third digit when it begins with 1, 2 or 3.
        quarters = [Interval(e.effect, e.low, e.high).scaled(factor / 4) for e in analysis]
        widths = {each.high - each.low: each.decimals for each in quarters if each.bounded}
        # An exact fit has a width of rounding error, which is no reason to print more digits.
        least = 1e-5 * max([*widths, *(abs(each.effect) for each in quarters)])
        decimals = [digits for width, digits in widths.items() if width > least]
        return cls(
            factor,
            factor * max(abs(headline.effect), headline.se or 0),
            max(0, *decimals) if decimals else None,
        )

    @property
    def unit(self) -> str:
        return " percentage points" if self.factor == 100 else ""

    def __call__(self, value: float) -> str:
        if self.decimals is None or math.isinf(value):
            return number(value * self.factor, self.like)
        return f"{value * self.factor:z,.{self.decimals}f}"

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


def continuous(analysis: Analysis) -> bool:
    return analysis.codings[analysis.model.treatments[0]].kind in ("count", "number")


def rows_used(analysis: Analysis) -> str:
    used, read = analysis.rows_used, analysis.rows_read
    return f"{used:,} rows" if used == read else f"{used:,} of {read:,} rows"


def shapes(analysis: Analysis) -> str:
    """Where straight lines did not fit, in words: "curves in `age` and `pay`, and their product"."""
    found = dict.fromkeys(shape for e in analysis if (some := e.find(Shapes)) for shape in some.shapes)
    words, alone = [], set[str]()
    for kind in ("curve", "step"):
        names = list(dict.fromkeys(shape.names[0] for shape in found if shape.kind == kind))
        words += [f"{f'{kind}s' if names[1:] else f'a {kind}'} in {ticked(names)}"] * bool(names)
        alone.update(names)
    products = [shape.names for shape in found if shape.kind == "product"]
    if len(products) == 1:
        words.append(
            "their product" if alone == set(products[0]) else f"the product of {ticked(products[0])}"
        )
    elif products:
        words.append(f"products among {ticked(dict.fromkeys(name for names in products for name in names))}")
    for kind, opening in (("rule", "a rule on"), ("sum", "a weighted sum of")):
        names = list(dict.fromkeys(name for shape in found if shape.kind == kind for name in shape.names))
        words += [f"{opening} {ticked(names)}"] * bool(names)
    return ", and ".join(filter(None, ["; ".join(words[:-1]), *words[-1:]]))


def whom(analysis: Analysis, estimate: Estimate) -> str:
    """The rows that an estimate is about."""
    target = estimate.target
    if not target.causal:
        return "not causal"
    if stage := estimate.find(FirstStage):
        return f"those moved by {ticked(stage.instruments)}"
    if target.population == "everyone":
        return f"the {target.restriction}" if target.restriction else "everyone"
    group = "the treated"
    if target.population == "overlap":
        group = (
            "those whose treatment changed"
            if strategy_of(estimate) is Within
            else "those who could be in either arm"
        )
    return f"{group} ({target.restriction})" if target.restriction else group


def caution(analysis: Analysis) -> str:
    """A sentence to follow any claim that rests on the headline, when a check on it has failed."""
    headline = analysis.headline
    codes = {finding.code for finding in headline.findings if finding.severity != "note"}
    if strategy_of(headline) is Adjustment:
        codes.update(finding.code for finding in analysis.findings if finding.code == "contradicted-by-data")
    doubts = listing(words for code, words in _DOUBTS.items() if code in codes)
    return f" Treat this with caution: {doubts}." if doubts else ""


def answer(analysis: Analysis) -> str:
    """The headline in a few sentences."""
    headline, scale = analysis.headline, Scale.of(analysis)
    others = [e for e in analysis if e.method == headline.method and e is not headline]
    rest = listing((f"{e.contrast} {scale(e.effect)}" for e in others), most=4)
    lost = 1 - analysis.rows_used / analysis.rows_read
    missing = f" This assumes that the {lost:.0%} of rows with missing values are like the others." * (
        lost > _FEW_LOST
    )
    return (
        _claim(analysis)
        + f" The other labels: {rest}." * bool(others)
        + _bend(analysis)
        + missing
        + _short_table(analysis)
        + caution(analysis)
    )


def _short_table(analysis: Analysis) -> str:
    plan, headline = analysis.plan, analysis.headline
    if analysis.rows_used >= _SHORT or strategy_of(headline) is not Adjustment or not isinstance(plan, Plan):
        return ""
    needed = set(headline.adjusted).difference(plan.adjustment.precision if plan.adjustment else ())
    numbers = [
        node
        for node in needed
        if node in analysis.codings and analysis.codings[node].kind in ("count", "number")
    ]
    words = " So short a table could hide a sharp rule or tier in the controls; this assumes none."
    return words if numbers and len(needed) > 1 else ""


def _bend(analysis: Analysis) -> str:
    if not (bend := analysis.headline.find(Bend)):
        return ""
    ways = ["the dose"] * bend.curved + [f"`{name}`" for name in bend.modifiers]
    return (
        f" That is an average: the {'curve bends, and the ' * bend.curved}slope changes with {listing(ways)}."
    )


def _claim(analysis: Analysis) -> str:
    estimate, scale = analysis.headline, Scale.of(analysis)
    (treatment,), (outcome,) = analysis.model.treatments, analysis.model.outcomes
    cause = f"`{treatment}`"
    if continuous(analysis):
        unit = analysis.codings[treatment].unit
        cause = f"{'the average' if estimate.target.population == 'treated' else 'one more'} unit of {cause}"
        cause += f" (that is, {unit})" if unit else ""
    cause += f" ({estimate.contrast})" if estimate.contrast else ""
    if any(
        finding.code == "treated-value" and finding.nodes == (treatment,) for finding in analysis.findings
    ):
        cause += " ({1} against {0})".format(*analysis.codings[treatment].levels)
    target = f"the rate of `{outcome}`" if scale.unit else f"`{outcome}`"
    interval = f"95% interval: {scale.interval(estimate)}"
    if not estimate.target.causal:
        gap = f"a difference of {scale(estimate.effect)}{scale.unit} in {target}"
        return f"{capital(cause)} goes with {gap} ({interval}). That is not an effect."
    opening = "" if estimate.identified else f"assuming {assumptions(estimate)}, "
    group = "" if whom(analysis, estimate) == "everyone" else f" among {whom(analysis, estimate)}"
    manner = " directly" if estimate.target.quantity != "total" else ""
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
