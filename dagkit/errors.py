"""The two ways to say no. An error's text is what the command prints."""

import re
from typing import Any, Self

from dagkit.findings import Finding, printable

# A connection URL that is given in the wrong place comes back in the message about that argument.
_SECRET = re.compile(r"(?i)(?<=://)[^`]*(?=@)|(?<=password=)[^\s`]+")


class DagkitError(Exception):
    """A user's mistake or an answer of no, with the findings that explain it."""

    exit_status = 2

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings
        # A traceback shows the note, and `str` does not.
        if named := dict(pair for finding in findings for pair in finding.options):
            self.add_note(printable(f"In Python, {'; '.join(f'{a} is {b}' for a, b in named.items())}."))

    @classmethod
    def of(cls, code: str, message: str, help: str | None = None, **evidence: Any) -> Self:
        """An error with a single finding; `evidence` fills that finding's other fields."""
        return cls(Finding(code, "error", _SECRET.sub("...", message), help, **evidence))

    def __str__(self) -> str:
        return "\n\n".join(str(finding) for finding in self.findings)

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows in place of a traceback: the mistake is not in the code."""
        return "\n\n".join(str(finding.in_python()) for finding in self.findings).splitlines()


class InputError(DagkitError):
    """The input or the call could not be understood."""


class Refusal(DagkitError):
    """The input was understood, and the graph or the data cannot support an answer."""

    exit_status = 1
