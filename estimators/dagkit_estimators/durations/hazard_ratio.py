"""The marginal hazard ratio: Cox's model with the treatment alone, on weighted rows, over all follow-up.

Beside its weight for the treatment, a row has one for censoring: its arm's chance of still being followed,
divided by its own. That weight is brought up to date a few times, and is held from the horizon on.

References: Hernán, Brumback and Robins (2000); Lin and Wei (1989) for the variance.
"""

import math
from itertools import pairwise

import numpy as np

from dagkit_estimators.core.rows import Array, MemoryRows
from dagkit_estimators.core.variance import Effect, sandwich
from dagkit_estimators.durations.censoring import LARGEST_WEIGHT, Uncensored
from dagkit_estimators.durations.cox import onwards, relative_hazard, tied_share
from dagkit_estimators.durations.curves import Population
from dagkit_estimators.durations.follow_up import Arm

_UPDATES = 8
_MOST_TIMES = 2_000
_RUNAWAY = 12  # a logarithm beyond which the ratio is zero or infinite


def log_hazard_ratio(
    found: Uncensored, arms: list[Arm], terms: Array, population: Population, cluster: Array | None
) -> Effect | None:
    """None where an arm has no event while the other has rows at risk."""
    pair = [arms[at] for at in population.arms]
    edges = np.unique(np.concatenate([arm.time for arm in pair]))
    edges = edges[:: math.ceil(len(edges) / _MOST_TIMES)]
    # Where each arm's rows with each time begin, and the times at which the weights change.
    firsts = [np.append(np.searchsorted(arm.time, edges), len(arm.rows)) for arm in pair]
    changes = np.searchsorted(edges, np.linspace(0, found.times[-1], _UPDATES + 1))
    pieces = list(pairwise(np.unique([*changes, len(edges)]).tolist()))

    at_risk, events, counts = np.zeros((3, 2, len(edges)))
    places, staged = [], []
    for line, (arm, first) in enumerate(zip(pair, firsts, strict=True)):
        weight, model = population.weights[line, arm.rows], found.censoring[population.arms[line]]
        # Stabilised: each arm keeps its own size.
        weight = weight * arm.weight.sum() / weight.sum()
        rate, place = (
            relative_hazard(model.coefficients, terms)[arm.rows],
            np.arange(len(edges)).repeat(np.diff(first)),
        )
        counts[line] = np.bincount(place, arm.event & (weight > 0), len(edges))
        places.append(place)
        for start, end in pieces:
            middle, rows = (
                min((edges[start] + edges[end - 1]) / 2, found.times[-1]),
                slice(first[start], None),
            )
            own = np.minimum(
                rate[rows] * np.interp(middle, found.times, model.baseline), math.log(LARGEST_WEIGHT)
            )
            usual = arm.censoring[np.searchsorted(arm.time[arm.starts], middle)]
            now = weight[rows] * np.exp(own - usual)
            at_risk[line, start:end] = onwards(np.bincount(place[rows], now, len(edges)))[start:end]
            events[line, start:end] = np.bincount(place[rows], now * arm.event[rows], len(edges))[start:end]
            staged.append((line, start, end, rows, now))

    gone, total = tied_share(counts.sum(axis=0)), events.sum(axis=0)
    at_risk, log = at_risk - gone * events, 0.0
    for _ in range(50):
        rates = at_risk * [[1], [math.exp(log)]]
        size = np.maximum(rates.sum(axis=0), 1e-300)
        share = rates[1] / size
        information = total @ (share * (1 - share))
        if information <= 0 or abs(log) > _RUNAWAY:
            return None
        log += (step := float(np.clip((events[1].sum() - total @ share) / information, -1, 1)))
        if abs(step) < 1e-10:
            break

    influence = np.zeros(population.weights.shape[1])
    for line, start, end, rows, now in staged:
        during = np.zeros(len(edges))
        during[start:end] = 1
        expected = during * (line - share) * math.exp(line * log) * total / size
        place, ended = places[line][rows], during * (line - share) + gone * expected
        influence[pair[line].rows[rows]] += now * (
            pair[line].event[rows] * ended[place] - expected.cumsum()[place]
        )
    columns = {"influence": influence / information, "weight": population.weights.sum(axis=0)}
    spread = sandwich(
        MemoryRows.of(columns | ({} if cluster is None else {"cluster": cluster})),
        lambda block: (block["influence"][:, None], block["weight"]),
        None if cluster is None else "cluster",
    )
    return Effect(log, math.sqrt(spread.covariance(1)[0, 0]), spread.dof)
