"""The arrows that are proposed when data contradict a graph."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dagkit


def check(text, **columns):
    return dagkit.check(dagkit.parse(f"treatment: x; outcome: y; x -> y; {text}"), data=pd.DataFrame(columns))


def noise(count):
    return np.random.default_rng(0).normal(size=(count, 2_000))


def test_a_removed_arrow_is_the_first_repair():
    first_repair = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "doubts.py")["first_repair"]
    right = {"the arrow", "its reverse, which no data can tell from it"}
    assert sum(first_repair(seed) in right for seed in range(8)) >= 7


def test_a_repair_that_changes_the_controls_gives_both_estimates():
    c, u, v = noise(3)
    found = check("c -> x", c=c, x=c + u, y=3 * c + u + v)
    (repair,) = found.data.repairs
    assert (repair.line, repair.holds, repair.change) == ("c -> y", False, "add `c`")
    assert found.data.analysis.headline.effect == pytest.approx(2, abs=0.1)
    assert repair.analysis.headline.effect == pytest.approx(1, abs=0.1)
    assert json.dumps(found.to_dict(), allow_nan=False)


def test_an_arrow_between_two_controls_changes_nothing_and_its_direction_stays_open():
    a, t, u, v = noise(4)
    b = a + t
    found = check("a, b -> x, y", a=a, b=b, x=a + b + u, y=2 * (a + b) + u + v).data
    assert [(each.sign, each.holds, each.analysis) for each in found.repairs] == [("--", True, None)]


def test_an_instrument_may_not_lean_on_a_control_that_was_only_for_precision():
    c, t, u, v = noise(4)
    z = c + t
    found = check("z, c -> x; c -> y; x <-> y", c=c, z=z, x=z + c + u, y=z + 2 * (c + u) + v).data
    assert [({each.cause, each.effect}, each.holds) for each in found.repairs] == [({"c", "z"}, False)]
