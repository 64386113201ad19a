import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from dagkit.errors import DagkitError
from dagkit.language.reading import parse
from dagkit.simulation import draws
from dagkit.simulation.defaults import left_unsimulated
from dagkit.simulation.sampling import simulate
from dagkit.simulation.truth import true_effect
from dagkit_estimators.core import threads

ASK = "treatment: x; outcome: y\n"


@pytest.mark.parametrize(
    ("equation", "value"),
    [
        ("1 + 2*3 - 4/8", 6.5),
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2**-1", 0.5),
        ("10 - 4 - 3", 3),
        ("10 - (4 - 3)", 9),
        ("x<-1", 0),
        ("not x > 5 and x != 2 or 0", 1),
        ("(x > 1) + (x >= 3)", 2),
        ("if(x == 3, max(1, 7, x), log(-1))", 7),
        ("clip(exp(x), 0, 5) + logistic(0) + sqrt(abs(-4)) + 1e-1", 7.6),
    ],
)
def test_arithmetic(equation, value):
    assert simulate(parse(f"x -> y; x = 3; y = {equation}"), 2).y.tolist() == pytest.approx([value] * 2)


@pytest.mark.parametrize(
    ("draw", "given", "law"),
    [
        ("normal", (2, 3), stats.norm(2, 3)),
        ("uniform", (2, 5), stats.uniform(2, 3)),
        ("bernoulli", (0.3,), stats.bernoulli(0.3)),
        ("poisson", (0.02,), stats.poisson(0.02)),
        ("poisson", (7.5,), stats.poisson(7.5)),
        ("poisson", (3000,), stats.poisson(3000)),
        ("gamma", (0.5, 4), stats.gamma(0.5, scale=4)),
        ("lognormal", (1, 0.5), stats.lognorm(0.5, scale=np.e)),
        ("categorical", (2, 0, 6), stats.rv_discrete(values=([0, 2], [0.25, 0.75]))),
    ],
)
def test_each_draw_is_its_distribution_s_quantile(draw, given, law):
    luck = draws.uniforms(2000, "test")

    assert stats.kstest(luck, "uniform").pvalue > 0.001
    np.testing.assert_allclose(
        draws.QUANTILES[draw](special.ndtri(luck) if draw in draws.SCORED else luck, *map(np.float64, given)),
        law.ppf(luck),
        rtol=1e-9,
    )


def test_the_numbers_are_the_same_everywhere():
    table = simulate(parse("x -> y; x = poisson(20); y = normal(x, 1)"), 3, seed=7)

    assert table.x.tolist() == [18, 18, 16]
    assert table.y.tolist() == pytest.approx([17.5974781867, 18.3233133863, 15.142179039], abs=1e-9)


def test_more_rows_or_another_node_leave_the_other_draws_alone():
    small = simulate(parse("x -> y"), 50)

    pd.testing.assert_frame_equal(simulate(parse("w; x -> y -> z"), 80).loc[:49, ["x", "y"]], small)
    assert not simulate(parse("x -> y"), 50, seed=1).equals(small)


def test_hidden_nodes_are_left_out_unless_asked_for():
    model = parse("unobserved: u; u -> x")

    assert list(simulate(model, 5)) == ["x"]
    assert list(simulate(model, 5, hidden=True)) == ["u", "x"]


def test_defaults_give_a_yes_no_treatment_and_visible_confounding():
    model = parse(ASK + "c -> x -> y <- c; c = normal(50000, 9000)")
    table = simulate(model, 5000)
    naive = table.groupby("x").y.mean().diff().iloc[1]

    assert set(table.x) == {0, 1} and 0.4 < table.x.mean() < 0.6
    assert naive > 1.2 * true_effect(model) > 0


def test_a_link_correlates_its_ends_and_keeps_their_distributions():
    table = simulate(parse("a <-> b <-> c; a = normal(0, 1); b = normal(0, 2); c = bernoulli(0.2)"), 20_000)

    assert table.a.corr(table.b) == pytest.approx(2 / np.sqrt(3 * 5), abs=0.02)
    assert table.a.corr(table.c) == pytest.approx(0, abs=0.03)
    assert (table.b.std(), table.c.mean()) == pytest.approx((2, 0.2), rel=0.05)


def test_an_intervention_cuts_the_arrows_in_and_keeps_the_luck():
    model = parse("c -> x -> y <- c; y = 3*x + c + normal(0, 1)")
    one, zero = simulate(model, 100, do={"x": 1}), simulate(model, 100, do={"x": 0})

    assert one.c.equals(zero.c)
    np.testing.assert_allclose(one.y - zero.y, 3)


def test_true_effects_match_closed_forms():
    varied = parse(ASK + "c -> x -> y <- c; c = bernoulli(0.5); x = bernoulli(0.2 + 0.6*c); y = x*(1 + 10*c)")
    assert true_effect(varied) == pytest.approx(6)
    assert true_effect(varied, "att") == pytest.approx(9, abs=0.05)

    through = parse(ASK + "x -> m -> y; m = 2*x + normal(0, 1); y = bernoulli(m > 1)")
    assert true_effect(through) == pytest.approx(2 * special.ndtr(1) - 1, abs=1e-4)

    amount = parse(ASK + "x -> y; x = uniform(0, 2); y = x^2")
    assert true_effect(amount) == pytest.approx(3)
    assert true_effect(amount, treated=3, control=1) == 8


