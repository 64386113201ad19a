"""The editor's own page, made to run without its server."""

import re
from pathlib import Path
from typing import Any

from markupsafe import Markup

import dagkit
from dagkit import lessons
from dagkit.editor.calls import WITH_ROWS
from dagkit.language.tokens import MOST_CHARACTERS
from web.pages import EDITOR, write_page
from web.runtime import WEB

STARTER = (WEB / "starter.dag").read_text(encoding="utf-8")
INSTALL = "run `pip install .` in a copy of dagkit's source, and then `dagkit edit graph.dag --data TABLE`"


def settings() -> dict[str, Any]:
    """What the page's scripts know before Python has started."""
    session = {
        "identity": "site",
        "lessons": lessons.codes(),
        "no_table": f"For a table of your own, {INSTALL}.",
    }
    return {
        "session": session,
        "starter": STARTER,
        "install": INSTALL,
        "withRows": WITH_ROWS,
        "mostBytes": MOST_CHARACTERS,
    }


def write(site: Path, assets: str) -> None:
    page = (EDITOR / "index.html").read_text(encoding="utf-8")
    page = page.replace('"static/', f'"{assets}/editor/').replace('"palette.css', f'"{assets}/palette.css')
    ((head, body),) = re.findall(r'<meta charset="utf-8">(.*)</head>\s*<body>(.*)</body>', page, re.DOTALL)
    picture = dagkit.draw(dagkit.parse(STARTER)).svg
    parts = {"assets": assets, "head": Markup(head), "body": Markup(body), "picture": picture}
    write_page(site / "index.html", "editor.html", embedded=False, **parts)
    write_page(site / "embed.html", "editor.html", embedded=True, **parts)
