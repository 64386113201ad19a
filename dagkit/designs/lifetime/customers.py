"""Customer by customer: the table, the segments, and how the ranking differs from a conventional one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dagkit.designs.lifetime.scenarios import Planner
from dagkit.progress import working
from dagkit_estimators.lifetime import checks, policies
from dagkit_estimators.lifetime.panel import Array
from dagkit_estimators.lifetime.value import Outlook

SEGMENTS = (
    "low baseline, low response",
    "low baseline, high response",
    "high baseline, low response",
    "high baseline, high response",
)
PLOTTED = 1_500


@dataclass(frozen=True)
class Customers:
    planner: Planner
    ids: pd.Index
    unit: str
    channels: tuple[str, ...]
    conventional: Array  # each one's value by the model that knows nothing of marketing

    @property
    def outlook(self) -> Outlook:
        return self.planner.forecast.outlook

    @cached_property
    def baseline(self) -> Array:
        return self.outlook.chances[:, 0]

    @cached_property
    def lifts(self) -> Array:
        return np.asarray(
            self.outlook.chances[:, 2 ** np.arange(len(self.channels))] - self.baseline[:, None]
        )

    @cached_property
    def response(self) -> Array:
        return np.asarray(self.outlook.latents[:, 1:].mean(axis=1))

    @cached_property
    def potential(self) -> Array:
        """What contact in every period would add, before its cost."""
        return np.asarray(self.planner.values[:, -1] - self.planner.values[:, 0])

    @cached_property
    def segment(self) -> Array:
        return np.asarray(
            2 * (self.baseline > np.median(self.baseline)) + (self.response > np.median(self.response))
        )

    def segments(self) -> list[dict[str, Any]]:
        planner, found = self.planner, []
        for code in reversed(np.unique(self.segment)):
            rows = self.segment == code
            found.append(
                {
                    "segment": SEGMENTS[code],
                    "customers": int(rows.sum()),
                    "active": self.outlook.active[rows].mean(),
                    "baseline": self.baseline[rows].mean(),
                    "lift": dict(zip(self.channels, self.lifts[rows].mean(axis=0), strict=True)),
                    "contact_rate": planner.today[rows].mean(),
                    "best_rate": planner.best[rows].mean(),
                    "increment": planner.worth(planner.today * rows[:, None], 0 * planner.today),
                }
            )
        return found

    def ranking(self) -> dict[str, Any]:
        """The two orders compared, by what contacting from the top down would add."""
        ours, theirs = _ranks(self.potential), _ranks(self.conventional)
        fifth = len(ours) // 5
        steps = np.linspace(0, len(ours), 51).astype(int)

        def curve(ranks: Array) -> Array:
            return np.concatenate([[0], np.cumsum(self.potential[np.argsort(ranks)])])

        best, usual = curve(ours), curve(theirs)
        return {
            "correlation": np.corrcoef(ours, theirs)[0, 1],
            "shared_top_fifth": ((ours <= fifth) & (theirs <= fifth)).sum() / fifth,
            "top_fifth_gain": best[fifth],
            "conventional_top_fifth_gain": usual[fifth],
            "curve": {"share": steps / len(ours), "gain": best[steps], "conventional": usual[steps]},
        }

    def points(self) -> pd.DataFrame:
        """Enough customers for a picture."""
        columns = {"baseline": self.baseline, "responsiveness": self.response, "segment": self.segment}
        return pd.DataFrame(columns).iloc[self.planner.forecast.panel.sample(PLOTTED)]

    def table(self) -> pd.DataFrame:
        return self._table.copy()

    @cached_property
    def _table(self) -> pd.DataFrame:
        planner, forecast = self.planner, self.planner.forecast
        shares = policies.shares(planner.today)
        with working("Finding each customer's intervals"):
            ends = forecast.intervals(shares)
        columns: dict[str, Any] = {"active": self.outlook.active}

        def add(name: str, mean: Array, low_high: Array) -> None:
            columns.update(
                {name: mean, f"{name}_low": low_high.min(axis=0), f"{name}_high": low_high.max(axis=0)}
            )

        tags = [f"_{name}" for name in self.channels] if len(self.channels) > 1 else [""]
        add("baseline", self.baseline, ends["baseline"])
        for channel, tag in enumerate(tags):
            add(f"responsiveness{tag}", self.outlook.latents[:, 1 + channel], ends["response"][:, :, channel])
            add(f"lift{tag}", self.lifts[:, channel], ends["lift"][:, :, channel])
        earns, charged = planner.money.earns, planner.today @ planner.charges
        without, marketed = planner.values[:, 0], (shares * planner.values).sum(axis=1) - charged
        add("value_without", without, ends["without"] * earns)
        add("value_with", marketed, ends["with"] * earns - charged)
        add("increment", marketed - without, ends["increment"] * earns - charged)
        add("potential", self.potential, ends["always"] * earns)
        for channel, tag in enumerate(tags):
            columns[f"contact_rate{tag}"] = planner.today[:, channel]
            columns[f"best_rate{tag}"] = planner.best[:, channel]
        columns |= {
            "segment": pd.Categorical.from_codes(self.segment, SEGMENTS),
            "rank": _ranks(self.potential),
            "conventional_value": self.conventional,
            "conventional_rank": _ranks(self.conventional),
            "extrapolated": ~checks.switchers(forecast.panel).all(axis=1),
        }
        return with_ids(columns, self.unit, self.ids)


def with_ids(columns: dict[str, Any], unit: str, ids: pd.Index) -> pd.DataFrame:
    """The columns after the customers' keys, which are whole numbers again where they were written so."""
    whole = ids.str.fullmatch(r"0|[1-9][0-9]{0,14}").all()
    frame = pd.DataFrame(columns)
    frame.insert(0, unit, ids.astype("int64") if whole else ids, allow_duplicates=True)
    return frame.iloc[frame.iloc[:, 0].argsort()].reset_index(drop=True) if whole else frame


def _ranks(values: Array) -> Array:
    """1 for the largest."""
    return np.argsort(np.argsort(-values, kind="stable")) + 1
