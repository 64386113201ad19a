"""Matching at a million rows by ten covariates, beside DoWhy and MatchIt.

    python benchmarks/matching.py [ROWS]

dagkit's time covers the whole call: reading the frame, the plain comparison, the interval, the
diagnostics and the sensitivity analysis. DoWhy's covers its point estimate alone, and MatchIt's its
matching alone: by default, and with reuse of controls, as dagkit does. Memory is the peak of the whole
process, table included.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from timing import PEER_PYTHON, PEER_RSCRIPT, row, script

PEER_SECONDS = 45  # MatchIt's default is stopped after this long, and the ratio is then a lower bound

LOAD = """
import json, sys, time
import numpy as np, pandas as pd
names = [f"x{number}" for number in range(10)]
table = pd.DataFrame(np.fromfile(sys.argv[1]).reshape(12, -1).T, columns=[*names, "t", "y"], copy=False)
"""

OURS = """
import dagkit
model = dagkit.parse(f"treatment: t; outcome: y; t -> y; {', '.join(names)} -> t, y")
options = json.loads(sys.argv[2])
dagkit.estimate(model, table[:500], **options)  # the peers' imports are not timed either
start = time.perf_counter()
effect = dagkit.estimate(model, table, **options)["psm"].effect
print(json.dumps({"seconds": time.perf_counter() - start, "answer": effect}))
"""

DOWHY = """
import logging, warnings
from dowhy import CausalModel
warnings.simplefilter("ignore"); logging.disable()
table["t"] = table["t"] > 0
model = CausalModel(table, "t", "y", common_causes=names)
found = model.identify_effect(proceed_when_unidentifiable=True)
start = time.perf_counter()
effect = model.estimate_effect(found, "backdoor.propensity_score_matching", target_units="att").value
print(json.dumps({"seconds": time.perf_counter() - start, "answer": float(effect)}))
"""

MATCHIT = """
suppressMessages(library(MatchIt))
path <- commandArgs(TRUE)[1]
table <- as.data.frame(matrix(readBin(path, "double", file.size(path) / 8), ncol = 12))
names(table) <- c(paste0("x", 0:9), "t", "y")
reuse <- commandArgs(TRUE)[2] == "reuse"
seconds <- system.time(found <- matchit(t ~ . - y, data = table, replace = reuse))[["elapsed"]]
mean_of <- function(arm) weighted.mean(table$y[table$t == arm], found$weights[table$t == arm])
cat(sprintf('{"seconds": %f, "answer": %.12f}\\n', seconds, mean_of(1) - mean_of(0)))
"""

CASES = [
    ("psm, terms=linear", '{"method": "psm", "terms": "linear"}'),
    ("psm", '{"method": "psm"}'),
    ("default run (naive, psm, aipw)", "{}"),
]


def write(path, rows, curved):
    """Ten covariates, a treatment and an outcome, column after column. The true effect is 2."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(10, rows))
    drive = np.linspace(0.5, -0.3, 10) @ x
    if curved:
        drive += 0.2 * x[0] ** 2 + 0.3 * x[1] * x[2] + 0.8 * (x[3] > 0.5) - 0.5
    treated = rng.random(rows) < 1 / (1 + np.exp(1 - drive))
    np.vstack([x, treated, 2 * treated + 2 * drive + x[9] + rng.normal(size=rows)]).tofile(path)


def main(rows=1_000_000):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.bin")
        for curved in (False, True):
            write(path, rows, curved)
            peers = {"DoWhy": script(PEER_PYTHON, LOAD + DOWHY, path)}
            if not curved:
                peers["MatchIt"] = script(PEER_RSCRIPT, MATCHIT, path, "default", limit=PEER_SECONDS)
                peers["MatchIt reuse"] = script(PEER_RSCRIPT, MATCHIT, path, "reuse")
            print(f"{rows:,} rows, {'curved' if curved else 'straight-line'} confounding, true effect 2")
            answers = {name: peer.answer for name, peer in peers.items() if peer and not peer.stopped}
            for case, options in CASES[curved:]:
                ours = script(sys.executable, LOAD + OURS, path, options)
                answers[case] = ours.answer
                for name, peer in peers.items():
                    row(case, ours, name, peer)
            print("; ".join(f"{name}: {answer:.3f}" for name, answer in answers.items()), end="\n\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
