"""The controls of each step, and recovery from lost rows, against brute force and against exact numbers."""

import random
from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest

import dagkit
from dagkit.graph.graph import Graph
from dagkit.identify.plan import make_plan
from dagkit.identify.question import Question
from dagkit.identify.steps import find_steps
from identify.oracle import Oracle, random_model, subsets


def step_holds(model, treatment, later, history):
    """Pearl and Robins's condition, by listing every path."""
    graph = model.graph
    arrows = [(a, b) for a, b in graph.arrows if a != treatment and b not in later]
    links = [link for link in graph.links if not set(link) & set(later)]
    oracle = Oracle(replace(model, graph=Graph.of(arrows, links, graph.nodes)))
    return oracle.separated([treatment], model.outcomes, history)


def some_sequence_holds(model, order, history=frozenset()):
    if not order:
        return True
    oracle = Oracle(model)
    if any(order[0] in oracle.below(node) for node in order[1:]):
        return False
    earlier = oracle.observed.difference(history, *map(oracle.below, order))
    return any(
        step_holds(model, order[0], order[1:], history | more)
        and some_sequence_holds(model, order[1:], history | more | {order[0]})
        for more in subsets(earlier)
    )


def linear_world(model, seed):
    """Random slopes, as a matrix from cause to effect, and the covariance that they give."""
    rng, at = np.random.default_rng(seed), {node: i for i, node in enumerate(model.graph.nodes)}
    slopes, noise = np.zeros((len(at), len(at))), np.eye(len(at))
    for a, b in model.graph.arrows:
        slopes[at[a], at[b]] = rng.uniform(0.5, 1.5)
    for a, b in model.graph.links:
        noise[np.ix_([at[a], at[b]], [at[a], at[b]])] += rng.uniform(0.5, 1.5)
    total = np.linalg.inv(np.eye(len(at)) - slopes)
    return at, slopes, total.T @ noise @ total


def test_steps_are_found_just_when_some_exist_and_give_the_true_effect():
    beyond_adjustment = 0
    for seed in range(500):
        model = random_model(seed, most=7, treatments=2 + seed % 2)
        exists = any(some_sequence_holds(model, order) for order in permutations(model.treatments))
        adjustable = bool(Oracle(model).valid_sets())
        beyond_adjustment += exists and not adjustable
        for minimal in (False, True):
            found = find_steps(Question.of(model), minimal=minimal)
            assert (found is not None) == (exists or adjustable), seed
            if found:
                assert not set(found.given) & set(model.unobserved)
                assert by_regressions(model, found, seed) == pytest.approx(by_setting(model, seed)), seed
    assert beyond_adjustment > 20


def by_regressions(model, found, seed):
    """The g-formula in a linear world: regress on the history, set the treatment aside, and go back."""
    at, _, covariance = linear_world(model, seed)
    history = [at[node] for step in found.steps for node in (*step.controls, step.treatment)]
    target, effects = np.eye(len(at))[at[model.outcomes[0]]], {}
    for step in reversed(found.steps):
        held = history[: history.index(at[step.treatment]) + 1]
        fitted = np.linalg.solve(covariance[np.ix_(held, held)], covariance[held] @ target)
        target, effects[step.treatment] = np.eye(len(at))[:, held[:-1]] @ fitted[:-1], fitted[-1]
    return effects


def by_setting(model, seed):
    at, slopes, _ = linear_world(model, seed)
    slopes[:, [at[node] for node in model.treatments]] = 0
    total = np.linalg.inv(np.eye(len(at)) - slopes)
    return {node: total[at[node], at[model.outcomes[0]]] for node in model.treatments}


def with_losses(model, hidden, seed):
    rng = random.Random(seed)
    for node in hidden:
        causes = [each for each in model.graph.nodes if not each.startswith("r_") and rng.random() < 0.25]
        ties = [each for each in model.graph.nodes if rng.random() < 0.06]
        model = model.with_nodes(f"r_{node}").with_attributes(f"r_{node}", hides=node)
        model = model.with_arrows(*((each, f"r_{node}") for each in causes))
        model = model.with_links(*((each, f"r_{node}") for each in ties))
    return model


