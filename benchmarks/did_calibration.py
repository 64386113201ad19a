"""How often the 95% intervals of `did` hold the mean effect over the treated rows.

    python benchmarks/did_calibration.py [RUNS] [WORD]    only the designs whose name holds WORD

Effects grow with time since launch. Noise lingers, and units differ in level in a way that decides who is
treated. `band` is how often the event study's simultaneous band holds every point.
"""

import sys

import numpy as np

from campaign_calibration import noise, seeded
from dagkit_estimators.core.failures import Unsupported
from dagkit_estimators.panel.did import difference_in_differences
from dagkit_estimators.panel.pairs import Observations

DESIGNS = {
    "1 treated": {"treated": 1},
    "3 treated, in 3 waves": {"treated": 3},
    "3 treated, together": {"treated": 3, "waves": 1},
    "10 treated, in 5 waves": {"treated": 10},
    "30 treated, in 5 waves": {},
    "30 treated, together": {"waves": 1},
    "30 treated, none untreated": {"never": 0},
    "30 treated, 1 untreated": {"never": 1, "waves": 1},
    "8 treated, each alone, none untreated": {"treated": 8, "waves": 8, "never": 0},
    "1 treated, 5 untreated": {"treated": 1, "never": 5},
    "1 treated, 2 periods": {"treated": 1, "periods": 2},
    "3 treated, 2 periods": {"treated": 3, "periods": 2, "waves": 1},
    "1 treated, random walks": {"treated": 1, "rho": 0.98},
    "1 treated, heavy tails": {"treated": 1, "tails": 3},
    "1 treated, unequal noise": {"treated": 1, "unequal": 0.5},
    "3 treated, unequal noise": {"treated": 3, "unequal": 0.5},
    "1 treated, twice as noisy": {"treated": 1, "noisier": 2},
    "3 treated, twice as noisy": {"treated": 3, "noisier": 2},
    "30 treated, twice as noisy": {"noisier": 2},
    "30 treated, 15% of rows missing": {"missing": 0.15},
    "3 treated, 15% of rows missing": {"treated": 3, "missing": 0.15},
    "15 treated, half the rows missing": {"treated": 15, "waves": 3, "never": 25, "missing": 0.5},
    "6 untreated, 40% of rows missing": {"never": 6, "waves": 2, "missing": 0.4},
    "30 treated, unequal weights": {"weighted": True},
    "3 treated, a control sets the trend": {"treated": 3, "trend": 0.3},
    "30 treated, a control sets the trend": {"trend": 0.3},
    "30 treated, a control moves at launch": {"moves": 0.5},
    "1 treated, cross-sections": {"treated": 1, "people": 20, "periods": 6},
    "30 treated, cross-sections, a control": {"people": 10, "periods": 6, "waves": 3, "trend": 0.3},
    "2 groups, cross-sections, a control": {
        "treated": 1, "never": 1, "people": 200, "periods": 2, "trend": 0.3, "noisier": 0, "moves": 0.5
    },
}  # fmt: skip


def drawn(
    random, treated=30, never=40, waves=5, periods=12, rho=0.5, tails=None, unequal=0.0, noisier=1.0,
    missing=0.0, weighted=False, trend=0.0, moves=0.0, people=1,
):  # fmt: skip
    """The rows, their outcomes and each row's true effect."""
    count, waves = treated + never, min(waves, treated)
    launch = periods // 2 - waves // 2 + np.arange(treated) % waves
    launch = np.sort(np.append(launch, np.full(never, periods)))[::-1]
    ever = launch < periods
    scale = np.exp(unequal * random.normal(size=count)) * np.where(ever, noisier, bool(noisier))
    own = scale * noise(random, rho, periods, count, tails) + random.normal(2 * ever)
    kept = random.random(own.shape) >= missing
    kept[0] = True
    period, unit = (each.repeat(people) for each in np.nonzero(kept))
    since = period - launch[unit]
    effect = (since >= 0) * (1 + 0.5 * since)
    x = random.normal(0.5 * ever)[unit] if people == 1 else random.normal(0.5 * ever[unit])
    x += moves * (random.normal(size=len(x)) + (since >= 0))
    outcome = own[period, unit] + effect + np.sin(period) + (trend * period + 2 * moves) * x
    outcome += 3 * random.normal(size=len(x)) * (people > 1)
    weight = np.exp(weighted * random.normal(size=count))[unit]
    controls = ((x - x.mean()) / x.std())[None][: bool(trend or moves)]
    cluster = unit if count > 2 else np.arange(len(x))
    return Observations(unit, period, weight, controls, cluster, launch, periods), outcome, effect


def coverage(runs=1000, word=""):
    print(f"{'design':<44}{'covers':>8}{'band':>8}{'half-width':>12}{'refused':>9}")
    for name, design in DESIGNS.items():
        if word not in name:
            continue
        random, found = seeded(name), []
        for run in range(int(runs)):
            rows, outcome, effect = drawn(random, **design)
            try:
                did = difference_in_differences(rows, outcome, pooled=len(rows.launches) == 2)
            except Unsupported:
                continue
            truth = np.average(effect, weights=rows.weight * did.counted[rows.period, rows.unit])
            errors = [each.effect - (since >= 0) * (1 + 0.5 * since) for since, each in did.events.items()]
            low, high = did.overall.ends_at(0.95)
            banded = np.nan if run % 4 else (np.abs(errors) <= did.band(0.95)).all()
            found.append([low <= truth <= high, banded, (high - low) / 2])
        covers, banded, width = np.nanmean(found, axis=0)
        print(f"{name:<44}{covers:8.1%}{banded:8.1%}{width:12.2f}{int(runs) - len(found):9}", flush=True)


if __name__ == "__main__":
    coverage(*sys.argv[1:])
