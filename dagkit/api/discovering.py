"""`dagkit.discover`: a first draft of a graph, from a table."""

import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from dagkit.api.models import Model, required
from dagkit.errors import InputError
from dagkit.graph import model as plain
from dagkit.graph.graph import Edge, pair
from dagkit.graph.names import one_line
from dagkit.language.writing import write_dag
from dagkit.options import choose, names, reject_unknown
from dagkit.progress import working
from dagkit.tables.options import ReadOptions

MOST_RESAMPLES = 1_000


@dataclass(frozen=True)
class Draft(Model):
    """A model drafted from data. Its text, `str(draft)`, says how often each edge survived resampling."""

    support: Mapping[Edge, float] = field(default_factory=dict, compare=False)  # by the two names, sorted
    notes: tuple[str, ...] = field(default=(), compare=False)  # on the rows and columns used
    resamples: int = field(default=0, compare=False)

    def __str__(self) -> str:
        def remark(edge: Edge) -> str:
            return f"{self.support[pair(edge)]:.0%}" if pair(edge) in self.support else "given"

        words = (
            f"{' '.join(self.notes)} Each percentage is how often that edge, in either direction, "
            f"survived in {self.resamples} resamples. "
            "Two dashes mean that the data cannot tell the direction."
        )
        head = textwrap.wrap(one_line(words), 100, initial_indent="# ", subsequent_indent="# ")
        return write_dag(self, head, remark)


def discover(
    data: Any,
    known: plain.Model | None = None,
    *,
    order: str | Iterable[plain.Names] = (),
    columns: plain.Names | None = None,
    treatment: plain.Names | None = None,
    outcome: plain.Names | None = None,
    resamples: int = 50,
    **reading: Any,
) -> Draft:
    """Draft a graph from a table. Hidden causes are not sought.

    Parameters
    ----------
    data : DataFrame or path
        A table with independent rows.
    known : Model, optional
        A partial graph. Its edges, hidden causes, question and attributes are all kept.
    order : list, optional
        Columns in order of time, such as `[["age", "sex"], "smokes", "weight"]`, or the text
        `"age, sex < smokes < weight"`. No arrow runs backward. A column that is left out may come anywhere.
    columns : str or list of str, optional
        The columns to use, beside those named in `known` and `order`. By default, all but dates, free text
        and identifiers.
    treatment, outcome : str or list of str, optional
        The question. The outcome is then no cause of the treatment.
    resamples : int, default 50
        How many times the search is repeated on resampled rows.
    reading : keyword arguments
        How to read the table, as for `check`.

    Returns
    -------
    Model
        With `a -- b` where the data cannot tell the direction. `.support` has the share of resamples in
        which each edge survived.
    """
    reject_unknown(reading, (ReadOptions,))
    if not (isinstance(resamples, int) and 1 <= resamples <= MOST_RESAMPLES):
        message = f"`resamples` cannot be `{resamples}`"
        raise InputError.of("bad-option", message, f"give a whole number from 1 to {MOST_RESAMPLES:,}")
    start = plain.Model() if known is None else required(known)
    start = start.with_nodes(*names(treatment), *names(outcome)).asking(treatment=treatment, outcome=outcome)
    if isinstance(order, str):
        order = [[name.strip() for name in tier.split(",") if name.strip()] for tier in order.split("<")]
    with working("Drafting the graph"):
        from dagkit.designs.discovery import run
        from dagkit.tables.cluster import connected

        with connected(options := choose(ReadOptions, reading)):
            chosen = None if columns is None else names(columns)
            found = run.discover(data, start, chosen, list(map(names, order)), resamples, options)
    return replace(
        Draft(**vars(found.model)), support=found.support, notes=found.notes, resamples=resamples, source=None
    )
