"""An equation for simulation, kept as steps in postfix order so that nothing which reads it recurses."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self

from dagkit.graph.names import is_word, quote, spell

# How tightly each operator binds. "neg" is the minus sign before a value.
BINDING = {
    **{"or": 1, "and": 2, "not": 3},
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), 4),
    **{"+": 5, "-": 5, "*": 6, "/": 6, "neg": 7, "^": 8},
}
COMPARISON = BINDING["=="]
_ATOM = 9

# Each function's arguments. A last "..." stands for any number more.
DRAWS = {
    "normal": ("mean", "sd"),
    "uniform": ("low", "high"),
    "bernoulli": ("chance",),
    "poisson": ("mean",),
    "gamma": ("shape", "scale"),
    "lognormal": ("log_mean", "log_sd"),
    "categorical": ("weight", "weight", "..."),
}
FUNCTIONS = {
    **DRAWS,
    **dict.fromkeys(("logistic", "exp", "log", "sqrt", "abs", "round", "floor", "sin", "cos"), ("x",)),
    **dict.fromkeys(("min", "max"), ("x", "y", "...")),
    "clip": ("x", "low", "high"),
    "if": ("test", "then", "otherwise"),
}


class Step(NamedTuple):
    kind: Literal["number", "node", "label", "operator", "call"]
    text: str
    takes: int = 0  # how many of the values before it
    labels: tuple[str, ...] = ()  # of categorical(free=3, pro=1)


@dataclass(frozen=True)
class Equation:
    steps: tuple[Step, ...]

    @cached_property
    def nodes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(step.text for step in self.steps if step.kind == "node"))

    def renamed(self, names: Mapping[str, str]) -> Self:
        steps = (s._replace(text=names.get(s.text, s.text)) if s.kind == "node" else s for s in self.steps)
        return type(self)(tuple(steps))

    def __str__(self) -> str:
        stack: list[tuple[str, int]] = []
        for step in self.steps:
            operands = stack[len(stack) - step.takes :]
            del stack[len(stack) - step.takes :]
            stack.append(_written(step, operands))
        return stack[0][0]


def spell_operand(name: str) -> str:
    """A node's name inside an equation, where a word may also be a number or an operator."""
    return name if is_word(name) and not name[0].isdecimal() and name not in BINDING else quote(name)


def _written(step: Step, operands: list[tuple[str, int]]) -> tuple[str, int]:
    """The step's text, and how tightly that text holds together."""
    if step.kind == "call":
        texts = [text for text, _ in operands]
        if step.labels:
            texts = [f"{spell(label)}={text}" for label, text in zip(step.labels, texts, strict=True)]
        return f"{step.text}({', '.join(texts)})", _ATOM
    if step.kind == "label":
        return quote(step.text), _ATOM + 1
    if step.kind != "operator":
        return (spell_operand(step.text) if step.kind == "node" else step.text), _ATOM

    binding = BINDING[step.text]
    last, last_binding = operands[-1]
    if step.takes == 1:
        sign = "-" if step.text == "neg" else "not "
        return sign + (last if last_binding >= binding else f"({last})"), binding
    first, first_binding = operands[0]
    if first_binding < binding + (step.text == "^" or binding == COMPARISON):
        first = f"({first})"
    # Straight after `==`, a quoted node would be read as a label.
    like_label = step.text in ("==", "!=") and last.startswith('"') and last_binding <= _ATOM
    if last_binding < (BINDING["neg"] if step.text == "^" else binding + 1) or like_label:
        last = f"({last})"
    gap = "" if binding >= BINDING["*"] else " "
    return f"{first}{gap}{step.text}{gap}{last}", binding
