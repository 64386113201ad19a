"""Coverage of `dagkit.estimate` on whole campaign tables, with every choice left to its default.

    python benchmarks/campaign_tables.py [RUNS] [WORD] [METHOD]    only the designs whose name holds WORD

The campaign lifts a count by 10%. Errors and half-widths are in points of lift; a refusal counts as a miss.
One series with no control and under a year of history is run with `assume_no="season"`.
"""

import sys

import numpy as np
import pandas as pd

import dagkit
from campaign_calibration import noise, seeded

GRAPH = "treatment: tv; outcome: sales; unit: city; time: date; tv -> sales"
YEAR = {"D": 365.25, "W": 52.18, "MS": 12, "YS": np.inf}


def drawn(
    random, before=78, after=8, every="W", cities=20, treated=1, stagger=0, size=6.0, season=0.2, growth=0.0,
    holiday=0.0, high_season=0.0, additive=False, discount=None, launch=None, season_lifts=None,
):  # fmt: skip
    """A long table, and the true increment and baseline per period. One city makes it national."""
    periods, year = before + after, YEAR[every]
    step, shape = np.arange(periods)[:, None], (periods, cities)
    tv = np.zeros(shape, int)
    for city in range(treated):
        tv[before - stagger * city :, city] = 1
    patterns = season * np.sin(2 * np.pi * (step / year + random.random())) + growth * step / periods
    patterns += 0.3 * (every == "D") * (step % 7 > 4)
    if holiday:  # it keeps to its weekday, so its date drifts
        patterns += holiday * ((step - before - 2) % {"D": 364, "W": 52}[every] < {"D": 10, "W": 2}[every])
    patterns += high_season * ((step - before) % year < year / 4)  # a quarter that begins at launch
    moves = patterns * random.uniform(0.6, 1.4, cities)
    demand = 0.03 * noise(random, 0.8, periods, 1)
    moves += demand + 0.03 * noise(random, 0.4, periods, cities)
    sizes = np.exp(random.normal(size, 0.7, cities))
    usual = sizes + 400 * (1 + moves) if additive else sizes * np.exp(moves)
    columns = {"tv": tv, "city": np.indices(shape)[1]}
    if discount:
        columns["discount"] = tv + discount(random, shape) * (1 - tv)
        usual = usual * (1 + 0.2 * columns["discount"])
    dates = pd.date_range("2001-01-01", periods=periods, freq=every)
    if launch:
        dates += pd.Timestamp(launch) - dates[before]
    if season_lifts:  # of the outcome and a control, building up over the five weeks to 15 December
        busy = np.interp(dates.day_of_year, (314, 349, 358, 362), (0, 1, 1, 0))[:, None]
        columns["searches"] = 900 * np.exp(demand + season_lifts[1] * busy + random.normal(0, 0.02, shape))
        usual = usual * np.exp(season_lifts[0] * busy)
    base, extra = random.poisson(usual), random.poisson(0.1 * usual) * tv
    table = pd.DataFrame({name: cells.ravel() for name, cells in {**columns, "sales": base + extra}.items()})
    table["date"] = dates.repeat(cities)
    on_air = tv[:, :treated] / tv[:, :treated].sum(axis=0)
    return table, (extra[:, :treated] * on_air).sum(), (base[:, :treated] * on_air).sum()


def once(random, shape):
    cells = np.zeros(shape)
    cells[20:22, random.integers(shape[1])] = 1
    return cells


def drifting(random, shape):
    return 0.1 * noise(random, 0.9, *shape)


NATION = {"cities": 1, "size": 8}
DAILY = {**NATION, "every": "D", "after": 28}
CHRISTMAS = {**DAILY, "before": 210, "season": 0, "launch": "2025-11-17", "season_lifts": (0.4, 0.2)}
DESIGNS = {
    "regional, weekly": {},
    "regional, monthly with growth": {"every": "MS", "before": 24, "after": 6, "growth": 0.5},
    "regional, yearly": {"every": "YS", "before": 10, "after": 10, "growth": 0.5},
    "regional, daily counts near 1": {"every": "D", "before": 90, "after": 21, "size": 0},
    "regional, growth by equal amounts": {"additive": True, "growth": 1},
    "regional, 4 staggered launches": {"treated": 4, "stagger": 5},
    "regional, over a holiday never seen": {"before": 40, "holiday": 0.6},
    "regional, a discount seen once before": {"discount": once},
    "regional, a discount that drifts a little": {"discount": drifting, "treated": 5, "cities": 12},
    "national, weekly": {**NATION, "before": 110},
    "national, 78 weeks of a seasonal series": NATION,
    "national, monthly with growth": {**NATION, "every": "MS", "before": 48, "after": 6, "growth": 0.5},
    "national, over a holiday never seen": {**NATION, "before": 40, "holiday": 0.6, "launch": "2025-05-05"},
    "national, daily, over one never seen": {**DAILY, "before": 91, "holiday": 0.5},
    "national, daily, with no holiday": {**DAILY, "before": 91},
    "national, over a holiday seen once": {**NATION, "holiday": 0.6},
    "national, over a holiday seen twice": {**NATION, "before": 110, "holiday": 0.6},
    "national, into a season seen once": {**NATION, "before": 60, "season": 0, "high_season": 0.2},
    "national, into a season seen twice": {**NATION, "before": 110, "season": 0, "high_season": 0.2},
    "national, daily, over such a holiday": {**DAILY, "before": 800, "holiday": 0.5},
    "a first Christmas: +40%, control +20%": CHRISTMAS,
    "a first Christmas: +20%, control +5%": {**CHRISTMAS, "season_lifts": (0.2, 0.05)},
    "a first Christmas: +40%, control unmoved": {**CHRISTMAS, "season_lifts": (0.4, 0)},
    "a first Christmas, which moves nothing": {**CHRISTMAS, "season_lifts": (0, 0)},
    "a first Christmas, weekly": {**CHRISTMAS, "every": "W", "before": 32, "after": 5},
    "a first Christmas, launched late": {**CHRISTMAS, "launch": "2025-12-01", "after": 21},
    "a second Christmas": {**CHRISTMAS, "before": 420},
    "a third Christmas": {**CHRISTMAS, "before": 770},
}


def coverage(runs=200, word="", method=None):
    print(f"{'design':<44}{'covers':>8}{'mean error':>12}{'half-width':>12}{'refused':>9}")
    for name, design in DESIGNS.items():
        if word not in name:
            continue
        arrows = {"discount": "discount -> tv, sales", "season_lifts": "searches <-> sales"}
        model = dagkit.parse("; ".join([GRAPH, *(arrows[key] for key in arrows if key in design)]))
        alone = design.get("cities") == 1 and "season_lifts" not in design
        assumed = "season" if alone and design.get("before", 78) < YEAR[design.get("every", "W")] else ()
        random, found = seeded(name), []
        for _ in range(int(runs)):
            table, truth, baseline = drawn(random, **design)
            try:
                e = dagkit.estimate(model, table, method, assume_no=assumed).headline
            except dagkit.Refusal:
                continue
            found.append([e.low <= truth <= e.high, e.effect - truth, (e.high - e.low) / 2, baseline])
        covers, errors, widths, baselines = np.array(found).T
        figures = f"{100 * errors.sum() / baselines.sum():12.1f}{100 * np.median(widths / baselines):12.1f}"
        print(f"{name:<44}{covers.sum() / int(runs):8.1%}{figures}{int(runs) - len(found):9}", flush=True)


if __name__ == "__main__":
    coverage(*sys.argv[1:])
