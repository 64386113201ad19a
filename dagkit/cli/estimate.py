"""`dagkit estimate`."""

import os
from typing import Any

import click

from dagkit import files
from dagkit.analysis.table import ALL_OPTIONS, METHODS, readers
from dagkit.api.models import read
from dagkit.cli import common
from dagkit.errors import DagkitError, InputError


class _ByMethod(click.Command):
    """Its help lists each option under the methods that read it."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                groups.setdefault(", ".join(readers(parameter.name or "")), []).append(record)
        for methods, records in groups.items():
            with formatter.section(f"For {methods}" if methods else "Options"):
                formatter.write_dl(records)


@click.command("estimate", cls=_ByMethod)
@click.argument("graph")
@click.argument("table")
@common.names_option("--method", f"Run these, not what the graph suggests: {', '.join(METHODS)}.")
@click.option(
    "--estimand",
    type=click.Choice(["att", "ate"], case_sensitive=False),
    help="The effect on the treated, or on everyone.",
)
@common.assume_no_option
@common.question_options
@click.option("--report", metavar="FILE.html", help="Write the report.")
@click.option(
    "--export",
    metavar="NAME=FILE",
    multiple=True,
    help="Write a table, such as estimates, scores, pairs, weights, matched or customers.",
)
@common.json_option
@common.declared_options(*ALL_OPTIONS)
def command(
    graph: str, table: str, report: str | None, export: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Estimate the effect. The graph supplies the controls and the instruments.

    TABLE is a CSV, Excel, Parquet, Stata or JSON Lines file, a folder of Parquet files, or - for
    standard input.
    """
    exports = [_export(request) for request in export]
    outputs = [path for _, path in exports] + ([report] if report else [])
    # An option may name a further input, such as a log of contacts.
    inputs = [graph, table, *(value for value in options.values() if isinstance(value, str))]
    for path in outputs:
        files.refuse_overwrite(path, inputs)
    if len({os.path.realpath(path) for path in outputs}) < len(outputs):
        raise InputError.of("bad-file", "two outputs would go to the same file", "give each its own")
    model = read(graph)

    from dagkit.api.estimating import estimate

    try:
        analysis = estimate(model, table, **common.given(options))
    except DagkitError as error:
        if as_json:
            common.show_json({"findings": [finding.to_dict() for finding in error.findings]})
        raise
    if exports:
        from dagkit.data.export import write_table

        for frame, path in [(analysis.table(name), path) for name, path in exports]:
            write_table(frame, path)
    if report:
        analysis.report(report)
    if as_json:
        common.show_json(analysis.to_dict())
    else:
        common.show(analysis.sections())
    common.wrote(outputs)


def _export(request: str) -> tuple[str, str]:
    name, _, path = request.partition("=")
    if not (name and path):
        message = f"`--export {request}` needs both a table and a file"
        raise InputError.of("bad-option", message, "write it like `--export matched=matched.csv`")
    return name, path
