"""One launch in a panel, and the variations on it that inference and diagnostics need."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dagkit_estimators.panel.simplex import Floats, Indices
from dagkit_estimators.panel.synthetic import Fit, Fitter, Method

_NEIGHBOURS = 40
_FALSE_LAUNCHES = 12
_LEAST_HELD_OUT = 8


@dataclass(frozen=True, eq=False)
class Panel:
    """Outcomes by period and unit, with the method that builds their counterfactuals."""

    values: Floats
    method: Method
    variants: tuple["Panel", ...] = ()  # where the values are estimated: each off by one standard error
    _fitters: dict[tuple[int, int], Fitter] = field(default_factory=dict, init=False, repr=False)
    _trials: dict[tuple[bytes, bytes, int, int], "Trial"] = field(
        default_factory=dict, init=False, repr=False
    )

    def fitter(self, start: int, stop: int) -> Fitter:
        """Fits on the periods before `start`, in order to predict those from there up to `stop`."""
        if (start, stop) not in self._fitters:
            self._fitters[start, stop] = self.method(self.values, np.arange(start), np.arange(start, stop))
        return self._fitters[start, stop]

    def trial(self, treated: Indices, donors: Indices, start: int, stop: int) -> "Trial":
        """Each is made once: the treated units share their placebos, and inference shares with the checks."""
        key = (treated.tobytes(), donors.tobytes(), start, stop)
        if key not in self._trials:
            self._trials[key] = Trial(self, treated, donors, start, stop)
        return self._trials[key]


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
        return self.panel.fitter(self.start, self.stop)(self.treated, self.donors)

    @property
    def before(self) -> Floats:
        return self.fit.gaps[: self.start]

    @property
    def after(self) -> Floats:
        return self.fit.gaps[self.start : self.stop]

    @cached_property
    def effect(self) -> float:
        return float(self.after.sum()) / (self.stop - self.start)

    @cached_property
    def baseline(self) -> float:
        return float(self.fit.counterfactual[self.start : self.stop].sum()) / (self.stop - self.start)

    @cached_property
    def rmspe(self) -> float:
        return root_mean_square(self.before)

    @cached_property
    def size(self) -> float:
        """Of the outcome before launch."""
        return root_mean_square(self.fit.observed[: self.start]) or 1.0

    @cached_property
    def typical(self) -> float:
        """The median gap before launch, as a share of that size."""
        gaps = np.sort(np.abs(self.before))
        return float(gaps[len(gaps) // 2] + gaps[(len(gaps) - 1) // 2]) / 2 / self.size

    @property
    def exact(self) -> bool:
        """Whether the donors match the history to rounding, as enough of them can by chance."""
        return self.rmspe <= 1e-7 * self.size

    @cached_property
    def swings(self) -> Floats:
        """How far the effect moves in each variant of the panel."""
        others = (
            panel.trial(self.treated, self.donors, self.start, self.stop) for panel in self.panel.variants
        )
        return np.array([other.effect - self.effect for other in others])

    @cached_property
    def held_out(self) -> float:
        """The typical miss in the last stretch before launch, by a fit that did not see it."""
        length = min(max(self.stop - self.start, _LEAST_HELD_OUT), self.start // 3)
        return root_mean_square(self._moved(self.start - length, self.start).after)

    @cached_property
    def false_launches(self) -> tuple["Trial", ...]:
        """Placebos in time, the latest first. Each overlaps the next by half."""
        length = min(self.stop - self.start, self.start // 3)
        starts = range(self.start - length, max(self.start // 3, 3) - 1, -max(length // 2, 1))
        return tuple(self._moved(start, start + length) for start in starts[:_FALSE_LAUNCHES])

    @property
    def placebos(self) -> list["Trial"]:
        """Placebos in space: the same launch in each donor."""
        return self._placebos(self.donors)

    @cached_property
    def neighbours(self) -> list["Trial"]:
        """The placebos nearest in size to the treated units, whose noise is most like theirs."""
        sizes = np.log(np.abs(self.panel.values[: self.start]).mean(axis=0) + 1e-300)
        distances = np.abs(sizes[self.donors] - np.logaddexp.reduce(sizes[self.treated]))
        return self._placebos(self.donors[np.argsort(distances, kind="stable")[:_NEIGHBOURS]])

    def without(self, donor: int) -> "Trial":
        return self.panel.trial(self.treated, self.donors[self.donors != donor], self.start, self.stop)

    def _moved(self, start: int, stop: int) -> "Trial":
        return self.panel.trial(self.treated, self.donors, start, stop)

    def _placebos(self, units: Indices) -> list["Trial"]:
        if len(self.donors) < 2:
            return []
        donors, window = self.donors, (self.start, self.stop)
        return [self.panel.trial(unit, donors[donors != unit], *window) for unit in units[:, None]]


def misfits(trials: list[Trial]) -> Floats:
    """What to judge each gap against: the misfit before launch, or the held-out miss if any fit has none."""
    unseen = any(trial.exact for trial in trials)
    misses = [trial.held_out if unseen else trial.rmspe for trial in trials]
    return np.maximum(misses, [1e-9 * (root_mean_square(trial.fit.observed) or 1) for trial in trials])


def root_mean_square(values: Floats | list[float]) -> float:
    return math.sqrt(np.dot(values, values) / len(values)) if len(values) else 0.0
