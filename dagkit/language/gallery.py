"""The example graphs that come with dagkit. A file's first comment line is its title."""

from dagkit.errors import InputError
from dagkit.files import shipped
from dagkit.graph.model import Model
from dagkit.graph.names import suggest
from dagkit.language.reading import parse


def names() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in shipped("graphs").glob("*.dag")))


def text(name: str) -> str:
    wanted = str(name).removesuffix(".dag")
    if wanted not in names():
        advice = suggest(wanted, names(), "`dagkit gallery` lists them")
        raise InputError.of("unknown-name", f"the gallery has no graph `{wanted}`", advice)
    return (shipped("graphs") / f"{wanted}.dag").read_text(encoding="utf-8")


def model(name: str) -> Model:
    return parse(text(name), file=f"{name.removesuffix('.dag')}.dag")


def title(name: str) -> str:
    return next((line[1:].strip() for line in text(name).splitlines() if line.startswith("#")), name)
