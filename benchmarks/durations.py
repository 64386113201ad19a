"""Durations: coverage where the truth is known, and CPU time beside R's survival.

python benchmarks/durations.py coverage [RUNS] [WORD] [METHOD]    only the designs whose name holds WORD
PEER_RSCRIPT=... python benchmarks/durations.py speed
"""

import sys
import tempfile

import numpy as np
import pandas as pd

import dagkit
from timing import PEER_RSCRIPT, row, script

GRAPH = "treatment: x; outcome: t; a, b, c -> x, t; x -> t; t [event=e]\ncluster:"
HORIZON = 180
# How long each row is followed.
FOLLOW_UP = {
    "180 days against 720": lambda r, d: np.where(d["x"], 180, 720),
    "drop-out that differs by arm": lambda r, d: r.exponential(np.where(d["x"], 200, 900)),
    "drop-out by arm and controls": lambda r, d: r.exponential(
        400 * np.exp((1.4 * d["x"] - 0.7) * d["a"] - d["c"] / 2)
    ),
    "a control that sets follow-up": lambda r, d: np.clip(260 + 100 * d["a"], 10, None),
}


def draw(random, rows, follow_up=None, effect=0.3):
    """A table, and each row's time without the treatment and with it. Hazards are not proportional."""
    a, b = random.normal(size=(2, rows))
    table = pd.DataFrame({"a": a, "b": b, "c": random.integers(2, size=rows)})
    table["x"] = 1 * (random.logistic(size=rows) < 0.6 * a - 0.4 * b + 0.5 * table["c"] - 0.5)
    base = np.exp(5.3 + 0.6 * a + 0.3 * np.abs(b) - 0.4 * table["c"].to_numpy() + random.normal(size=rows))
    times = np.ceil([base, base * np.exp(effect * (1 + a / 2))])
    if follow_up:
        time, followed = np.where(table["x"], times[1], times[0]), np.ceil(follow_up(random, table))
        table["t"], table["e"] = np.minimum(time, followed), 1 * (time <= followed)
    return table, times


def coverage(runs=500, word="", method="aipw"):
    """The hazard ratio has one true value only where there is no effect, so every other run has none."""
    everyone, times = draw(np.random.default_rng(0), 4_000_000)
    times = times[:, everyone["x"] == 1]
    truths = [
        np.diff(each.mean(axis=1))[0] for each in (times <= HORIZON, times <= 60, times.clip(0, HORIZON))
    ]
    for name, follow_up in FOLLOW_UP.items():
        if word not in name:
            continue
        hits = []
        for seed in range(int(runs)):
            acts = seed % 2
            table, _ = draw(np.random.default_rng(seed + 1), 2000, follow_up, 0.3 * acts)
            found = dagkit.estimate(dagkit.parse(GRAPH), table, method, horizon=HORIZON).headline
            early, details = found.table("curves").set_index("time").loc[60], found.details
            ends = [
                vars(found),
                early,
                details["restricted_mean_difference"],
                details["hazard_ratio_by_horizon"],
            ]
            true = [*(acts * each for each in truths), np.nan if acts else 1]
            hits.append(
                [np.nan if t != t else e["low"] <= t <= e["high"] for e, t in zip(ends, true, strict=True)]
            )
        words = "risk {:.1%}, curve at day 60 {:.1%}, restricted mean {:.1%}, hazard ratio {:.1%}"
        print(f"{name:<32}{words.format(*np.nanmean(hits, axis=0))}", flush=True)


OURS = f"""
import json, sys, time, pandas as pd, dagkit
table, model = pd.read_csv(sys.argv[1]), dagkit.parse({GRAPH!r})
options = dict(method="ipw", terms="linear") if sys.argv[2] == "weighting" else {{}}
run = lambda rows: dagkit.estimate(model, rows, estimand="ate", horizon={HORIZON}, **options)
run(table[:5000])
start = time.process_time()
found = run(table)
found.table("curves")
print(json.dumps({{"seconds": time.process_time() - start, "answer": found.headline.effect}}))
"""
# With `robust=TRUE`, survfit's variance would cost rows × times, so the peer is given its quicker one.
PEER = f"""
library(survival)
d <- read.csv(commandArgs(TRUE)[1])
start <- proc.time()
p <- fitted(glm(x ~ a + b + c, binomial, d))
d$w <- ifelse(d$x == 1, mean(d$x) / p, (1 - mean(d$x)) / (1 - p))
curves <- summary(survfit(Surv(t, e) ~ x, d, weights = w, robust = FALSE), times = {HORIZON})
cox <- coxph(Surv(t, e) ~ x, d, weights = w, robust = TRUE)
cat(sprintf('{{"seconds": %f, "answer": %f}}\\n', sum((proc.time() - start)[1:2]), -diff(curves$surv)))
"""


def speed():
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        table, _ = draw(np.random.default_rng(0), 1_000_000, FOLLOW_UP["drop-out that differs by arm"])
        table.round(4).to_csv(file.name, index=False)
        peer = script(PEER_RSCRIPT, PEER, file.name)
        for kind in ("weighting", "the default run"):
            ours = script(sys.executable, OURS, file.name, kind)
            agree = peer and abs(ours.answer - peer.answer) < 0.002
            row(f"curves and hazard ratio of a million rows: {kind}", ours, "R survival", peer, agree)


if __name__ == "__main__":
    {"coverage": coverage, "speed": speed}[sys.argv[1]](*sys.argv[2:])
