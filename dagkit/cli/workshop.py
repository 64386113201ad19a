"""`dagkit workshop`: give the learner a copy of the notebooks, and open it in JupyterLab."""

import os
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name

import click

from dagkit import files
from dagkit.cli import common
from dagkit.errors import InputError

FIRST_NOTEBOOK = "1-guess-the-effect.ipynb"

_SETTINGS = (
    "--ServerApp.ip=127.0.0.1",
    "--ServerApp.answer_yes=True",  # one Ctrl-C stops it
    "--ServerApp.log_level=ERROR",  # the address to open is printed all the same
    "--LabApp.log_level=ERROR",
    # The workshop runs offline, so JupyterLab has no call to look for news, updates or extensions.
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
)


@common.command("workshop")
@click.argument(
    "folder", metavar="[DIR]", default="dagkit-workshop", type=click.Path(file_okay=False, path_type=Path)
)
@common.option(
    "--port", type=click.IntRange(1, 65535), metavar="N", help="The port to try first. Default: 8888."
)
@common.no_browser_option
@common.option("--copy-only", is_flag=True, help="Copy the notebooks and stop, to open them in another tool.")
@common.option("--allow-root", is_flag=True, help="Let JupyterLab run as root, as in a container.")
def command(folder: Path, port: int | None, no_browser: bool, copy_only: bool, allow_root: bool) -> None:
    """Start a two-hour course in JupyterLab.

    The notebooks are copied to DIR (dagkit-workshop). Files already there are kept, so a second start
    resumes. Delete a notebook to get a fresh one.
    """
    if not copy_only and find_spec("jupyterlab") is None:
        raise InputError.of(
            "needs-jupyterlab",
            "the workshop opens in JupyterLab, which is not installed",
            "run `pip install 'dagkit[workshop]'`, or use `--copy-only` and your own notebook tool",
        )
    resuming = os.path.lexists(folder / FIRST_NOTEBOOK)
    _copy_missing(folder)
    news = f"Your work in {folder} is as you left it." if resuming else f"Copied the workshop to {folder}."
    common.say(news)
    if copy_only:
        return
    arguments = [*_SETTINGS, f"--ServerApp.root_dir={folder.resolve()}"]
    if not resuming:  # otherwise JupyterLab reopens the learner's own tabs
        arguments.append(f"--LabApp.default_url=/lab/tree/{FIRST_NOTEBOOK}")
    if port:
        arguments.append(f"--ServerApp.port={port}")
    if no_browser:
        arguments.append("--no-browser")
    if allow_root:
        arguments.append("--allow-root")
    common.say("Starting JupyterLab. Leave this window open, and press Ctrl+C here to stop.")
    # A "python3" kernel of the user's own may not have dagkit.
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    resolve_name("jupyterlab.labapp:main")(arguments)


def _copy_missing(folder: Path) -> None:
    source = files.shipped("notebooks")
    shipped = (path for pattern in ("*.ipynb", "*.md", "tutor/*.py") for path in source.glob(pattern))
    copies = {folder / path.relative_to(source): path for path in shipped}
    files.unpack({copy: path.read_bytes() for copy, path in copies.items() if not os.path.lexists(copy)})
