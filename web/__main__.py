"""Build the site. `make site` fetches what this needs, and runs it."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from web import runtime

# The tutor stands beside the notebooks that import it.
sys.path.insert(0, str(runtime.ROOT / "notebooks"))

from web import course, editor, manual, pages


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--no-manual", is_flag=True, help="Leave out the manual, whose notebooks take most of the time."
)
def build(folder: Path, no_manual: bool) -> None:
    if any(folder.glob("*")) and not (folder / "offline.js").exists():
        raise click.ClickException(f"`{folder}` holds other files, and a build replaces all that is in it")
    with TemporaryDirectory() as scratch:
        site = Path(scratch, "site")
        if not no_manual:
            manual.write(site / "manual")  # first, since it forks, and the course starts threads
        assets = pages.write_assets(site, editor.settings())
        editor.write(site, assets)
        course.write(site, assets)
        (site / "licences.txt").write_text(runtime.licences(), encoding="utf-8")
        (site / ".nojekyll").touch()  # or GitHub Pages leaves out the manual's `_static`
        pages.write_offline(site)
        if folder.exists():
            shutil.rmtree(folder)
        shutil.move(site, folder)
    click.echo(f"Wrote {folder}. To try it: python -m http.server --bind 127.0.0.1 --directory {folder}")


if __name__ == "__main__":
    build()
