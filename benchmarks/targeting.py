"""`dagkit.target` against known truths and beside its peers: `python benchmarks/targeting.py PART [RUNS]`.

The parts are `errors`, `constant`, `profit` and `speed`. A to D are the designs of Nie and Wager (2021).
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import cross_val_predict

import dagkit
from timing import PEER_PYTHON, PEER_RSCRIPT, row, script

NAMES = [f"x{at}" for at in range(6)]
GRAPH = f"treatment: z; outcome: y; {', '.join(NAMES)} -> z, y; z -> y"
MODEL = dagkit.parse(GRAPH)


def truth(design, x):
    """The outcome halfway between the arms, the chance of treatment, and the effect."""
    u, v = np.maximum(x[:3].sum(0), 0), np.maximum(x[3] + x[4], 0)
    match design:
        case "A":
            wave = np.sin(np.pi * x[0] * x[1])
            return wave + 2 * (x[2] - 0.5) ** 2 + x[3] + x[4] / 2, wave.clip(0.1, 0.9), (x[0] + x[1]) / 2
        case "B":
            return np.maximum(x[0] + x[1], x[2]).clip(0) + v, 0.5, x[0] + np.logaddexp(0, x[1])
        case "C":
            return 2 * np.logaddexp(0, x[:3].sum(0)), expit(-x[1] - x[2]), np.ones(x.shape[1])
        case "D":
            return (u + v) / 2, 1 / (1 + np.exp(-x[0]) + np.exp(-x[1])), u - v
        case "one step":
            return x[2] + abs(x[3]), 0.5, 1.0 * (x[0] > 0.3)
        case "three steps":
            return x[2] + abs(x[3]), expit(x[2]), 2.0 * (x[0] > 0) * (x[1] > -0.5) - (x[4] > 1)
        case "percent":
            return 1.2 * (usual := np.exp(0.8 * x[0] + 0.3 * x[1])), 0.5, 0.4 * usual
        case "small holdout":
            return u, 0.9, np.full(x.shape[1], 0.5)


def drawn(design, rng, rows=4000):
    x = rng.random((6, rows)) if design == "A" else rng.normal(size=(6, rows))
    middle, chance, effect = truth(design, x)
    z = (rng.random(rows) < chance).astype(int)
    noise = rng.lognormal(0.6 * x[0]) if design == "small holdout" else rng.normal(size=rows)
    noise *= 2 * effect if design == "percent" else 1
    return pd.DataFrame(x.T, columns=NAMES).assign(z=z, y=middle + (z - 0.5) * effect + noise), effect


def boosted_r_learner(table):
    x, trees = table[NAMES].to_numpy().round(2), {"max_depth": 3, "early_stopping": True, "random_state": 0}
    chance = cross_val_predict(HistGradientBoostingClassifier(**trees), x, table.z, method="predict_proba")
    dose = table.z - chance[:, 1]
    left = table.y - cross_val_predict(HistGradientBoostingRegressor(**trees), x, table.y)
    return HistGradientBoostingRegressor(**trees).fit(x, left / dose, dose**2)


def errors(runs=10):
    for design in ("A", "B", "C", "D", "one step", "three steps", "percent"):
        ours, theirs = [], []
        for run in range(runs):
            rng = np.random.default_rng([1, run])
            (table, _), (fresh, effect) = drawn(design, rng), drawn(design, rng)
            ours.append(np.sqrt(np.mean((dagkit.target(MODEL, table).predict(fresh).effect - effect) ** 2)))
            if "step" in design:
                predicted = boosted_r_learner(table).predict(fresh[NAMES].to_numpy())
                theirs.append(np.sqrt(np.mean((predicted - effect) ** 2)))
        peer = f"  boosted R-learner {np.mean(theirs):.3f}" if theirs else ""
        print(f"{design:14} RMSE {np.mean(ours):.3f}, at worst {max(ours):.3f}{peer}", flush=True)


def constant(runs=150):
    for design, rows in (("C", 4000), ("small holdout", 1500)):
        tables = (drawn(design, np.random.default_rng([2, run]), rows)[0] for run in range(runs))
        p = np.array([dagkit.target(MODEL, table).p_value for table in tables])
        print(
            f"{design:14} claims variation in {np.mean(p < 0.05):.1%} of {runs}",
            flush=True,
        )


def profit(runs=50):
    """The best policy's interval, against what it earns on fresh rows. Costs are near the mean effect."""
    for design, cost in (("A", 0.5), ("B", 0.8), ("C", 1), ("D", 0.1), ("three steps", 0.5)):
        misses = []
        for run in range(runs):
            rng = np.random.default_rng([3, run])
            (table, _), (fresh, effect) = drawn(design, rng), drawn(design, rng, 20_000)
            found = dagkit.target(MODEL, table, cost=cost)
            earned = np.mean(found.predict(fresh).treat * (effect - cost)) * len(table)
            claimed = found.best.profit
            misses.append((claimed.effect - earned) / ((claimed.high - claimed.low) / 2 or 1))
        print(
            f"{design:14} covers {np.mean(np.abs(misses) <= 1):.0%} of {runs}",
            flush=True,
        )


_TIMED = """
import json, sys, time
import pandas as pd
{imports}
table = pd.read_csv(sys.argv[1])
start = time.process_time()
{work}
print(json.dumps({{"seconds": time.process_time() - start}}))
"""
_OURS = _TIMED.format(
    imports="from dagkit import parse, target", work=f"target(parse({GRAPH!r}), table).predict(table)"
)
_ECONML = _TIMED.format(
    imports="from econml.dml import CausalForestDML",
    work=f"x = table[{NAMES}]\nCausalForestDML(discrete_treatment=True).fit(table.y, table.z, X=x).effect(x)",
)
_GRF = """
table <- read.csv(commandArgs(TRUE)[1])
took <- system.time(predict(grf::causal_forest(as.matrix(table[1:6]), table$y, table$z)))
cat(sprintf('{"seconds": %f}', took[1] + took[2]))
"""


def speed(largest=1_000_000):
    """In CPU seconds, to learn and then score every row."""
    with tempfile.TemporaryDirectory() as folder:
        for rows in (4000, largest):
            drawn("D", np.random.default_rng(4), rows)[0].to_csv(
                path := Path(folder, "rows.csv"), index=False
            )
            ours = script(sys.executable, _OURS, path)
            if rows > 50_000:
                row(f"{rows:,} rows", ours)
                continue
            row(f"{rows:,} rows", ours, "grf", script(PEER_RSCRIPT, _GRF, path))
            row(f"{rows:,} rows", ours, "EconML", script(PEER_PYTHON, _ECONML, path))


if __name__ == "__main__":
    {each.__name__: each for each in (errors, constant, profit, speed)}[sys.argv[1]](*map(int, sys.argv[2:]))
