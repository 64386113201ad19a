"""What the commands share: options from their declarations, lists of names, and output."""

import csv
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import click

from dagkit.findings import printable
from dagkit.options import declared
from dagkit.render import terminal
from dagkit.render.document import Section

F = TypeVar("F", bound=Callable[..., Any])


def _names(ctx: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...] | None:
    """`A,B` as two names. A name that holds a comma stands in double quotes."""
    rows = csv.reader((printable(value) for value in values), skipinitialspace=True)
    return tuple(name.strip() for row in rows for name in row if name.strip()) if values else None


def names_option(flag: str, help: str) -> Callable[[F], F]:
    """An option that takes `A,B` and may be repeated. Its value is None when it is not given."""
    return click.option(flag, multiple=True, metavar="A,B", callback=_names, help=help)


def question_options(command: F) -> F:
    """The options that override the graph file's question."""
    for flag, help in reversed(
        [
            ("--treatment", "The treatment, in place of the file's."),
            ("--outcome", "The outcome, in place of the file's."),
            ("--adjust", 'Your own controls, which are checked. "" means none.'),
            ("--selected", "The nodes on which the rows were filtered."),
        ]
    ):
        command = names_option(flag, help)(command)
    return command


assume_no_option = names_option(
    "--assume-no", "Also answer as if this hidden node, or 'a <-> b', were not there."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def declared_options(*groups: type) -> Callable[[F], F]:
    """A flag for each option in the groups. One that is not given has the value None."""
    options = {name: spec for group in groups for name, spec in declared(group).items()}

    def decorate(command: F) -> F:
        for name, (spec, default) in reversed(options.items()):
            flag = "--" + name.replace("_", "-")
            shown = default not in (None, "", ()) and spec.kind is not bool
            help = f"{spec.help}  [default: {default}]" if shown else spec.help
            if spec.kind is tuple:
                command = names_option(flag, help)(command)
            elif spec.kind is bool:
                flag += "" if default is False else f"/--no-{flag[2:]}"
                command = click.option(flag, is_flag=True, default=None, help=help)(command)
            else:
                kind = (
                    click.Choice(spec.choices) if spec.choices else str if spec.kind is object else spec.kind
                )
                command = click.option(flag, type=kind, help=help)(command)
        return command

    return decorate


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def show(sections: Iterable[Section]) -> None:
    # Click removes the styling when the output is not a terminal.
    click.echo(terminal.text(sections, styled=True))


def show_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def wrote(paths: Iterable[object]) -> None:
    for path in paths:
        click.echo(printable(f"Wrote {path}"), err=True)
