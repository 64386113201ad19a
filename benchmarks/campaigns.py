"""The default runs of `synth`, `sdid` and `impact`, from a CSV file, beside their peers' default runs.

    PEER_PYTHON=... python benchmarks/campaigns.py [synth] [sdid] [impact] [--limit SECONDS]

The peers are mlsynth, pysyncon and bsts-causalimpact. "Python" leaves out the imports. "command" is the whole
process, in which each side prints its answer. In "report", dagkit also writes its report, and the peer saves
its chart. A slow peer is stopped, which gives a lower bound. pysyncon, the slower at `synth`, is timed on
two fits and multiplied up to one for each city.
The answers compared are the unscaled fits. For `impact`, whose model differs, the peer's should lie in our
interval. The true effect is zero, and at 730 days the peer finds a lift of 21%, so there they differ.

Where a peer does less than dagkit, its name carries a mark, which the last lines explain.
"""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from campaign_calibration import AFTER, cities, nation
from timing import DAGKIT, PEER_PYTHON, Run, command, row, script

# cities, days, treated cities
PANELS = [(12, 70, 1), (30, 210, 1), (100, 365, 3), (300, 730, 1), (30, 2100, 1), (60, 210, 20)]
# days, control series
SERIES = [(119, 3), (730, 3), (7300, 3), (730, 30)]

# Asking mlsynth for its own t-test would give an interval, but then it fits no placebos.
LESS = """* fits the placebos alone: no interval, false launches or donors left out, and 1 chart to our 5
+ saves its chart of three panels, where our report adds the graph, the checks and the text"""

OURS = """
import json, sys, timeit, dagkit
graph, path, method = sys.argv[1:]
def work(**options):
    return dagkit.estimate(dagkit.read(graph), path, method, **options).headline
found = work() if method == "impact" else work(scale="none")
seconds = min(timeit.repeat(work, number=1, repeat=3))
print(json.dumps({"seconds": seconds, "answer": [found.effect, found.low, found.high]}))
"""
# A peer defines `fit(table)`, which gives its result and the effect in all treated units, and `draw(result)`.
PEER = """
import json, os, sys, time, warnings
warnings.simplefilter("ignore")
os.environ["MPLBACKEND"] = "agg"
import pandas as pd
path, began = sys.argv[1], float(sys.argv[2])
columns = {{"outcome": "sales", "treat": "tv", "unitid": "city", "time": "date", "display_graphs": False}}
fits = 1
{}
open(path + ".loaded", "w").close()
seconds = []
while len(seconds) < 3 and sum(seconds) < 1:
    start = time.perf_counter()
    result, effect = fit(pd.read_csv(path, parse_dates=["date"]))
    seconds.append(time.perf_counter() - start)
    if len(seconds) == 1:
        print(effect)
        began -= (fits - 1) * seconds[0]
        printed = time.time() - began
        draw(result)
        drawn = time.time() - began
print(json.dumps({{"seconds": fits * min(seconds), "answer": [printed, drawn, effect]}}))
"""
MLSYNTH = """
import mlsynth
def fit(table):
    treated = table.loc[table["tv"] == 1, "city"].unique()
    if "{0}" == "VanillaSC" and len(treated) > 1:  # it takes one treated unit
        mean = table[table["city"].isin(treated)].groupby("date", as_index=False)[["sales", "tv"]].mean()
        table = pd.concat([mean.assign(city="treated"), table[~table["city"].isin(treated)]])
    result = mlsynth.{0}({{"df": table, **columns}}).fit()
    return result, float(result.effects.att) * len(treated)
def draw(result):
    import matplotlib.pyplot as plt
    series = result.time_series
    plt.plot(series.observed_outcome), plt.plot(series.counterfactual_outcome), plt.savefig(path + ".svg")
"""
PYSYNCON = """
from pysyncon import Synth
def fit(table):
    global fits
    wide = table.pivot(index="date", columns="city", values="sales")
    past, fits = wide[wide.index < table.loc[table["tv"] == 1, "date"].min()], wide.shape[1] / 2
    for city in past.columns[:2]:
        donors, target = past.drop(columns=city), past[city]
        Synth().fit(X0=donors, X1=target, Z0=donors, Z1=target, custom_V=(target * 0 + 1).to_numpy())
    return target, None
def draw(result):
    result.plot().figure.savefig(path + ".svg")
"""
BSTS = """
from causal_impact import CausalImpact
def fit(table):
    data, start = table.drop(columns=["date", "tv"]), int((table["tv"] == 0).sum())
    result = CausalImpact(data, [0, start - 1], [start, len(data) - 1], model_args={"nseasons": 7})
    return result, float(result.summary_stats["point_effect_mean"])
def draw(result):
    result.plot().savefig(path + ".svg")
"""


