"""The columns that choose whom to treat: as they were learned, and as a rule names them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from dagkit.data.sample import Coding
from dagkit.findings import listing
from dagkit.graph.attributes import Attributes
from dagkit.tables.profile import Want
from dagkit.tables.readings import Request
from dagkit_estimators.core.rows import Array
from dagkit_estimators.targeting.rules import Condition


@dataclass(frozen=True)
class Column:
    name: str  # in the table
    title: str  # in a sentence: the node's name, unless it has several columns
    node: str
    about: Attributes
    coding: Coding
    low: float
    high: float

    @classmethod
    def of(cls, name: str, node: str, about: Attributes, coding: Coding, values: Array) -> Self:
        title = name if len(about.columns) > 1 else node
        return cls(name, title, node, about, coding, float(values.min()), float(values.max()))

    @property
    def request(self) -> Request:
        """How to read the same column in another table."""
        want: Want = "category" if self.coding.levels else "time" if self.coding.dated else "number"
        return Request(self.name, want, self.node, attributes=self.about)

    def spell(self, value: float) -> str:
        return str(np.datetime64(math.floor(value), "D")) if self.coding.dated else f"{value + 0.0:,.10g}"

    def says(self, condition: Condition) -> str:
        low, high = condition.low, condition.high
        if condition.codes is not None:
            words = listing((self.coding.levels[code] for code in condition.codes), last="or", most=255)
        elif self.coding.kind == "count" and not self.coding.dated:
            first, last = max(np.floor(low) + 1, self.low), np.floor(high)
            words = self.spell(first) + " or more" * math.isinf(last)
            words += f" to {self.spell(last)}" if first < last < math.inf else ""
        else:
            above, below = ("after", "on or before") if self.coding.dated else ("over", "up to")
            ends = ((above, low), (below, high))
            words = " and ".join(f"{side} {self.spell(end)}" for side, end in ends if math.isfinite(end))
        one = condition.codes is not None or " " not in words
        return f"`{self.title}`{' is' * one} {words}"
