"""A long or a wide table as a grid of periods by units."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from dagkit.data.declared import declared_numbers
from dagkit.designs.series.calendar import Calendar
from dagkit.errors import InputError
from dagkit.findings import Finding, ticked
from dagkit.graph.attributes import UNKNOWN, Attributes
from dagkit.graph.model import Model
from dagkit.graph.names import suggest
from dagkit.identify.campaign import CampaignPlan
from dagkit.tables import labels
from dagkit.tables.options import ReadOptions
from dagkit.tables.table import Coded, Table, open_table
from dagkit_estimators.panel.simplex import Floats

if TYPE_CHECKING:
    from dagkit.tables.profile import Want

_MOST_CELLS = 50_000_000
_MOST_LABELS = 50


@dataclass(frozen=True)
class Grid:
    """Each array is periods × units, with NaN for a missing value. A national series has one unit."""

    model: Model
    calendar: Calendar
    units: tuple[str, ...]
    outcome: Floats
    treatment: Floats | None  # 1 where the campaign ran; None when the table has no column for it
    present: NDArray[np.bool_]  # where the table has a row
    rows: int
    wide: bool
    table: Table
    columns: Mapping[str, Any]  # as the table gives them
    cells: tuple[Any, Any]  # the period and the unit of each row, while the grid is whole
    kept: NDArray[np.intp]  # the periods of the whole grid that this one still has

    def __getitem__(self, periods: slice | NDArray[np.bool_]) -> Self:
        return replace(
            self,
            calendar=self.calendar[periods],
            outcome=self.outcome[periods],
            treatment=None if self.treatment is None else self.treatment[periods],
            present=self.present[periods],
            kept=self.kept[periods],
        )

    @property
    def national(self) -> bool:
        return not self.wide and not self.model.unit

    def find(self, name: str, source: str) -> int:
        """Which unit the user means, whatever its case."""
        found = [at for at, unit in enumerate(self.units) if unit == name]
        found = found or [at for at, unit in enumerate(self.units) if labels.same(unit, name)]
        if len(found) != 1:
            message = f"{source} names `{name}`, which is not a unit of the table"
            advice = suggest(name, self.units, "its units are")
            raise InputError.of("unknown-unit", message, advice, span=self.model.span(name, "spillover"))
        return found[0]

    def has(self, node: str) -> bool:
        return all(self.table.has(column) for column in self.model.columns_of(node))

    def require(self, node: str) -> None:
        for column in self.model.columns_of(node):
            self.table.place(column, self.model.span(node), f"or declare `unobserved: {node}`")

    def layers(self, node: str) -> dict[str, Floats]:
        """A node as numbers: a layer for each column, or for each label of a category but the first."""
        self.require(node)
        found, about = {}, self.model.about(node)
        for column in self.model.columns_of(node):
            values = self.columns[column]
            if isinstance(values, Coded):
                if len(values.levels) > _MOST_LABELS:
                    message = f"`{column}` has {len(values.levels):,} labels, too many for a control"
                    raise InputError.of("bad-column", message, f"group them into at most {_MOST_LABELS}")
                names = _declared_labels(values.levels.to_pylist(), about)
                for label in sorted({*filter(None, names)})[1:]:
                    found[f"{column} = {label}"] = self._laid_out(_marked(values.codes, names, label.__eq__))
            elif values.dtype.kind == "M":
                found[column] = self._laid_out((values - np.nanmin(values)) / np.timedelta64(1, "s"))
            else:
                found[column] = declared_numbers(node, about, self._laid_out(values))
        return found

    def numbers(self, node: str, units: list[int]) -> Floats:
        """Periods × series: those of a node's columns that hold numbers, in each of these units."""
        layers = self.layers(node)
        numeric = [column for column in self.model.columns_of(node) if _is_number(self.columns[column])]
        return np.hstack([np.empty((len(self.calendar), 0)), *(layers[name][:, units] for name in numeric)])

    def with_unknown(self, node: str, codes: tuple[str, ...]) -> Self:
        """The grid as it would be if the graph also listed these codes under the node's `missing=`."""
        about = self.model.about(node)
        about = replace(about, missing=(*(about.missing or ()), *codes))
        grid = replace(self, model=replace(self.model, attributes={**self.model.attributes, node: about}))
        if node in self.model.outcomes:
            return replace(grid, outcome=declared_numbers(node, Attributes(missing=codes), self.outcome))
        return grid

    def _laid_out(self, numbers: Floats) -> Floats:
        """A column of the table as periods × units."""
        period, unit = self.cells
        whole = np.full((period.max() + 1, len(self.units)), np.nan)
        whole[period, unit] = numbers[:, None] if self.wide else numbers
        return whole[self.kept]


