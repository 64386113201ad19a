"""Inverting the normal equations of a category with many levels."""

import numpy as np
import pytest

from dagkit_estimators.core.matrix import invert


@pytest.mark.parametrize("aliased", [False, True])
def test_the_inverse_is_that_of_the_columns_that_earlier_ones_do_not_explain(aliased):
    random = np.random.default_rng(0)
    store, week = random.integers(200, size=3_000), random.integers(20, size=3_000)
    size = random.normal(size=200)[store] if aliased else random.normal(size=3_000)
    # The store numbered 200 has no rows.
    columns = np.column_stack([np.ones(3_000), 1e4 * size, np.eye(20)[week, 1:], np.eye(201)[store, 1:]])
    gram, kept = columns.T @ columns, columns.shape[1] - 1 - aliased

    expected = np.pad(np.linalg.inv(gram[:kept, :kept]), (0, len(gram) - kept))
    assert invert(gram) == pytest.approx(expected, rel=1e-5, abs=1e-12)
