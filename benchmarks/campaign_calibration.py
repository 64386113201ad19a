"""How often the 95% intervals of the campaign methods hold the truth, where the truth is no effect.

    python benchmarks/campaign_calibration.py [synth] [sdid] [states] [impact] [--runs N]

`states` reads the public data in ../shared. Width is the median half-width, in points of lift.
"""

import argparse
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from dagkit_estimators.panel import diagnostics, impact
from dagkit_estimators.panel.fits import Panel, SyntheticFit
from dagkit_estimators.panel.forecast import Series
from dagkit_estimators.panel.inference import INFERENCE, combined
from dagkit_estimators.panel.synthetic import difference_in_differences, synthetic_control

AFTER = 28
SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

PANELS = {
    "30 donors, 1 treated": {},
    "30 donors, 5 treated": {"treated": 5},
    "300 donors, 1 treated": {"donors": 300},
    "300 donors, 5 treated": {"donors": 300, "treated": 5},
    "treated city 4 times the largest donor": {"large": True},
    "launch in the city with the worst month": {"dip": "chosen"},
    "launch after a dip of 15% that passes": {"dip": "passing"},
    "launch after a dip of 10% that lasts": {"dip": "lasting"},
    "42 days of history": {"before": 42},
    "91 days of history": {"before": 91},
    "730 days of history": {"before": 730},
    "300 donors, 42 days of history": {"donors": 300, "before": 42},
    "5 donors": {"donors": 5},
    "cities that wander apart": {"walk": 0.01},
    "heavy-tailed, persistent noise": {"rho": 0.9, "tails": 3},
    "3 launches, 10 days apart": {"treated": 3, "stagger": 10},
}
AUTUMN = {"before": 210, "swing": 0.03}
SERIES = {
    "91 days": {},
    "91 days, white noise": {"rho": 0, "walk": 0},
    "91 days, persistent noise": {"rho": 0.9},
    "91 days, wandering level": {"walk": 0.015},
    "91 days, steady growth": {"growth": 0.002},
    "91 days, no controls": {"controls": 0},
    "91 days, 30 controls": {"controls": 30},
    "91 days, log scale": {"log": True},
    "91 days, after a dip of 15% that passes": {"dip": True},
    "35 days": {"before": 35},
    "365 days": {"before": 365},
    "730 days, steady growth": {"before": 730, "growth": 0.001},
    "a new season: +30%, controls +30%": {**AUTUMN, "season": (0.3, 0.3)},
    "a new season: +40%, controls +20%": {**AUTUMN, "season": (0.4, 0.2)},
    "a new season: +60%, controls +20%": {**AUTUMN, "season": (0.6, 0.2)},
    "a new season that began before launch": {**AUTUMN, "season": (0.6, 0.3), "ramp": (-21, AFTER)},
    "a new season that comes with the launch": {**AUTUMN, "season": (0.4, 0.2), "ramp": (-4, 7)},
    "a new season: +30%, controls +10%": {**AUTUMN, "season": (0.3, 0.1)},
    "a new season within the controls' confounder_errors": {**AUTUMN, "season": (0.4, 0.2), "swing": 0.08},
    "a new season, no controls": {**AUTUMN, "season": (0.4, 0), "controls": 0},
}
LAUNCHES = {
    ("prop99", "state", "cigsale", "California"): (1989, 1980, 1985, 1995),
    ("basque", "region", "gdpcap", "Basque Country (Pais Vasco)"): (1970, 1980, 1990),
}


def noise(random, rho, days, count, tails=None):
    """AR(1) with unit variance."""
    shape = (days + 200, count)
    shocks = random.standard_t(tails, shape) * np.sqrt(1 - 2 / tails) if tails else random.normal(size=shape)
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], shocks, axis=0)[200:]


def cities(random, donors=30, treated=1, before=182, large=False, dip=None, rho=0.7, walk=0.002, tails=None):
    """Daily counts: cities of log-normal size, which follow four shared patterns to different degrees."""
    days, count = before + AFTER, donors + treated
    day = np.arange(days)
    sizes = np.exp(random.normal(5.5, 0.8, count))
    if large:
        sizes[0] = 4 * sizes.max()
    week, year = 0.12 * np.sin(2 * np.pi * day / 7), 0.15 * np.sin(2 * np.pi * (day / 365 + random.random()))
    shared = np.column_stack([week, year, 0.0005 * day, 0.05 * noise(random, 0.95, days, 1)])
    own = random.uniform(0.02, 0.06, count) * noise(random, rho, days, count, tails)
    own += walk * random.normal(size=own.shape).cumsum(axis=0)
    logs = shared @ random.normal(1, 0.3, (4, count)) + own
    if dip == "chosen":
        logs = logs[:, np.argsort(own[before - AFTER : before].mean(axis=0) - own[:before].mean(axis=0))]
    elif dip == "passing":
        logs[before - 14 : before, :treated] -= 0.15
    elif dip == "lasting":
        logs[before - 14 :, :treated] -= 0.10
    return random.poisson(sizes * np.exp(logs)).astype(float)