def read_grid(plan: CampaignPlan, data: Any, options: ReadOptions, *, units_named: bool) -> Grid:
    model = plan.model
    if not model.time:
        message = "a campaign is measured over time, and the graph names no column of dates"
        raise InputError.of(
            "no-time", message, "add `time: COLUMN`, and `unit: COLUMN` if there are several units"
        )
    outcome, treatment = (_single(model, nodes[0]) for nodes in (model.outcomes, model.treatments))
    nodes = [column for node in model.graph.nodes for column in model.columns_of(node)]
    table = open_table(data, [model.time, *filter(None, [model.unit]), *nodes], options)
    table.place(model.time, model.span(model.time, "time"))
    wide = not table.has(outcome) and (not table.has(model.unit) if model.unit else units_named)
    named = {table.find(name) for name in (model.time, *nodes)}
    series = [name for name in table.names if name not in named and _is_header(name)] if wide else []
    if len(series) < 2:
        wide, series = False, []
        table.place(outcome, model.span(model.outcomes[0]))
        if model.unit:
            table.place(model.unit, model.span(model.unit, "unit"))

    rows, columns = table.arrays(_wanted(model, table, plan.controls, series))
    if wide:
        series = _numeric(columns, series, table)
    long = bool(model.unit and not wide)
    blanks = {model.time: np.isnan(columns[model.time])}
    blanks |= {model.unit: columns[model.unit].codes < 0} if model.unit and long else {}
    for key, empty in blanks.items():
        if empty.any():
            message = f"`{key}` is empty in {table.where(rows[empty.argmax()])}"
            raise InputError.of("panel-gap", message, "fill it in, or delete the row")

    times, period = np.unique(columns[model.time], return_inverse=True)
    calendar = Calendar.of(times, model.time, options.dates)
    unit = np.zeros(len(rows), np.intp)
    names = sorted(series, key=str.strip) if wide else [model.outcomes[0]]
    if model.unit and long:
        names, unit = _in_order(columns[model.unit])
    if len(times) * len(names) > _MOST_CELLS:
        message = f"{len(names):,} units over {calendar.count(len(times))} are too many for a campaign"
        raise InputError.of("too-large", message, f"sum them into regions, to under {_MOST_CELLS:,} cells")
    _reject_repeats(rows, period, unit, names if long else (), calendar, table)

    cells = (period, slice(None) if wide else unit)
    present = np.zeros((len(times), len(names)), bool)
    present[period, cells[1]] = True
    units, kept = tuple(name.strip() for name in names), np.arange(len(times))
    grid = Grid(
        model, calendar, units, np.empty(0), None, present, len(rows), wide, table, columns, cells, kept
    )
    if wide:
        values = np.column_stack([columns[name] for name in names])[np.argsort(period)]
    else:
        values = grid._laid_out(columns[outcome])
    on = grid._laid_out(_running(columns[treatment], model)) if table.has(treatment) else None
    return replace(
        grid, outcome=declared_numbers(outcome, model.about(model.outcomes[0]), values), treatment=on
    )


def _in_order(column: Coded) -> tuple[list[str], NDArray[np.intp]]:
    """The labels that occur, sorted, and each row's place among them."""
    levels = column.levels.to_pylist()
    used = sorted(np.flatnonzero(np.bincount(column.codes)), key=levels.__getitem__)
    places = np.zeros(len(levels), np.intp)
    places[used] = np.arange(len(used))
    return [levels[at] for at in used], places[column.codes]


