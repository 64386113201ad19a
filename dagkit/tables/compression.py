"""Compressed files and archives, unpacked in memory up to a limit."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from dagkit.errors import InputError
from dagkit.findings import ticked

# The most that a file may hold. Parquet files have no limit, as only some columns are read.
MOST_BYTES = 4 << 30
# Real tables shrink to between a half and a thirtieth. A small file must not be able to fill the memory.
_MOST_RATIO, _ANY_RATIO_BYTES = 100, 100 << 20

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda stream: pa.CompressedInputStream(stream, "zstd"),
}
ZIP = b"PK\x03\x04"


def unpacked(content: bytes, title: str) -> bytes:
    """What the file holds, or the file itself if it is not compressed. A workbook stays as it is."""
    for signature, decompress in _DECOMPRESSORS.items():
        if re.match(signature, content):
            source = io.BytesIO(content)
            content = read_all(decompress(source), title, source)
            break
    if not content.startswith(ZIP):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), title, len(content))
        names = archive.namelist()
        if {"[Content_Types].xml", "mimetype"} & set(names):
            return content
        names = [name for name in names if not name.endswith("/") and not Path(name).name.startswith(".")]
        if len(names) != 1:
            message = f"{title} holds {ticked(names) or 'no files'}"
            raise InputError.of("bad-file", message, "unpack it, and give the one table")
        return archive.read(names[0])


def read_all(stream: IO[bytes], title: str, compressed: io.BytesIO | None = None) -> bytes:
    """`compressed` is what a decompressing stream reads from. Its position foretells the full size."""
    content = io.BytesIO()
    while piece := stream.read(1 << 24):
        content.write(piece)
        check_size(content.tell(), title, compressed.tell() if compressed else MOST_BYTES)
        if compressed:
            check_size(content.tell() * len(compressed.getvalue()) // compressed.tell(), title)
    return content.getvalue()


def check_size(size: int, title: str, compressed: int = MOST_BYTES) -> None:
    advice = "save it as Parquet, in one file or a folder of them"
    if size > MOST_BYTES:
        raise InputError.of("too-large", f"{title} holds more than {MOST_BYTES >> 30} GB", advice)
    if size > max(_ANY_RATIO_BYTES, _MOST_RATIO * compressed):
        message = f"{title} unpacks to over {_ANY_RATIO_BYTES >> 20} MB and over {_MOST_RATIO} times its size"
        raise InputError.of("too-large", message, f"if that is right, unpack it first, or {advice}")
