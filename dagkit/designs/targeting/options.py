"""The options of `target`."""

from dataclasses import dataclass

from dagkit.options import option
from dagkit.results.decision import DecisionOptions
from dagkit.tables.options import ReadOptions


@dataclass(frozen=True)
class TargetOptions:
    using: tuple[str, ...] = option(
        (), tuple, "Choose by these variables alone. Default: all that the graph allows."
    )
    level: float = option(0.95, float, "The level of every interval.", low=0.5, high=0.9999)


@dataclass(frozen=True)
class ContactOptions(DecisionOptions):
    cost: float | None = option(None, float, "What one contact costs.", low=0)
    costs: object = option(
        None, object, "A cost for each arm, such as email=0.02,call=3.", metavar="ARM=COST"
    )
    budget: float | None = option(None, float, "The most to spend on a table's rows in all.", low=0)

    @property
    def priced(self) -> bool:
        return any(each is not None for each in (self.worth, self.margin, self.cost, self.costs))


OPTIONS = (TargetOptions, ContactOptions, ReadOptions)
