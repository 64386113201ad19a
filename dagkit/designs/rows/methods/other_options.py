"""Options of `iv` and `dml`. This module loads no numerical library, because `--help` reads it."""

from dataclasses import dataclass

from dagkit.options import option

LEARNERS = ("auto", "boosting", "forest")


@dataclass(frozen=True)
class InstrumentOptions:
    instruments: tuple[str, ...] = option((), tuple, "Use only these of the graph's instruments.")
    liml: bool = option(False, bool, "Use LIML, which is less biased with many weak instruments.")


@dataclass(frozen=True)
class LearnerOptions:
    learner: object = option(
        "auto", object, f"One of {', '.join(LEARNERS)}; in Python also any scikit-learn estimator."
    )
    folds: int = option(5, int, "Parts into which the rows are split for cross-fitting.", low=2, high=20)
