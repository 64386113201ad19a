"""Corrib Pantry, an invented snack-box firm, ran TV in three cities for four weeks.

TV lifts their orders by 12%, and those of Drogheda, which gets Dublin's channels, by 6%. The three also had
deeper discounts during the campaign, and demand was rising everywhere.
"""

import numpy as np
import pandas as pd

from dagkit.simulation.examples.noise import lingering

LIFT = 0.12
TREATED = ("Cork", "Dublin", "Galway")
HISTORY, CAMPAIGN = 182, 28
# Orders on an ordinary day.
CITIES = {
    "Dublin": 1900, "Cork": 1100, "Galway": 700, "Belfast": 1300, "Limerick": 720, "Derry": 640,
    "Waterford": 560, "Drogheda": 450, "Dundalk": 440, "Lisburn": 480, "Bangor": 500, "Ennis": 360,
    "Carlow": 350, "Kilkenny": 380, "Tralee": 340, "Newry": 390, "Portlaoise": 320, "Athlone": 330,
    "Mullingar": 310, "Letterkenny": 300, "Wexford": 320, "Sligo": 300, "Clonmel": 280, "Ballymena": 370,
    "Coleraine": 330, "Omagh": 290, "Tullamore": 260, "Killarney": 250, "Castlebar": 240,
    "Enniskillen": 250,
}  # fmt: skip


def table(seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    day = np.arange(HISTORY + CAMPAIGN)[:, None]
    names, shape = np.array([*CITIES]), (len(day), len(CITIES))
    on_air = day >= HISTORY
    tv = on_air & np.isin(names, TREATED)
    reach = tv + 0.5 * (on_air & (names == "Drogheda"))

    mood = lingering(0.012 * random.normal(size=day.shape), 0.95)
    patterns = np.hstack(
        [0.07 * np.sin(2 * np.pi * day / 7), 0.1 * np.sin(2 * np.pi * (day - 130) / 365), mood]
    )
    demand = patterns @ random.normal(1, 0.25, (3, len(names)))
    demand += lingering(0.015 * random.normal(size=shape), 0.6)
    offers = random.choice([0, 5, 10], (len(day) // 7, len(names)), p=[0.7, 0.2, 0.1]).repeat(7, axis=0)
    discount = np.where(tv, 10, offers)
    usual = np.array([*CITIES.values()]) * np.exp(demand)
    columns = {
        "tv": tv.astype(int),
        "discount": discount,
        "brand_searches": random.poisson(0.8 * usual * (1 + 0.4 * reach)),
        "orders": random.poisson(usual * (1 + 0.008 * discount) * (1 + LIFT * reach)),
    }
    dates = pd.date_range("2025-03-03", periods=len(day)).repeat(len(names))
    keys = {"city": np.tile(names, len(day)), "date": dates}
    return pd.DataFrame(keys | {name: values.ravel() for name, values in columns.items()})
