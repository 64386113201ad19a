"""`dagkit power`."""

from typing import Any

import click

from dagkit.analysis.campaign.options import PlanningOptions
from dagkit.api.models import read
from dagkit.cli import common
from dagkit.data.options import ReadOptions


@click.command("power")
@click.argument("graph")
@click.argument("table")
@common.declared_options(PlanningOptions)
@common.names_option("--outcome", "The outcome, in place of the file's.")
@common.json_option
@common.declared_options(ReadOptions)
def command(graph: str, table: str, as_json: bool, **options: Any) -> None:
    """Plan a campaign test: the smallest lift it would detect, and the best units for it.

    TABLE is the history, as `estimate` takes it.
    """
    model = read(graph)

    from dagkit.api.planning import power

    found = power(model, table, options.pop("periods"), **common.given(options))
    if as_json:
        common.show_json(found.to_dict())
    else:
        common.show(found.sections())