def nation(
    random, before=91, controls=2, rho=0.5, walk=0.004, growth=0.0, log=None, dip=False, swing=0.08,
    season=(0, 0), ramp=(0, AFTER),
):  # fmt: skip
    """One daily series, and control series that each see its shared demand through noise of their own.

    A season lifts the series and the controls by so much, building up over these days from launch.
    """
    days = before + AFTER
    day = np.arange(days)
    demand, busy = swing * noise(random, 0.95, days, 1), np.interp(day - before, ramp, (0, 1))
    others = 500 * np.exp(demand + 0.02 * noise(random, 0.3, days, controls) + season[1] * busy[:, None])
    logs = (demand + 0.03 * noise(random, rho, days, 1))[:, 0] + walk * random.normal(size=days).cumsum()
    logs += 0.1 * np.sin(2 * np.pi * day / 7) + growth * day + season[0] * busy
    logs -= 0.15 * dip * (before - 14 <= day) * (day < before)
    return Series(2000 * np.exp(logs), others, np.eye(7)[day % 7, 1:], log)


def seeded(name):
    return np.random.default_rng(zlib.crc32(name.encode()))


def score(distribution, baseline):
    low, high = distribution.interval
    return low <= 0 <= high, (high - low) / 2 / baseline


def show(name, scores, note=""):
    cells = [
        f"{way} {100 * np.mean([s[0] for s in found]):5.1f}% ±{100 * np.median([s[1] for s in found]):<5.1f}"
        for way, found in scores.items()
        if found
    ]
    print(f"{name:<42}{'  '.join(cells)}{note}", flush=True)


def compare(name, launches, ways):
    """Score the launches whose fit would be accepted, and count the others."""
    scores, refused, runs = {way: [] for way in ways}, 0, 0
    for fits in launches:
        runs += 1
        if any(diagnostics.quality(fit).verdict == "poor" for fit in fits):
            refused += 1
            continue
        for way in ways:
            if way != "conformal" or len(fits) == 1:
                distribution = combined(fits, [INFERENCE[way](fit) for fit in fits], np.ones(len(fits)))
                scores[way].append(score(distribution, sum(fit.baseline for fit in fits)))
    show(name, scores, f"  {refused} of {runs} refused")


def simulated(name, runs, method, stagger=0, **design):
    random, treated = seeded(name), np.arange(design.get("treated", 1))
    for _ in range(runs):
        panel = Panel(cities(random, **design), method)
        days, donors = len(panel.values), np.arange(len(treated), panel.values.shape[1])
        groups = np.split(treated, len(treated) if stagger else 1)
        yield [
            SyntheticFit(panel, group, donors, days - AFTER - stagger * at, days)
            for at, group in enumerate(groups)
        ]


def synth(runs):
    for name, design in PANELS.items():
        count = runs // 2 if design.get("donors") == 300 else runs
        compare(name, simulated(name, count, synthetic_control("mean"), **design), INFERENCE)


def sdid(runs):
    for name, design in PANELS.items():
        if design.get("donors") != 300:
            method = difference_in_differences("mean")
            compare(name, simulated(name, runs // 2, method, **design), ["backtest"])


def states(_runs):
    for (file, unit, outcome, treated), years in LAUNCHES.items():
        table = pd.read_csv(SHARED / f"{file}.csv").pivot(index="year", columns=unit, values=outcome)
        values = table.drop(columns=treated).to_numpy()
        units = np.arange(values.shape[1])
        for label, method, ways in [
            ("synth", synthetic_control("mean"), INFERENCE),
            ("sdid", difference_in_differences("none"), ["backtest"]),
        ]:
            for year in years:
                panel, start = Panel(values, method), table.index.get_loc(year)
                stop = min(start + 12, len(values))
                launches = (
                    [SyntheticFit(panel, units[[at]], units[units != at], start, stop)] for at in units
                )
                compare(f"{label}, {file}, false launch in {year}", launches, ways)


def causal_impact(runs):
    for name, design in SERIES.items():
        random, scores = seeded(name), []
        for _ in range(runs):
            series = nation(random, **design)
            start = len(series.values) - AFTER
            forecast = impact.backtested(series, start, start + AFTER).forecast
            scores.append(score(forecast.effect(series.values[start:]), forecast.expected.mean()))
        show(name, {"impact": scores})


STUDIES = {"synth": synth, "sdid": sdid, "states": states, "impact": causal_impact}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    for study in arguments.studies:
        print(f"\n{study}")
        STUDIES[study](arguments.runs)
