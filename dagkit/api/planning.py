"""`dagkit.power`: what a campaign test could show, asked before it runs."""

from typing import Any, Literal, Never

from dagkit.api.display import Displayed
from dagkit.api.models import required
from dagkit.api.signatures import options_among, with_help_on
from dagkit.designs.series import planning
from dagkit.designs.series.options import PlanningOptions
from dagkit.graph.model import Model, Names
from dagkit.options import choose, reject_unknown
from dagkit.progress import working
from dagkit.render.document import Section
from dagkit.render.views.planning import summary
from dagkit.tables.cluster import connected
from dagkit.tables.options import ReadOptions

__all__ = ["Power", "power"]

_OPTIONS = (PlanningOptions, ReadOptions)


class Power(Displayed, planning.Power):
    """The smallest detectable lift of a proposed test, or of each candidate unit with the best first."""

    def sections(self) -> tuple[Section, ...]:
        return summary(self)


@with_help_on(_OPTIONS)
def power(
    model: Model,
    data: Any,
    periods: int,
    treated: Names | None = None,
    *,
    outcome: Names | None = None,
    since: Any = None,
    sheet: Any = None,
    query: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    dates: Literal["day-first", "month-first"] | None = None,
    drop_gaps: bool | None = None,
    reference: Any = None,
    scheduler: str | None = None,
    **unknown: Never,
) -> Power:
    """Find the smallest lift that a campaign test would detect four times in five.

    Parameters
    ----------
    model : Model
        The graph, and the question asked of it.
    data : DataFrame or path
        The history before the test, long or wide.
    periods : int
        How many days, weeks or months the test would run.
    treated : str or list of str, optional
        The units proposed for the test. By default, each unit is tried alone and ranked.
    outcome : str, optional
        Takes the place of the model's outcome.

    Returns
    -------
    Power
        The smallest detectable lift of each candidate, with the best first.

    Raises
    ------
    Refusal
        If the graph or the data cannot support an answer.
    InputError
        If the table or an option cannot be understood.
    """
    given = options_among(locals(), _OPTIONS)
    reject_unknown(given, _OPTIONS)
    with working("Planning the test"), connected(choose(ReadOptions, given)):
        return Power(**vars(planning.plan_test(required(model).asking(outcome=outcome), data, given)))
