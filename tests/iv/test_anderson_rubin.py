import numpy as np
import pytest
from scipy.stats import chi2

from dagkit_estimators.effects.anderson_rubin import confidence_set


def drawn(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 5)
    root = rng.normal(size=(2 * count, 2 * count + 2))
    first = rng.normal(size=count) * rng.choice([0.5, 3, 20])
    reduced = 2 * first + rng.normal(size=count) * rng.choice([1, 10])
    return reduced, first, root @ root.T, chi2.ppf(0.95, count)


def test_the_set_is_what_testing_each_value_gives():
    shapes = set()
    for seed in range(80):
        reduced, first, covariance, critical = drawn(seed)
        found = confidence_set(reduced, first, covariance, critical)
        shapes.add((len(found), bool(found) and bool(np.isinf(found).any())))
        for effect in np.tan(np.linspace(-1.57, 1.57, 61)) + 2:
            mix = np.kron([1, -effect], np.eye(len(first)))
            gap = reduced - effect * first
            passes = gap @ np.linalg.solve(mix @ covariance @ mix.T, gap) <= critical
            assert passes == any(low <= effect <= high for low, high in found)
    assert shapes >= {(0, False), (1, False), (1, True), (2, True)}


def test_the_set_follows_the_units():
    reduced, first, covariance = np.array([2.0, 3.0]), np.array([1.0, 1.4]), np.eye(4) * 0.04
    units = np.array([1e9, 1e9, 1e-3, 1e-3])
    plain = confidence_set(reduced, first, covariance, 6)
    scaled = confidence_set(reduced * 1e9, first * 1e-3, covariance * np.outer(units, units), 6)
    assert np.array(scaled) == pytest.approx(np.array(plain) * 1e12)
