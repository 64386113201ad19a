"""`dagkit convert`: a graph in another format."""

from pathlib import Path

import click

from dagkit import files
from dagkit.cli.common import wrote
from dagkit.language.reading import read
from dagkit.language.writing import ENDINGS, FORMATS, convert


@click.command("convert")
@click.argument("graph")
@click.option("--to", type=click.Choice(list(FORMATS), case_sensitive=False), help="The format to write.")
@click.option("-o", "--output", metavar="FILE", help="Write to this file, whose ending can stand for --to.")
def command(graph: str, to: str | None, output: str | None) -> None:
    """Write a graph in another format.

    GRAPH is a .dag file, dagitty text, DOT, BIF or GraphML.
    """
    to = to or ENDINGS.get(Path(output or "").suffix.lower())
    if to is None:
        raise click.UsageError(f"Say which format to write: --to {'|'.join(FORMATS)}")
    text = convert(read(graph), to)
    if output is None or output == "-":
        # As bytes, so that a redirected file is UTF-8 whatever the terminal's encoding.
        click.echo(text.encode(), nl=False)
    else:
        files.write(output, text, [graph])
        wrote([output])
