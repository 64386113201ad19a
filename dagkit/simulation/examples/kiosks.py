"""An invented chain put self-order kiosks in 90 of its 120 stores, in three waves.

A kiosk adds 4 to a store's sales in its first month, and 2 more with each month after that.
"""

import numpy as np
import pandas as pd

FIRST, GROWTH = 4, 2
STORES, MONTHS = 120, 12
WAVES = (4, 6, 8, MONTHS)  # the months from which each quarter of the stores has a kiosk


def table(seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    location, age = random.normal(size=STORES), random.integers(1, 21, STORES)
    priority = location - (age - 10) / 8 + 2 * random.normal(size=STORES)
    launch = np.repeat(WAVES, STORES // len(WAVES))[np.argsort(np.argsort(-priority))]
    store, month = np.indices((STORES, MONTHS)).reshape(2, -1)
    kiosk = month >= launch[store]
    usual = 200 + 25 * location[store] + 8 * np.sin(month / 2) + (12 - age[store]) * month / 4
    effect = kiosk * (FIRST + GROWTH * (month - launch[store]))
    return pd.DataFrame(
        {
            "store": [f"S{number + 1:03}" for number in store],
            "month": pd.date_range("2025-01-01", periods=MONTHS, freq="MS")[month],
            "store_age": age[store],
            "kiosk": 1 * kiosk,
            "queue": (9 - effect / 4 + random.normal(0, 0.5, len(store))).round(1),
            "sales": (usual + effect + random.normal(0, 3, len(store))).round(1),
        }
    )
