"""dagkit against brute force and networkx, on seeded random graphs. GRAPH_ROUNDS multiplies their number."""

import os
import random
from dataclasses import replace
from itertools import combinations, pairwise, permutations

import networkx as nx
import pytest

from dagkit.api import queries
from dagkit.graph.attributes import Attributes
from dagkit.graph.graph import Graph
from dagkit.identify.paths import biasing_edges, causal_edges
from dagkit.identify.plan import make_plan
from dagkit.render.terminal import text
from dagkit.render.views.check import summary
from identify.oracle import Oracle, minimal, random_model, subsets

ROUNDS = int(os.environ.get("GRAPH_ROUNDS", "1"))
PLAIN, FILTERED = {}, {"filters": True}
SHAPES = pytest.mark.parametrize("shape", [PLAIN, FILTERED, {"treatments": 2}, {"outcomes": 2}], ids=str)
ONE_TREATMENT = pytest.mark.parametrize("shape", [PLAIN, FILTERED, {"outcomes": 2}], ids=str)


def cases(count, **shape):
    for seed in range(count * ROUNDS):
        model = random_model(seed, **shape)
        yield model, Oracle(model), random.Random(seed)


def some(rng, nodes, share=0.35):
    return frozenset(node for node in sorted(nodes) if rng.random() < share)


def test_d_separation_agrees_with_networkx_and_its_witness_is_an_open_path():
    for model, oracle, rng in cases(150, most=14):
        graph = nx.DiGraph(
            [*model.graph.arrows, *((link, end) for link in model.graph.links for end in link)]
        )
        graph.add_nodes_from(model.graph.nodes)
        x, y, *others = rng.sample(model.graph.nodes, len(model.graph.nodes))
        given = some(rng, others)
        path = queries.open_path(model, x, y, given)
        assert (path is None) == nx.is_d_separator(graph, x, y, set(given))
        assert path is None or oracle.is_open(oracle.steps_of(path), given)


@SHAPES
def test_every_kind_of_set_keeps_its_promise(shape):
    for model, oracle, rng in cases(60, **shape):
        valid = oracle.valid_sets()
        assert [s for s in subsets(oracle.observed) if queries.is_adjustment_set(model, s)] == valid
        costs = {node: rng.choice([0, 0.1, 0.2, 1, 3]) for node in sorted(oracle.observed)}
        model = replace(model, attributes={node: Attributes(cost=cost) for node, cost in costs.items()})
        for include, allow in [
            (frozenset(), oracle.observed),
            (some(rng, costs, 0.2), some(rng, costs, 0.8)),
        ]:
            fitting = [each for each in valid if include <= each <= include | allow]
            listed = list(queries.adjustment_sets(model, include=include, allow=allow))
            assert len(listed) == len(set(listed)) and set(listed) == minimal(fitting)
            found = {
                kind: queries.adjustment_set(model, kind, include=include, allow=allow)
                for kind in ("optimal", "minimal", "canonical", "cheapest")
            }
            assert all(each in fitting if fitting else each is None for each in found.values())
            if fitting:
                assert found["minimal"] in listed and found["cheapest"] in listed
                least = min(sum(map(costs.get, each)) for each in fitting)
                assert sum(map(costs.get, found["cheapest"])) == pytest.approx(least)


@SHAPES
def test_members_kept_for_precision_can_go_in_any_combination(shape):
    for model, oracle, rng in cases(60, **shape):
        plan = make_plan(model.asking(adjust=some(rng, oracle.observed, 0.6)))
        for adjustment in filter(None, [plan.adjustment, *plan.alternatives]):
            assert all(oracle.valid(set(adjustment.nodes) - gone) for gone in subsets(adjustment.precision))


@SHAPES
def test_controls_are_refused_exactly_when_invalid_and_the_repair_is_the_smallest(shape):
    for model, oracle, rng in cases(60, **shape):
        chosen, valid = some(rng, oracle.observed, 0.4), oracle.valid_sets()
        plan = make_plan(model.asking(adjust=sorted(chosen)))
        names = plan.instruments.names if plan.instruments and not valid else ()
        serve = bool(names) and all(oracle.instrument(name, chosen) for name in names)
        assert any(finding.severity == "error" for finding in plan.findings) == (
            chosen not in valid and not serve
        )
        if valid:
            fix = plan.sets.repair(chosen)
            assert fix in valid and len(fix ^ chosen) == min(len(each ^ chosen) for each in valid)


