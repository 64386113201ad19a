"""The manual, with search: the README, `docs/`, the docstrings, and the notebooks with their outputs."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from pygments.lexer import RegexLexer, bygroups  # type: ignore[import-untyped]
from pygments.token import Comment, Keyword, Operator, String, Text  # type: ignore[import-untyped]
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace

import dagkit
from dagkit.render.palette import BLUE
from web.runtime import ROOT

_SETTINGS = {
    "project": "dagkit",
    "html_title": "dagkit manual",
    "extensions": ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"],
    "html_theme": "furo",
    "html_theme_options": {"light_css_variables": {"color-brand-primary": BLUE, "color-brand-content": BLUE}},
    "html_favicon": str(ROOT / "dagkit/editor/static/icon.svg"),
    "html_copy_source": False,
    "html_show_copyright": False,
    "templates_path": ["_templates"],
    "html_static_path": ["_static"],
    "html_css_files": ["manual.css"],
    "smartquotes": False,  # which would turn the edge `--` into a dash
    "myst_heading_anchors": 3,
    "suppress_warnings": ["myst.header"],  # an exercise may come before any section
    "autodoc_typehints": "none",  # the docstrings give the types, as users would say them
    "default_role": "code",
    "highlight_language": "text",
    "nb_execution_mode": "force",
    "nb_execution_raise_on_error": True,
    "nb_execution_timeout": 300,
    "nb_execution_show_tb": True,
}
_STYLE = """article img { max-width: 100%; height: auto; background: white; }
.elsewhere { margin: 0 var(--sidebar-item-spacing-horizontal) 0.5rem; }
"""
# The way back to the rest of the site, under the title at the side of each page.
_BRAND = """{% include "!sidebar/brand.html" %}
<p class="elsewhere">
  <a href="{{ pathto('../index.html', 1) }}">Editor</a> ·
  <a href="{{ pathto('../course.html', 1) }}">Course</a>
</p>
"""


class _GraphLexer(RegexLexer):  # type: ignore[misc]
    tokens = {  # noqa: RUF012
        "root": [
            (r"#.*", Comment),
            (r'"[^"\n]*"', String),
            (r"^(\w+)(:)", bygroups(Keyword, Operator)),
            (r"<->|->|<-|--|=", Operator),
            (r"\w+|[\s\S]", Text),
        ]
    }


def write(folder: Path) -> None:
    with TemporaryDirectory() as scratch, docutils_namespace():
        source = Path(scratch, "source")
        _stage(source)
        (source / "conf.py").write_text("".join(f"{key} = {value!r}\n" for key, value in _SETTINGS.items()))
        built = Path(scratch, "html")
        sphinx = Sphinx(source, source, built, Path(scratch, "trees"), "html", status=None, parallel=2)
        sphinx.add_lexer("dag", _GraphLexer)
        sphinx.build()
        shutil.copytree(built, folder, ignore=shutil.ignore_patterns("*.map", "_sources"))


def _stage(source: Path) -> None:
    """The files keep their places, so that the links between them hold."""
    for name in ("docs", "notebooks"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for name in ("CHANGELOG.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    made = {"_static/manual.css": _STYLE, "_templates/sidebar/brand.html": _BRAND, "python.rst": _reference()}
    for name, text in made.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text(text, encoding="utf-8")

    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    listed = re.findall(r"\((docs/[^/)]+\.md)\)", readme.partition("## The manual")[2])
    found = {
        kind: sorted(f.relative_to(source).as_posix() for f in source.glob(kind))
        for kind in ("docs/*.md", "notebooks/*.ipynb")
    }
    contents = {
        "Manual": [*dict.fromkeys([*listed, *found["docs/*.md"]]), "python", "CHANGELOG"],
        "Notebooks": ["notebooks/README", *found["notebooks/*.ipynb"], "notebooks/solutions"],
    }
    trees = (
        f"```{{toctree}}\n:hidden:\n:caption: {title}\n" + "\n".join(pages) + "\n```"
        for title, pages in contents.items()
    )
    (source / "index.md").write_text("\n\n".join([readme, *trees]), encoding="utf-8")


def _reference() -> str:
    entries = [
        f".. autoclass:: dagkit.{name}\n   :members:\n   :inherited-members: BaseException"
        if isinstance(getattr(dagkit, name), type)
        else f".. autofunction:: dagkit.{name}"
        for name in sorted(dagkit.__all__, key=lambda name: (name[0].isupper(), name))
    ]
    return "\n\n".join(["Python reference\n================", *entries])
