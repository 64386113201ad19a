"""The whole default run on tables of awkward shapes, beside DoWhy's default matching and MatchIt's.

    python benchmarks/awkward.py [WORD]    only the cases whose name holds WORD

"In Python" times loading the CSV and estimating, without imports. dagkit also gives intervals, a second
method and diagnostics, and the peers a point estimate. "Command" times whole processes, and dagkit's
writes its report too. The true effect is 2.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from timing import DAGKIT, PEER_PYTHON, PEER_RSCRIPT, best_of, command, row, script

OURS = """
import json, sys, time, dagkit
dagkit.estimate(*dagkit.example("free-shipping"))
start = time.perf_counter()
effect = dagkit.estimate(dagkit.read(sys.argv[2]), sys.argv[1]).headline.effect
print(json.dumps({"seconds": time.perf_counter() - start, "answer": effect}))
"""
DOWHY = """
import json, logging, sys, time, warnings
import pandas as pd
from dowhy import CausalModel
warnings.simplefilter("ignore"); logging.disable()
start = time.perf_counter()
table = pd.read_csv(sys.argv[1], dtype={"x": bool})
model = CausalModel(table, "x", "y", common_causes=list(table.columns[:-2]))
found = model.identify_effect(method_name="maximal-adjustment", proceed_when_unidentifiable=True)
effect = model.estimate_effect(found, "backdoor.propensity_score_matching", target_units="att").value
print(json.dumps({"seconds": time.perf_counter() - start, "answer": float(effect)}))
"""
MATCHIT = """
suppressMessages({library(MatchIt); library(data.table)})
seconds <- system.time({
  table <- fread(commandArgs(TRUE)[1], stringsAsFactors = TRUE, data.table = FALSE)
  found <- matchit(x ~ . - y, data = table, replace = TRUE)
})[["elapsed"]]
mean_of <- function(arm) weighted.mean(table$y[table$x == arm], found$weights[table$x == arm])
cat(sprintf('{"seconds": %f, "answer": %f}\\n', seconds, mean_of(1) - mean_of(0)))
"""
PEERS = {"DoWhy": (PEER_PYTHON, DOWHY), "MatchIt": (PEER_RSCRIPT, MATCHIT)}
CASES = {
    "small: 2,000 rows": {"rows": 2_000},
    "usual: 200,000 rows": {},
    "wide: 30,000 rows by 100": {"rows": 30_000, "width": 100},
    "300 labels: 30,000 rows": {"rows": 30_000, "labels": 300},
    "heavy ties: 50,000 rows": {"rows": 50_000, "width": 3, "ties": True},
    "1% treated: 200,000 rows": {"base": -4.8},
}


def customers(rows=200_000, width=8, labels=4, ties=False, base=-0.8):
    random = np.random.default_rng(11)
    numbers = random.normal(size=(rows, width)).round(3)
    numbers = np.sign(numbers - 0.0005) if ties else numbers
    label = random.integers(labels, size=rows)
    drive = 0.6 * numbers.sum(axis=1) / width**0.5 + random.normal(scale=0.4, size=labels)[label]
    x = (random.logistic(size=rows) < base + drive).astype(int)
    y = 2 * x + 2 * drive + numbers[:, 0] * numbers[:, 1] + random.normal(size=rows)
    table = pd.DataFrame(numbers).add_prefix("c")
    return table.assign(region=np.char.add("r", label.astype(str)), x=x, y=y.round(3))


def whole_process(program, code, path):
    runs = []
    seconds = best_of(lambda: runs.append(script(program, code, path)), times=1)
    return runs[0], runs[0] and replace(runs[0], seconds=seconds)


def main(word=""):
    with tempfile.TemporaryDirectory() as folder:
        path, graph, report = (Path(folder, name) for name in ("table.csv", "graph.dag", "report.html"))
        for name in filter(lambda name: word in name, CASES):
            table = customers(**CASES[name])
            table.to_csv(path, index=False)
            graph.write_text(f"treatment: x; outcome: y; x -> y; {', '.join(table.columns[:-2])} -> x, y")
            ours = script(sys.executable, OURS, path, graph)
            whole = command(DAGKIT, "estimate", graph, path, "--report", report)
            answers = [f"dagkit {ours.answer:.2f}"]
            for peer, (program, code) in PEERS.items():
                inner, outer = whole_process(program, code, path)
                row(f"{name}, in Python", ours, peer, inner)
                row(f"{name}, command", whole, peer, outer)
                answers += [f"{peer} {inner.answer:.2f}"] if inner else []
            print(f"  {', '.join(answers)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
