"""What an analysis returns."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dagkit.errors import InputError
from dagkit.findings import Finding, ticked
from dagkit.graph.model import Model
from dagkit.identify.design import Design

if TYPE_CHECKING:
    import pandas as pd

    from dagkit.analysis.decision import Decision
    from dagkit.data.sample import Coding
    from dagkit.identify.plan import Plan


Builder = Callable[[], Any]  # gives whatever makes a DataFrame, so that pandas need not load until then


class _Tables(dict[str, Builder]):
    """Shows only the names: each builder holds all the rows."""

    def __repr__(self) -> str:
        return f"<tables for .table(name): {', '.join(self) or 'none'}>"


@dataclass(frozen=True)
class Estimate:
    """One method's answer. `low` and `high` bound a 95% interval, and may be infinite."""

    method: str
    estimand: str  # whom it is about: ATT, ATE, LATE, ...
    effect: float
    se: float | None
    low: float
    high: float
    adjusted: tuple[str, ...] = ()
    identified: bool = True
    assumes: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict, repr=False)  # plain values; goes into the JSON
    findings: tuple[Finding, ...] = field(default=(), repr=False)
    # Results with a row for each row or customer, built only when asked for.
    tables: Mapping[str, Builder] = field(default_factory=dict, repr=False, compare=False)
    contrast: str | None = None  # "B vs A", when the treatment has more than two labels
    segment: str | None = None  # "plan = basic", for an effect within a segment

    def __post_init__(self) -> None:
        object.__setattr__(self, "tables", _Tables(self.tables))

    @property
    def bounded(self) -> bool:
        return math.isfinite(self.high - self.low)

    @property
    def intervals(self) -> tuple[tuple[float, float], ...]:
        """The confidence set. It is one interval unless a weak instrument splits it."""
        return tuple((low, high) for low, high in self.details.get("intervals", [(self.low, self.high)]))

    @property
    def excludes_zero(self) -> bool:
        return not any(low <= 0 <= high for low, high in self.intervals)

    def table(self, name: str) -> "pd.DataFrame":
        if name not in self.tables:
            offered = f"it has {ticked(self.tables)}" if self.tables else "it has no tables"
            raise InputError.of("bad-option", f"`{self.method}` has no table `{name}`", offered)
        import pandas as pd

        return pd.DataFrame(self.tables[name]())

    def to_dict(self) -> dict[str, Any]:
        keys = ("method", "estimand", "effect", "se", "low", "high", "adjusted", "identified", "assumes")
        labels = {key: getattr(self, key) for key in ("contrast", "segment") if getattr(self, key)}
        return {key: plain(getattr(self, key)) for key in (*keys, "details")} | labels


@dataclass(frozen=True)
class Analysis:
    model: Model = field(repr=False)
    plan: "Plan" = field(repr=False)
    design: Design
    estimates: tuple[Estimate, ...]
    headline: Estimate
    reason: str  # why that one is the headline
    rows_read: int
    rows_used: int
    findings: tuple[Finding, ...] = ()  # those of every estimate too
    segments: tuple[Estimate, ...] = ()
    codings: Mapping[str, "Coding"] = field(default_factory=dict, repr=False)
    left_out: Mapping[str, str] = field(default_factory=dict, repr=False)  # node -> why it is no control
    details: Mapping[str, Any] = field(default_factory=dict, repr=False)  # what belongs to no one method
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)  # as given, to rerun it
    source: str | None = None  # the table's file, when it came from one
    decision: "Decision | None" = None

    def __getitem__(self, method: str | tuple[str, str]) -> Estimate:
        """A method's estimate. With a many-valued treatment, ask for `(method, contrast)`."""
        name, contrast = method if isinstance(method, tuple) else (method, None)
        found = [e for e in self.estimates if e.method == name and contrast in (None, e.contrast)]
        if len(found) == 1:
            return found[0]
        held = ticked(f"{e.method}, {e.contrast}" if e.contrast else e.method for e in self.estimates)
        raise InputError.of("bad-option", f"no single estimate is called `{method}`", f"there are {held}")

    def __iter__(self) -> Iterator[Estimate]:
        return iter(self.estimates)

    def __len__(self) -> int:
        return len(self.estimates)

    def __contains__(self, method: object) -> bool:
        return any(estimate.method == method for estimate in self.estimates)

    def to_dict(self) -> dict[str, Any]:
        return {
            "treatment": self.model.treatments[0],
            "outcome": self.model.outcomes[0],
            "rows": {"read": self.rows_read, "used": self.rows_used},
            "headline": self.headline.method,
            "reason": self.reason,
            "estimates": [estimate.to_dict() for estimate in self.estimates],
            "segments": [estimate.to_dict() for estimate in self.segments],
            "left_out": dict(self.left_out),
            "details": plain(self.details),
            "decision": plain(self.decision.to_dict()) if self.decision else None,
            "findings": [finding.to_dict() for finding in self.findings],
        }

    def to_frame(self) -> "pd.DataFrame":
        """One row for each estimate, then one for each segment."""
        import pandas as pd

        keys = ["method", "estimand", "effect", "se", "low", "high", "identified", "adjusted", "assumes"]
        estimates = self.estimates + self.segments
        keys += [key for key in ("contrast", "segment") if any(getattr(e, key) for e in estimates)]
        return pd.DataFrame([[getattr(e, key) for key in keys] for e in estimates], columns=keys)


def plain(value: Any) -> Any:
    """The value in strict JSON's types, with None for a number that is not finite."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
