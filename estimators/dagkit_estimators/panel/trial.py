"""One launch in a panel, and the variations on it that inference and diagnostics need."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dagkit_estimators.panel.simplex import Floats, Indices
from dagkit_estimators.panel.synthetic import Fit, Panel

_NEIGHBOURS = 40
_FALSE_LAUNCHES = 12
_LEAST_HELD_OUT = 8


@dataclass(frozen=True, eq=False)
class Trial:
    """Units treated from period `start` up to `stop`, and their donors."""

    panel: Panel
    treated: Indices
    donors: Indices
    start: int
    stop: int

    @cached_property
    def fit(self) -> Fit:
        return self.panel.fit(self.treated, self.donors, self.start, self.stop)

    @property
    def before(self) -> Floats:
        return self.fit.gaps[: self.start]

    @property
    def after(self) -> Floats:
        return self.fit.gaps[self.start : self.stop]

    @property
    def effect(self) -> float:
        return float(self.after.mean())

    @property
    def baseline(self) -> float:
        return float(self.fit.counterfactual[self.start : self.stop].mean())

    @property
    def rmspe(self) -> float:
        return root_mean_square(self.before)

    @property
    def exact(self) -> bool:
        """Whether the donors match the history to rounding, as enough of them can by chance."""
        return self.rmspe <= 1e-7 * root_mean_square(self.fit.observed[: self.start])

    @cached_property
    def swings(self) -> Floats:
        """How far the effect moves in each variant of the panel."""
        return np.array([replace(self, panel=other).effect - self.effect for other in self.panel.variants])

    @cached_property
    def held_out(self) -> float:
        """The typical miss in the last stretch before launch, by a fit that did not see it."""
        length = min(max(self.stop - self.start, _LEAST_HELD_OUT), self.start // 3)
        return root_mean_square(replace(self, start=self.start - length, stop=self.start).after)

    @cached_property
    def false_launches(self) -> tuple["Trial", ...]:
        """Placebos in time, the latest first. Each overlaps the next by half."""
        length = min(self.stop - self.start, self.start // 3)
        starts = range(self.start - length, max(self.start // 3, 3) - 1, -max(length // 2, 1))
        return tuple(replace(self, start=start, stop=start + length) for start in starts[:_FALSE_LAUNCHES])

    def placebo(self, donor: int) -> "Trial":
        """The same launch, as if that donor had been treated."""
        return replace(self.without(donor), treated=np.array([donor]))

    @property
    def placebos(self) -> list["Trial"]:
        """Placebos in space: one for each donor."""
        return [self.placebo(donor) for donor in self.donors] if len(self.donors) > 1 else []

    @property
    def neighbours(self) -> list["Trial"]:
        """The placebos nearest in size to the treated units, whose noise is most like theirs."""
        sizes = np.log(np.abs(self.panel.values[: self.start]).mean(axis=0) + 1e-300)
        distances = np.abs(sizes[self.donors] - np.logaddexp.reduce(sizes[self.treated]))
        nearest = self.donors[np.argsort(distances, kind="stable")[:_NEIGHBOURS]]
        return [self.placebo(donor) for donor in nearest] if len(self.donors) > 1 else []

    def without(self, donor: int) -> "Trial":
        return replace(self, donors=self.donors[self.donors != donor])


def misfits(trials: list[Trial]) -> Floats:
    """What to judge each gap against: the misfit before launch, or the held-out miss if any fit has none."""
    unseen = any(trial.exact for trial in trials)
    misses = [trial.held_out if unseen else trial.rmspe for trial in trials]
    return np.maximum(misses, [1e-9 * (root_mean_square(trial.fit.observed) or 1) for trial in trials])


def root_mean_square(values: Floats | list[float]) -> float:
    return float(np.sqrt(np.mean(np.square(values)))) if len(values) else 0.0
