"""What lets `estimate`, `check` and `power` name each option in their signatures, for editors to complete.

An option's default, limits and help are declared once, in its group. A signature repeats only its name and
type, and a test holds the two equal.
"""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from dagkit.options import declared

F = TypeVar("F", bound=Callable[..., Any])


def options_among(arguments: Mapping[str, Any], groups: Iterable[type]) -> dict[str, Any]:
    """The options that were given, out of a function's `locals()`. Unknown ones are kept too."""
    named = {name: arguments.get(name) for group in groups for name in declared(group)}
    return {name: value for name, value in named.items() if value is not None} | dict(arguments["unknown"])


def with_help_on(groups: Iterable[type]) -> Callable[[F], F]:
    """End the docstring with the options' help, the same that `--help` prints."""

    def document(function: F) -> F:
        lines = [inspect.getdoc(function) or "", "", "Other Parameters", "----------------"]
        for name, (spec, default) in {k: v for group in groups for k, v in declared(group).items()}.items():
            kind = "str or list of str" if spec.kind is tuple else spec.kind.__name__
            kind = "{" + ", ".join(map(repr, spec.choices)) + "}" if spec.choices else kind
            lines.append(
                f"{name} : {kind}, {'optional' if default in (None, '', ()) else f'default {default!r}'}"
            )
            lines += textwrap.wrap(spec.help, 100, initial_indent="    ", subsequent_indent="    ")
        function.__doc__ = "\n".join(lines)
        return function

    return document
