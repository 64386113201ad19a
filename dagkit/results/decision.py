"""From an effect to money: what the programme brought in, whether it paid, and how to find out for sure."""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, get_args

from dagkit.errors import InputError, Refusal
from dagkit.options import option
from dagkit.results.analysis import Analysis
from dagkit.results.estimate import Estimate

Figure = Literal["gain", "revenue", "profit", "net"]
Verdict = Literal["pays", "does not pay", "unclear"]

# Standard errors that a two-sided 5% test needs between two values to tell them apart 80% of the time.
_SEPARATION = 1.959964 + 0.841621
# Below this many rows the normal approximation behind the sample size is not to be trusted.
_SMALLEST_ARM = 30


@dataclass(frozen=True)
class DecisionOptions:
    margin: float | None = option(
        None, float, "Share of revenue that is profit, such as 0.4 for 40%.", low=0, high=1
    )
    cost: float | None = option(
        None, float, "What the whole programme cost; for `clv`, what one contact costs.", low=0
    )
    currency: str = option("", str, "Symbol or code to print with money, such as € or EUR.", metavar="SYMBOL")
    worth: float | None = option(
        None, float, "Revenue from one unit of an outcome that is not money; negative for a loss."
    )

    @property
    def asked(self) -> bool:
        return bool(self.currency) or any(value is not None for value in (self.margin, self.cost, self.worth))


@dataclass(frozen=True)
class Total:
    """One method's effect over everyone treated. Money is None where the options do not give it."""

    estimate: Estimate = field(repr=False)
    gain: float  # in the outcome's own units
    low: float
    high: float
    revenue: float | None
    profit: float | None  # before the programme's cost
    net: float | None  # after it

    @property
    def method(self) -> str:
        return self.estimate.method

    def to_dict(self) -> dict[str, Any]:
        return {
            key: getattr(self, key) for key in ("method", "gain", "low", "high", "revenue", "profit", "net")
        }


@dataclass(frozen=True)
class Holdout:
    """A randomised trial that tells `effect` from `against` with 80% power in a two-sided 5% test."""

    effect: float
    against: float
    held_out: int
    treated: int

    @property
    def size(self) -> int:
        return self.held_out + self.treated


@dataclass(frozen=True)
class Decision:
    options: DecisionOptions
    treated: int  # rows that the programme reached
    units: float  # of treatment given in all: `treated`, unless the treatment is graded
    totals: tuple[Total, ...]  # one for each credible method, the headline first
    claimed: Total | None  # by the naive comparison
    break_even: float | None  # the effect at which the profit equals the cost
    verdict: Verdict | None  # None without a cost in the same units as the gain
    stretched: tuple[str, ...]  # methods whose effect is about other rows than the treated
    holdout: Holdout | None  # against the break-even effect, or against zero when there is none
    holdout_for_any_effect: Holdout | None

    def range(self, figure: Figure) -> tuple[float, float] | None:
        """The least and the most that a credible method estimates."""
        values = [getattr(total, figure) for total in self.totals]
        return None if None in values else (min(values), max(values))

    def to_dict(self) -> dict[str, Any]:
        return {
            **asdict(self.options),
            **{figure: self.range(figure) for figure in get_args(Figure)},
            **{key: getattr(self, key) for key in ("treated", "units", "break_even", "verdict", "stretched")},
            "totals": [total.to_dict() for total in self.totals],
            "claimed": self.claimed and self.claimed.to_dict(),
            "holdout": self.holdout and asdict(self.holdout),
            "holdout_for_any_effect": self.holdout_for_any_effect and asdict(self.holdout_for_any_effect),
        }


def decide(analysis: Analysis, options: DecisionOptions) -> Decision | None:
    """The analysis in money, or None when no option asks for that."""
    if not options.asked:
        return None
    peers = _over_all_labels(analysis) if analysis.headline.contrast else list(analysis.estimates)
    credible = _credible(analysis.headline, peers)
    treated, units = _reach(analysis)
    worth = _worth(analysis, options)
    # Without a margin the whole revenue is set against the cost, which can only flatter the programme.
    kept = None if worth is None else worth * (1.0 if options.margin is None else options.margin)
    break_even = options.cost / (kept * units) if options.cost is not None and kept else None

    def total(estimate: Estimate) -> Total:
        gain = estimate.effect * units
        revenue = None if worth is None else gain * worth
        profit = None if revenue is None or options.margin is None else revenue * options.margin
        net = None if profit is None or options.cost is None else profit - options.cost
        return Total(estimate, gain, estimate.low * units, estimate.high * units, revenue, profit, net)

    def holdout(against: float) -> Holdout | None:
        spread = analysis.details["outcome_sd"]
        nearest = min((e.effect for e in credible), key=lambda effect: abs(effect - against))
        if not spread or not credible[0].bounded or credible[0].details.get("weak"):
            return None
        return size_holdout(nearest, against, spread, treated, dose=units / treated)

    naive = next((e for e in peers if e.method == "naive"), None)
    return Decision(
        options,
        treated,
        units,
        totals=tuple(total(estimate) for estimate in credible),
        claimed=total(naive) if naive else None,
        break_even=break_even,
        verdict=None if kept is None else _verdict(credible, kept * units, options),
        stretched=tuple(
            e.method for e in credible if e.estimand != "ATT" and (units == treated or e.method == "iv")
        ),
        holdout=holdout(break_even or 0.0),
        holdout_for_any_effect=holdout(0.0),
    )


