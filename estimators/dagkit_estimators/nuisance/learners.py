"""Learners for cross-fitting. Each takes a response and a fold, and predicts the rows that it did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from scipy.optimize import nnls
from sklearn.base import clone, is_classifier
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from dagkit_estimators.core.design import Design
from dagkit_estimators.core.failures import Unsupported
from dagkit_estimators.core.glm import Fit, Response, fit
from dagkit_estimators.core.rows import BLOCK_ROWS, Array, Block, MemoryRows
from dagkit_estimators.core.threads import in_order

Splits = Sequence[tuple[Array, Array]]  # for each fold, the rows to learn from and the rows to predict

_FEWEST_TO_BLEND = 200
_MOST_FOR_TREES = 200_000  # rows to learn from
_MOST_FOR_KERNEL = 10_000


class Learner(Protocol):
    def __call__(self, columns: Block, features: Array, response: Response, splits: Splits) -> Array:
        """For every row, the response's mean as learned without the row's fold."""


@dataclass(frozen=True)
class Blend:
    """A regression on the design's terms, moved toward two other learners as far as unseen rows bear out.

    One adds boosted trees to that regression, for steps and many-way products. The other adds a kernel
    ridge to straight lines, for smooth surfaces. Trees alone learn a curve too slowly for an honest interval.

    Reference: Breiman (1996), stacked regressions.
    """

    design: Design

    def __call__(self, columns: Block, features: Array, response: Response, splits: Splits) -> Array:
        observed, used = columns[response.name], response.used(columns)
        whole, plain = (
            Response(response.name, response.family),
            Design.of(MemoryRows.of(columns), self.design.variables),
        )

        def learned(split: tuple[Array, Array]) -> Array:
            """The three predictors of a fold's rows."""
            learn, predict = split
            seen, at = _rows(columns, learn), np.concatenate([learn[:_MOST_FOR_TREES], predict])
            straight = fit(seen, plain, whole, rough=True)
            shaped = fit(seen, self.design, whole, rough=True) if self.design.added else straight
            lines, curves = np.hstack(_rows(columns, at).map(partial(_predictors, straight, shaped)))
            found = np.tile(curves[-len(predict) :], (3, 1))
            if len(learn) >= _FEWEST_TO_BLEND:
                task = features[at], observed[at[: -len(predict)]], response
                # Folds run side by side, which gains more than threads within each small tree.
                with threadpool_limits(1, "openmp"):
                    found[1] = _corrected(_boosting(HistGradientBoostingRegressor), curves, *task)
                found[2] = _corrected(_kernel_ridge(), lines, *task, most=_MOST_FOR_KERNEL)
            return found

        predictors = np.empty((3, len(observed)))
        with in_order(learned, splits) as results:
            for (_, predict), found in zip(splits, results, strict=True):
                predictors[:, predict] = found
        base, boosted, smooth = predictors
        mean, slope = response.curve(base)
        moves, spread = np.column_stack([boosted - base, smooth - base]), _spread(slope)
        trust = nnls(moves * (used * spread)[:, None], used * (observed - mean) / spread)[0]
        return response.curve(base + moves @ trust / max(trust.sum(), 1))[0]


def _rows(columns: Block, at: Array) -> MemoryRows:
    return MemoryRows.of({name: values[at] for name, values in columns.items()})


def _predictors(straight: Fit, shaped: Fit, block: Block) -> Array:
    """Both linear predictors. A term that few rows taught can run wild, so far-out rows lean on the lines."""
    lines = straight.design.matrix(block) @ straight.coefficients
    if shaped is straight:
        return np.array([lines, lines])
    matrix = shaped.design.matrix(block)
    doubt = np.maximum(matrix.quadratic(shaped.bread), 1)
    return np.array([lines, lines + (matrix @ shaped.coefficients - lines) / doubt])


def _corrected(
    model: Any,
    predictor: Array,
    features: Array,
    observed: Array,
    response: Response,
    most: int | None = None,
) -> Array:
    """The predictor of the rows after those observed, plus what the model learns from the residuals."""
    count, (mean, slope) = len(observed), response.curve(predictor)
    # Equal variance, or a yes/no response would be learned only near one half.
    residuals = (observed - mean[:count]) / _spread(slope[:count])
    unit = residuals.std() or 1.0
    model.fit(features[:count][:most], residuals[:most] / unit)
    learned = [
        model.predict(features[at : at + BLOCK_ROWS]) for at in range(count, len(features), BLOCK_ROWS)
    ]
    return np.asarray(predictor[count:] + np.concatenate(learned) * unit / _spread(slope[count:]))


def _spread(variance: Array) -> Array:
    return np.asarray(np.sqrt(np.maximum(variance, 0.01)))


def _kernel_ridge() -> Any:
    return make_pipeline(Nystroem(n_components=80, random_state=0), RidgeCV(np.logspace(-2, 3, 6)))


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
