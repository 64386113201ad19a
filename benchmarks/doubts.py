"""Doubts about a graph: how fast `--` edges are checked, and how often repairs and drafts are right.

python benchmarks/doubts.py [RUNS]
"""

import random
import sys
import time
from collections import Counter
from itertools import combinations
from statistics import median

import numpy as np
import pandas as pd

import dagkit
from dagkit.designs.rows.implications import check_against


def unsure_graph(seed, nodes=50, unknown=12):
    """Every `--` edge is among the causes of the outcome, where it may matter."""
    rng = random.Random(seed)
    names = [f"v{i}" for i in range(nodes)]
    treatment, outcome = names[rng.randrange(nodes // 3, 2 * nodes // 3)], names[-1]
    density = rng.choice([4, 6, 10]) / nodes
    arrows = [pair for pair in combinations(names, 2) if rng.random() < density]
    hidden = [name for name in names[:-1] if name != treatment and rng.random() < 0.1 * (seed % 2)]
    model = dagkit.build(
        [*arrows, (treatment, outcome)], treatment=treatment, outcome=outcome, nodes=names, unobserved=hidden
    )
    causes = model.graph.ancestors([outcome])
    near = [arrow for arrow in arrows if arrow[1] in causes]
    return model.with_undirected(*rng.sample(near, min(unknown, len(near))))


def time_checks(runs):
    star = ";".join([*(f"x -- m{i} -> y" for i in range(12)), *(f"c{i} -> x, y" for i in range(36))])
    cases = {
        "random": [unsure_graph(seed) for seed in range(runs)],
        "all 12 decide": [dagkit.parse(f"treatment: x; outcome: y; x -> y; {star}")],
    }
    for name, models in cases.items():
        seconds = []
        for model in models:
            start = time.process_time()
            result = dagkit.check(model)
            str(result), result.to_dict()
            seconds.append(time.process_time() - start)
        print(f"50 nodes, 12 edges, {name}: median {median(seconds):.3f} s, longest {max(seconds):.3f} s")


def linear_world(seed, nodes=10, rows=2_000):
    rng = np.random.default_rng(seed)
    names = [f"v{i}" for i in rng.permutation(nodes)]
    arrows = [pair for pair in combinations(names, 2) if rng.random() < 0.3] or [tuple(names[:2])]
    table = {}
    for name in names:
        causes = (rng.choice([-1, 1]) * rng.uniform(0.3, 1) * table[a] for a, b in arrows if b == name)
        table[name] = sum(causes, rng.normal(size=rows))
    return dagkit.build(arrows, nodes=sorted(names)), pd.DataFrame(table), arrows[rng.integers(len(arrows))]


def first_repair(seed):
    truth, table, (cause, effect) = linear_world(seed)
    drawn = truth.without_arrows((cause, effect))
    repairs = check_against(drawn, table).repairs
    if not repairs:
        return "no claim failed"
    first = repairs[0]
    if (first.cause, first.effect) == (cause, effect):
        return "the arrow"
    if (first.effect, first.cause) != (cause, effect):
        return "another pair"
    # Two graphs that differ in one direction fit alike just when its ends have the same other causes.
    if set(drawn.graph.parents[cause]) == set(drawn.graph.parents[effect]):
        return "its reverse, which no data can tell from it"
    return "the pair, as `--`" if first.sign == "--" else "its reverse"


def time_drafts(runs):
    counts, start = Counter(), time.process_time()
    for seed in range(runs):
        truth, table, _ = linear_world(seed)
        graph, true = dagkit.discover(table).graph, set(truth.graph.arrows)
        joined = {frozenset(edge) for edge in graph.edges}
        counts.update(
            true=len(true),
            found=len(joined & set(map(frozenset, true))),
            false=len(joined - set(map(frozenset, true))),
            arrows=len(graph.arrows),
            backward=sum(arrow[::-1] in true for arrow in graph.arrows),
        )
    print(f"drafts: {dict(counts)}, {(time.process_time() - start) / runs:.1f} s each")


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 150
    time_checks(runs)
    for verdict, count in Counter(map(first_repair, range(runs))).most_common():
        print(f"{count / runs:6.1%}  {verdict}")
    time_drafts(runs // 5)
