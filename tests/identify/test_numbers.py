"""What the graph promises, checked on exact distributions."""

from itertools import product

import numpy as np
import pytest

from dagkit.api import queries
from dagkit.identify.expression import Chance
from dagkit.identify.general import general_formula
from dagkit.identify.question import Question
from dagkit.language.reading import parse
from identify.oracle import Oracle, random_model

NAPKIN = "w -> z -> x -> y; w <-> x; w <-> y"
IDENTIFIED = [
    NAPKIN,
    "x -> m -> y; x <-> y",
    "x -> a -> b -> y; x -> y; x <-> b; a <-> y",
    "a -> b -> c -> d -> x -> y; a <-> c; a <-> x; a <-> y",
]
IMPOSSIBLE = [  # Shpitser and Pearl (2006), figure 2
    "x -> y; x <-> y",
    "x -> z -> y; x <-> z",
    "x -> z -> y; x -> y; x <-> z",
    "z -> y; x -> y; x <-> z; z <-> y",
    "z -> x -> y; x <-> z; z <-> y",
    "x -> z -> y; x <-> y; z <-> y",
    "x -> a -> y; x -> b -> y; x <-> b; a <-> b",
    "z -> x -> w -> y; z <-> x; z <-> w; z <-> y; x <-> y",
]


def ask(graph):
    return parse(f"treatment: x; outcome: y; {graph}")


def with_causes(model):
    """Each node's parents, with a node of its own for each link."""
    parents = {node: list(causes) for node, causes in model.graph.parents.items()}
    for link in model.graph.links:
        parents[link] = []
        for end in link:
            parents[end].append(link)
    return parents


def check_formula(model, formula, seed):
    """Every array has one axis for each node, of length 1 where it does not depend on that node."""
    rng, parents = np.random.default_rng(seed), with_causes(model)
    axis = {node: index for index, node in enumerate(parents)}
    tables = {}
    for node, causes in parents.items():
        table = rng.uniform(0.05, 1, [2 if each in (node, *causes) else 1 for each in axis])
        tables[node] = table / table.sum(axis[node], keepdims=True)

    def keep(array, nodes):
        return array.sum(tuple(index for node, index in axis.items() if node not in nodes), keepdims=True)

    def joint(nodes):
        result = np.ones([2] * len(axis))
        for node in nodes:
            result = result * tables[node]
        return result

    observed = keep(joint(axis), set(model.graph.nodes) - set(model.unobserved))

    def factor(each):
        if isinstance(each, Chance):
            assert each.free.isdisjoint(model.unobserved)
            return keep(observed, each.free) / keep(observed, each.given)
        return value(each.body).sum(tuple(axis[node] for node in each.over), keepdims=True)

    def value(expression):
        result = np.ones([1] * len(axis))
        for each in expression.top:
            result = result * factor(each)
        for each in expression.bottom:
            result = result / factor(each)
        return result

    truth = keep(joint(set(axis) - set(model.treatments)), model.treatments + model.outcomes)
    assert np.abs(value(formula.expression) - truth).max() < 1e-12, str(formula)


@pytest.mark.parametrize("graph", IDENTIFIED)
def test_formulas_of_known_graphs_give_the_true_effect(graph):
    check_formula(ask(graph), general_formula(Question.of(ask(graph))), 0)


@pytest.mark.parametrize("graph", IMPOSSIBLE)
def test_graphs_known_to_allow_no_formula(graph):
    assert queries.formula(ask(graph)) is None


@pytest.mark.parametrize("shape", [{}, {"treatments": 2}, {"outcomes": 2}], ids=str)
def test_formulas_of_random_graphs_give_the_true_effect(shape):
    beyond_adjustment = 0
    for seed in range(400):
        model = random_model(seed, most=7, **shape)
        formula, adjustable = general_formula(Question.of(model)), queries.adjustment_set(model) is not None
        assert formula or not (adjustable or any(queries.front_door_sets(model)))
        if formula:
            check_formula(model, formula, seed)
            beyond_adjustment += not adjustable
        if adjustable:
            check_formula(model, queries.formula(model), seed)
    assert beyond_adjustment > 20


def test_formulas_read_as_in_the_textbook():
    assert str(queries.formula(ask("x -> m -> y; x <-> y"))) == (
        "P(y | do(x)) = Σ_{m} P(m | x) Σ_{x'} P(y | x', m) P(x')"
    )
    assert str(queries.formula(ask(NAPKIN))) == (
        "P(y | do(x)) = [Σ_{w} P(y | w, z, x) P(x | w, z) P(w)] / [Σ_{w} P(x | w, z) P(w)], at any value of z"
    )


def variances(model, sets, seed):
    """The asymptotic variance of the treatment's coefficient with each set, in a random linear model."""
    rng, parents = np.random.default_rng(seed), with_causes(model)
    at = {node: index for index, node in enumerate(parents)}
    weights = np.zeros((len(at), len(at)))
    for node, cause in product(at, at):
        weights[at[node], at[cause]] = rng.uniform(0.3, 1) * rng.choice([-1, 1]) * (cause in parents[node])
    mixing = np.linalg.inv(np.eye(len(at)) - weights)
    covariance = mixing @ mixing.T

    def residual(node, given):
        rows = [at[each] for each in (node, *given)]
        return 1 / np.linalg.inv(covariance[np.ix_(rows, rows)])[0, 0]

    (x,), (y,) = model.treatments, model.outcomes
    return [residual(y, [x, *given]) / residual(x, given) for given in sets]


def test_without_hidden_causes_no_valid_set_is_more_precise_than_the_optimal_one():
    for seed in range(120):
        model = random_model(seed).asking(unobserved=())
        model = model.without_links(*model.graph.links)
        if (oracle := Oracle(model)).causal:
            best, *others = variances(model, [queries.adjustment_set(model), *oracle.valid_sets()], seed)
            assert best <= min(others) * (1 + 1e-9)


def test_with_hidden_causes_no_valid_set_beats_the_optimal_one_in_every_model():
    for seed in range(150):
        model = random_model(seed)
        if (oracle := Oracle(model)).causal and (valid := oracle.valid_sets()):
            sets = [queries.adjustment_set(model), *valid]
            runs = np.array([variances(model, sets, run) for run in range(4)])
            always_better = (runs[:, 1:] < runs[:, :1] * (1 - 1e-9)).all(axis=0)
            assert not always_better.any(), (model.graph, sets[0], np.array(valid)[always_better])
