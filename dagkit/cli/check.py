"""`dagkit check`."""

from typing import Any

import click

from dagkit.api.checking import check
from dagkit.api.models import read
from dagkit.cli import common
from dagkit.data.options import ReadOptions
from dagkit.identify.options import CheckOptions


@click.command("check")
@click.argument("graph")
@common.question_options
@common.assume_no_option
@click.option("--data", metavar="TABLE", help="Test the graph against this table.")
@common.json_option
@common.declared_options(CheckOptions, ReadOptions)
def command(graph: str, as_json: bool, **options: Any) -> None:
    """Name each node's role, find controls and instruments, and judge your own."""
    result = check(read(graph), **common.given(options))
    if as_json:
        common.show_json(result.to_dict())
    else:
        common.show(result.sections())
    if not result.ok:
        raise SystemExit(1)
