"""Where the arms meet, and which variables keep them apart."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dagkit_estimators.glm import Fit
from dagkit_estimators.rows import Array, Block, Rows, Variable
from dagkit_estimators.sites import TIED
from dagkit_estimators.weighting import SCORE

BINS = 20


@dataclass(frozen=True)
class Overlap:
    """Each array has the control arm first."""

    counts: Array  # of scores in even bins from zero to one
    beyond: Array  # controls below every treated score, and treated rows above every control's

    @classmethod
    def of(cls, rows: Rows, treatment: str) -> Self:
        def extremes(block: Block) -> Array:
            score, treated = block[SCORE], block[treatment]
            return np.array([(score * (1 - treated)).max(initial=0), ((1 - score) * treated).max(initial=0)])

        highest, lowest = rows.fold(extremes, np.maximum) * [1, -1] + [TIED, 1 - TIED]

        def summarise(block: Block) -> tuple[Array, Array]:
            score = block[SCORE]
            cell = np.minimum((score + TIED) * BINS, BINS - 1) + BINS * block[treatment]
            beyond = np.array([np.count_nonzero(score < lowest), np.count_nonzero(score > highest)])
            return np.bincount(cell.astype(np.intp), minlength=2 * BINS).reshape(2, BINS), beyond

        return cls(*rows.fold(summarise))


def one_armed_levels(rows: Rows, variables: Sequence[Variable], treatment: str) -> dict[str, Array]:
    """For each category that has any, which of its levels hold rows of one arm alone."""
    sizes = {variable.name: len(variable.levels) for variable in variables if variable.levels}

    def summarise(block: Block) -> list[Array]:
        arms = (1 - block[treatment], block[treatment])
        return [
            np.array([np.bincount(block[name], arm, size) for arm in arms]) for name, size in sizes.items()
        ]

    lonely = {
        name: counts.any(axis=0) & ~counts.all(axis=0)
        for name, counts in zip(sizes, rows.fold(summarise), strict=True)
    }
    return {name: levels for name, levels in lonely.items() if levels.any()}


def separating_names(score: Fit) -> list[str]:
    """The variables with most say in the score, or in the direction that it runs off in."""
    pulls = score.design.unrotated(score.coefficients if score.drift is None else score.drift)[1:]
    say: Counter[str] = Counter()
    for column, pull in zip(score.design.columns, np.abs(pulls), strict=True):
        say.update(dict.fromkeys(column.names, pull))
    return [name for name, pull in say.most_common(3) if pull >= max(say.values()) / 4]
