"""What may be asked of `check`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from dagkit.options import Option, names, option

Effect = Literal["total", "direct"]
Kind = Literal["optimal", "minimal", "canonical", "cheapest"]

DETAILS = (
    "roles",
    "sets",
    "paths",
    "controls",
    "instruments",
    "rejected",
    "formula",
    "fragility",
    "independencies",
)


@dataclass(frozen=True)
class CheckOptions:
    effect: Effect = option(
        "total",
        str,
        "The whole effect, or the part that passes through no mediator.",
        choices=("total", "direct"),
    )
    kind: Kind = option(
        "optimal",
        str,
        "Which valid set to choose: the most precise, a minimal one, the widest, or that of least `cost`.",
        choices=("optimal", "minimal", "canonical", "cheapest"),
    )
    include: tuple[str, ...] = option((), tuple, "Nodes that the adjustment set must hold.")
    allow: tuple[str, ...] | None = option(None, tuple, "The only other nodes that it may hold.")
    show: tuple[str, ...] = option((), tuple, f"More to print: {', '.join(DETAILS)}, or all.")


def chosen_details(show: str | Iterable[str]) -> tuple[str, ...]:
    allowed = Option("", str, choices=(*DETAILS, "all"))
    asked = {allowed.check("show", name) for name in names(show)}
    return tuple(name for name in DETAILS if name in asked or "all" in asked)
