"""The example graphs that come with dagkit. A file's first comment line is its title."""

from pathlib import Path

from dagkit.errors import InputError
from dagkit.graph.names import suggest


def _folder() -> Path:
    package = Path(__file__).resolve().parents[1]
    # A wheel holds the graphs inside the package; a checkout has them beside it.
    return package / "graphs" if (package / "graphs").is_dir() else package.parent / "graphs"


def names() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in _folder().glob("*.dag")))


def text(name: str) -> str:
    wanted = str(name).removesuffix(".dag")
    if wanted not in names():
        advice = suggest(wanted, names(), "`dagkit gallery` lists them")
        raise InputError.of("unknown-name", f"the gallery has no graph `{wanted}`", advice)
    return (_folder() / f"{wanted}.dag").read_text(encoding="utf-8")


def title(name: str) -> str:
    return next((line[1:].strip() for line in text(name).splitlines() if line.startswith("#")), name)
