"""The rows that an analysis uses, with each column bound to its node."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from dagkit.findings import Finding
from dagkit_estimators.core.rows import Rows, Variable

# Block keys for what is not a node's column. No name in a graph can hold a control character.
CLUSTER = "\0cluster"  # integer code of the row's cluster, when the graph names one


@dataclass(frozen=True)
class Coding:
    """How a treatment, an outcome or an instrument was read.

    `binary` is stored as 0.0 and 1.0, and `levels` holds the user's words for (0, 1).
    `count` is whole numbers from zero up. `category` has three or more levels, stored as codes.
    """

    kind: Literal["binary", "count", "number", "category"]
    levels: tuple[str, ...] = ()
    unit: str = ""  # what the number 1 stands for, where the cells say it otherwise
    log: bool = False  # whether the rows hold the natural logarithm
    dated: bool = False  # whether the numbers are dates, in days from 1970


@dataclass(frozen=True)
class Sample:
    """With `count:`, the rows are already repeated, and `read` and `used` count every copy."""

    rows: Rows
    variables: Mapping[str, tuple[Variable, ...]]  # node -> its columns; a lone column is named like the node
    codings: Mapping[str, Coding]  # for every node with one column
    read: int
    used: int
    gaps: Mapping[str, int]  # column -> rows with no value there
    left_out: tuple[str, ...] = ()  # optional nodes that were dropped for their missing values
    clusters: int | None = None
    findings: tuple[Finding, ...] = ()
    ranges: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # each amount's least and greatest
    stands_for: float | None = None  # with sampling weights, the mean that they had in the table

    def of(self, nodes: Iterable[str]) -> tuple[Variable, ...]:
        return tuple(variable for node in nodes for variable in self.variables[node])
