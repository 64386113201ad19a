"""Compressed files and archives, unpacked in memory up to a limit."""

import bz2
import io
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from dagkit.errors import InputError
from dagkit.findings import ticked

# The most that a file may unpack to. Parquet files have no limit, as only some columns are read.
MOST_BYTES = 4 << 30


def _gunzip(stream: IO[bytes]) -> Any:
    import gzip

    return gzip.open(stream)


_PACKED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": _gunzip,
    rb"BZh\d1AY": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda stream: pa.CompressedInputStream(stream, "zstd"),
}
ZIP = b"PK\x03\x04"
# How the unpackers say that a file is damaged.
DAMAGE = (zlib.error, lzma.LZMAError, RuntimeError)


def unpacked(content: bytes, title: str) -> bytes:
    """What the file holds, or the file itself if it is not packed."""
    for mark, unpack in _PACKED.items():
        if re.match(mark, content):
            content = _decompressed(content, unpack, title)
            break
    return _unzipped(content, title) if content.startswith(ZIP) else content


class _Trickle(io.BytesIO):
    """Gives out little at a time, so that its position shows how much a decompressor has used."""

    def read(self, size: int | None = -1, /) -> bytes:
        most = max(32, self.tell() // 64)
        return super().read(min(size, most) if size and size > 0 else size)


def _decompressed(packed: bytes, unpack: Callable[[IO[bytes]], Any], title: str) -> bytes:
    """The size is judged from the rate so far, so that a file past the limit is refused at its start."""
    source = _Trickle(packed)
    return whole(unpack(source), title, lambda: source.tell() / len(packed))


def _unzipped(content: bytes, title: str) -> bytes:
    """The one file in an archive. A workbook is an archive too, and stays as it is."""
    import zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), title)
            names = archive.namelist()
            if {"[Content_Types].xml", "mimetype"} & set(names):
                return content
            names = [n for n in names if not n.endswith("/") and not Path(n).name.startswith(".")]
            if len(names) != 1:
                message = f"{title} holds {ticked(names) or 'no files'}"
                raise InputError.of("bad-file", message, "unpack it, and give the one table")
            return archive.read(names[0])
    except zipfile.BadZipFile as error:
        raise ValueError(error) from error


def whole(stream: IO[bytes], title: str, share_read: Callable[[], float] = lambda: 1) -> bytes:
    content = io.BytesIO()
    while piece := stream.read(1 << 24):
        content.write(piece)
        check_size(content.tell() / share_read(), title)
    return content.getvalue()


def check_size(size: float, title: str) -> None:
    if size > MOST_BYTES:
        message = f"{title} holds more than {MOST_BYTES >> 30} GB"
        raise InputError.of("too-large", message, "save it as Parquet, in one file or a folder of them")
