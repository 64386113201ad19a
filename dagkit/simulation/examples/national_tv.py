"""Corrib Pantry, an invented snack-box firm, ran TV everywhere for four weeks, just as the busy season began.

TV lifts sign-ups by 10%. The season would have lifted them anyway, as it does searches and sign-ups abroad.
"""

import numpy as np
import pandas as pd

from dagkit.simulation.examples.noise import lingering

LIFT = 0.10
HISTORY, CAMPAIGN = 182, 28


def table(seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    day = np.arange(HISTORY + CAMPAIGN)
    tv = (day >= HISTORY).astype(int)
    season = 0.1 / (1 + np.exp((HISTORY - day) / 4))
    demand = np.exp(season + lingering(0.03 * random.normal(size=len(day)), 0.9))
    week = 1 + 0.08 * np.sin(2 * np.pi * day / 7)
    price = random.choice([24, 27, 30], len(day) // 7, p=[0.15, 0.25, 0.6]).repeat(7)
    own = np.exp(lingering(0.012 * random.normal(size=len(day)), 0.5))
    return pd.DataFrame(
        {
            "date": pd.date_range("2025-03-03", periods=len(day)),
            "tv": tv,
            "price": price,
            "category_searches": random.poisson(20_000 * demand),
            "signups_abroad": random.poisson(2_500 * demand * week),
            "site_visits": random.poisson(30_000 * demand * week * (1 + 0.25 * tv)),
            "signups": random.poisson(1_500 * demand * week * own * (30 / price) ** 0.5 * (1 + LIFT * tv)),
        }
    )
