"""Connection URLs. Any part of one may be a password, so none is ever printed or kept."""

import os
import re
from typing import Any

# A URL, with or without `jdbc:` before it, or a driver's string of settings.
_CONNECTION = re.compile(r"(?is)\s*(?P<scheme>[a-z][\w.+:-]+)://(?P<rest>.*)|.*\b(?:password|pwd)\s*=.*")


def split(data: Any) -> tuple[str, str] | None:
    """A URL's scheme, without any `+driver`, and what follows `://`. None for anything else."""
    found = _CONNECTION.fullmatch(data) if isinstance(data, str) and not os.path.exists(data) else None
    if found is None:
        return None
    return (found["scheme"] or "").lower().partition("+")[0], (found["rest"] or "").strip()


def file_of(data: Any) -> Any:
    """The path in `sqlite:///PATH` or `duckdb:///PATH`. Anything else comes back as it is."""
    scheme, rest = split(data) or ("", "")
    return rest[1:].partition("?")[0] if scheme in ("sqlite", "duckdb") and rest.startswith("/") else data


def public(data: Any) -> Any:
    """What may be kept of an argument: for a server's URL, only a pattern to fill in."""
    scheme, _ = split(data := file_of(data)) or ("", "")
    return f"{scheme}://USER@HOST/DATABASE" if scheme else data
