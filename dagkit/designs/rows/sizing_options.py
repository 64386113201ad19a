"""The options of `power` for a table of rows. They stand apart so that `--help` loads no NumPy."""

from dataclasses import dataclass

from dagkit.options import option


@dataclass(frozen=True)
class SizingOptions:
    rows: int | None = option(
        None,
        int,
        "How many rows the test would have in all. Default: as many as the table.",
        low=4,
        high=1e12,
    )
    effect: float | None = option(
        None, float, "Find the rows that this effect needs. For a rate, one point is 0.01."
    )
    lift: float | None = option(
        None, float, "The same, as a share of the past mean, such as 0.05.", low=-1, high=1
    )
    share: float = option(0.5, float, "The share that would be treated.", low=0.001, high=0.999)
    power: float = option(0.8, float, "The chance of detecting the effect.", low=0.51, high=0.999)
    level: float = option(0.95, float, "The level of the test's interval.", low=0.5, high=0.9999)
