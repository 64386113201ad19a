"""The `dagkit` command: thin commands over the Python API."""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Any

import click

from dagkit.errors import DagkitError

# A command's module loads only when it is needed, so that `check` starts fast.
COMMANDS = {
    "demo": "dagkit.cli.demo",
    "check": "dagkit.cli.check",
    "estimate": "dagkit.cli.estimate",
    "power": "dagkit.cli.power",
    "edit": "dagkit.cli.edit",
    "draw": "dagkit.cli.draw",
    "convert": "dagkit.cli.convert",
    "simulate": "dagkit.cli.simulate",
    "gallery": "dagkit.cli.gallery",
    "workshop": "dagkit.cli.workshop",
    "explain": "dagkit.cli.explain",
}
INTERRUPTED = 130


class Commands(click.Group):
    def __call__(self, *args: Any, **settings: Any) -> Any:
        """The start of a process that is ours alone, so it may set the garbage collector."""
        # Imports make objects by the hundred thousand, and they all live on. Searching them for
        # garbage, while they load and again at exit, took a sixth of a run on a small table.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        return super().__call__(*args, **settings)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(COMMANDS[cmd_name]).command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DagkitError as error:
            click.echo(str(error), err=True)
            ctx.exit(error.exit_status)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)


@click.group(
    "dagkit", cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="dagkit")
def main() -> None:
    """Write a causal graph in a text file, and let it choose the controls and drive the estimate.

    Exit status: 0 done; 1 understood, and the answer is no; 2 not understood.
    """
    # A name that the terminal's encoding lacks must not cost the whole answer.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
