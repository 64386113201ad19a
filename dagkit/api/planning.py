"""`dagkit.power`: what a campaign test could show, asked before it runs."""

from typing import Any

from dagkit.api.display import Displayed
from dagkit.api.models import required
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


class Power(Displayed, planning.Power):
    """The smallest detectable lift of a proposed test, or of each candidate unit with the best first."""

    def sections(self) -> tuple[Section, ...]:
        return summary(self)


def power(
    model: Model,
    data: Any,
    periods: int,
    treated: Names | None = None,
    *,
    outcome: Names | None = None,
    **options: Any,
) -> Power:
    """The smallest lift that a test of this length in the `treated` units would detect four times in five.

    Without `treated`, every unit is tried alone and ranked. `data` is the history, long or wide.
    """
    reject_unknown(options, (PlanningOptions, ReadOptions))
    given = options | {"periods": periods, "treated": treated}
    with working("Planning the test"), connected(choose(ReadOptions, given)):
        return Power(**vars(planning.plan_test(required(model).asking(outcome=outcome), data, given)))
