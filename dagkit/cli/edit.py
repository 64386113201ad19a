"""`dagkit edit`: draw a graph in the browser."""

import os
from contextlib import suppress
from typing import Any

import click

from dagkit.cli.common import declared_options, given
from dagkit.data.options import ReadOptions
from dagkit.errors import InputError
from dagkit.files import refuse_overwrite
from dagkit.findings import printable


@click.command("edit")
@click.argument("graph")
@click.option("--data", metavar="TABLE", help="Show the estimate from this table as the controls change.")
@click.option("--port", type=click.IntRange(0, 65_535), help="Default: the same one each time for a file.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@declared_options(ReadOptions)
def command(graph: str, data: str | None, port: int | None, no_browser: bool, **options: Any) -> None:
    """Draw a graph in the browser, and watch the verdict change. GRAPH may be a new file."""
    import threading
    import webbrowser

    from dagkit.editor.graph_file import GraphFile
    from dagkit.editor.routes import Files
    from dagkit.editor.server import Editor

    if data is None and given(options):
        raise click.UsageError("The options for reading a table need --data TABLE.")
    if data is not None and not os.path.exists(data):
        raise InputError.of("bad-file", f"there is no table `{data}`", "give the path of a file")
    refuse_overwrite(graph, [data])
    editor = Editor(Files(GraphFile(graph), data, given(options)), port)
    click.echo(editor.address)
    click.echo(printable(f"Editing {graph} at the address above. Press Ctrl+C to stop."), err=True)
    if not no_browser:
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=(editor.address,), daemon=True).start()
    with suppress(KeyboardInterrupt):
        editor.server.serve_forever()