def test_labels_count_as_they_do_in_a_table():
    model = parse(ASK + 'x -> y; x = categorical(yes=1, no=3); y = 4*(x == "yes")')
    assert true_effect(model) == 4
    assert (simulate(model, 4000).x == "no").mean() == pytest.approx(0.75, abs=0.03)

    three = parse(ASK + 'x -> y; x = categorical(a=1, control=1, b=1); y = 4*(x == "b") + (x == "a")')
    assert true_effect(three, treated="b") == 4
    assert true_effect(three.with_attributes("x", treated="b")) == pytest.approx(3.5, abs=0.01)
    flipped = parse(ASK + "x -> y; y [treated=0]; x = bernoulli(0.5); y = bernoulli(0.2 + 0.5*x)")
    assert true_effect(flipped) == pytest.approx(-0.5)
    assert set(simulate(parse(ASK + "x -> y; x [treated=B]"), 50).x) == {"B", "other"}


def test_numbers_that_stand_for_labels_are_compared_as_labels():
    coded = parse(ASK + "x -> y; x = categorical(1, 1, 2); y = x^2; x [type=category]")

    assert true_effect(coded.with_attributes("x", treated=1)) == pytest.approx(1 - 8 / 3, abs=0.02)
    assert true_effect(coded, treated=2, control=1) == 3
    with pytest.raises(DagkitError, match="`0`, `1` and `2`, so it has no single effect"):
        true_effect(coded)


@pytest.mark.parametrize(
    ("node", "labels", "kept"),
    [
        ("s", "yes=1, no=1", "yes"),
        ("s", "no=1, yes=1", "yes"),
        ("s", "web=1, shop=1", "shop"),
        ("s [treated=web]", "web=1, shop=1", "web"),
    ],
)
def test_a_filter_keeps_the_label_that_means_yes(node, labels, kept):
    assert set(simulate(parse(f"selected: s; {node}; s = categorical({labels})"), 20).s) == {kept}


def test_arithmetic_leaves_the_columns_that_it_reads_alone():
    table = simulate(parse("a, b -> c; a = 2*uniform(0, 1); c = a + b*a - (a + b)/2"), 50, do={"b": 3})

    assert (table.b == 3).all()
    assert np.allclose(table.c, 3.5 * table.a - 1.5)


def test_a_filter_gives_the_rows_asked_for_and_links_its_causes():
    table = simulate(parse("selected: s; a -> s <- b"), 3000)

    assert len(table) == 3000 and set(table.s) == {1}
    assert table.a.corr(table.b) < -0.15


def test_the_table_has_the_columns_that_the_graph_names():
    table = simulate(parse('cluster: store; a -> b; a [column="A 1"]; b [column=[p, q]]; b = 2*a'), 30)

    assert list(table) == ["A 1", "p", "q", "store"]
    np.testing.assert_allclose((table.p + table.q) / 2, 2 * table["A 1"])


def test_an_arrow_that_an_equation_ignores_is_noted():
    assert [found.nodes for found in left_unsimulated(parse("a, b -> y; y = a"))] == [("y", "b")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y = bernoulli(x)", "chance from 0 to 1"),
        ("y = normal(0, -1)", "standard deviation"),
        ("y = log(x) > 0", "no finite value"),
        ("x = categorical(free=1, pro=1); y = 2*x", "labels as numbers"),
        ('x = categorical(free=1, pro=1); y = x == "por"', "did you mean `pro`"),
        ("selected: y; y = bernoulli(0)", "fewer than 1 row"),
    ],
)
def test_an_equation_that_cannot_work_is_refused(text, words):
    with pytest.raises(DagkitError, match=words):
        simulate(parse(f"x -> y; {text}"), 100)


@pytest.mark.parametrize("n", [0, 2.5, "10", 10**9])
def test_a_bad_number_of_rows_is_refused(n):
    with pytest.raises(DagkitError):
        simulate(parse("x -> y"), n)


def test_rows_and_truth_do_not_depend_on_the_threads_that_draw_the_luck(monkeypatch):
    model = parse(f"{ASK}a -> x -> y; a <-> y; a = lognormal(0, 1) * bernoulli(0.5) + normal(0, 2)")
    found = []
    for count in (1, 3):
        monkeypatch.setattr(threads, "_allowed", lambda count=count: count)
        found.append((simulate(model, 60_000), true_effect(model)))

    pd.testing.assert_frame_equal(found[0][0], found[1][0], check_exact=True)
    assert found[0][1] == found[1][1]


def test_scores_are_the_normal_quantiles_of_the_same_luck():
    np.testing.assert_allclose(draws.scores(99, "a"), special.ndtri(draws.uniforms(99, "a")), rtol=1e-14)
    np.testing.assert_allclose(
        draws.even_scores(99, "a"), special.ndtri(draws.even_uniforms(99, "a")), rtol=1e-14
    )