def _declared_labels(found: list[str], about: Attributes) -> list[str | None]:
    """What each label means, with None for a missing value. The last entry is for an empty cell."""
    known = [
        None if any(labels.same(label, code) for code in about.missing or ()) else label for label in found
    ]
    if about.blank in (None, UNKNOWN):
        return [*known, None]
    return [*known, next((label for label in found if labels.same(label, about.blank)), about.blank)]


def _marked(codes: NDArray[Any], names: Sequence[str | None], test: Callable[[str], bool]) -> Floats:
    """1 in the rows whose label passes the test, 0 in the others, and NaN where it is missing."""
    return np.asarray(np.take([np.nan if name is None else float(test(name)) for name in names], codes))


def _single(model: Model, node: str) -> str:
    column, *others = model.columns_of(node)
    if others:
        raise InputError.of("bad-column", f"`{node}` must stand for one column", span=model.span(node))
    return column


def _wanted(model: Model, table: Table, controls: Sequence[str], series: Sequence[str]) -> dict[str, "Want"]:
    """The columns to load. A control that the table lacks is an error only for a method that needs it."""
    assert model.time
    wanted: dict[str, Want] = {model.time: "time"}
    if not series:
        wanted |= {model.unit: "category"} if model.unit else {}
        wanted[_single(model, model.outcomes[0])] = "number"
    for node in (model.treatments[0], *controls):
        for column in filter(table.has, model.columns_of(node)):
            wanted.setdefault(column, model.about(node).type or "auto")
    return wanted | dict.fromkeys(series, "auto")


def _is_header(name: str) -> bool:
    """A saved row index has no name, or the one that pandas gives it."""
    return bool(name.strip()) and not name.startswith("Unnamed: ")


def _is_number(column: Any) -> bool:
    return not isinstance(column, Coded) and column.dtype.kind == "f"


def _numeric(columns: Mapping[str, Any], names: Sequence[str], table: Table) -> list[str]:
    if words := [name for name in names if not _is_number(columns[name])]:
        message = f"every column of numbers is read as a unit, which leaves out {ticked(words)}"
        table.findings.append(Finding("donor-left-out", "note", message))
    return [name for name in names if name not in words]


def _reject_repeats(
    rows: NDArray[Any],
    period: NDArray[np.intp],
    unit: NDArray[np.intp],
    names: Sequence[str],
    calendar: Calendar,
    table: Table,
) -> None:
    cell = period * max(len(names), 1) + unit
    counts = np.bincount(cell)
    if counts.max() > 1:
        first, second = np.flatnonzero(cell == np.argmax(counts > 1))[:2]
        who = f"`{names[unit[first]]}`" if names else "the table"
        message = (
            f"{who} has more than one row for {calendar.label(period[first])}:"
            f" {table.where(rows[first])} and {table.where(rows[second])}"
        )
        advice = "delete the repeats, or sum them into one row"
        advice += "" if names else "; if each row is one city, add `unit: COLUMN` to the graph"
        raise InputError.of("repeated-period", message, advice)


def _running(values: Any, model: Model) -> Floats:
    """1 where the campaign ran. Any amount but zero counts, so a column of spend will do."""
    node = model.treatments[0]
    about = model.about(node)
    if _is_number(values) and about.treated is None:
        return np.asarray(np.abs(np.sign(declared_numbers(node, about, values))))
    if isinstance(values, Coded):
        found, codes = values.levels.to_pylist(), values.codes
    else:
        distinct, codes = np.unique(values, return_inverse=True)
        found = distinct[~np.isnan(distinct)].astype(str).tolist()  # NaN sorts last
    names = _declared_labels(found, about)
    if (chosen := about.treated) is not None:
        return _marked(codes, names, lambda label: labels.same(label, chosen))
    known = [*dict.fromkeys(filter(None, names))]
    if (off := labels.untreated(known)) is None:
        message = f"`{node}` holds {ticked(known)}, and nothing says which means that the campaign ran"
        raise InputError.of("bad-column", message, f'write `{node} [treated="LABEL"]` in the graph')
    return _marked(codes, names, off.__ne__)
