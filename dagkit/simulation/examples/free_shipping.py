"""An invented shop that offered free shipping, during a trial, mostly to its busiest customers."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

LIFT = 0.05  # in every customer's chance of converting


def table(seed: int = 0, customers: int = 20_000) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(columns(seed, customers))


def columns(seed: int = 0, customers: int = 20_000) -> dict[str, NDArray[Any]]:
    random = np.random.default_rng(seed)
    tier = random.choice(3, customers, p=[0.5, 0.3, 0.2])
    sessions = 1 + random.poisson(random.gamma(4, 1 + 0.4 * tier))
    purchases = random.poisson(1 + tier + 0.25 * sessions)
    offered = random.logistic(size=customers) < -2.3 + 0.45 * tier + 0.12 * sessions + 0.13 * purchases
    chance = 0.05 + 0.05 * tier + 0.3 * np.tanh(sessions / 15) + 0.2 * np.tanh(purchases / 10)
    converted = random.random(customers) < chance + LIFT * offered
    return {
        "plan": np.array(["basic", "plus", "premium"])[tier],
        "sessions": sessions,
        "yearly_purchases": purchases,
        "free_shipping": np.where(offered, "yes", "no"),
        "converted": np.where(converted, "yes", "no"),
    }
