"""What `target` returns. Every interval comes from rows that did not make the prediction that it checks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from dagkit.designs.targeting.options import ContactOptions
from dagkit.findings import Finding
from dagkit.graph.model import Model
from dagkit.results.decision import Prices
from dagkit.results.diagnostic import plain
from dagkit.results.interval import Interval

if TYPE_CHECKING:
    from dagkit.designs.targeting.scoring import Scorer

PolicyName = Literal["ranking", "rule", "blanket", "everyone", "today", "no one"]


@dataclass(frozen=True)
class Fifth:
    predicted: float
    measured: Interval


@dataclass(frozen=True)
class Arm:
    """One treatment against none."""

    name: str
    effect: Interval  # on average
    varies: bool
    p_value: float  # against one effect for all, allowing for the number of arms
    fifths: tuple[Fifth, ...]  # from the best prediction down
    curve: tuple[Interval, ...] = field(repr=False)  # the total effect of treating 0, 1, 2... tenths of them


@dataclass(frozen=True)
class Group:
    """One line of the short rule."""

    condition: str
    share: float
    effects: tuple[Interval, ...]  # for each arm
    treated: tuple[float, ...]  # the share of the group that the rule gives each arm


@dataclass(frozen=True)
class Policy:
    """A way to choose whom to treat, with its totals against treating no one.

    `blanket` is the best that can be done without telling rows apart: under a budget, a random share.
    """

    name: PolicyName
    arm: str | None  # for `everyone`, when there are several
    treated: tuple[float, ...]  # the share of the rows that get each arm
    gain: float  # in the outcome's own units
    cost: float
    profit: Interval  # the gain at its price, less the cost
    shortfall: Interval  # how much more the best policy earns


@dataclass(frozen=True)
class Targeting:
    model: Model = field(repr=False)
    using: tuple[str, ...]
    adjusted: tuple[str, ...]
    left_out: Mapping[str, str]
    assumes: tuple[str, ...]
    rows_read: int
    rows_used: int
    population: float  # the rows that the totals are for
    rate: bool  # whether the outcome is yes or no
    level: float
    money: ContactOptions
    prices: Prices
    arms: tuple[Arm, ...]
    rule: tuple[Group, ...]  # empty unless the effect varies
    policies: tuple[Policy, ...]  # the best first
    findings: tuple[Finding, ...]
    options: Mapping[str, Any] = field(repr=False)  # as given, to rerun it
    source: str | None  # the table's file, when it came from one
    scorer: "Scorer" = field(repr=False, compare=False)

    @property
    def varies(self) -> bool:
        """Whether held-out rows show that the effect differs between rows."""
        return any(arm.varies for arm in self.arms)

    @property
    def p_value(self) -> float:
        return min(arm.p_value for arm in self.arms)

    @property
    def best(self) -> Policy:
        return self.policies[0]

    def policy(self, name: PolicyName) -> Policy | None:
        return next((each for each in self.policies if each.name == name), None)

    def to_dict(self) -> dict[str, Any]:
        keys = ("using", "adjusted", "left_out", "assumes", "population", "level", "varies", "p_value")
        return {
            "treatment": self.model.treatments[0],
            "outcome": self.model.outcomes[0],
            "rows": {"read": self.rows_read, "used": self.rows_used},
            **{key: plain(getattr(self, key)) for key in (*keys, "money", "arms", "rule", "policies")},
            "findings": [finding.to_dict() for finding in self.findings],
        }