@ONE_TREATMENT
def test_instruments_are_valid_with_minimal_controls_and_none_is_missed(shape):
    for model, oracle, _ in cases(150, **shape):
        found = {each.name: frozenset(each.given) for each in queries.instruments(model)}
        for name in oracle.observed:
            ancestors = model.graph.cut((p[0][0], p[0][2]) for p in oracle.causal).ancestors(
                [name, *oracle.y, *model.selected]
            )
            working = [w for w in subsets(oracle.observed & ancestors) if oracle.instrument(name, w)]
            assert found.get(name) in (minimal(working) or [None])
            assert (queries.why_not_instrument(model, name) is None) == bool(working)
        groups = list(queries.instrument_sets(model))
        assert {name for group in groups for name in group.names} == set(found)
        used = make_plan(model).instruments
        assert bool(used) == bool(found)
        for group in filter(None, [used, *groups]):
            assert all(oracle.instrument(name, frozenset(group.given)) for name in group.names)
            assert oracle.separated(group.names, group.balanced, group.given)


def test_the_shared_search_for_instruments_agrees_with_one_search_each():
    for seed in range(60 * ROUNDS):
        rng = random.Random(seed)
        nodes = [f"v{i}" for i in range(30)]
        pairs = list(combinations(nodes, 2))
        graph = Graph.of(rng.sample(pairs, rng.randint(30, 60)), rng.sample(pairs, rng.randint(0, 12)), nodes)
        x, y = nodes[rng.randint(12, 20)], nodes[rng.randint(21, 29)]
        hidden = tuple(some(rng, set(nodes) - {x, y}, 0.2))
        model = replace(random_model(0), graph=graph, treatments=(x,), outcomes=(y,), unobserved=hidden)
        found = {each.name: each.given for each in queries.instruments(model)}
        assert set(found) == {node for node in nodes if queries.why_not_instrument(model, node) is None}
        for name, given in found.items():
            assert queries.is_instrument(model, name, given)
            assert not any(queries.is_instrument(model, name, set(given) - {node}) for node in given)


@ONE_TREATMENT
def test_a_front_door_is_found_whenever_there_is_one(shape):
    for model, oracle, _ in cases(250, **shape):
        mediators = {node for path in oracle.causal for _, _, node in path} & oracle.observed
        working = {
            (each, given)
            for each in subsets(mediators)
            for given in subsets(oracle.observed - oracle.later)
            if oracle.front_door(each, given)
        }
        found = {
            (frozenset(each.mediators), frozenset(each.given)) for each in queries.front_door_sets(model)
        }
        assert found <= working and bool(found) == bool(working)
        assert minimal(each for each, given in working if not given) <= {each for each, _ in found}
        assert all(queries.is_front_door_set(model, *each) for each in working)


@SHAPES
def test_every_path_is_listed_once_shortest_first_with_its_state(shape):
    for model, oracle, rng in cases(40, most=7, **shape):
        given = some(rng, oracle.observed)
        listed = list(queries.paths(model, given))
        steps = [oracle.steps_of(each.path) for each in listed]
        expected = [path for path in oracle.proper if not any(node in oracle.y for node, _, _ in path)]
        assert sorted(steps) == sorted(expected) and list(map(len, steps)) == sorted(map(len, steps))
        assert [each.open for each in listed] == [oracle.is_open(path, given) for path in steps]
        biasing = [each.path for each in listed if each.open and not each.causal]
        assert biasing_edges(model, given) == (
            {arrow for path in biasing for arrow in path.arrows},
            {link for path in biasing for link in path.links},
        )
        assert causal_edges(model) == {(a, b) for path in oracle.causal for a, _, b in path}


