import math
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import pytest

from dagkit.designs.rows.diagnostics import TermBalance
from dagkit.render.plots import style
from dagkit.render.plots.claims import claims
from dagkit.render.plots.estimates import Row, comparison
from dagkit.render.plots.inline import svg
from dagkit.render.plots.matching import balance


def marks(figure, marker):
    return [x for line in figure.axes[0].lines if line.get_marker() == marker for x in line.get_xdata()]


def test_the_comparison_puts_each_estimate_and_interval_where_it_is(corrib):
    figure = corrib.plot()

    assert marks(figure, "s") + marks(figure, "o") == pytest.approx([28, 7, 7, 5])
    assert marks(figure, "|") == pytest.approx([end for e in corrib for end in (e.low, e.high)])
    assert figure.axes[0].get_xlim()[0] < 0
    assert {"assuming no intent", "not causal", "break-even"} <= {
        text.get_text() for text in figure.axes[0].texts
    }


def test_a_split_interval_has_a_gap_and_two_arrows():
    figure = comparison([Row("iv", "", 9, ((-math.inf, -4), (3, math.inf)), "9", "", "identified")], "y")
    left, right = figure.axes[0].get_xlim()
    bars = [tuple(line.get_xdata()) for line in figure.axes[0].lines if line.get_linewidth() > 2]

    assert bars == [(left, -4), (3, right)]
    assert (marks(figure, "<"), marks(figure, ">")) == ([left], [right])


def test_a_long_balance_table_keeps_its_worst_term_and_says_that_it_is_cut():
    terms = [TermBalance(f"c{index}", 1.0, 0.01, None) for index in range(50)]
    figure = balance([*terms, TermBalance("worst", 0.2, -0.3, None)])

    assert marks(figure, "D") == [0.3]
    assert "worst 20 of 51" in figure.axes[0].get_title("left")


def test_a_failed_claim_comes_first():
    passed = {"x": "a", "y": "b", "given": [], "size": 0.2, "failed": False}
    axes = claims([passed, passed | {"y": "c", "size": 0.1, "failed": True}, passed | {"size": None}]).axes[0]

    assert [label.get_text() for label in axes.texts] == ["a and c", "a and b"]
    assert "1 of 2" in axes.get_title("left")


def test_the_sensitivity_contour_of_zero_passes_through_the_robustness_value(corrib):
    strength = corrib.details["sensitivity"]["robustness_value"]
    zero = next(c for c in corrib.plot("sensitivity").axes[0].collections if list(c.levels) == [0])

    assert min(math.dist(point, (strength, strength)) for point in zero.get_paths()[0].vertices) < 0.015


def test_text_is_never_a_formula_and_settings_are_left_alone():
    before, text = dict(matplotlib.rcParams), r"$5 <b> & $\nonsense^"
    figure = style.figure()
    style.axes(figure, title=text, x=text).barh([text], [1], label=text)
    style.legend(figure)

    shown = [element.text for element in ElementTree.fromstring(svg(figure)).findall(".//{*}text")]
    assert shown.count(text) == 4
    assert figure._repr_png_()[0].startswith(b"\x89PNG")
    assert dict(matplotlib.rcParams) == before


def test_options_and_drawings_load_no_numerical_library():
    code = "import sys, dagkit.results.decision, dagkit.render.drawing; sys.exit('numpy' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
