"""What a column holds, as a summary that merges over the parts of a table."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dagkit.data import cells
from dagkit.data.cells import Column
from dagkit.data.dates import Dates
from dagkit.data.numbers import Numbers
from dagkit_estimators.rows import Array

Want = Literal["number", "category", "time", "auto"]

UNIT = "unit "  # starts the trait of a number written with a currency or `%`


@dataclass(frozen=True, order=True)
class Cell:
    row: int
    text: str


@dataclass
class Survey:
    """How many cells have each trait, and the first that has it. Gaps have none."""

    counts: Counter[str] = field(default_factory=Counter)
    first: dict[str, Cell] = field(default_factory=dict)
    labels: list[Column] = field(default_factory=list)  # for each part, a table of label, count and row

    @classmethod
    def merged(cls, surveys: Iterable["Survey"]) -> "Survey":
        whole = cls()
        for survey in surveys:
            whole.counts += survey.counts
            whole.first = survey.first | whole.first
            whole.labels += survey.labels
        return whole

    def tally(self) -> Column:
        """Each label once, sorted, with its count and its first row."""
        if not self.labels:
            return pa.table({"label": pa.array([], pa.large_string()), "count": [], "row": []})
        table = pa.concat_tables(self.labels).combine_chunks()
        labels, which = cells.distinct(table["label"])
        rows = np.full(len(labels), np.iinfo(np.int64).max)
        np.minimum.at(rows, which, table["row"].to_numpy())
        counts = np.bincount(which, table["count"].to_numpy(), len(labels))
        return pa.table({"label": labels, "count": counts, "row": rows}).sort_by("label")


def survey(column: Column, rows: Array, want: Want, most: int | None = None) -> Survey:
    """Look over one part of a column. Of its labels, at most `most` are kept."""
    found = Survey()
    if not cells.is_text(column):
        values = cells.floats(column)
        if want != "category" and not (want == "time" and _is_compact_date(values)):
            finite = np.isfinite(values)
            found.counts["stored date" if cells.is_time(column) else "stored number"] = int(finite.sum())
            if not finite.all() and (endless := np.flatnonzero(np.isinf(values))).size:
                found.counts["infinite"] = endless.size
                found.first["infinite"] = Cell(int(rows[endless[0]]), str(values[endless[0]]))
            return found
        column = cells.as_text(column)

    text, which = cells.distinct(column)
    text = cells.trimmed(text).cast(pa.large_string())
    counts = np.bincount(which, minlength=len(text))
    first_rows = np.zeros(len(text), np.int64)
    first_rows[which[::-1]] = rows[::-1]
    filled = (counts > 0) & ~cells.among(text, cells.GAPS)
    listed = np.flatnonzero(filled)[:most]  # taken, not sliced: a slice would travel with the whole column
    found.labels = [pa.table({"label": text, "count": counts, "row": first_rows}).take(listed)]
    if want == "category":
        return found

    filled &= ~cells.among(pc.utf8_lower(text), cells.MAYBE_GAPS)
    for trait, has in _traits(text, filled, want).items():
        if (chosen := np.flatnonzero(has & filled)).size:
            found.counts[trait] = int(counts[chosen].sum())
            found.counts[f"different {trait}"] = chosen.size
            first = chosen[first_rows[chosen].argmin()]
            found.first[trait] = Cell(int(first_rows[first]), text[first].as_py())
    return found


def _is_compact_date(values: Array) -> bool:
    """Whether the numbers look like 20240131."""
    values = values[~np.isnan(values)]
    return bool(values.size and ((values > 19_000_000) & (values < 22_000_000) & (values % 1 == 0)).all())


def _traits(text: Column, filled: Array, want: Want) -> dict[str, Array]:
    numbers = Numbers.of(text)
    point, comma = numbers.fits["point"], numbers.fits["comma"]
    number = point | comma | numbers.infinite
    traits = {
        "text": filled,
        "number": number,
        "not number": ~number,
        "point": point & ~comma,
        "comma": comma & ~point,
        "either mark": numbers.either,
        "infinite": numbers.infinite | numbers.overflowing,
        "measure": ~number & cells.matches(text, r"[-+~<>]?\p{Sc}? ?\d[\d.,]* ?[\pL%/²³]{1,12}\.?"),
    }
    for unit in pc.unique(numbers.unit.filter(number)).drop_null().to_pylist():
        traits[UNIT + unit] = number & cells.mask(pc.equal(numbers.unit, unit))
    if UNIT in traits:
        traits[UNIT] &= ~cells.matches(numbers.digits, "[0.,]+")  # zero is zero in any unit
    if want == "time" or (filled & ~number).any():
        dates = Dates.of(text)
        by_day, by_month = dates.days["day-first"], dates.days["month-first"]
        day_first, month_first = ~np.isnan(by_day), ~np.isnan(by_month)
        date = (day_first | month_first) & (~number | (want == "time"))
        traits |= {
            "date": date,
            "not date": ~date,
            "day-first": day_first & ~month_first,
            "month-first": month_first & ~day_first,
            "either order": day_first & month_first & (by_day != by_month) & ~dates.dotted,
        }
    else:
        traits["not date"] = filled
    return traits
