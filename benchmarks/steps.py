"""Treatments in steps and lost outcomes, side by side with zEpid, in CPU seconds.

PEER_PYTHON=... python benchmarks/steps.py [ROWS]

zEpid's g-formula gives no interval, takes only a yes/no outcome, and is asked for two regimes of the four.
Its models are straight lines, as are dagkit's with `terms="linear"`.
"""

import sys
import tempfile
from pathlib import Path

import dagkit
from steps_calibration import YES_NO, feedback, lost
from timing import PEER_PYTHON, row, script

START = """import json, sys, time
import pandas as pd
{}
table = pd.read_csv(sys.argv[1])
start = time.process_time()
"""
END = "\nprint(json.dumps({'seconds': time.process_time() - start, 'answer': effect}))"
OURS = """graph, method, terms = sys.argv[2:]
effect = dagkit.estimate(dagkit.parse(graph), table, method, "ate", terms=terms).headline.effect"""
STEPS = """
table["y0"], means = 0, []
for given in (0, 1):
    found = IterativeCondGFormula(table, exposures=["a0", "a1"], outcomes=["y0", "y"])
    found.outcome_model(models=["a0*m0", "a0 + m0 + a1*m1"], print_results=False)
    found.fit(treatments=[given, given])
    means.append(found.marginal_outcome)
effect = means[1] - means[0]
"""
LOST = """
found = AIPTW(table[["a", "x", "z", "y"]], exposure="a", outcome="y")
found.exposure_model("x + z", print_results=False)
found.missing_model("a + x + z", print_results=False)
found.outcome_model("a*(x + z)", print_results=False)
found.fit()
effect = found.average_treatment_effect
"""
CASES = (
    ("two steps", feedback(2, outcome=YES_NO), "gformula", "gformula import IterativeCondGFormula", STEPS),
    ("a lost outcome", lost("y", "a, x", "x + 0.5*a - 1.5"), "aipw", "doublyrobust import AIPTW", LOST),
)


def main(rows="1000000"):
    for name, graph, method, imported, code in CASES:
        with tempfile.TemporaryDirectory() as folder:
            path, truth = Path(folder, "table.csv"), dagkit.true_effect(dagkit.parse(graph))
            dagkit.simulate(dagkit.parse(graph), int(rows)).to_csv(path, index=False)
            peer = script(PEER_PYTHON, START.format(f"from zepid.causal.{imported}") + code + END, path)
            for terms in ("linear", "auto"):
                timed = START.format("import dagkit; dagkit.estimate") + OURS + END
                ours = script(sys.executable, timed, path, graph, method, terms)
                row(f"{name}, {int(rows):,} rows, terms={terms}", ours, "zEpid", peer)
            print(
                f"    truth {truth:.4f}, dagkit {ours.answer:.4f}"
                + (f", zEpid {peer.answer:.4f}" if peer else "")
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