def size_holdout(
    effect: float, against: float, spread: float, reach: int, dose: float = 1.0
) -> Holdout | None:
    """The smallest holdout from a programme of `reach` rows, or two equal arms when that is too few.

    The difference in means has variance spread² (1/held out + 1/treated).
    """
    allowed = ((effect - against) * dose / (_SEPARATION * spread)) ** 2
    if allowed < 4e-10:  # more rows than there are people
        return None
    if allowed * reach >= 4 and reach >= 2 * _SMALLEST_ARM:
        held_out = max(math.ceil(reach / 2 * (1 - math.sqrt(1 - 4 / (allowed * reach)))), _SMALLEST_ARM)
        return Holdout(effect, against, held_out, reach - held_out)
    arm = max(math.ceil(2 / allowed), _SMALLEST_ARM)
    return Holdout(effect, against, arm, arm)


def _over_all_labels(analysis: Analysis) -> list[Estimate]:
    """Each method's effect averaged over a treatment's labels, by the rows that got each.

    The contrasts share their control rows, so the ends are averaged too, which errs on the wide side.
    """
    reached = {e.contrast: e.details["treated"] for e in analysis if e.method == "naive"}
    pooled = []
    for method in dict.fromkeys(e.method for e in analysis):
        parts = [e for e in analysis if e.method == method]
        if len(parts) == len(reached):
            effect, low, high = (
                sum(getattr(e, key) * reached[e.contrast] for e in parts) / sum(reached.values())
                for key in ("effect", "low", "high")
            )
            narrowest = max(parts, key=lambda e: len(e.estimand))
            pooled.append(replace(narrowest, effect=effect, se=None, low=low, high=high, contrast=None))
    return pooled


def _credible(headline: Estimate, peers: list[Estimate]) -> list[Estimate]:
    """The estimates of the total effect. One without bounds counts only when nothing better stands."""
    causal = [e for e in peers if e.method not in ("naive", "direct")]
    if not causal:
        raise Refusal.of(
            "no-decision",
            "no method here gives the treatment's total effect, so there is nothing to put a price on",
            "leave out `--method`, or else leave out `--margin`, `--cost`, `--worth` and `--currency`",
        )
    causal.sort(key=lambda e: e.method != headline.method)
    return [causal[0], *(e for e in causal[1:] if e.bounded)]


def _reach(analysis: Analysis) -> tuple[int, float]:
    """How many rows were treated, and how many units of treatment they got in all."""
    treatment = analysis.model.treatments[0]
    # The cost is that of the whole programme, so rows dropped for their gaps count, as like the others.
    whole = analysis.rows_read / analysis.rows_used
    if analysis.codings[treatment].kind not in ("count", "number"):
        # The naive comparison is the one that leaves no complete row out.
        treated = round(whole * sum(e.details["treated"] for e in analysis if e.method == "naive"))
        return treated, float(treated)
    rows, units = analysis.rows_read, whole * analysis.details["treatment_total"]
    # A centred treatment sums to rounding noise: its mean is tiny beside its standard deviation.
    if units / rows < 1e-3 * analysis.details["treatment_sd"]:
        raise Refusal.of(
            "no-decision",
            f"`{treatment}` does not add up to a positive amount, so there is no programme to put a price on",
            "leave out `--margin`, `--cost`, `--worth` and `--currency`; the effect per unit still holds",
        )
    return rows, units


def _worth(analysis: Analysis, options: DecisionOptions) -> float | None:
    """Revenue from one unit of the outcome. A yes/no outcome is not money until the user prices it."""
    outcome = analysis.model.outcomes[0]
    if options.worth is not None:
        return options.worth
    if analysis.codings[outcome].kind != "binary":
        return 1.0
    if options.margin is not None:
        raise InputError.of(
            "bad-option",
            f"`{outcome}` is yes or no, not money, so there is no revenue for `margin` to be a share of",
            "add `--worth` with the revenue from one yes",
        )
    return None


def _verdict(credible: list[Estimate], money_per_effect: float, options: DecisionOptions) -> Verdict | None:
    """A verdict needs the whole interval of every credible method on one side of the cost."""
    if options.cost is None:
        return None
    ends = [end * money_per_effect if money_per_effect else 0.0 for e in credible for end in (e.low, e.high)]
    if max(ends) < options.cost:
        return "does not pay"
    return "pays" if min(ends) > options.cost and options.margin is not None else "unclear"
