"""Fresh graphs in which to choose the controls."""

from itertools import combinations
from random import Random

import dagkit

# Variables beside the treatment and the outcome, controls that the answer needs, and hidden variables.
LEVELS = {"easy": (3, 1, 0), "medium": (5, 2, 0), "hard": (7, 3, 1)}


def puzzle(level: str, seed: int) -> dagkit.Model:
    """A graph in which some controls work, and neither none nor all of them do."""
    random, (size, needed, hidden) = Random(seed), LEVELS[level]
    while True:
        model = _drawn(random, size, hidden)
        if model is None or dagkit.is_adjustment_set(model, candidates(model)):
            continue
        if min(map(len, dagkit.adjustment_sets(model)), default=0) >= needed:
            return model


def candidates(model: dagkit.Model) -> list[str]:
    barred = {*model.treatments, *model.outcomes, *model.unobserved}
    return sorted(node for node in model.graph.nodes if node not in barred)


def _drawn(random: Random, size: int, hidden: int) -> dagkit.Model | None:
    """None if a variable has fewer than two arrows, and so lies on no path."""
    order = random.sample("ABCDEFG"[:size], size)
    unobserved = order[:hidden]
    treated_at = random.randint(size // 2, size)
    order.insert(treated_at, "X")
    order.insert(random.randint(treated_at + 1, size + 1), "Y")
    others = [pair for pair in combinations(order, 2) if pair != ("X", "Y")]
    arrows = [("X", "Y"), *random.sample(others, 2 * size)]
    if any(sum(node in arrow for arrow in arrows) < 2 for node in order):
        return None
    return dagkit.build(arrows, treatment="X", outcome="Y", unobserved=unobserved)
