"""The rule in `cutoff="points >= 500"`."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

from dagkit.errors import InputError
from dagkit.graph.model import Model
from dagkit.graph.names import plain, quote, spell, suggest

_EPOCH = datetime(1970, 1, 1)
_DAY = timedelta(days=1)
_MIRRORED = str.maketrans("<>", "><")


@dataclass(frozen=True)
class Rule:
    running: str  # the node that is compared with the cutoff: the running variable
    sign: str  # >=, >, <= or <
    cutoff: float  # a date is in days from 1970, as a table's dates are
    dated: bool = False

    @classmethod
    def of(cls, model: Model, node: str) -> Self | None:
        """The node's rule, if it has one."""
        if (text := model.about(node).cutoff) is None:
            return None

        def fault(message: str, advice: str) -> InputError:
            return InputError.of("bad-cutoff", message, advice, nodes=(node,), span=model.span(node))

        parts = re.fullmatch(r"([^<>]+)([<>]=?)([^<>]+)", text.replace("≥", ">=").replace("≤", "<="))
        name, sign, value = (plain(part).strip(" \"'`") for part in parts.groups()) if parts else ("", "", "")
        if value in model.graph and name not in model.graph:
            name, sign, value = value, sign.translate(_MIRRORED), name
        if (cutoff := _value(value)) is None:
            advice = (
                "compare one node with one plain number or date: `points >= 500`, or `joined < 2025-03-01`"
            )
            raise fault(f"the cutoff of `{node}` cannot be `{text[:60]}`", advice)
        if name not in model.graph:
            advice = suggest(name, model.graph.nodes, "its nodes are")
            raise fault(f"the cutoff of `{node}` is on `{name}`, which is not in the graph", advice)
        if name not in model.graph.parents[node]:
            message = f"the cutoff says that `{name}` decides `{node}`, and the graph has no such arrow"
            raise fault(message, f"add `{spell(name)} -> {spell(node)}`")
        return cls(name, sign, *cutoff)

    @property
    def above(self) -> bool:
        """Whether the rule holds above the cutoff."""
        return ">" in self.sign

    @property
    def ties_above(self) -> bool:
        """Whether a value right at the cutoff goes with those above it."""
        return self.sign in (">=", "<")

    def holds(self, values: Any) -> Any:
        return (values >= self.cutoff if self.ties_above else values > self.cutoff) == self.above

    def spell(self, value: float) -> str:
        """A value of the running variable, as a rule would have it."""
        if not self.dated:
            return repr(value + 0.0).removesuffix(".0")
        return (_EPOCH + timedelta(seconds=round(value * 86_400))).isoformat(" ").removesuffix(" 00:00:00")

    def line(self, node: str) -> str:
        """The line of a graph file that gives a node this rule."""
        return f"{spell(node)} [cutoff={quote(str(self))}]"

    def __str__(self) -> str:
        return f"{self.running} {self.sign} {self.spell(self.cutoff)}"


def _value(text: str) -> tuple[float, bool] | None:
    """The number, and whether it is a date."""
    with suppress(ValueError):
        number = float(text.replace("−", "-").removesuffix("%")) / (100 if text.endswith("%") else 1)
        return (number, False) if math.isfinite(number) else None
    with suppress(ValueError):
        return (datetime.fromisoformat(text).replace(tzinfo=None) - _EPOCH) / _DAY, True
    return None
