"""Synthetic control with every placebo, and Causal Impact, side by side with their peers.

    PEER_PYTHON=... python benchmarks/campaigns.py [--limit SECONDS]

The peers are pysyncon, mlsynth and bsts-causalimpact. Each program is timed in CPU seconds
from a data frame to its answer, after its imports. pysyncon is timed on three fits and multiplied up to one
for each city; mlsynth is stopped at the limit, which then gives a lower bound.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from campaign_calibration import AFTER, cities, nation
from timing import PEER_PYTHON, row, script

PRELUDE = """
import json, signal, sys, time, warnings
import pandas as pd
warnings.simplefilter("ignore")
table, limit = pd.read_csv(sys.argv[1], parse_dates=["date"]), float(sys.argv[2])

def timed(work, times=1, scale=1):
    seconds = []
    for _ in range(times):
        start = time.process_time()
        answer = work()
        seconds.append(time.process_time() - start)
    print(json.dumps({"seconds": scale * min(seconds), "answer": answer}))
"""
SYNTH = {
    "dagkit": """
import dagkit, dagkit.analysis.campaign.run
model = dagkit.parse("treatment: tv; outcome: sales; unit: city; time: date; tv -> sales")
timed(lambda: dagkit.estimate(model, table).headline.effect, 3)
""",
    "pysyncon": """
from pysyncon import Synth
def work():
    wide = table.pivot(index="date", columns="city", values="sales")
    past = wide[wide.index < table.loc[table["tv"] == 1, "date"].min()]
    for city in past.columns[:3]:
        donors, target = past.drop(columns=city), past[city]
        Synth().fit(X0=donors, X1=target, Z0=donors, Z1=target, custom_V=(target * 0 + 1).to_numpy())
timed(work, scale=table["city"].nunique() / 3)
""",
    "mlsynth": """
import os
from mlsynth import VanillaSC
def give_up(*_):
    print(json.dumps({"seconds": limit, "answer": "unfinished"}), flush=True)
    os._exit(0)
signal.signal(signal.SIGPROF, give_up)
signal.setitimer(signal.ITIMER_PROF, limit)
columns = {"outcome": "sales", "treat": "tv", "unitid": "city", "time": "date"}
timed(lambda: float(VanillaSC({"df": table, **columns, "display_graphs": False}).fit().effects.att))
""",
}
IMPACT = {
    "dagkit": """
import dagkit, dagkit.analysis.campaign.run
model = dagkit.parse("treatment: tv; outcome: sales; time: date; tv, x0, x1, x2 -> sales")
timed(lambda: dagkit.estimate(model, table).headline.effect, 5)
""",
    "bsts-causalimpact": """
from causal_impact import CausalImpact
data, start = table.drop(columns=["date", "tv"]), int((table["tv"] == 0).sum())
periods = [0, start - 1], [start, len(data) - 1]
timed(lambda: bool(CausalImpact(data, *periods, model_args={"nseasons": 7})), 3)
""",
}


def panel(count, days):
    sales = cities(np.random.default_rng(1), donors=count - 1, before=days - AFTER)
    wide = pd.DataFrame(sales, pd.date_range("2023-01-02", periods=days, name="date")).add_prefix("city ")
    table = wide.reset_index().melt("date", var_name="city", value_name="sales")
    return table.assign(tv=((table["city"] == "city 0") & (table["date"] >= wide.index[-AFTER])).astype(int))


def series(days):
    drawn = nation(np.random.default_rng(1), before=days - AFTER, controls=3)
    table = pd.DataFrame(drawn.controls).add_prefix("x")
    table.insert(0, "sales", drawn.values)
    return table.assign(
        date=pd.date_range("2023-01-02", periods=days), tv=(table.index >= days - AFTER).astype(int)
    )


def compare(case, table, programs, limit):
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "table.csv", index=False)
        ours = script(sys.executable, PRELUDE + programs["dagkit"], path, limit)
        for name in [*programs][1:]:
            try:
                peer = script(PEER_PYTHON, PRELUDE + programs[name], path, limit)
            except RuntimeError as error:
                print(f"{case}: {name} did not run: {str(error).splitlines()[-1]}")
                continue
            unfinished = " (lower bound)" if peer and peer.answer == "unfinished" else ""
            row(case + unfinished, ours, f"{name} ", peer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=["synth", "impact"])
    parser.add_argument("--limit", type=float, default=60)
    arguments = parser.parse_args()
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    if "synth" in arguments.methods:
        for count, days in [(30, 210), (300, 730)]:
            compare(f"synth with placebos, {count} × {days}", panel(count, days), SYNTH, arguments.limit)
    if "impact" in arguments.methods:
        for days in (119, 730):
            compare(f"impact, {days} days", series(days), IMPACT, arguments.limit)
