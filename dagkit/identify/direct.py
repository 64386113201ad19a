"""The direct effect: what the treatment does with its mediators held fixed.

Reference: Pearl (2009), Causality, theorem 5.3.1, the single-door criterion.
"""

from dataclasses import replace

from dagkit.identify.adjustment import AdjustmentSets
from dagkit.identify.question import Question
from dagkit.identify.strategies import Direct


def find_direct(question: Question) -> Direct | None:
    """None when there is no mediator, or no set separates the direct effect from the rest."""
    if len(question.treatments) > 1 or not question.mediators:
        return None
    graph = question.graph
    sets, total = (AdjustmentSets(replace(question, effect=effect)) for effect in ("direct", "total"))
    if (held := sets.find()) is None:
        return None
    mediators = graph.sorted(held & question.mediators)
    given = held - question.mediators
    to_mediators = AdjustmentSets(replace(question, outcomes=mediators, effect="total"))
    for controls in (given, given | (total.find() or given), given | (total.find("canonical") or given)):
        valid = (
            total.valid(controls) and sets.valid(controls.union(mediators)) and to_mediators.valid(controls)
        )
        if valid and controls <= question.earlier:
            return Direct(mediators, graph.sorted(controls), splits=True)
    return Direct(mediators, graph.sorted(given))
