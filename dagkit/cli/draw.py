"""`dagkit draw`."""

import click

from dagkit.cli import common


@click.command("draw")
@click.argument("graph")
@click.option(
    "-o", "--output", metavar="FILE", required=True, help="An .svg, .png or .pdf file; - prints SVG."
)
@common.question_options
@click.option("--no-legend", is_flag=True, help="Leave out the legend.")
@click.option("--no-verdict", is_flag=True, help="Give away neither roles nor paths, for an exercise.")
def command(
    graph: str, output: str, no_legend: bool, no_verdict: bool, **question: tuple[str, ...] | None
) -> None:
    """Draw the graph, with each node's role and the paths that carry the effect or bias it.

    With --adjust, the picture shows which paths those controls close and which they open.
    """
    from dagkit.language.reading import read
    from dagkit.render.drawing import draw

    drawing = draw(read(graph).asking(**question), legend=not no_legend, verdict=not no_verdict)
    if output == "-":
        click.echo(drawing.svg.encode(), nl=False)
    else:
        drawing.save(output)
        common.wrote([output])
