"""Estimates from a graph with `--` edges."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import dagkit
from dagkit.errors import Refusal

QUESTION = "treatment: x; outcome: y; age -> x, y; "


@pytest.fixture(scope="module")
def table():
    age, bmi, z, other, u, v = np.random.default_rng(0).normal(size=(6, 1_500))
    x = age + bmi + z + u
    return pd.DataFrame({"age": age, "bmi": bmi, "z": z, "other": other, "x": x, "y": x + age + 2 * bmi + v})


def estimate(text, table, **options):
    return dagkit.estimate(dagkit.parse(QUESTION + text), table, terms="linear", **options)


def test_each_direction_gives_the_answer_of_its_own_graph(table, tmp_path):
    found = estimate("x -- bmi; x, bmi -> y", table)
    own = {arrow: estimate(f"{arrow}; x, bmi -> y", table).headline for arrow in ("bmi -> x", "x -> bmi")}
    assert {each.assumes[0]: each.effect for each in found} == {
        arrow: each.effect for arrow, each in own.items()
    }
    low, high = own.values()
    assert found.details["range"] == [low.effect, high.effect]
    assert (found.headline.low, found.headline.high, found.headline.identified) == (low.low, high.high, False)
    assert found.findings[0].code == "unknown-direction"
    assert json.dumps(pickle.loads(pickle.dumps(found)).to_dict(), allow_nan=False)
    found.report(tmp_path / "report.html")
    assert "x -- bmi" in (tmp_path / "report.html").read_text().replace("bmi -- x", "x -- bmi")


def test_an_instrument_for_every_direction_stands_beside_the_range(table):
    found = estimate("z -> x -- bmi; x, bmi -> y", table)
    assert found.details["range"] == estimate("x -- bmi; x, bmi -> y", table).details["range"]
    (sure,) = (each for each in found if each.identified)
    assert sure.method == "iv" and sure.low < 1 < sure.high


def test_a_range_never_mixes_two_outcomes(table):
    text = "x -- bmi; x -> y, other; bmi -> other"
    with pytest.raises(Refusal, match="choose one outcome"):
        estimate(text, table, outcome=["y", "other"])
    assert estimate(text, table, outcome="other").details["range"]


def test_directions_may_decide_only_once_a_hidden_cause_is_assumed_away(table):
    text = "x -- bmi; x, bmi -> y"
    found = estimate(f"{text}; x <-> y", table, assume_no="x <-> y")
    assert found.details["range"] == estimate(text, table).details["range"]
    assert all(each.assumes[0] == "no x <-> y" for each in found)
    text = f"{text}; z -> x; x <-> y"
    assert estimate(text, table, assume_no="x <-> y").findings[-1].code == "unknown-direction"
    assert estimate(text, table, assume_no="x <-> y", method="regression").details["range"]


def test_an_edge_that_does_not_matter_changes_nothing(table):
    found, plain = (estimate(f"{edge}; bmi -> x, y; x -> y", table) for edge in ("age -- bmi", "age -> bmi"))
    assert found.headline.identified and found.headline.effect == plain.headline.effect


def test_a_direction_with_no_causal_path_puts_zero_in_the_range(table):
    found = estimate("x -- y", table)
    assert found.details["range"] == [0, estimate("x -> y", table).headline.effect]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("z -- x -> y; x <-> y", "not-identified"),
        ("x -- bmi; x, bmi -> y; adjust: age, bmi", "adjusts-mediator"),
        ("x -- bmi; x, bmi -> y; adjust: age", "open-backdoor"),
    ],
)
def test_a_direction_under_which_there_is_no_answer_is_named(table, text, code):
    with pytest.raises(Refusal, match=r"if `\w+ -> \w+`") as refusal:
        estimate(text, table)
    assert refusal.value.findings[0].code == code


def test_what_needs_every_direction_refuses():
    model = dagkit.parse(QUESTION + "x -- bmi; x, bmi -> y")
    for action in (lambda: dagkit.simulate(model, 10), lambda: dagkit.to_networkx(model)):
        with pytest.raises(Refusal, match="unknown-direction"):
            action()


def test_a_design_over_time_runs_under_each_direction():
    model, data = dagkit.example("regional-tv")
    (outcome,), (treatment,) = model.outcomes, model.treatments
    model = (
        model.with_arrows((outcome, "a"), (outcome, "b"))
        .with_undirected(("a", "b"))
        .asking(unobserved=[*model.unobserved, "a", "b"])
    )
    assert dagkit.check(model).ok
    with pytest.raises(Refusal, match="unknown-direction"):
        str(dagkit.check(model.with_arrows(("c", outcome)).with_undirected(("c", treatment))))
    plain = dagkit.estimate(model.without_nodes("a", "b"), data, "sdid")
    assert dagkit.estimate(model, data, "sdid").headline.effect == plain.headline.effect
