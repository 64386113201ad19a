"""An invented shop that sent a voucher to half of its quiet customers, at random."""

import numpy as np
import pandas as pd

from dagkit_estimators.core.rows import Array

_BASKET = 60


def effect(customers: pd.DataFrame) -> Array:
    """What the voucher adds to each customer's expected spend."""
    away, on_sale = customers["months_away"].to_numpy(), customers["sale_share"].to_numpy()
    return np.asarray(_BASKET * (0.01 + 0.5 * on_sale * (away > 6)))


def table(seed: int = 0, customers: int = 20_000) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "customer": [f"C{seed}{number:06d}" for number in range(customers)],
            "months_away": random.integers(2, 13, customers),
            "orders": 1 + random.poisson(random.gamma(2, 2, customers)),
            "sale_share": random.beta(1, 2, customers).round(2),
            "region": random.choice(["north", "south", "east", "west"], customers),
        }
    )
    voucher = random.random(customers) < 0.5
    usual = 0.6 * np.tanh(rows["orders"] / 8) * np.exp(-rows["months_away"] / 8)
    usual += 0.03 * (rows["region"] == "south")
    bought = random.random(customers) < usual + voucher * effect(rows) / _BASKET
    visited = bought | (random.random(customers) < 0.1 + 0.1 * voucher)
    spend = bought * random.gamma(6, _BASKET / 6, customers).round(2)
    return rows.assign(
        voucher=np.where(voucher, "yes", "no"), visited=np.where(visited, "yes", "no"), spend=spend
    )
