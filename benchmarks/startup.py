"""Whole commands on a small input, beside the time that Python takes to import pandas."""

import sys
import tempfile
from pathlib import Path

from timing import DAGKIT, command, row, script

REPORT = """
import json, sys, timeit, dagkit
graph, table, report = sys.argv[1:]
analysis = dagkit.estimate(dagkit.read(graph), table, assume_no="intent")
print(json.dumps({"seconds": min(timeit.repeat(lambda: analysis.report(report), number=1, repeat=4))}))
"""


def quickest(*argv, times=7):
    return min((command(*argv) for _ in range(times)), key=lambda run: run.seconds)


def main():
    pandas = quickest(sys.executable, "-c", "import pandas")
    with tempfile.TemporaryDirectory() as folder:
        row("dagkit demo, with its report", quickest(DAGKIT, "demo", folder, times=3))
        graph, table = Path(folder, "corrib.dag"), Path(folder, "corrib.csv")
        row("dagkit check, 8 nodes", quickest(DAGKIT, "check", graph), "import pandas", pandas)
        row("dagkit --help", quickest(DAGKIT, "--help"), "import pandas", pandas)
        estimate, report = (DAGKIT, "estimate", graph, table, "--assume-no=intent"), Path(folder, "r.html")
        row("dagkit estimate, 10,000 rows", quickest(*estimate, times=3))
        row("dagkit estimate --report, six charts", quickest(*estimate, "--report", report, times=3))
        row(
            "Analysis.report, once its libraries are loaded",
            script(sys.executable, REPORT, graph, table, report),
        )
        row("dagkit check --data, 10,000 rows", quickest(DAGKIT, "check", graph, "--data", table, times=3))
        row("dagkit draw", quickest(DAGKIT, "draw", graph, "-o", Path(folder, "corrib.svg"), times=3))


if __name__ == "__main__":
    main()
