"""Fresh graphs in which to choose the controls."""

from itertools import combinations
from random import Random

import dagkit

SIZES = {"easy": 3, "medium": 5, "hard": 7}  # variables beside the treatment and the outcome


def puzzle(level: str, seed: int) -> dagkit.Model:
    """A graph in which some controls work, and neither none nor all of them do."""
    random = Random(seed)
    while True:
        model = _drawn(random, SIZES[level], hidden=level == "hard")
        if (
            model
            and dagkit.adjustment_set(model, "minimal")
            and not dagkit.is_adjustment_set(model, candidates(model))
        ):
            return model


def candidates(model: dagkit.Model) -> list[str]:
    barred = {*model.treatments, *model.outcomes, *model.unobserved}
    return sorted(node for node in model.graph.nodes if node not in barred)


def _drawn(random: Random, size: int, *, hidden: bool) -> dagkit.Model | None:
    """None if a variable has fewer than two arrows, and so lies on no path."""
    order = random.sample("ABCDEFG"[:size], size)
    unobserved = order[:1] if hidden else []
    treated_at = random.randint(size // 2, size)
    order.insert(treated_at, "X")
    order.insert(random.randint(treated_at + 1, size + 1), "Y")
    others = [pair for pair in combinations(order, 2) if pair != ("X", "Y")]
    arrows = [("X", "Y"), *random.sample(others, size + 3 + size // 5)]
    if any(sum(node in arrow for arrow in arrows) < 2 for node in order):
        return None
    return dagkit.build(arrows, treatment="X", outcome="Y", unobserved=unobserved)
