"""What the tutor says, and how it reads the three kinds of answer: a number, a choice and some names."""

import base64
import html
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from dagkit.findings import Finding, listing
from dagkit.render.palette import BLUE, GREEN, INK, MUTED, RUST

Status = Literal["right", "wrong", "waiting", "noted", "solution"]

_LOOKS = {
    "right": ("✓ Right.", GREEN, "#e9f6f1"),
    "wrong": ("✗ Not yet.", RUST, "#fdf1e6"),
    "waiting": ("Your turn.", MUTED, "#f2f4f6"),
    "noted": ("Noted.", BLUE, "#eaf3fa"),
    "solution": ("Solution", BLUE, "#eaf3fa"),
}
_CODE = f'<code style="color:{INK};background:#0000000d;white-space:pre-wrap">'


@dataclass(frozen=True, repr=False)
class Reply:
    status: Status
    text: str
    exercise: str = ""
    picture: str = ""  # SVG

    def __repr__(self) -> str:
        return f"{_LOOKS[self.status][0]} {self.text}"

    def _repr_html_(self) -> str:
        heading, colour, background = _LOOKS[self.status]
        body = html.escape(self.text)
        if self.status == "solution":
            body = (
                f'<pre style="color:{INK};background:none;margin:6px 0 0;font-family:monospace">{body}</pre>'
            )
        else:
            body = re.sub("`([^`]+)`", rf"{_CODE}\1</code>", body)
        if self.status == "wrong" and self.exercise:
            way_out = f'Stuck? Run {_CODE}tutor.solution("{self.exercise}")</code> in a new cell.'
            body += f'<div style="color:{MUTED};font-size:90%;margin-top:4px">{way_out}</div>'
        box = f"border-left:4px solid {colour};background:{background};color:{INK};padding:8px 12px"
        shown = (
            f'<div class="tex2jax_ignore" style="{box};max-width:46em;line-height:1.5">'
            f'<b style="color:{colour}">{heading}</b> {body}</div>'
        )
        if self.picture:
            source = base64.b64encode(self.picture.encode()).decode()
            shown += f'<img alt="The graph" style="margin-top:8px" src="data:image/svg+xml;base64,{source}">'
        return shown


Exercises = Mapping[str, Callable[[Any], Reply]]


class Unreadable(Exception):
    """The answer is not of the kind that the exercise asks for."""


def right(text: str, picture: str = "") -> Reply:
    return Reply("right", text, picture=picture)


def wrong(text: str, picture: str = "") -> Reply:
    return Reply("wrong", text, picture=picture)


def blank(answer: object) -> bool:
    """Whether the dots are still there, alone or in a list or a text."""
    if isinstance(answer, list | tuple):
        return any(blank(part) for part in answer)
    if isinstance(answer, str):
        return any(line.strip() == "..." for line in answer.splitlines())
    return answer is ... or answer is None


def retold(findings: Iterable[Finding]) -> str:
    """dagkit's first objection, as prose."""
    finding = next(iter(findings))
    evidence = finding.path or (finding.span.text.strip() if finding.span else "")
    place = "" if evidence in finding.message else f" (`{evidence}`)"
    advice = f" {_sentence(finding.help)}" if finding.help else ""
    return _sentence(finding.message + place) + advice


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:] + ("" if text.endswith("?") else ".")


def number(answer: Any) -> float:
    if isinstance(answer, tuple):  # what Python makes of 8,000 and of 18,75
        raise Unreadable("Python reads a comma as a list. Write the number like `1234.5`.")
    if getattr(answer, "size", 1) != 1:
        raise Unreadable("That is a whole column or table. Boil it down to one number.")
    try:
        value = float(answer.squeeze() if hasattr(answer, "squeeze") else answer)
    except (TypeError, ValueError, OverflowError):
        raise Unreadable("Give one number, with no currency or per cent sign.") from None
    if not math.isfinite(value):
        raise Unreadable(f"That came out as `{value}`. Did a filter leave no rows?")
    return value


def judge_number(
    answer: Any, truth: float, praise: str, slips: Iterable[tuple[float, str]], hint: str, *, within: float
) -> Reply:
    """Each slip is the value that a known mistake gives, with what to say about that mistake."""
    value = number(answer)
    if abs(value - truth) <= within:
        return right(praise)
    backwards = (-truth, "The size is right and the sign is not: you subtracted the other way round.")
    # A learner may round a large value more coarsely than the answer allows.
    for slip, explanation in (*slips, backwards):
        if math.isclose(value, slip, abs_tol=within, rel_tol=0.005):
            return wrong(explanation)
    return wrong(f"You gave {value:,.6g}. {hint}")


def choice(answer: Any, options: Iterable[str]) -> str:
    offered = {option.casefold(): option for option in options}
    said = " ".join(answer.casefold().split()).rstrip(".") if isinstance(answer, str) else None
    if said not in offered:
        quoted = listing((f'`"{option}"`' for option in offered.values()), last="or")
        raise Unreadable(f"Answer {quoted}, with the quotes.")
    return offered[said]


def judge_choice(answer: Any, truth: str, replies: Mapping[str, str]) -> Reply:
    picked = choice(answer, replies)
    return (right if picked == truth else wrong)(replies[picked])


def names(answer: Any) -> list[str]:
    parts = answer.replace(",", " ").split() if isinstance(answer, str) else answer
    if not isinstance(parts, list | tuple | set | frozenset) or not all(isinstance(p, str) for p in parts):
        raise Unreadable('Give a list of words in quotes, such as `["this", "that"]`.')
    return [name for part in parts for name in part.replace(",", " ").split()]
