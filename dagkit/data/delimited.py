"""CSV and its kin."""

import csv
import io
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.csv

from dagkit.data.cells import Column
from dagkit.data.source import Source
from dagkit.data.survey import Want


def from_delimited(content: bytes, title: str, expected: Sequence[str]) -> Source:
    names = tuple(next(csv.reader(io.StringIO(content[:65536].decode(errors="ignore")))))

    def read(wanted: Mapping[int, Want]) -> dict[int, Column]:
        table = pyarrow.csv.read_csv(pa.BufferReader(content))
        return {at: table.column(at) for at in wanted}

    return Source(title, names, read, lambda row: f"row {row + 2}", True)
