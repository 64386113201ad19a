"""Tables and graphs that do not mean what they seem to say."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import dagkit
from dagkit.cli import main
from dagkit.language.editing import add_arrow

GRAPH = "treatment: t; outcome: y; c, w -> t, y; t -> y"
MODEL = dagkit.parse(GRAPH)


def customers(c, pull, seed=0):
    """The true effect is 2."""
    rng = np.random.default_rng(seed)
    w = rng.normal(size=len(c))
    t = rng.logistic(size=len(c)) < pull + w / 2
    return pd.DataFrame(
        {"c": c, "w": w, "t": t.astype(int), "y": 2 * t + 3 * pull + w + rng.normal(size=len(c))}
    )


def codes(analysis):
    return {finding.code for finding in analysis.findings}


def test_an_outcome_of_ones_and_twos_must_say_which_is_yes():
    table = customers(np.arange(200.0), np.zeros(200)).assign(y=lambda table: 1 + (table.y < 1))

    with pytest.raises(dagkit.InputError, match="either could mean yes"):
        dagkit.estimate(MODEL, table)
    assert dagkit.estimate(dagkit.parse(f"{GRAPH}; y [treated=1]"), table).headline.low > 0


def test_the_label_that_is_the_columns_own_name_is_the_yes():
    t = np.arange(400) % 2
    table = pd.DataFrame(
        {"t": t, "no_show": np.where(np.arange(400) // 2 % 10 < 4 - 3 * t, "no show", "came")}
    )

    found = dagkit.estimate(dagkit.parse("treatment: t; outcome: no_show; t -> no_show"), table)

    assert found.headline.effect == pytest.approx(-0.3)


def test_a_holdout_stays_untreated_in_a_column_of_that_name():
    table = pd.DataFrame({"holdout": ["mailed", "holdout"] * 50, "y": [2, 0, 3, 1] * 25})

    found = dagkit.estimate(dagkit.parse("treatment: t; outcome: y; t -> y; t [column=holdout]"), table)

    assert found.headline.effect == pytest.approx(2)


@pytest.mark.parametrize("price", [9, 99, 999])
def test_a_price_that_ends_in_nine_is_no_code(price):
    table = pd.DataFrame({"t": [0, 1] * 100, "y": [0, 0, 0, price] * 50})

    found = dagkit.estimate(dagkit.parse("treatment: t; outcome: y; t -> y"), table)

    assert found.headline.effect == pytest.approx(price / 2)


def test_an_opening_balance_is_no_copy_of_the_closing_one():
    balance = np.random.default_rng(6).lognormal(9, 1.5, 500)
    table = customers(balance, np.zeros(500)).assign(y=lambda table: table.y - 2 * table.t + balance)

    assert abs(dagkit.estimate(MODEL, table).headline.effect) < 0.5


def test_a_unit_of_a_percentage_is_named():
    share = np.arange(300) % 3 * 5
    table = pd.DataFrame({"t": [f"{each}%" for each in share], "y": share / 2 + np.arange(300) % 2})

    found = dagkit.estimate(dagkit.parse("treatment: t; outcome: y; t -> y"), table)

    assert "One more unit of `t` (that is, 100%) raised `y` by 50.00" in repr(found)


def test_a_control_that_copies_the_outcome_is_refused():
    table = customers(np.zeros(500), np.zeros(500)).assign(c=lambda table: (1.23 * (table.y + 50)).round(2))

    with pytest.raises(dagkit.Refusal, match="`c` is `y` in other units"):
        dagkit.estimate(MODEL, table)


def test_a_front_door_that_a_few_untreated_rows_pass_gives_the_att():
    rng, n = np.random.default_rng(5), 4_000
    hidden = rng.normal(size=n)
    t = rng.logistic(size=n) < hidden
    m = t & (rng.random(n) < 0.4)
    m[np.flatnonzero(~t)[:2]] = True
    table = pd.DataFrame({"t": t, "m": m, "y": 5 * m + 3 * hidden + rng.normal(size=n)})

    found = dagkit.estimate(dagkit.parse("treatment: t; outcome: y; t -> m -> y; t <-> y"), table).headline

    assert found.estimand == "ATT" and abs(found.effect - 2) < 3 * found.se < 0.3


@pytest.mark.parametrize(
    "lines", ["c -> t\n  y", "unobserved:\nc\nc -> t, y", "unobserved: u\n  c\nu, c -> t"]
)
def test_a_list_that_lost_its_end_opens_but_gives_no_answer(lines):
    model = dagkit.parse(f"treatment: t; outcome: y; t -> y\n{lines}")

    with pytest.raises(dagkit.InputError, match="a name alone on this line does nothing"):
        dagkit.check(model)


@pytest.mark.parametrize("lines", ["c -> t\ny", "c -> t\n  lone", "adjust:\nc\nc -> y", "c -> t\n\n  y"])
def test_a_node_may_still_have_a_line_to_itself(lines):
    assert dagkit.check(dagkit.parse(f"treatment: t; outcome: y; t -> y\n{lines}")).ok


def test_names_that_differ_only_in_case_are_pointed_out():
    found = dagkit.check(dagkit.parse("treatment: email; outcome: y; age -> Email, y; email -> y"))

    assert codes(found) == {"similar-names"}


@pytest.mark.parametrize("cost", ["30.000", "30,000"])
def test_a_cost_that_reads_two_ways_is_refused(cost):
    result = CliRunner().invoke(main, ["estimate", "g.dag", "t.csv", "--margin", "40%", "--cost", cost])

    assert result.exit_code == 2 and f"`{cost}` can be read in two ways" in result.output


@pytest.mark.parametrize(
    "lines", ["c -> t\n  lone", "unobserved:\nlone\nc -> t", "c -> t\n\tlone\nc -> y\n\tlone"]
)
def test_an_arrow_drawn_to_a_node_on_its_own_line_is_no_slip(lines):
    model = dagkit.parse(add_arrow(f"treatment: t; outcome: y; t -> y\n{lines}\n", "lone", "y"))

    assert ("lone", "y") in model.graph.arrows and dagkit.check(model).ok
