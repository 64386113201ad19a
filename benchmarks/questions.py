"""How often dagkit asks about clusters: in tables whose groups were treated whole, and in honest ones.

Run `python benchmarks/questions.py [TABLES]`. The grouping column has a meaningless header, and stands
among other columns that the graph does not name.
"""

import sys

import numpy as np
import pandas as pd

import dagkit
from dagkit.data.questions import Unanswered

MODEL = dagkit.parse("treatment: email; outcome: spend; age, region -> email, spend; email -> spend")
ROWS = 3_000

# For each scenario: groups, how the treatment is assigned, the outcome's intraclass correlation, its kind.
SCENARIOS = {
    "40 stores, whole": (40, "whole", 0.3, "normal"),
    "40 stores, whole, faint differences": (40, "whole", 0.05, "normal"),
    "8 stores, whole": (8, "whole", 0.3, "normal"),
    "1,000 customers, whole": (1_000, "whole", 0.5, "normal"),
    "40 stores, whole, yes/no outcome": (40, "whole", 0.3, "binary"),
    "40 stores, whole, skewed outcome": (40, "whole", 0.3, "skewed"),
    "40 stores, each with its own price": (40, "price", 0.3, "normal"),
    "100 stores, 15% of rows crossed": (100, "crossed", 0.3, "normal"),
    "honest: by row, stores differ": (40, "row", 0.3, "normal"),
    "honest: by row, skewed outcome": (300, "row", 0.3, "skewed"),
    "honest: by row within regions": (40, "region", 0.3, "normal"),
    "honest: whole, but stores are alike": (40, "whole", 0.0, "normal"),
}


def table(groups: int, assigned: str, correlation: float, kind: str, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    store = rng.choice(groups, ROWS, p=rng.dirichlet(np.full(groups, 5.0)))
    region, age = store % 4, rng.integers(18, 80, ROWS)
    whole = (rng.permutation(groups) % 2)[store]
    email = {
        "whole": whole,
        "price": rng.normal(10, 2, groups).round(2)[store],
        "crossed": whole ^ (rng.random(ROWS) < 0.15),
        "row": rng.random(ROWS) < 0.2 + age / 200,
        "region": rng.random(ROWS) < np.array([0.1, 0.8, 0.3, 0.9])[region],
    }[assigned] * 1
    noise = np.sqrt(correlation) * rng.normal(size=groups)[store]
    noise += np.sqrt(1 - correlation) * rng.normal(size=ROWS) + age / 100 + (region == 1)
    spend = {"normal": noise, "binary": 1 * (noise > 1.5), "skewed": np.exp(noise)}[kind]
    return pd.DataFrame(
        {
            f"c{seed}": store if seed % 2 else np.char.add("s", store.astype(str)),
            "email": email,
            "spend": spend,
            "age": age,
            "region": np.array(list("NESW"))[region],
            "opened": (email > email.mean()) & (rng.random(ROWS) < 0.5),
            "rounded": spend.round(1),
            "day": rng.integers(60, size=ROWS),
        }
    )


def asked(rows: pd.DataFrame) -> bool:
    try:
        dagkit.estimate(MODEL, rows, "regression", terms="linear")
    except Unanswered:
        return True
    except dagkit.Refusal:
        pass
    return False


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    for name, scenario in SCENARIOS.items():
        share = np.mean([asked(table(*scenario, seed)) for seed in range(count)])
        print(f"{name:40}{share:7.1%}", flush=True)
