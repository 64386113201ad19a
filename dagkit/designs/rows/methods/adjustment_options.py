"""The options of the methods that adjust for a set of variables."""

from dataclasses import dataclass

from dagkit.options import option


@dataclass(frozen=True)
class TermOptions:
    terms: str = option(
        "auto",
        str,
        "Learn each variable's shape from the data, or take straight lines for the textbook numbers.",
        choices=("auto", "linear"),
    )


@dataclass(frozen=True)
class ResidualOptions:
    residualise: bool | None = option(
        None, bool, "Correct by regression for the differences that matching or score bands leave."
    )


@dataclass(frozen=True)
class MatchingOptions:
    neighbours: int = option(1, int, "How many rows of the other arm to match to each row.", low=1, high=100)
    caliper: float | None = option(
        None, float, "The widest gap within a match, in standard deviations of the score's logit.", low=0
    )
    replace: bool = option(True, bool, "Let a row serve in several matches.")
    exact: tuple[str, ...] = option((), tuple, "Match only rows that agree on these variables.")
    distance: str = option("score", str, "What makes two rows near.", choices=("score", "mahalanobis"))


@dataclass(frozen=True)
class StrataOptions:
    strata: int = option(5, int, "How many bands to cut the score into.", low=2, high=100)


@dataclass(frozen=True)
class WeightOptions:
    weights: str = option(
        "inverse",
        str,
        "Weight by the inverse of the score, or towards the rows that could have been in either arm.",
        choices=("inverse", "overlap"),
    )


@dataclass(frozen=True)
class OutcomeOptions:
    outcome_model: str = option(
        "auto", str, "The form of the outcome's regression.", choices=("auto", "linear", "logit", "poisson")
    )


@dataclass(frozen=True)
class RegressionOptions:
    pooled: bool = option(
        False, bool, "Give the treatment's coefficient in one least-squares fit to all rows."
    )
