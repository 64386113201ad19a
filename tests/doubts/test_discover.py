"""Drafts from a table."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import dagkit
from dagkit.designs.discovery.search import Knowledge, search
from dagkit.errors import DagkitError
from dagkit.graph.directions import possible_graphs
from dagkit.graph.graph import Graph, pair
from dagkit.graph.separation import open_path
from identify.oracle import random_model


def rows(seed=0):
    a, b, t, u, v = np.random.default_rng(seed).normal(size=(5, 2_000))
    plan = np.array(["basic", "plus", "pro"])[np.digitize(t, [-0.5, 0.5])]
    c = a + b + u
    return pd.DataFrame(
        {"a": a, "b": b, "c": c, "d": c + v, "plan": plan, "e": (plan == "plus") + t[::-1], "one": 1}
    )


def colliders(graph):
    joined = set(map(pair, graph.arrows))
    ends = ((a, b, node) for node in graph.nodes for a, b in product(graph.parents[node], repeat=2))
    return {(a, b, node) for a, b, node in ends if a < b and (a, b) not in joined}


def test_with_perfect_tests_the_arrows_are_those_that_all_equivalent_graphs_share():
    for seed in range(40):
        drawn = random_model(seed, most=6).graph
        truth = Graph(drawn.nodes, drawn.arrows)
        found = search(
            truth.nodes,
            lambda a, b, given, g=truth: not open_path(g, [a], [b], given),
            Knowledge(Graph(truth.nodes), ()),
        )
        alike = [
            g
            for g in possible_graphs(Graph.of(nodes=truth.nodes, undirected=truth.arrows))
            if colliders(g) == colliders(truth)
        ]
        assert set(map(pair, found.edges)) == set(map(pair, truth.arrows))
        assert set(found.arrows) == set.intersection(*(set(each.arrows) for each in alike))


def test_a_draft_says_what_it_is_in_any_order_of_rows():
    draft = dagkit.discover(rows(), resamples=10)
    assert (set(draft.graph.arrows), draft.graph.undirected) == (
        {("a", "c"), ("b", "c"), ("c", "d")},
        (("e", "plan"),),
    )
    assert set(draft.support.values()) == {1.0}
    text = str(draft)
    assert "Hidden causes were not sought" in text and "one (one value)" in text and "# 100%" in text
    assert dagkit.parse(text).graph == draft.graph
    assert str(dagkit.discover(rows().sample(frac=1, random_state=1), resamples=10)) == text


@pytest.mark.parametrize("key", [np.arange(2_000), np.arange(2_000) ** 3 * 1.0, np.arange(2_000) // 4])
def test_an_identifier_is_left_out_unless_it_is_named(key):
    table = rows()[["a", "c"]].sort_values("c").assign(key=key, age=lambda t: (40 + 9 * t.a).round())
    assert set(dagkit.discover(table, resamples=1).graph.nodes) == {"a", "c", "age"}
    assert "key" in dagkit.discover(table, columns=["c", "key"], resamples=1).graph


def test_what_the_user_knows_is_kept():
    known = dagkit.parse("d -> a; u -> b, c; unobserved: u")
    graph = dagkit.discover(rows(), known, order="plan < e", resamples=5).graph
    assert {("d", "a"), ("plan", "e"), ("u", "b")} <= set(graph.arrows)
    assert ("b", "c") not in set(map(pair, graph.edges))


def test_an_estimate_knows_the_rows_of_the_draft(tmp_path):
    model = dagkit.parse(str(dagkit.discover(rows(), columns=["a"], treatment="c", outcome="d", resamples=2)))
    rows().iloc[::-1].to_csv(tmp_path / "same.csv", index=False)
    for table, severity in ((tmp_path / "same.csv", "warning"), (rows(1), "note")):
        first = dagkit.estimate(model, table, "regression").findings[0]
        assert (first.code, first.severity) == ("drafted-from-data", severity)


@pytest.mark.parametrize(
    ("table", "options", "code"),
    [
        (rows()[:50], {}, "few-rows"),
        (pd.DataFrame(np.eye(31)).add_prefix("v"), {}, "too-large"),
        (rows(), {"order": "a < b < a"}, "cycle"),
        (rows(), {"order": "a < bb"}, "missing-column"),
        (rows(), {"known": dagkit.parse("a; cluster: plan")}, "no-estimator"),
    ],
)
def test_what_cannot_be_drafted_is_refused(table, options, code):
    with pytest.raises(DagkitError) as error:
        dagkit.discover(table, **options)
    assert error.value.findings[0].code == code
