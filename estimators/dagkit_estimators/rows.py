"""A table as blocks of rows, so that one piece of code serves memory and a cluster.

An estimator never holds the table. It sends a function to every block and merges the
small summaries that come back. A block may be empty, and may lack some levels of a category.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Block = Mapping[str, Array]
T = TypeVar("T")

# Small enough that a block's design matrix stays near the processor's cache.
BLOCK_ROWS = 16_384


@dataclass(frozen=True)
class Variable:
    """A column of every block: finite float64 numbers, or integer codes into `levels`."""

    name: str
    levels: tuple[str, ...] | None = None


class Rows(Protocol):
    def map(self, summarise: Callable[[Block], T]) -> list[T]:
        """One summary for each block, in row order."""

    def transform(self, change: Callable[[Block], Block]) -> "Rows":
        """New rows, block for block: more columns, or fewer rows. The result is kept for reuse."""


@dataclass(frozen=True)
class MemoryRows:
    blocks: tuple[Block, ...]

    @classmethod
    def of(cls, columns: Block, size: int = BLOCK_ROWS) -> Self:
        count = len(next(iter(columns.values())))
        starts = range(0, max(count, 1), size)
        return cls(tuple({name: values[at : at + size] for name, values in columns.items()} for at in starts))

    def map(self, summarise: Callable[[Block], T]) -> list[T]:
        return [summarise(block) for block in self.blocks]

    def transform(self, change: Callable[[Block], Block]) -> "MemoryRows":
        return MemoryRows(tuple(self.map(change)))


def collect(rows: Rows, names: Sequence[str]) -> dict[str, Array]:
    """Whole columns in one place. Only for the few numbers a row that matching needs."""
    parts = rows.map(lambda block: [block[name] for name in names])
    return {name: np.concatenate([part[index] for part in parts]) for index, name in enumerate(names)}