def test_a_lost_outcome_is_recovered_just_when_some_controls_and_helpers_would_do():
    seen = []
    for seed in range(500):
        whole = random_model(seed, most=7)
        model = with_losses(whole, whole.outcomes, seed)
        (indicator,), oracle, plain = model.indicators, Oracle(model), Oracle(whole)
        if not (valid := plain.valid_sets()):
            continue

        def closes(given, oracle=oracle, indicator=indicator, whole=whole):
            return oracle.separated([indicator], whole.outcomes, {*given, *whole.treatments})

        exists = any(
            closes(given) for given in subsets(plain.observed) if any(each <= given for each in valid)
        )
        plan = make_plan(model)
        assert plan.identified == exists, seed
        if exists:
            given = {*plan.recovery.needed, *plan.recovery.helpers} - {*whole.outcomes}
            assert closes(given) and not any(closes(given - {node}) for node in plan.recovery.helpers), seed
        else:
            assert oracle.is_open(oracle.steps_of(plan.recovery.path), plain.observed | {*whole.treatments})
        seen.append((exists, exists and bool(plan.recovery.helpers)))
    assert min(map(seen.count, set(seen))) > 20 and len(set(seen)) == 3


def test_with_several_losses_the_weights_restore_the_exact_distribution():
    recovered = together = 0
    for seed in range(400):
        whole = random_model(seed, most=5)
        whole = whole.without_links(*whole.graph.links)
        observed = [node for node in whole.graph.nodes if node not in whole.unobserved]
        model = with_losses(whole, random.Random(seed).sample(observed, 2), seed)
        model = model.without_links(*model.graph.links)
        if (found := make_plan(model).recovery).path or len(found.order) < 2:
            continue
        recovered, together = recovered + 1, together + bool(found.together)
        rng, nodes = np.random.default_rng(seed), model.graph.nodes
        cells = dict(zip(nodes, np.array(list(product((0, 1), repeat=len(nodes)))).T, strict=True))

        def kind(names, cells=cells):
            return sum((cells[name] << at for at, name in enumerate(names)), 0 * cells["v0"])

        truth = np.prod(
            [np.abs(cells[n] - rng.uniform(0.1, 0.9, 64)[kind(model.graph.parents[n])]) for n in nodes], 0
        )
        weighted, held = truth, [*found.needed, *found.helpers]
        for at, node in enumerate(found.order[: len(found.order) - len(found.together)]):
            known = kind([n for n in held if n not in map(model.indicators.get, found.order[at:])])
            kept = weighted * (1 - cells[node])
            weighted = kept * (np.bincount(known, weighted) / np.bincount(known, kept))[known]
        before = weighted
        for node in found.together:
            known = kind([n for n in held if n != model.indicators[node]])
            rest = before * np.prod([1 - cells[other] for other in found.together if other != node], 0)
            kept = rest * (1 - cells[node])
            weighted = (
                weighted * (1 - cells[node]) * (np.bincount(known, rest) / np.bincount(known, kept))[known]
            )
        assert np.bincount(kind(held), weighted) == pytest.approx(np.bincount(kind(held), truth)), seed
    assert recovered > 15 and together > 1


def test_check_names_the_mediator_that_recovers_the_effect_and_the_path_that_prevents_it():
    text = "treatment: a; outcome: y; a -> m -> y; m -> r; r [hides=y]"
    assert dagkit.check(dagkit.parse(text)).to_dict()["recovery"] == {"recoverable": True, "with": ["m"]}

    lost = dagkit.check(dagkit.parse(f"{text}; unobserved: m"))
    assert not lost.identified and [(f.code, f.path) for f in lost.findings] == [
        ("not-recoverable", "y <- m -> r")
    ]
    assert dagkit.check(dagkit.parse(f"{text}; unobserved: m"), assume_no="m").plan.assumed.estimable


def test_a_control_that_hides_itself_is_avoided_or_narrows_the_question():
    text = "treatment: a; outcome: y; a -> y; income -> y, r; r [hides=income]"
    assert make_plan(dagkit.parse(f"{text}; income -> score -> a")).adjustment.nodes == ("score",)

    (fault,) = dagkit.check(dagkit.parse(f"{text}; income -> a")).findings
    assert fault.code == "not-recoverable" and "`selected: r`" in fault.help
    assert dagkit.check(dagkit.parse(f"{text}; income -> a; selected: r")).ok


def test_hides_follows_a_renamed_node_and_must_name_one():
    model = dagkit.parse("treatment: a; outcome: y; a -> y, r; r [hides=y]")
    assert model.renamed("y", "z").indicators == {"r": "z"} and not model.without_nodes("y").indicators
    for more, code in (
        ("s [hides=z]", "unknown-name"),
        ("s [hides=y]", "bad-attribute"),
        ("s [hides=r]", "bad-attribute"),
    ):
        with pytest.raises(dagkit.InputError) as caught:
            dagkit.check(dagkit.parse(f"{model}\na -> s; {more}")).to_dict()
        assert caught.value.findings[0].code == code
