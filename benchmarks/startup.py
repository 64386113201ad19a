"""Whole commands on a small input, beside the time that Python takes to import pandas."""

import sys
import tempfile
from pathlib import Path

from timing import DAGKIT, command, row


def quickest(*argv, times=7):
    return min((command(*argv) for _ in range(times)), key=lambda run: run.seconds)


def main():
    pandas = quickest(sys.executable, "-c", "import pandas")
    with tempfile.TemporaryDirectory() as folder:
        row("dagkit demo, with its report", quickest(DAGKIT, "demo", folder, times=3))
        graph, table = Path(folder, "corrib.dag"), Path(folder, "corrib.csv")
        row("dagkit check, 8 nodes", quickest(DAGKIT, "check", graph), "import pandas", pandas)
        row("dagkit --help", quickest(DAGKIT, "--help"), "import pandas", pandas)
        row(
            "dagkit estimate, 10,000 rows",
            quickest(DAGKIT, "estimate", graph, table, "--assume-no=intent", times=3),
        )
        row("dagkit check --data, 10,000 rows", quickest(DAGKIT, "check", graph, "--data", table, times=3))
        row("dagkit draw", quickest(DAGKIT, "draw", graph, "-o", Path(folder, "corrib.svg"), times=3))


if __name__ == "__main__":
    main()
