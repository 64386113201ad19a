"""The population's parameters, as one unconstrained vector, and their prior.

A customer's latents are `traits @ slopes + root @ e` with e standard normal, in the order: the firm's
leaning for each channel (u), the baseline (λ), the response to each channel (m). The model that ignores
targeting has no leanings.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, log_expit

from dagkit_estimators.lifetime.panel import Array, Panel

# A spread is FLOOR + softplus of its parameter. That is linear above BEND, where a logarithm would give
# the normal approximation far too long a right tail. The floor bounds the grid in `targeting`.
FLOOR = 0.02
BEND = 0.1


@dataclass(frozen=True)
class Population:
    slopes: Array  # (1 + traits, latents); the first row holds the means
    root: Array  # (latents, latents), lower triangular
    churn: Array  # logit of the mean chance of leaving, and log(a + b)
    calendar: Array  # δ
    rules: tuple[Array, ...]  # for each leaning: κ, then d

    @property
    def leanings(self) -> int:
        return len(self.rules)

    @property
    def beta(self) -> tuple[float, float]:
        """The a and b of the chance of leaving."""
        size = np.exp(self.churn[1])
        return float(size * expit(self.churn[0])), float(size * expit(-self.churn[0]))

    def means(self, traits: Array) -> Array:
        means: Array = self.slopes[0] + traits @ self.slopes[1:]
        return means


@dataclass(frozen=True)
class Layout:
    """Where each parameter sits in the vector."""

    traits: int
    terms: int
    channels: int
    rules: tuple[int, ...]  # the number of coefficients in each targeting equation
    weeks: float

    @classmethod
    def of(cls, panel: Panel, targeting: bool) -> Self:
        terms = panel.calendar.shape[1]
        rules = tuple(len(features) + terms for features in panel.history) if targeting else ()
        return cls(panel.traits.shape[1], terms, panel.channels, rules, panel.weeks)

    @property
    def latents(self) -> int:
        return len(self.rules) + 1 + self.channels

    @cached_property
    def lower(self) -> tuple[Array, Array]:
        rows, columns = np.tril_indices(self.latents)
        return rows, columns

    @cached_property
    def spreads(self) -> Array:
        """The positions of the root's diagonal."""
        return (1 + self.traits) * self.latents + np.flatnonzero(self.lower[0] == self.lower[1])

    def unpack(self, vector: Array) -> Population:
        values = vector.copy()
        values[self.spreads] = FLOOR + BEND * np.logaddexp(0, vector[self.spreads] / BEND)
        sizes = [(1 + self.traits) * self.latents, len(self.lower[0]), 2, self.terms, *self.rules]
        slopes, lower, churn, calendar, *rules = np.split(values, np.cumsum(sizes)[:-1])
        root = np.zeros((self.latents, self.latents))
        root[self.lower] = lower
        return Population(slopes.reshape(-1, self.latents), root, churn, calendar, tuple(rules))

    def flatten(self, population: Population) -> Array:
        """The parameters in the vector's order, with the spreads as they are."""
        p = population
        return np.concatenate([p.slopes.ravel(), p.root[self.lower], p.churn, p.calendar, *p.rules])

    def pack(self, population: Population) -> Array:
        vector = self.flatten(population)
        above = np.maximum(vector[self.spreads] - FLOOR, 1e-6) / BEND
        vector[self.spreads] = BEND * (above + np.log(-np.expm1(-above)))
        return vector

    def gradient(self, vector: Array, by_slopes: Array, by_root: Array, *rest: Array) -> Array:
        """The gradient in the vector, from those in its parts. There may be one for each customer."""
        flat = by_slopes.reshape(*by_slopes.shape[:-2], -1)
        gradient = np.concatenate([flat, by_root[..., *self.lower], *rest], axis=-1)
        gradient[..., self.spreads] *= expit(vector[self.spreads] / BEND)
        return gradient

    @cached_property
    def _prior(self) -> tuple[Array, Array]:
        """The centre and the sd of each parameter's normal prior; a spread's is cut off at the floor."""
        leanings = len(self.rules)
        kinds = [leanings, 1, self.channels]
        centre = np.zeros((1 + self.traits, self.latents))
        centre[0, leanings] = -1.0
        slopes = np.tile(np.repeat([1.0, 1.0, 0.5], kinds), (1 + self.traits, 1))
        slopes[0] = np.repeat([2.0, 2.0, 1.0], kinds)
        root = np.repeat([2.0, 1.0, 0.5], kinds)[self.lower[0]]
        churn = [-3.5 + np.log(self.weeks), 3.5 - np.log(self.weeks)]
        others = self.terms + sum(self.rules)
        return (
            np.concatenate([centre.ravel(), np.zeros_like(root), churn, np.zeros(others)]),
            np.concatenate([slopes.ravel(), root, [1.5, 1.5], np.ones(others)]),
        )

    def prior(self, vector: Array) -> tuple[float, Array, Array]:
        """The log density, its gradient, and a positive stand-in for the diagonal of its curvature."""
        centre, sd = self._prior
        distance = (self.flatten(self.unpack(vector)) - centre) / sd
        bent = vector[self.spreads] / BEND
        gradient, curvature = -distance / sd, 1 / sd**2
        gradient[self.spreads] = gradient[self.spreads] * expit(bent) + expit(-bent) / BEND
        curvature[self.spreads] += expit(-bent) / BEND**2
        return float(log_expit(bent).sum() - distance @ distance / 2), gradient, curvature
