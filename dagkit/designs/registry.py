"""The list of methods. The command's choices, the defaults and the contract test come from it."""

from collections.abc import Iterable, Sequence
from pkgutil import resolve_name

from dagkit.designs.protocol import Method
from dagkit.designs.rows.options import SegmentOptions, TermOptions
from dagkit.errors import InputError
from dagkit.findings import ticked
from dagkit.keywords import flag
from dagkit.options import declared
from dagkit.results.decision import DecisionOptions
from dagkit.results.scale import ScaleOptions
from dagkit.tables.options import ReadOptions

# Among defaults that the graph supports, the first is the headline: adjustment speaks for everyone treated,
# and an instrument only for those whom it moves.
_LISTED = (
    "rows.methods.naive:METHOD",
    "rows.methods.lin:METHOD",
    "rows.methods.psm:METHOD",
    "rows.methods.stratify:METHOD",
    "rows.methods.ipw:METHOD",
    "rows.methods.regression:METHOD",
    "rows.methods.aipw:METHOD",
    "rows.methods.dml:METHOD",
    "rows.methods.frontdoor:METHOD",
    "rows.methods.iv:METHOD",
    "rows.methods.direct:METHOD",
    "rows.methods.fe:METHOD",
    "cutoff.method:METHOD",
    "steps.methods:METHOD",
    "panel.method:METHOD",
    "series.methods:SYNTH",
    "series.methods:SDID",
    "series.methods:IMPACT",
    "lifetime.methods:METHOD",
)
METHODS: dict[str, Method] = {
    method.name: method for method in (resolve_name(f"dagkit.designs.{each}") for each in _LISTED)
}

COMMON_OPTIONS: tuple[type, ...] = (ReadOptions, ScaleOptions, DecisionOptions)
ALL_OPTIONS = tuple(
    dict.fromkeys(
        [*COMMON_OPTIONS, SegmentOptions, *(group for each in METHODS.values() for group in each.options)]
    )
)


def readers(option: str) -> list[str]:
    """The methods to which an option belongs; none for an option that they all share."""
    return [
        name for name, each in METHODS.items() if any(option in declared(group) for group in each.options)
    ]


def reject_idle(given: Iterable[str], methods: Sequence[Method]) -> None:
    """An option that none of these methods reads would be ignored in silence, so it is an error."""
    groups = [*COMMON_OPTIONS, *(group for method in methods for group in method.options)]
    if methods[0].design in ("rows", "panel"):
        # A script may set `terms` once and loop over methods, the plain comparison among them.
        groups += [SegmentOptions, TermOptions]
    heard = {name for group in groups for name in declared(group)}
    for name in given:
        if name not in heard:
            takers = readers(name)
            raise InputError.of(
                "bad-option",
                f"`{name}` has no effect on {ticked((method.name for method in methods), last='or')}",
                f"it is an option of {ticked(takers)}: choose one with {flag('method')}, or leave it out"
                if takers
                else None,
            )
