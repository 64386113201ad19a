"""Two graphs of one question."""

import json
import random

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import dagkit
from dagkit.cli import main
from dagkit.errors import InputError
from identify.oracle import Oracle, random_model

ANN = "treatment: x; outcome: y; x -> y; c -> x, y; w -> c"
BOB = "treatment: x; outcome: y; x -> y; x -> c -> y; w -> c; d -> y"


def test_the_set_for_both_agrees_with_brute_force():
    for seed in range(80):
        one, rng = random_model(seed, most=6), random.Random(seed)
        other = one.without_arrows(*(gone := [arrow for arrow in one.graph.arrows if rng.random() < 0.4]))
        for cause, effect in gone:
            if effect not in other.graph.descendants([cause]):
                other = other.with_arrows((effect, cause))
        both = set(Oracle(one).valid_sets()) & set(Oracle(other).valid_sets())
        found = dagkit.compare(one, other)
        assert found.adjustment_set in (both or [None])
        for own, rival, claims in zip((one, other), (other, one), found.rivals.claims, strict=True):
            assert all(Oracle(own).separated([c.x], [c.y], {*c.given}) for c in claims)
            assert not any(Oracle(rival).separated([c.x], [c.y], {*c.given}) for c in claims)
        assert str(found)


def test_the_data_choose_between_a_confounder_and_a_mediator():
    w, d, t, u, v = np.random.default_rng(0).normal(size=(5, 2_000))
    c, x = w + t, w + t + u
    table = pd.DataFrame({"w": w, "d": d, "c": c, "x": x, "y": x + 3 * c + v})
    found = json.loads(json.dumps(dagkit.compare(dagkit.parse(ANN), dagkit.parse(BOB), table).to_dict()))
    assert found["valid_in_both"] is None
    assert found["differences"] == [
        {"edges": ["c -> x", "x -> c"], "matters": True},
        {"edges": ["", "d -> y"], "matters": False},
    ]
    assert [graph["contradicted"] for graph in found["graphs"]] == [False, True]
    effects = [graph["analysis"]["estimates"][-1]["effect"] for graph in found["graphs"]]
    assert effects == pytest.approx([1, 2.5], abs=0.15)


def test_the_command_draws_both_under_their_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "<ann>.dag").write_text(ANN)
    (tmp_path / "bob.dag").write_text(BOB)
    assert CliRunner().invoke(main, ["compare", "<ann>.dag", "bob.dag", "-o", "both.svg"]).exit_code == 0
    assert "only in &lt;ann&gt;.dag" in (tmp_path / "both.svg").read_text()


def test_two_questions_are_not_compared():
    with pytest.raises(InputError, match="bad-question"):
        dagkit.compare(dagkit.parse(ANN), dagkit.parse(ANN).asking(outcome="c"))
