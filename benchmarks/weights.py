"""Coverage with sampling weights and for ratios, and the speed of weighted estimates at a million rows.

    python benchmarks/weights.py coverage [RUNS]
    python benchmarks/weights.py clusters [RUNS]
    python benchmarks/weights.py speed

Each sample of about 2,000 rows is drawn from a population with unequal chances, and weighted by their
inverses. The truth is the effect on the treated among two million rows of that population.
"""

import sys
import tempfile
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import dagkit
import estimates
from estimate_tools import in_r

GRAPH = "treatment: t; outcome: y; t -> y; a, b -> t, y\n"
METHODS = ["aipw", "ipw", "regression", "stratify"]


def population(random, count, rare):
    a, b, hidden, noise = random.normal(size=(4, count))
    treated, luck = random.random(count) < expit(0.6 * a + 0.3 * b**2 - 0.8), random.random(count)
    outcomes = [a + 0.5 * b**2 + noise + arm * (2 + a + 2 * (hidden > 0)) for arm in (0, 1)]
    if rare:
        outcomes = [1.0 * (luck < expit(0.5 * a + 0.5 * arm - 4)) for arm in (0, 1)]
    table = pd.DataFrame({"a": a, "b": b, "t": 1 * treated, "y": np.where(treated, *outcomes[::-1])})
    return table.assign(hidden=hidden), [outcome[treated].mean() for outcome in outcomes]


CHANCES = {
    "sampled on a hidden modifier": lambda table: np.where(table.hidden > 0, 0.05, 0.35),
    "sampled on a control": lambda table: 0.02 + 0.36 * expit(1.5 * table.a),
    "sampled on the outcome": lambda table: 0.03 + 0.4 * expit(table.y - 2),
    "sampled on the treatment": lambda table: np.where(table.t > 0, 0.4, 0.08),
}


def coverage(runs):
    cases = [(name, chance, "difference") for name, chance in CHANCES.items()]
    cases += [(f"{measure}, 2.5% events", None, measure) for measure in ("ratio", "odds-ratio")]
    print("| Design |", " | ".join(METHODS), "|")
    for name, chance, measure in cases:
        untreated, treated = population(np.random.default_rng(0), 2_000_000, not chance)[1]
        truth = treated - untreated if chance else treated / untreated
        truth *= (1 - untreated) / (1 - treated) if measure == "odds-ratio" else 1
        model, covered = dagkit.parse(GRAPH + "weight: w" * bool(chance)), []
        for run in range(runs):
            random = np.random.default_rng([1, run])
            table = population(random, 10_000 if chance else 2_000, not chance)[0]
            if chance:
                table = table.assign(w=1 / chance(table))[random.random(len(table)) < chance(table)]
            found = dagkit.estimate(model, table, METHODS, measure=measure)
            covered.append([found[method].low <= truth <= found[method].high for method in METHODS])
        print(f"| {name} |", " | ".join(f"{share:.1f}" for share in 100 * np.mean(covered, axis=0)), "|")


def villages(random, count=60):
    """A survey of whole villages, drawn unequally on what changes the effect. The true ratio is 1.5."""
    remote, shock = random.random(count) < 0.25, random.normal(size=count)  # half of all villages are remote
    village = np.repeat(np.arange(count), random.integers(10, 50, count))
    a, b = random.normal(size=(2, len(village))) + 0.5 * random.normal(size=(2, count))[:, village]
    t = random.random(len(a)) < expit(0.6 * a + 0.5 * random.normal(size=count)[village])
    risk = 0.3 * expit(a + shock[village]) * np.where(t, 1 + remote[village], 1)
    table = pd.DataFrame({"a": a, "b": b, "t": t, "y": random.random(len(a)) < risk})
    return table.assign(g=village, w=np.where(remote, 3, 1)[village])


def clustered(runs):
    model, random = dagkit.parse(GRAPH + "weight: w; cluster: g"), np.random.default_rng(0)
    found = (dagkit.estimate(model, villages(random), METHODS, measure="ratio") for _ in range(runs))
    shares = np.mean(
        [[one[method].low <= 1.5 <= one[method].high for method in METHODS] for one in found], axis=0
    )
    print("| ratio, 60 weighted villages |", " | ".join(f"{100 * share:.1f}" for share in shares), "|")


def weighted(rows, **settings):
    table = estimates.customers(rows, width=10, labels=0, shape="straight", **settings)
    return table.assign(w=np.random.default_rng(1).lognormal(0, 0.6, rows).round(3))


def speed():
    staged = 'coef(feols(model("y ~ %s | x ~ z"), table, weights = ~w, vcov = "hetero"))[[2]]'
    inverse = """design <- svydesign(~1, weights = ~w, data = table)
score <- fitted(svyglm(model("x ~ %s"), design, family = quasibinomial()))
table$v <- table$w * ifelse(table$x == 1, 1, score / (1 - score))
coef(svyglm(y ~ x, svydesign(~1, weights = ~v, data = table)))[[2]]"""
    peers = {"iv": in_r("fixest", ["fixest"], staged, 1e-6), "ipw": in_r("survey", ["survey"], inverse, 1e-6)}
    with tempfile.TemporaryDirectory() as folder:
        for method, graph in (("iv", estimates.IV), ("ipw", estimates.ADJUST)):
            for terms in ("linear", "auto"):
                table = partial(weighted, 1_000_000, graph=graph)
                name, options = f"a million weighted, {method}, {terms}", {"method": method, "terms": terms}
                peer = peers[method] if terms == "linear" else replace(peers[method], within=None)
                estimates.compare(estimates.Case(name, table, [peer], options, held=True), folder)


if __name__ == "__main__":
    if sys.argv[1] == "speed":
        speed()
    else:
        {"coverage": coverage, "clusters": clustered}[sys.argv[1]](int(sys.argv[2]) if sys.argv[2:] else 400)
