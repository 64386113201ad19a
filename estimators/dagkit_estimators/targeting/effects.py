"""Each row's effect of one arm against no treatment, and a score by which to check it.

The R-learner takes the controls out of the outcome and of the treatment, and regresses what is left of the
one on what is left of the other. A row's doubly robust score is its predicted effect plus its weighted
residual. The score is noisy, but its mean over any group is that group's effect, even if the prediction is
wrong. So scores can judge predictions and policies that came from other rows.

References: Nie and Wager (2021); Athey and Wager (2021) for the scores.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from dagkit_estimators.core.rows import Array
from dagkit_estimators.targeting.stack import Features, Stack, crossfit, nuisance, propensity

_TREE_ROWS = 40_000
_RARE = 0.02  # a chance of an arm below this, and below a fifth of its share, leaves no comparison


@dataclass(frozen=True)
class Effects:
    """Arrays have a row for each row, and a column for each arm but the untreated."""

    models: tuple[Stack, ...]
    predicted: Array  # from the other folds
    scores: Array
    received: Array  # the scores of the effect that each row did get, which is none in another arm
    precisions: Array  # roughly the inverse of each score's variance
    compared: Array  # whether rows like this one were seen in every arm


def learn(controls: Features, modifiers: Features, arm: Array, y: Array, weights: Array) -> Effects:
    """`arm` is 0 for the untreated. Each other arm is learned from its own rows and theirs."""
    arms = range(1, arm.max() + 1)
    models, predicted, residuals, precisions, odds = [], [], [], [], [np.ones(len(y))]
    for each in arms:
        z, used = (arm == each).astype(float), weights * np.isin(arm, (0, each))
        chance = propensity(controls, z, used).clip(1e-4, 1 - 1e-4)
        left, dose = y - nuisance(controls, y, used), z - chance
        noise = _noise(modifiers, left, used)
        effect, model = crossfit(modifiers, left / dose, used * dose**2 / noise)
        precisions.append(chance * (1 - chance) / noise**2)
        models.append(model)
        predicted.append(effect)
        residuals.append(left - dose * effect)
        odds.append(chance / (1 - chance))
    chances = np.column_stack(odds) / np.sum(odds, axis=0)[:, None]
    floor = np.minimum(_RARE, np.bincount(arm, weights) / weights.sum() / 5)
    inverse = (arm[:, None] == np.arange(len(odds))) / np.maximum(chances, floor)
    effects, corrections = (
        np.column_stack(predicted),
        (inverse[:, 1:] - inverse[:, :1]) * np.column_stack(residuals),
    )
    received = (arm[:, None] == arms) * effects + chances[:, 1:] * corrections
    compared = (chances >= floor).all(axis=1)
    for each, least in enumerate(floor):
        compared &= ~_never(controls, arm == each, least)
    return Effects(
        tuple(models),
        effects,
        effects + corrections,
        received,
        np.column_stack(precisions),
        compared,
    )


def _never(features: Features, given: Array, floor: float) -> Array:
    """The rows that a rule kept out of an arm. A blend of models rounds such an edge off.

    The tree is grown on some rows, and a leaf counts only if the arm is as rare among the others.
    """
    growing = np.arange(len(given)) % max(2, len(given) // _TREE_ROWS) == 0
    tree = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=16, min_samples_leaf=round(1.5 / floor), random_state=0
    )
    leaf = tree.fit(features.bins[growing], given[growing]).apply(features.bins)
    rare = [np.bincount(leaf, rows * (given - floor)) < 0 for rows in (growing, ~growing)]
    return np.asarray((rare[0] & rare[1])[leaf])


def _noise(features: Features, residuals: Array, weights: Array) -> Array:
    """The size of each row's residual that is to be expected, against the mean size.

    Without it, a few big spenders would drown what all the other rows show. Rows are weighted by the inverse
    of this, and not of its square, because the big spenders' effects are where the money is.
    """
    sizes = np.abs(residuals)
    if not (mean := np.average(sizes, weights=weights)):
        return np.ones(len(sizes))
    return np.asarray(np.maximum(nuisance(features, sizes, weights) / mean, 0.25))
