"""How often `check --data` rejects a true graph, and how often it catches a missing arrow.

python benchmarks/graph_test_calibration.py [RUNS]
"""

import sys

import numpy as np
import pandas as pd

import dagkit
from dagkit.designs.rows.implications import check_against

ARROWS = "a -> b; a -> c; b -> d; c -> d; d -> e"
GRAPH = f"treatment: b; outcome: e; {ARROWS}"
ROWS = 2_000


def table(random, rows=ROWS, shape=np.square, missing=0.0, groups=0, labels=False):
    """Rows from GRAPH. `missing` is the partial correlation of an arrow b -> c that it does not have."""
    group = random.integers(groups or 1, size=rows)

    def noise():
        own = random.normal(size=rows)
        return (own + random.normal(size=groups)[group]) / 2**0.5 if groups else own

    def effect(values):
        shaped = shape((values - values.mean()) / values.std())
        return (shaped - shaped.mean()) / shaped.std()

    a, own = noise(), noise()
    b = effect(a) + own
    c = effect(a) + missing * own + (1 - missing**2) ** 0.5 * noise()
    if labels:
        b, c = (b > 0.5).astype(int), np.digitize(c, [-0.5, 0.5, 2])
    d = effect(b) + effect(c) + noise()
    c = np.array(["north", "south", "east", "west"])[c] if labels else c
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "e": effect(d) + noise(), "g": group})


CASES = {
    "true graph, straight lines": {"shape": np.positive},
    "true graph, squares": {},
    "true graph, waves": {"shape": lambda values: np.sin(2 * values)},
    "true graph, squares, categories": {"labels": True},
    "true graph, squares, 50 clusters": {"groups": 50},
    "true graph, squares, 100,000 rows": {"rows": 100_000},
    "missing arrow of 0.2, straight lines": {"shape": np.positive, "missing": 0.2},
    "missing arrow of 0.2, squares": {"missing": 0.2},
    "missing arrow of 0.02, 100,000 rows": {"shape": np.positive, "missing": 0.02, "rows": 100_000},
}


def rates(runs=300):
    print(f"{'case':<42}{'runs':>6}{'rejected':>10}{'names b and c':>15}")
    for name, settings in CASES.items():
        model = dagkit.parse(GRAPH + "; cluster: g" * ("groups" in settings))
        count = max(int(runs) // 15, 1) if "rows" in settings else int(runs)
        checks = [
            check_against(model, table(np.random.default_rng(seed), **settings)) for seed in range(count)
        ]
        rejected = np.mean([bool(check.failed) for check in checks])
        named = np.mean(
            [any({*finding.nodes} == {"b", "c"} for finding in check.findings) for check in checks]
        )
        print(f"{name:<42}{count:6}{rejected:10.1%}{named:15.1%}", flush=True)


if __name__ == "__main__":
    rates(*sys.argv[1:])
