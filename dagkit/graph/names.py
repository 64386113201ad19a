"""How names are written."""

import re
import unicodedata
from collections.abc import Iterable

from dagkit.findings import did_you_mean, listing, printable

LONGEST_NAME = 1_000

_NON_BREAKING = re.compile("[\u00a0\u2007\u202f]")
_LONGEST_COMPARED = 80  # the search for a near match is quadratic in the length of a name


def is_word(name: str) -> bool:
    """Whether the name needs no quotes: letters of any script, digits and `_`, with dots only inside."""
    return name.isidentifier() or all(part and f"_{part}".isidentifier() for part in name.split("."))


def spell(name: str) -> str:
    """The name as a graph file has it."""
    return name if is_word(name) else quote(name)


def quote(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def spell_list(names: Iterable[str]) -> str:
    return ", ".join(map(spell, names))


def plain(text: str) -> str:
    """One spelling for texts that look the same: composed accents and ordinary spaces."""
    return text if text.isascii() else _NON_BREAKING.sub(" ", unicodedata.normalize("NFC", text))


def fault(name: str) -> str | None:
    """Why the text cannot be a name, if it cannot."""
    if not name.strip():
        return "a name cannot be blank"
    if len(name) > LONGEST_NAME:
        return f"a name can have at most {LONGEST_NAME:,} characters"
    if not name.isprintable() and name != one_line(name):
        return "a name cannot hold a tab, a line break or another control character"
    return None


def one_line(text: str) -> str:
    """The text with a space for each character that no file format or terminal takes as text."""
    return printable(text).replace("\ufffe", " ").replace("\uffff", " ")


def suggest(name: str, known: Iterable[str], what: str) -> str:
    """The nearest of the known names, or else a list of them."""
    known = list(known)
    near = did_you_mean(name, known) if len(name) <= _LONGEST_COMPARED else None
    return near or f"{what}: {listing(f'`{other}`' for other in known) or 'none'}"
