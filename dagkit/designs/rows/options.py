"""The options that several methods for rows share. A method's own are in its file."""

from dataclasses import dataclass

from dagkit.options import option


@dataclass(frozen=True)
class Conventions:
    """Everything that `terms=` decides. The defaults are dagkit's, and `TEXTBOOK` gives R's numbers."""

    learn_terms: bool = True  # use the shrunk model of `dagkit_estimators.nuisance`, or else straight lines
    logit_outcome: bool = True  # for a yes/no outcome with enough events, or else least squares
    stable_weights: bool = True  # taper or tilt the weights, or else take them from the score as they are
    small_sample: bool = True  # correct variances for leverage and heavy tails, and use Hotelling's values
    correct_strata: bool = True  # by regression
    neighbours: int = 4  # the most matches for a row, when the user gives no number
    drop_far_rows: bool = True  # those far beyond the other arm's range
    fewest_in_level: int = 10  # an instrument's rarer levels are pooled: their variance is mostly noise


TEXTBOOK = Conventions(False, False, False, False, False, 1, False, 1)


@dataclass(frozen=True)
class TermOptions:
    terms: str = option(
        "auto",
        str,
        "Learn each variable's shape from the data, or take straight lines for the textbook numbers.",
        choices=("auto", "linear"),
    )

    @property
    def conventions(self) -> Conventions:
        return TEXTBOOK if self.terms == "linear" else Conventions()


@dataclass(frozen=True)
class SegmentOptions:
    by: tuple[str, ...] = option(
        (), tuple, "Also give the effect within each value or band of one variable, or of two."
    )


@dataclass(frozen=True)
class ResidualOptions:
    residualise: bool | None = option(
        None, bool, "Correct by regression for the differences that matching or score bands leave."
    )


@dataclass(frozen=True)
class OutcomeOptions:
    outcome_model: str = option(
        "auto", str, "The form of the outcome's regression.", choices=("auto", "linear", "logit", "poisson")
    )


@dataclass(frozen=True)
class InstrumentOptions:
    instruments: tuple[str, ...] = option((), tuple, "Use only these of the graph's instruments.")
    liml: bool = option(False, bool, "Use LIML, which is less biased with many weak instruments.")
