"""Which reader a table goes to."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dagkit.data import frames
from dagkit.data.delimited import from_delimited
from dagkit.data.options import ReadOptions
from dagkit.data.source import Partitioned, Source


def open_source(data: Any, expected: Sequence[str], options: ReadOptions) -> Source | Partitioned:
    if isinstance(data, str | os.PathLike):
        return from_delimited(Path(data).read_bytes(), f"`{data}`", expected)
    return frames.from_pandas(data)
