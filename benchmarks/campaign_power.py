"""How often a test detects the lift that `dagkit power` says it would detect four times in five.

    python benchmarks/campaign_power.py [RUNS]

The lift is planned on the history alone, and then added to the 28 days that follow.
"""

import sys

import numpy as np
import pandas as pd

import dagkit
from campaign_calibration import AFTER, cities, seeded

GRAPH = dagkit.parse("treatment: ads; outcome: sales; unit: city; time: day; ads -> sales")
DESIGNS = {
    "1 city of 16": ({"donors": 15}, ["0"]),
    "5 cities of 20": ({"donors": 15, "treated": 5}, list("01234")),
    "1 city of 6, 91 days": ({"donors": 5, "before": 91}, ["0"]),
    "the best city of 12": ({"donors": 11}, None),
}


def detected(values, treated):
    day, city = np.indices(values.shape).reshape(2, -1)
    table, start = pd.DataFrame({"day": day, "city": city, "sales": values.ravel()}), len(values) - AFTER
    best = dagkit.power(GRAPH, table[day < start], AFTER, treated).proposals[0]
    table["sales"] *= 1 + best.lift * (day >= start) * np.isin(city.astype(str), best.units)
    return dagkit.estimate(GRAPH, table, "synth", treated=best.units, start=start).headline.low > 0


if __name__ == "__main__":
    for name, (design, treated) in DESIGNS.items():
        random, runs = seeded(name), int(sys.argv[1]) if sys.argv[1:] else 200
        found = [detected(cities(random, **design), treated) for _ in range(runs)]
        print(f"{name:<24}{np.mean(found):6.1%}", flush=True)
