"""Every method for rows, through Python and the command, beside the tools that offer it.

    python benchmarks/estimates.py [WORD ...]    only the cases whose name holds every WORD

"Python" is a warm call that starts from the CSV file, or from a frame where the case says "held".
"Command" is a whole process. dagkit always gives an interval, diagnostics and the plain comparison.
A peer marked "point" gives only an estimate, and so does less work. The true effect is 2.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import estimate_tools as tools
from estimate_tools import doubleml, dowhy, fixest, matchit, matchit_alone, pyfixest
from timing import DAGKIT, command, quickest, row

ADJUST = "x -> y; {} -> x, y"
IV = "x <-> y; z -> x -> y; {} -> z, x, y"
DIRECT = "x -> y; x -> m -> y; {} -> x, m, y"
FRONT = "x <-> y; x -> m -> y; {} -> x, y"
DIAMOND = "c0 -> x; c0 -> c1; x -> m; c1 -> m; m -> y"
SHAPES = {
    "straight": lambda c: (0, 0),
    "product": lambda c: (0, c[0] * c[1]),
    "curved": lambda c: (bends := 0.2 * c[0] ** 2 + 0.3 * c[1] * c[2] + 0.8 * (c[3] > 0.5) - 0.5, 2 * bends),
    "tier": lambda c: (tier := 1.5 * (c[0] + 0.6 * c[1] + 0.5 * c[2] > 0.8) - 0.4, 2 * tier),
}


def customers(rows, width=8, labels=4, shape="product", ties=False, base=-0.8, graph=ADJUST):
    """`shape` says what the treatment and the outcome get beyond straight lines."""
    random = np.random.default_rng(11)
    c = random.normal(size=(width, rows)).round(3)
    c = np.sign(c - 0.0005) if ties else c
    table, drive = pd.DataFrame(c.T).add_prefix("c"), 0.6 * c.sum(axis=0) / width**0.5
    if labels:
        label = random.integers(labels, size=rows)
        table["region"] = np.char.add("r", label.astype(str))
        drive += random.normal(scale=0.4, size=labels)[label]
    (pull, gain), hidden = SHAPES[shape](c), random.normal(size=rows) * ("<->" in graph)
    if graph == IV:
        table["z"] = (random.logistic(size=rows) < drive).astype(int)
        pull += 2 * table.z - 1
    x = (random.logistic(size=rows) < base + drive + pull + hidden).astype(int)
    if graph in (DIRECT, FRONT):
        table["m"] = (x + drive * (graph == DIRECT) + random.normal(size=rows)).round(3)
        gain += 2 * (table.m - x * (graph == FRONT))
    return table.assign(x=x, y=(2 * x + 2 * drive + gain + hidden + random.normal(size=rows)).round(3))


def diamond(rows):
    c0, *noise = np.random.default_rng(11).normal(size=(5, rows))
    x, c1 = c0**2 + noise[0], np.tanh(c0) + noise[1]
    m = np.sin(x) + c1**2 + noise[2]
    return pd.DataFrame({"c0": c0, "c1": c1, "x": x, "m": m, "y": m + noise[3]}).round(3)


@dataclass(frozen=True)
class Case:
    name: str
    table: partial
    peers: list
    options: dict = field(default_factory=dict)
    held: bool = False
    report: bool = False


def default_runs():
    peers = [matchit(), matchit_alone(), dowhy("backdoor.propensity_score_matching")]
    for name, rows, settings in [
        ("small", 2_000, {}),
        ("usual", 200_000, {}),
        ("ten times", 2_000_000, {}),
        ("100 columns", 30_000, {"width": 100}),
        ("300 labels", 30_000, {"labels": 300}),
        ("heavy ties", 50_000, {"width": 3, "ties": True}),
        ("1% treated", 200_000, {"base": -4.8}),
        ("a tier on points", 100_000, {"shape": "tier"}),
    ]:
        yield Case(f"default, {name}, {rows:,} rows", partial(customers, rows, **settings), peers)
    # The peers take straight lines, and so does this run.
    yield Case("default but linear, 2,000 rows", partial(customers, 2_000), peers, {"terms": "linear"})
    for rows in (2_000, 200_000):
        yield Case(f"report, {rows:,} rows", partial(customers, rows), [matchit(report=True)], report=True)


def million_rows():
    table = partial(customers, 1_000_000, width=10, labels=0, shape="straight")
    matching, linear = dowhy("backdoor.propensity_score_matching"), {"terms": "linear"}
    peers = [matching, matchit_alone(), matchit_alone("replace = FALSE", name="its default")]
    yield Case("a million held, psm, linear", table, peers, {"method": "psm", **linear}, held=True)
    for shape in ("straight", "curved"):
        yield Case(f"a million held, default, {shape}", partial(table, shape=shape), [matching], held=True)
    for terms, within in (("linear", 1e-6), ("auto", None)):
        peers = [peer("y ~ %s | x ~ z", within) for peer in (fixest, pyfixest)]
        yield Case(
            f"a million held, iv, {terms}", partial(table, graph=IV), peers, {"terms": terms}, held=True
        )


def methods(rows):
    table, linear = partial(customers, rows, width=6, shape="straight"), {"terms": "linear"}
    plain = {"method": "psm", "residualise": False, **linear}
    # A score fitted to another tolerance swaps a few matches, and MatchIt settles ties by row order.
    for name, options, theirs, within in [
        ("3 neighbours", {"neighbours": 3}, "replace = TRUE, ratio = 3", 2e-3),
        ("no reuse", {"replace": False}, "replace = FALSE", 2e-3),
        ("caliper", {"caliper": 0.1}, 'replace = TRUE, caliper = 0.1, link = "linear.logit"', 2e-3),
        ("exact", {"exact": "region"}, "replace = TRUE, exact = ~region", 2e-3),
        ("Mahalanobis", {"distance": "mahalanobis"}, 'replace = TRUE, distance = "mahalanobis"', 2e-3),
    ]:
        yield f"psm, {name}", table, [matchit(theirs, within)], plain | options
    bands = matchit('method = "subclass", subclass = 5', 2e-3)
    yield "stratify, linear", table, [bands], {"method": "stratify", **linear}
    yield "ipw, linear", table, [dowhy("backdoor.propensity_score_weighting")], {"method": "ipw", **linear}
    peers = [peer("y ~ x + %s", 1e-6) for peer in (fixest, pyfixest)]
    yield "regression, linear", table, peers, {"method": "regression", "pooled": True, **linear}
    lines = doubleml("linear_model", "LinearRegression", "LogisticRegression")
    yield "aipw", table, [lines], {"method": "aipw"}
    trees = doubleml("ensemble", "HistGradientBoostingRegressor", "HistGradientBoostingClassifier")
    yield "dml", table, [trees], {"method": "dml"}
    peers = [peer("y ~ %s | x ~ z", 1e-6) for peer in (fixest, pyfixest)]
    yield "iv, linear", partial(table, graph=IV), peers, linear
    peer = dowhy("frontdoor.two_stage_regression", "cx cy xm my ux uy")
    yield "frontdoor, linear", partial(table, graph=FRONT), [peer], linear
    peer = dowhy("mediation.two_stage_regression", "cx cm cy xm my xy", "nonparametric-nde")
    yield "direct, linear", partial(table, graph=DIRECT), [peer], {"method": "direct", **linear}
    yield "testing a graph", partial(diamond, rows), [tools.dagitty(DIAMOND)]


def cases():
    yield from default_runs()
    yield from million_rows()
    for rows in (2_000, 100_000):
        yield from (Case(f"{name}, {rows:,} rows", *rest) for name, *rest in methods(rows))


def flags(options):
    for name, value in options.items():
        yield from [f"--{'' if value else 'no-'}{name}"] if isinstance(value, bool) else [f"--{name}", value]


def write(draw, path):
    table = draw()
    table.to_csv(path, index=False)
    return [name for name in table if name not in ("x", "y", "z", "m", "w")], "w" in table


def compare(case, folder):
    path, graph_path, page = (Path(folder, name) for name in ("table.csv", "graph.dag", "report.html"))
    with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
        controls, weighted = pool.submit(write, case.table, path).result()
    testing = case.table.func is diamond
    arrows = DIAMOND if testing else case.table.keywords.get("graph", ADJUST).format(", ".join(controls))
    graph_path.write_text(graph := f"treatment: x; outcome: y; {arrows}" + "; weight: w" * weighted)
    if testing:
        work = "return len(dagkit.check(model, data=table).to_dict()['data']['tests'])"
        words = ["check", graph_path, "--data", path]
    else:
        work = f"found = dagkit.estimate(model, table, **{case.options})\n"
        work += f"found.report({str(page)!r})\n" * case.report + "return found.headline.effect"
        words = ["estimate", graph_path, path, *flags(case.options), *["--report", page] * case.report]
    warm, _ = tools.ours(graph, work, case.held).run(path, controls, case.held)
    whole = None if case.held else quickest(command, DAGKIT, *words, times=2)
    answers = [f"dagkit {warm.answer:.3f}"]
    for peer in case.peers:
        their_warm, their_whole = peer.run(path, controls, case.held)
        done = their_warm and not their_warm.stopped
        agree = (
            abs(their_warm.answer - warm.answer) <= peer.within if done and peer.within is not None else None
        )
        row(f"{case.name}: Python", warm, peer.name, their_warm, agree)
        if whole:
            row(f"{case.name}: command", whole, peer.name, their_whole)
        answers += [f"{peer.name} {their_warm.answer:.3f}"] if done else []
    print(f"  answers: {', '.join(answers)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for case in cases():
            if all(word in case.name for word in sys.argv[1:]):
                compare(case, folder)