def panel(count, days, treated):
    sales = cities(np.random.default_rng(2), donors=count - treated, treated=treated, before=days - AFTER)
    wide = pd.DataFrame(sales, pd.date_range("2018-01-01", periods=days, name="date")).add_prefix("city ")
    table = wide.reset_index().melt("date", var_name="city", value_name="sales")
    on_air = table["city"].isin(wide.columns[:treated]) & (table["date"] >= wide.index[-AFTER])
    return "unit: city; tv -> sales", table.assign(tv=on_air.astype(int))


def series(days, controls):
    drawn = nation(np.random.default_rng(2), before=days - AFTER, controls=controls)
    table = pd.DataFrame(drawn.controls).add_prefix("x")
    arrows = f"tv, {', '.join(table.columns)} -> sales"
    table.insert(0, "sales", drawn.values)
    dates = pd.date_range("2004-01-05", periods=days)
    return arrows, table.assign(date=dates, tv=(table.index >= days - AFTER).astype(int))


def cases(methods):
    for method, estimator in {"synth": "VanillaSC", "sdid": "SDID"}.items():
        for count, days, treated in PANELS if method in methods else ():
            peers = {"mlsynth*" if method == "synth" else "mlsynth": MLSYNTH.format(estimator)}
            if method == "synth" and count <= 30 and days < 1000:
                peers["pysyncon*"] = PYSYNCON
            yield (
                method,
                f"{count} cities × {days:,} days, {treated} treated",
                panel(count, days, treated),
                peers,
            )
    for days, controls in SERIES if "impact" in methods else ():
        yield "impact", f"{days:,} days, {controls} controls", series(days, controls), {"bsts+": BSTS}


def compare(method, name, study, peers, longest):
    with tempfile.TemporaryDirectory() as folder:
        graph, path = Path(folder, "graph.dag"), Path(folder, "table.csv")
        graph.write_text(f"treatment: tv; outcome: sales; time: date; {study[0]}")
        study[1].to_csv(path, index=False)
        inside = script(sys.executable, OURS, graph, path, method)
        words = (DAGKIT, "estimate", graph, path, "--method", method)
        printed, whole = command(*words), command(*words, "--report", f"{path}.html")
        effect, low, high = inside.answer
        limit = min(longest, max(25 * inside.seconds, 3 * whole.seconds))  # enough to show our targets
        for peer_name, code in peers.items():
            peer = printing = drawing = script(PEER_PYTHON, PEER.format(code), path, time.time(), limit=limit)
            agree, loaded = None, Path(f"{path}.loaded")
            if peer and peer.stopped:  # its imports are no part of the bound on its work
                working = time.time() - loaded.stat().st_mtime if loaded.exists() else 0
                peer = replace(peer, seconds=min(peer.seconds, working))
            loaded.unlink(missing_ok=True)
            if peer and not peer.stopped:
                *seconds, theirs = peer.answer
                printing, drawing = (Run(each, peer.megabytes) for each in seconds)
                if theirs is not None:
                    close = abs(theirs - effect) < 0.01 * (high - low)
                    agree = low < theirs < high if method == "impact" else close
            row(f"{method}, {name}, Python", inside, peer_name, peer, agree)
            row(f"{method}, {name}, command", printed, peer_name, printing)
            row(f"{method}, {name}, report", whole, peer_name, drawing)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=["synth", "sdid", "impact"])
    parser.add_argument("--limit", type=float, default=16)
    arguments = parser.parse_args()
    for case in cases(arguments.methods):
        compare(*case, arguments.limit)
    print(LESS)
