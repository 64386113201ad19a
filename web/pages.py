"""What the site's pages share: their templates, and the folder of scripts and styles."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dagkit.editor.calls import colours
from web import runtime
from web.runtime import ROOT, WEB

EDITOR = ROOT / "dagkit/editor/static"

TEMPLATES = Environment(
    loader=FileSystemLoader([WEB / "templates", WEB / "lessons"]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def address(svg: str) -> str:
    """A picture as an image's address. In an image, nothing that an SVG holds can run."""
    return "data:image/svg+xml," + quote(svg, safe=" =:/,;()")


TEMPLATES.filters["address"] = address


def write_page(path: Path, template: str, **values: Any) -> None:
    path.write_text(TEMPLATES.get_template(template).render(values), encoding="utf-8")


def write_assets(site: Path, settings: dict[str, Any]) -> str:
    """Gives the folder's name. That changes with its content, so no browser mixes two versions."""
    folder = site / "assets"
    runtime.write(folder / "runtime")
    shutil.copytree(WEB / "static", folder / "site")
    shutil.copytree(EDITOR, folder / "editor", ignore=shutil.ignore_patterns("index.html"))
    (folder / "editor/api.js").rename(folder / "editor/server-api.js")
    (folder / "site/api.js").rename(folder / "editor/api.js")
    (folder / "palette.css").write_text(colours())
    (folder / "settings.js").write_text(f"export default {json.dumps(settings)};\n")
    return folder.rename(site / f"assets-{_digest(_files(folder))}").name


def write_offline(site: Path) -> None:
    """The service worker, which lists every file written so far."""
    files = _files(site)
    names = [quote(file.relative_to(site).as_posix()) for file in files]
    write_page(site / "offline.js", "offline.js", files=names, version=_digest(files))


def _files(folder: Path) -> list[Path]:
    # Many hosts do not serve a hidden file.
    return sorted(file for file in folder.rglob("*") if file.is_file() and not file.name.startswith("."))


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)).hexdigest()[
        :10
    ]
