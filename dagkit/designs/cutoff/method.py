"""The method for a cutoff. This module loads no numerical library, because `--help` reads it."""

from collections.abc import Sequence
from dataclasses import dataclass

from dagkit.designs.protocol import Method
from dagkit.graph.model import Model
from dagkit.graph.rule import Rule
from dagkit.identify.strategies import Adjustment
from dagkit.options import option


@dataclass(frozen=True)
class CutoffOptions:
    bandwidth: float | None = option(
        None,
        float,
        "How far from the cutoff to look, in days for a date. Default: chosen from the data.",
        low=0,
    )


METHOD = Method(
    "rd",
    "Jump at the cutoff",
    "dagkit.designs.cutoff.discontinuity:run",
    (CutoffOptions,),
    continuous=True,
    partitions=False,
    design="cutoff",
    supports=("weight", "count", "transform", "level"),
)


def compare_across(model: Model, methods: Sequence[Method]) -> bool:
    """Whether methods that adjust are to compare across a cutoff: beside `rd`, or across a launch date."""
    if not methods or any(each is not METHOD and each.strategy is not Adjustment for each in methods):
        return False
    rules = filter(None, (Rule.of(model, node) for node in model.treatments))
    return METHOD in methods or any(rule.dated for rule in rules)
