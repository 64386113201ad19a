"""What an estimate is an estimate of."""

from dataclasses import dataclass
from typing import Literal

Population = Literal["treated", "everyone", "overlap", "compliers", "active"]
Quantity = Literal["total", "natural-direct", "controlled-direct", "association", "forecast"]
Measure = Literal["difference", "ratio", "odds-ratio"]

_TOTAL = {"treated": "ATT", "everyone": "ATE", "overlap": "ATO", "compliers": "LATE", "active": "lift"}


@dataclass(frozen=True)
class Estimand:
    """Whom an estimate is about, and on what scale. Money, comparisons and sentences are read from it.

    Attributes
    ----------
    population
        `overlap` is the rows that could have been in either arm, `compliers` those whom an instrument
        moves, and `active` the customers who have not left.
    quantity
        The total effect, a direct effect, or something that is not causal: an association or a forecast.
    scale
        A `difference` between two arms, or a `slope` for each unit of a continuous treatment.
    aggregate
        The `mean` over the population, or the `sum` over it.
    restriction
        The part of the population that is left, when some of it could not be compared.
    measure
        How the two outcomes are compared: by their `difference`, or by the `ratio` of their means or odds.
    log_outcome, log_treatment
        Whether each is in logarithms. With both, the effect is an elasticity.
    """

    population: Population
    quantity: Quantity = "total"
    scale: Literal["difference", "slope"] = "difference"
    aggregate: Literal["mean", "sum"] = "mean"
    restriction: str | None = None
    measure: Measure = "difference"
    log_outcome: bool = False
    log_treatment: bool = False

    @property
    def null(self) -> float:
        """The figure that means no effect."""
        return 0.0 if self.measure == "difference" else 1.0

    @property
    def causal(self) -> bool:
        return self.quantity not in ("association", "forecast")

    @property
    def label(self) -> str:
        """The short name, such as ATT."""
        return {
            "total": _TOTAL[self.population],
            "natural-direct": "NDE on the treated" if self.population == "treated" else "NDE",
            "controlled-direct": "CDE",
            "association": self.scale,
            "forecast": "chance of buying",
        }[self.quantity]

    def __str__(self) -> str:
        return f"{self.label} ({self.restriction})" if self.restriction else self.label