def test_confounders_and_colliders_are_those_that_some_path_makes_so():
    for model, oracle, _ in cases(200):
        on_back_doors, colliding = set(), set()
        for path in oracle.proper:
            inner = [(a[2], a[1].endswith(">") and b[1].startswith("<")) for a, b in pairwise(path)]
            colliders = [node for node, collides in inner if collides]
            if not colliders and path[0][1] != "->":
                on_back_doors.update(node for node, _ in inner)
            colliding.update(colliders if len(colliders) == 1 else ())
        roles = queries.roles(model)
        assert {node for node in roles if "confounder" in roles[node]} == on_back_doors - oracle.later
        assert {node for node in roles if "collider" in roles[node]} == colliding


@SHAPES
def test_each_role_comes_with_a_real_path_through_its_node(shape):
    for model, oracle, _ in cases(100, **shape):
        for node, roles in queries.roles(model).items():
            for role in roles:
                if role.route:
                    steps = oracle.steps_of(role.route)
                    assert node in role.route.nodes
                    assert role != "confounder" or (steps in oracle.proper and not role.route.colliders)
                    assert role != "collider" or (steps in oracle.proper and role.route.colliders == (node,))
                    assert role != "mediator" or steps in oracle.causal


@SHAPES
def test_a_control_is_bad_exactly_when_it_breaks_the_set_in_use(shape):
    for model, oracle, _ in cases(100, **shape):
        plan = make_plan(model)
        for node, control in plan.controls.items():
            assert control.path is None or oracle.steps_of(control.path)
            if plan.adjustment:
                used = set(plan.adjustment.nodes)
                assert (control.verdict == "bad") == (not oracle.valid(used | {node}))
                assert oracle.valid(used - {node}) or control.verdict == "good"


@SHAPES
def test_fragility_lists_exactly_the_edges_that_would_break_the_set(shape):
    for model, oracle, rng in cases(25, most=7, **shape):
        if not (valid := oracle.valid_sets()):
            continue
        given, graph, breaking = rng.choice(valid), model.graph, set()
        for a, b in permutations(graph.nodes, 2):
            if a not in oracle.below(b) and not Oracle(model.with_arrows((a, b))).valid(given):
                breaking.add((a, b))
            if a < b and not Oracle(model.with_links((a, b))).valid(given):
                breaking.add(frozenset((a, b)))
        found = [
            (tuple if t.edge == "->" else frozenset)((t.start, t.end))
            for t in queries.fragility(model, given)
        ]
        assert len(found) == len(breaking) and set(found) == breaking


@ONE_TREATMENT
def test_an_independence_is_listed_for_each_pair_that_can_be_separated(shape):
    for model, oracle, _ in cases(30, most=7, **shape):
        listed = {frozenset((each.x, each.y)): each.given for each in queries.implied_independencies(model)}
        observed = set(model.graph.nodes) - set(model.unobserved)
        for x, y in combinations(observed - set(model.selected), 2):
            working = minimal(
                given for given in subsets(observed - {x, y}) if oracle.separated([x], [y], given)
            )
            given = listed.get(frozenset((x, y)))
            assert (None if given is None else frozenset(given)) in (working or [None])


@SHAPES
@pytest.mark.parametrize("effect", ["total", "direct"])
def test_any_question_gets_a_screen_and_an_answer_of_no_gets_its_reason(shape, effect):
    for model, oracle, rng in cases(40, **shape):
        adjust = sorted(some(rng, model.graph.nodes, 0.3)) if rng.random() < 0.4 else None
        limits = {"include": some(rng, oracle.observed), "allow": some(rng, oracle.observed, 0.7)}
        assume_no = model.unobserved[:1] if rng.random() < 0.3 else ()
        plan = make_plan(
            replace(model, adjust=adjust), assume_no, effect=effect, **rng.choice([{}, {}, limits])
        )
        assert text(summary(plan, "all")).startswith("The ")
        assert all(plan.left_out.values())
        refused = any(finding["severity"] == "error" for finding in plan.to_dict("all")["findings"])
        assert plan.identified or refused or plan.assumed.identified
        assert plan.direct is None or queries.is_adjustment_set(
            model, plan.direct.mediators + plan.direct.given, "direct"
        )
        assert all(oracle.separated(oracle.x, [node], given) for node, given in plan.placebos)
