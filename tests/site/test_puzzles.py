from itertools import chain, combinations

import pytest

import dagkit
from web.browser.puzzles import LEVELS, candidates, puzzle


@pytest.mark.parametrize("level", LEVELS)
def test_a_puzzle_has_an_answer_that_is_neither_nothing_nor_everything(level):
    drawn = [puzzle(level, seed) for seed in range(25)]

    assert len(set(map(str, drawn))) > 20
    for model in drawn:
        options = candidates(model)
        choices = chain.from_iterable(combinations(options, size) for size in range(len(options) + 1))
        sizes = {len(choice) for choice in choices if dagkit.is_adjustment_set(model, choice)}
        assert sizes
        assert sizes.isdisjoint({0, len(options)})
