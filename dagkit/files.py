"""Reading and writing users' files."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from dagkit.errors import InputError

StrPath = str | os.PathLike[str]


def refuse_overwrite(output: StrPath, inputs: Iterable[StrPath | None]) -> None:
    for source in inputs:
        if source and os.path.exists(source) and os.path.exists(output) and os.path.samefile(source, output):
            raise InputError.of("bad-file", f"`{output}` is one of the inputs", "write to another file")


@contextmanager
def replacing(path: StrPath, inputs: Iterable[StrPath | None] = ()) -> Iterator[Path]:
    """A scratch path to write to, which takes the place of `path` only if the writing succeeds."""
    refuse_overwrite(path, inputs)
    target = Path(os.path.realpath(path))
    # The name keeps its ending, from which writers learn the format.
    scratch = target.parent / f".{os.urandom(4).hex()}.{target.name}"
    try:
        if target.exists() and not target.is_file():
            raise InputError.of("bad-file", f"`{path}` is not an ordinary file", "give the name of a file")
        scratch.touch(exist_ok=False)
        try:
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError.of("bad-file", f"cannot write `{path}`: {error.strerror or error}") from error


def write(path: StrPath, content: str | bytes, inputs: Iterable[StrPath | None] = ()) -> None:
    """Write a file whole or not at all."""
    with replacing(path, inputs) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def unpack(contents: Mapping[Path, bytes]) -> None:
    """Write files that dagkit ships, and their folders. A file that the user changed is never replaced."""
    try:
        for path, content in contents.items():
            if path.is_file() and path.read_bytes() != content:
                message = f"`{path}` exists, and is not the file that would be written"
                raise InputError.of("bad-file", message, "choose another folder, or remove the file")
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write(path, content)
    except OSError as error:
        raise InputError.of("bad-file", f"cannot write `{error.filename}`: {error.strerror}") from error


def shipped(name: str) -> Path:
    """A folder that comes with dagkit. A wheel holds it inside the package; a checkout has it beside."""
    package = Path(__file__).resolve().parent
    return package / name if (package / name).is_dir() else package.parent / name
