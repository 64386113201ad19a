"""How a message names an option: `--assume-no intent` at the command line, `assume_no="intent"` in Python.

A message is written before anyone knows where it will be shown. So `flag` gives both spellings, between
marks, and whatever shows the message picks one with `spelt`:

    advice = f"give {flag('start', metavar='DATE')}, or leave out {flag('log')}"

Such a text belongs in a finding, an error or a section of a view. These pick a spelling; nothing else does.
"""

import json
import shlex
from typing import Any

# Unicode keeps these three for a program's internal use, so that they stand for nothing in a user's text.
_OPEN, _OR, _CLOSE = "\ufdd0\ufdd1\ufdd2"
_REPEATED = ("method", "assume_no")  # these read better with a flag for each value


def flag(name: str, value: Any = None, *, metavar: str | None = None) -> str:
    """An option in backticks: alone, with a value, or with a `metavar` such as DATE for the user to fill."""
    if value is None:
        command = f"--{name.replace('_', '-')} {metavar or ''}".rstrip()
        return either(f"`{command}`", f"`{name}={'...' if metavar else ''}`")
    only = value[0] if isinstance(value, list | tuple) and len(value) == 1 else value
    typed = str(only) if isinstance(only, bool) else json.dumps(only, ensure_ascii=False, default=str)
    return either(f"`{shlex.join(arguments(name, value))}`", f"`{name}={typed}`")


def either(command: str, python: str) -> str:
    """Words that differ between the command line and Python."""
    return f"{_OPEN}{command}{_OR}{python}{_CLOSE}"


JSON = either("`--json`", "`.to_dict()`")


def spellings(text: str) -> list[tuple[str, str]]:
    """The two spellings of each option that the text names."""
    marked = (piece.partition(_CLOSE)[0].partition(_OR) for piece in text.split(_OPEN)[1:])
    return [(command, python) for command, _, python in marked]


def spelt(text: str, *, python: bool = False) -> str:
    """The text with each option in the command's spelling, or in Python's."""
    for both in spellings(text):
        text = text.replace(either(*both), both[python])
    return text


def arguments(name: str, value: Any) -> list[str]:
    """The words on a command line that do what `name=value` does in Python."""
    option = name.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{option}" if value else f"--no-{option}"]
    if not isinstance(value, list | tuple):
        return [f"--{option}", str(value)]
    listed = [in_list(str(each)) for each in value]
    values = listed if name in _REPEATED else [",".join(listed)]
    return [word for each in values for word in (f"--{option}", each)]


def in_list(name: str) -> str:
    """A name as an option of the form `A,B` takes it: a bare comma would part two names."""
    return '"' + name.replace('"', '""') + '"' if "," in name or name.startswith('"') else name
