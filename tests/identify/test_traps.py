"""Failures that people have met in other causal tools, and other facts that an analyst relies on."""

from itertools import islice, product

import pandas as pd
import pytest

import dagkit


def ask(graph):
    return dagkit.parse(f"treatment: X\noutcome: Y\n{graph}")


def confounders(count):
    return ask("X -> Y\n" + "\n".join(f"c{i} -> X, Y" for i in range(count)))


def errors(model, **options):
    found = dagkit.check(model, **options).findings
    return [(each.code, each.nodes, each.path) for each in found if each.severity == "error"]


def test_a_cycle_is_refused_as_a_loop():
    with pytest.raises(dagkit.InputError, match="X -> M -> C -> X"):
        ask("X -> M; M -> C; C -> X; M -> Y; C -> Y")


def test_names_stay_whole():
    model = dagkit.parse(
        'treatment: "ad-spend"; outcome: "sales total"\ngröße, X_1 -> "ad-spend", "sales total"\n'
        '"ad-spend" -> "sales total"'
    )
    assert dagkit.adjustment_set(model) == {"größe", "X_1"}
    assert dagkit.roles(model)["größe"][0].path == '"ad-spend" <- größe -> "sales total"'
    assert not dagkit.is_adjustment_set(model, "größe")
    with pytest.raises(dagkit.InputError, match=r"(?s)`ad-spend`.*:1:1"):
        dagkit.parse("ad-spend -> sales-total")


def test_a_pasted_graph_keeps_its_latent_node_out_of_every_set():
    model = dagkit.parse(
        'dag {\nbb="0,0,1,1"\nU [latent,pos="0,1"]\nX [exposure]\nY [outcome]\nU -> X\nU -> Y\nX -> Y\n\n}'
    )
    assert dagkit.roles(model) == {"U": ("confounder", "unobserved"), "X": ("treatment",), "Y": ("outcome",)}
    assert dagkit.adjustment_set(model) is None


def test_nothing_needed_is_not_nothing_works():
    plain, hopeless = ask("X -> Y"), ask("X -> Y; U -> X, Y; unobserved: U")
    assert (dagkit.adjustment_set(plain), list(dagkit.adjustment_sets(plain))) == (set(), [set()])
    assert (dagkit.adjustment_set(hopeless), list(dagkit.adjustment_sets(hopeless))) == (None, [])
    assert "No controls are needed" in repr(dagkit.check(plain))
    assert errors(hopeless) == [("not-identified", ("U",), "X <- U -> Y")]
    assert "measure `U`" in repr(dagkit.check(hopeless))


def test_bad_controls_are_caught_although_the_treatment_has_no_parents():
    assert errors(ask("X -> M -> Y"), adjust="M") == [("adjusts-mediator", ("M",), "X -> M -> Y")]
    assert errors(ask("X -> Y; X, Y -> C"), adjust="C") == [("adjusts-collider", ("C",), "X -> C <- Y")]


def test_a_collider_before_the_treatment_opens_a_path_unless_it_is_closed_elsewhere():
    model = ask("A -> X, M; B -> M, Y; X -> Y")
    assert errors(model, adjust="M") == [("adjusts-collider", ("M",), "X <- A -> M <- B -> Y")]
    assert errors(model, adjust=["M", "B"]) == []
    assert list(dagkit.adjustment_sets(model)) == [set()]


def test_without_a_causal_path_zero_is_an_assumption():
    check = dagkit.check(ask("X -> C; A -> C, Y"))
    assert [finding.code for finding in check.findings] == ["no-causal-path"]
    assert "assumed, not measured" in repr(check) and "add `X -> Y`" in repr(check)


def test_an_instrument_that_needs_a_control_gets_it():
    model = ask("W -> Z, Y; Z -> X -> Y; U -> X, Y; unobserved: U")
    assert [(each.name, each.given) for each in dagkit.instruments(model)] == [("Z", ("W",))]
    assert str(dagkit.why_not_instrument(model, "Z", given=()).path) == "Z <- W -> Y"
    rows = [(a, a + b, a + b + c, 2 * (a + b + c) + 3 * a + c) for a, b, c in product((-1, 1), repeat=3)]
    table = pd.DataFrame(rows * 50, columns=["W", "Z", "X", "Y"])
    assert dagkit.estimate(model, table, method="iv")["iv"].effect == pytest.approx(2)


def test_sixty_confounders_make_one_set():
    assert [len(each) for each in dagkit.adjustment_sets(confounders(60))] == [60]


def test_a_list_that_is_cut_short_says_so_and_the_verdict_does_not_depend_on_it():
    model = confounders(120)
    assert len(list(dagkit.paths(model))) == 121
    check = dagkit.check(model, adjust=[f"c{i}" for i in range(119)], show="paths")
    assert check.to_dict()["paths"]["truncated"] and "cut short" in repr(check)
    assert [finding.path for finding in check.findings] == ["X <- c119 -> Y"]


def test_a_trillion_minimal_sets_are_listed_lazily():
    model = ask("X -> Y\n" + "\n".join(f"X <- a{i} <- b{i} -> Y" for i in range(40)))
    assert len(set(islice(dagkit.adjustment_sets(model), 200))) == 200
    assert dagkit.check(model).to_dict()["adjustment"]["truncated"]


def test_a_long_chain_needs_no_recursion():
    # benchmarks/graphs.py runs 100,000 nodes. Any length well past the recursion limit shows the same.
    chain = " -> ".join(f"v{i}" for i in range(5000))
    check = dagkit.check(
        dagkit.parse(f"treatment: v1500; outcome: v3500; v0 -> v3500; {chain}"), adjust="v3000"
    )
    assert "v1500 -> v1501" in check.findings[0].path and "more nodes" in check.findings[0].path
    assert check.to_dict()["roles"]["v700"] == ["confounder", "instrument"]
