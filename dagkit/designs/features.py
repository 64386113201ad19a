"""Weights, counts and scales: what is asked for, and the refusal of a method that cannot honour it."""

from collections.abc import Iterable, Sequence

from dagkit.designs.protocol import Feature, Method
from dagkit.designs.registry import METHODS
from dagkit.designs.rows.jobs import Job
from dagkit.errors import Refusal
from dagkit.findings import ticked
from dagkit.graph.model import Model
from dagkit.keywords import flag
from dagkit.results.scale import ScaleOptions


def features_of(model: Model, scale: ScaleOptions) -> tuple[Feature, ...]:
    asked: dict[Feature, object] = {
        "weight": model.weight,
        "count": model.count,
        "transform": any(about.transform for about in model.attributes.values()),
        "level": scale.level != ScaleOptions().level,
        "ratio": scale.measure != "difference",
    }
    return tuple(feature for feature, present in asked.items() if present)


def able(jobs: Sequence[Job], features: tuple[Feature, ...]) -> list[Job]:
    """The jobs whose methods honour the features, unless that would leave only the plain comparison."""
    kept = [job for job in jobs if not job.method.lacks(features)]
    if not any(job.strategy for job in kept):
        require(features, (job.method for job in jobs))
    return kept


def require(features: tuple[Feature, ...], methods: Iterable[Method]) -> None:
    """Refuse the first method that would have to ignore one of the features."""
    wording = {
        "weight": ("take sampling weights", "`weight:`"),
        "count": ("take a table of counts", "`count:`"),
        "transform": ("take logarithms", "`transform=log`"),
        "level": ("give an interval at another level", flag("level")),
        "ratio": ("give a ratio", flag("measure")),
    }
    for method in methods:
        for feature in method.lacks(features):
            what, spelling = wording[feature]
            others = [
                other.name
                for other in METHODS.values()
                if (other.design, other.strategy) == (method.design, method.strategy)
                and not other.lacks(features)
            ]
            advice = f"use {ticked(others, last='or')}" if others else f"leave out {spelling}"
            raise Refusal.of("unsupported", f"`{method.name}` cannot {what}", advice)
