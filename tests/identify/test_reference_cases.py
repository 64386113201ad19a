"""Brute force on seeded random graphs, for the queries that `test_properties.py` checks only in part."""

from dagkit.api import queries
from identify.oracle import Oracle, minimal, random_model, subsets

MODELS = [random_model(seed) for seed in range(150)]


def test_the_sets_for_the_direct_effect_are_those_that_close_every_other_path():
    sizes = set()
    for model in MODELS:
        oracle = Oracle(model)
        (x,), (y,) = oracle.x, oracle.y
        others = [path for path in oracle.proper if path != [(x, "->", y)]]
        valid = [
            given
            for given in subsets(oracle.observed - oracle.below(y))
            if not any(oracle.is_open(path, given) for path in others)
        ]
        assert set(queries.adjustment_sets(model, "direct")) == minimal(valid)
        sizes.add(min(map(len, valid), default=None))
    assert sizes >= {None, 0, 1, 2}


def test_the_canonical_set_is_every_permitted_ancestor():
    for model in MODELS:
        oracle = Oracle(model)
        ancestors = {node for node in oracle.observed if oracle.below(node) & (oracle.x | oracle.y)}
        expected = ancestors - oracle.forbidden
        assert queries.adjustment_set(model, "canonical") == (expected if oracle.valid(expected) else None)


def test_any_candidate_with_any_controls_is_judged_as_an_instrument():
    verdicts = set()
    for model in MODELS:
        oracle = Oracle(model)
        for name in oracle.observed:
            for given in subsets(oracle.observed - {name}):
                verdicts.add(verdict := queries.is_instrument(model, name, given))
                assert verdict == oracle.instrument(name, given), (model, name, given)
    assert verdicts == {True, False}
