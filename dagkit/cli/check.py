"""`dagkit check`."""

from typing import Any

import click

from dagkit.api.checking import check
from dagkit.api.models import read
from dagkit.cli import common
from dagkit.identify.options import CheckOptions
from dagkit.progress import working


@common.command("check")
@click.argument("graph")
@common.option("--data", metavar="TABLE", help="Test the graph against this table.")
@common.assume_no_option
@common.declared_options(CheckOptions)
@common.json_option
@common.question_options()
@common.table_options
def command(graph: str, as_json: bool, **options: Any) -> None:
    """Find each node's role, the controls and the instruments.

    With --adjust, it judges your own controls. With --data, it tests the graph.
    """
    with working("Checking the graph"):
        result = check(read(graph), **common.given(options))
        answer = result.to_dict() if as_json else result.sections()
    common.show(answer)
    if not result.ok:
        raise SystemExit(1)
