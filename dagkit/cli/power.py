"""`dagkit power`."""

from typing import Any

import click

from dagkit.api.models import read
from dagkit.cli import common
from dagkit.designs.series.options import PlanningOptions
from dagkit.progress import working


@common.command("power")
@click.argument("graph")
@click.argument("table")
@common.declared_options(PlanningOptions)
@common.json_option
@common.question_options("outcome")
@common.table_options
def command(graph: str, table: str, as_json: bool, **options: Any) -> None:
    """Plan a campaign test.

    It gives the smallest lift that the test would detect, and the best units for it. TABLE is the
    history, as `estimate` takes it.
    """
    model = read(graph)
    with working("Planning the test"):
        from dagkit.api.planning import power

        found = power(model, table, options.pop("periods"), **common.given(options))
    common.show(found.to_dict() if as_json else found.sections())
