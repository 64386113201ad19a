"""Learners for cross-fitting. Each takes a response and a fold, and predicts the rows that it did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

from dagkit_estimators.design import Design
from dagkit_estimators.failures import Unsupported
from dagkit_estimators.glm import Response, fit
from dagkit_estimators.rows import Array, Block, MemoryRows

Splits = Sequence[tuple[Array, Array]]  # for each fold, the rows to learn from and the rows to predict

_FEWEST_FOR_TREES = 200
_MOST_FOR_TREES = 200_000


class Learner(Protocol):
    def __call__(self, columns: Block, features: Array, response: Response, splits: Splits) -> Array:
        """For every row, the response's mean as learned without the row's fold."""


@dataclass(frozen=True)
class TermsAndTrees:
    """A regression on the design's terms, then boosted trees on what it leaves.

    Trees alone approach a smooth curve too slowly for the interval to hold in a few thousand rows.
    Here they count only as far as they improve the prediction of rows that they have not seen.
    """

    design: Design

    def __call__(self, columns: Block, features: Array, response: Response, splits: Splits) -> Array:
        observed, used = columns[response.name], response.used(columns)
        rows, unit = MemoryRows.of(columns), float(observed.std()) if response.family == "linear" else 1.0
        base, extra, model = np.empty(len(observed)), np.zeros(len(observed)), None
        for learn, predict in splits:
            part = MemoryRows.of({name: values[learn] for name, values in columns.items()})
            model = fit(part, self.design, Response(response.name, response.family), model, rough=True)
            linear = np.concatenate([self.design.matrix(block) @ model.coefficients for block in rows.blocks])
            base[predict] = linear[predict]
            if len(learn) >= _FEWEST_FOR_TREES and unit:
                learn = learn[:_MOST_FOR_TREES]
                mean, slope = response.curve(linear[learn])
                # Equal variance, or a yes/no response would be learned only near one half.
                steps = (observed[learn] - mean) / _spread(slope) / unit
                trees = _boosting(HistGradientBoostingRegressor).fit(features[learn], steps)
                extra[predict] = (
                    trees.predict(features[predict]) * unit / _spread(response.curve(base[predict])[1])
                )
        mean, slope = response.curve(base)
        length = (used * slope) @ extra**2
        trust = np.clip((used * (observed - mean)) @ extra / length, 0, 1) if length else 0.0
        return response.curve(base + trust * extra)[0]


def _spread(variance: Array) -> Array:
    return np.asarray(np.sqrt(np.maximum(variance, 0.01)))


@dataclass(frozen=True)
class Estimators:
    """Scikit-learn estimators, cloned and never fitted in place. `fallback` does what neither can."""

    regressor: Any
    classifier: Any
    fallback: Learner

    def __call__(self, columns: Block, features: Array, response: Response, splits: Splits) -> Array:
        yes_no = response.family == "logit" and self.classifier is not None
        estimator = self.classifier if yes_no else self.regressor
        if estimator is None:
            return self.fallback(columns, features, response, splits)
        observed = columns[response.name]
        predicted = np.empty(len(observed))
        for learn, predict in splits:
            if np.ptp(observed[learn]) == 0:
                predicted[predict] = observed[learn[0]]
                continue
            try:
                model = _seeded(estimator).fit(features[learn], observed[learn])
                rows = features[predict]
                predicted[predict] = (
                    model.predict_proba(rows)[:, 1] if yes_no else np.ravel(model.predict(rows))
                )
            except (ValueError, TypeError) as error:
                raise _failed(response.name, " ".join(str(error).split())[:200]) from None
        if not np.isfinite(predicted).all():
            raise _failed(response.name, "it predicted values that are not finite")
        return predicted


def named(name: str, fallback: Learner) -> Estimators:
    """The learner called `boosting` or `forest`."""
    if name == "boosting":
        return Estimators(
            _boosting(HistGradientBoostingRegressor), _boosting(HistGradientBoostingClassifier), fallback
        )
    forest = {"min_samples_leaf": 10, "max_features": 0.5}
    return Estimators(RandomForestRegressor(**forest), RandomForestClassifier(**forest), fallback)


def given(estimators: Sequence[Any], fallback: Learner) -> Estimators | None:
    """The user's regressor, classifier or one of each. None when they are something else."""
    if not all(hasattr(one, "get_params") and not isinstance(one, type) for one in estimators):
        return None
    classifiers = [one for one in estimators if hasattr(one, "predict_proba")]
    regressors = [one for one in estimators if hasattr(one, "predict") and one not in classifiers]
    if (
        len(classifiers) > 1
        or len(regressors) > 1
        or not 0 < len(classifiers + regressors) == len(estimators)
    ):
        return None
    if any(hasattr(one, "__sklearn_tags__") and is_classifier(one) for one in regressors):
        return None  # labels without probabilities are no score
    return Estimators(next(iter(regressors), None), next(iter(classifiers), None), fallback)


def _boosting(kind: Any) -> Any:
    return kind(
        max_iter=300, max_leaf_nodes=15, early_stopping=True, n_iter_no_change=8, tol=0, random_state=0
    )


def _seeded(estimator: Any) -> Any:
    """A fresh copy, with a fixed seed wherever the user set none, so that the answer repeats."""
    copy = clone(estimator)
    unset = [
        key for key, value in copy.get_params().items() if key.endswith("random_state") and value is None
    ]
    return copy.set_params(**dict.fromkeys(unset, 0))


def _failed(name: str, why: str) -> Unsupported:
    advice = "it is given an array of standardised numbers and 0/1 indicators; or leave `learner` out"
    return Unsupported("bad-option", f"the learner could not model `{name}`: {why}", advice, (name,))
