"""The browser build has NumPy and no other numerical library."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import special, stats

import dagkit
from dagkit.data.sample import Sample
from dagkit.simulation import quantiles
from dagkit.simulation.binding import example_rows, rows_for
from dagkit_estimators.core.distributions import critical_wald, f_p

CHANCES = np.concatenate([np.random.default_rng(0).random(3000), [1e-9, 1e-6, 1e-3, 1 - 1e-3, 1 - 1e-6]])
LABELLED = """
    treatment: plan; outcome: stays
    region, size -> plan, stays; plan -> stays
    region = categorical(north=1, south=2, west=1); size [type=category]; size = poisson(0.7)
    plan = categorical(free=2 + size, basic=1 + (region == "west"), pro=1)
    stays = categorical(no=1 + size, yes=1 + (plan == "pro"))
    plan [treated=pro, column="Plan name"]
"""
LOGGED = "treatment: x; outcome: y; z -> x, y; x -> y; y [transform=log]; z [transform=log]"
WITHOUT_THE_REST = """
import sys
for name in "matplotlib networkx pandas pyarrow scipy sklearn statsmodels threadpoolctl".split():
    sys.modules[name] = None

import dagkit
from dagkit.language import gallery
from dagkit.simulation.binding import _is_plain, rows_for

for name in gallery.names():
    model = gallery.model(name)
    if _is_plain(model):
        dagkit.compare_controls(model, [[]], n=2000)
        try:
            print(name, dagkit.estimate(model, rows_for(model, 2000)).headline.method)
        except dagkit.Refusal:
            pass
two = dagkit.parse("treatment: x; outcome: y; a, b -> x -> y; x <-> y; y [transform=log]")
print("two", dagkit.estimate(two, rows_for(two, 2000)).headline.method)
"""


def test_every_plain_gallery_graph_is_simulated_and_estimated_on_numpy_alone():
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_THE_REST], env=environment, capture_output=True, text=True
    )

    assert not done.stderr
    methods = dict(line.split() for line in done.stdout.splitlines())
    assert {"fork", "chain", "precision-control"} <= methods.keys()
    assert (methods["corrib"], methods["two"], methods["front-door"]) == ("iv", "iv", "frontdoor")


@pytest.mark.parametrize(
    "graph",
    ["fork", "berkson", "corrib", "mediator-confounder", LABELLED, LOGGED, f"{LOGGED}; x [transform=log]"],
)
def test_bound_rows_give_what_their_table_gives(graph):
    model = dagkit.parse(graph) if "->" in graph else dagkit.from_gallery(graph)
    rows = rows_for(model, 3000, seed=1)

    def answers(data):
        try:
            return {each.method: (each.effect, each.low) for each in dagkit.estimate(model, data)}
        except dagkit.Refusal as refusal:
            return {refusal.findings[0].code: ()}

    assert isinstance(rows, Sample)
    expected = answers(dagkit.simulate(model, 3000, seed=1))
    assert answers(rows) == {name: pytest.approx(figures, rel=1e-6) for name, figures in expected.items()}


@pytest.mark.parametrize("name", ["corrib", "free-shipping"])
def test_an_example_s_arrays_give_what_its_table_gives(name):
    model, table = dagkit.example(name, seed=2)
    rows = example_rows(model, name, seed=2)

    assert isinstance(rows, Sample)
    ours, theirs = (dagkit.estimate(model, data).headline for data in (rows, table))
    assert (ours.effect, ours.low) == pytest.approx((theirs.effect, theirs.low))


def test_an_example_with_an_edge_of_unknown_direction_gets_its_table():
    model = dagkit.parse("treatment: email; outcome: spend; boxes -> email -> spend; boxes -- newsletter")
    assert not isinstance(example_rows(model, "corrib"), Sample)


def test_a_graph_that_says_how_to_read_its_table_gets_a_table():
    for extra in ("cluster: shop", "z -> y; z [column=[a, b]]"):
        assert not isinstance(
            rows_for(dagkit.parse(f"treatment: x; outcome: y; x -> y; {extra}"), 50), Sample
        )


def test_normal_quantiles_and_chances():
    chances = np.concatenate([np.tile(CHANCES, 6), [2.0**-53, 1e-13, 1 - 2.0**-53]])
    np.testing.assert_allclose(quantiles.normal(chances), special.ndtri(chances), rtol=1e-13)
    np.testing.assert_allclose(quantiles.normal_cdf(special.ndtri(chances)), chances, rtol=1e-12)


@pytest.mark.parametrize("mean", [1e-9, 0.3, 1, 4.2, 11, 60, 800, 9e4])  # SciPy errs in the tails of more
def test_poisson_quantiles(mean):
    means = mean * np.random.default_rng(1).uniform(0.5, 1.5, len(CHANCES))
    np.testing.assert_array_equal(quantiles.poisson(CHANCES, means), stats.poisson.ppf(CHANCES, means))


@pytest.mark.parametrize("shape", [0.02, 0.5, 1, 4, 70, 900, 1e6])
def test_gamma_quantiles(shape):
    shapes = shape * np.random.default_rng(1).uniform(0.5, 1.5, len(CHANCES))
    exact = special.gammaincinv(shapes, CHANCES)
    np.testing.assert_allclose(quantiles.gamma(CHANCES, shapes), exact, rtol=1e-7, atol=1e-290)


def test_the_most_extreme_noise_gives_a_finite_draw():
    ends = np.array([2.0**-53, 1 - 2.0**-53])
    for size in (1e-3, 0.5, 3, 50, 999, 5e4):
        for draw in (quantiles.poisson, quantiles.gamma):
            low, high = draw(ends, np.float64(size))
            assert 0 <= low < size < high < 2 * size + 100, (draw, size)
    assert not quantiles.poisson(ends, np.float64(0)).any()


@pytest.mark.parametrize("count", [2, 3, 11, 400, 50_001])
@pytest.mark.parametrize("dof", [1, 4.5, 30, 2000, 1e6])
def test_the_f_distribution(count, dof):
    for statistic in (0, 0.02, 0.7, 0.99, 1.01, 1.1, 1.6, 3, 40):
        assert f_p(statistic, count, dof) == pytest.approx(stats.f.sf(statistic, count, dof), rel=1e-7)
    assert critical_wald(count, dof, 0.9) == pytest.approx(count * stats.f.ppf(0.9, count, dof), rel=1e-8)
    assert critical_wald(min(count, 11)) == pytest.approx(stats.chi2.ppf(0.95, min(count, 11)))
