"""`dagkit simulate`: a table drawn from a graph, and the true effect."""

import sys
from contextlib import suppress

import click

from dagkit import files
from dagkit.cli import common
from dagkit.errors import InputError
from dagkit.graph.model import Model
from dagkit.language.reading import read
from dagkit.progress import working
from dagkit.render.document import Section, Text


@common.command("simulate")
@click.argument("graph")
@common.option(
    "-n",
    "--rows",
    type=click.IntRange(min=1),
    default=10_000,
    metavar="N",
    help="How many rows. Default: 10000.",
)
@common.option(
    "--seed", type=int, default=0, metavar="N", help="The same seed gives the same rows. Default: 0."
)
@common.option(
    "-o", "--output", metavar="FILE", help="Write the table: CSV, Parquet, Excel, or - for standard output."
)
@common.option("--hidden", is_flag=True, help="Keep the unobserved nodes in the table.")
@common.option(
    "--do", "settings", multiple=True, metavar="NODE=VALUE", help="Set a node in every row of the table."
)
@common.option("--equations", is_flag=True, help="Print the graph with every default equation written out.")
@common.force_option
@common.question_options("treatment", "outcome", "adjust")
def command(
    graph: str,
    rows: int,
    seed: int,
    output: str | None,
    hidden: bool,
    settings: tuple[str, ...],
    equations: bool,
    force: bool,
    **question: tuple[str, ...] | None,
) -> None:
    """Simulate a table from a graph, and give the true effect.

    Without -o, it tries several choices of controls on the table, --adjust among them, beside the
    graph's verdict on each. With several treatments or lost rows, it estimates the effect instead.
    """
    if output is None and (hidden or settings):
        raise InputError.of(
            "bad-option", "`--hidden` and `--do` shape a table, and none is written", "give `-o FILE`"
        )
    if output is not None and (equations or question["adjust"] is not None):
        raise InputError.of("bad-option", "`--equations` and `--adjust` write no table", "leave out `-o`")
    model = read(graph).asking(**question)
    if equations:
        from dagkit.api.simulating import with_default_equations

        click.echo(str(with_default_equations(model)).encode(), nl=False)
    elif output is None:
        from dagkit.api.simulating import compare_controls
        from dagkit.render.views.experiment import summary

        if not (model.treatments and model.outcomes):
            advice = (
                "write a table with `-o FILE`, or name a `treatment:` and an `outcome:` to compare controls"
            )
            raise InputError.of("no-question", "the graph asks for no effect", advice)
        if model.treatments[1:] or model.indicators:  # no choice of controls is right there
            from dagkit.api.estimating import estimate
            from dagkit.simulation.sampling import simulate

            common.show([*_about(model), *estimate(model, simulate(model, rows, seed)).sections()])
            return
        with working("Trying the controls"):
            experiment = compare_controls(model, None, rows, seed)
        common.show(summary(experiment))
    else:
        from dagkit.simulation.sampling import simulate as simulate_rows
        from dagkit.tables.export import write_table

        with working("Simulating"):
            table = simulate_rows(model, rows, seed, hidden=hidden, do=_interventions(model, settings))
            about = _about(model)
            if output != "-":
                with working(f"Writing {output}"), files.guarded("simulated table", [graph], force=force):
                    write_table(table, output)
        if output == "-":
            write_table(table, output)
            sys.stdout.flush()
        common.show(about, err=output == "-")
        common.wrote([] if output == "-" else [f"{rows:,} rows to {output}"])


def _interventions(model: Model, settings: tuple[str, ...]) -> dict[str, float | str]:
    from dagkit.simulation.defaults import system_of

    found: dict[str, float | str] = {}
    for setting in settings:
        name, sign, value = (part.strip() for part in setting.rpartition("="))
        if not sign:
            raise InputError.of(
                "bad-option",
                f"`--do {setting}` needs both a node and a value",
                "write it like `--do email=1`",
            )
        (node,) = model.known([name])
        found[node] = value
        if not system_of(model).trial(node).labels:
            with suppress(ValueError):
                found[node] = float(value)
    return found


def _about(model: Model) -> list[Section]:
    from dagkit.render.views.experiment import truth_section
    from dagkit.simulation.defaults import left_unsimulated
    from dagkit.simulation.truth import truth_of

    try:
        truth = truth_section(model, truth_of(model))
    except InputError as error:  # the table is good even where the graph asks for no single effect
        reason = error.findings[0]
        truth = Section(None, (Text(f"No effect is given: {reason.message}; {reason.help}."),))
    return [truth, Section(None, left_unsimulated(model))]
