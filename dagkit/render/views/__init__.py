"""What to say about each kind of result."""

from typing import TYPE_CHECKING, Protocol

from dagkit.graph.duration import duration_of
from dagkit.render.document import Chart, Section
from dagkit.results.possibilities import Possibilities

if TYPE_CHECKING:
    from dagkit.results.analysis import Analysis


class View(Protocol):
    def summary(self, analysis: "Analysis") -> tuple[Section, ...]:
        """One screen. Its first text is the answer in a sentence."""

    def charts(self, analysis: "Analysis") -> tuple[Chart, ...]:
        """The pictures, the main one first."""

    def details(self, analysis: "Analysis") -> tuple[Section, ...]:
        """The further sections of the report."""


def view_of(analysis: "Analysis") -> View:
    # Imported here so that a run pays only for its own design.
    if analysis.find(Possibilities):
        from dagkit.render.views import possibilities

        return possibilities
    if analysis.design == "campaign":
        from dagkit.render.views import campaign

        return campaign
    if analysis.design == "panel":
        from dagkit.render.views import panel

        return panel
    if analysis.design == "customers":
        from dagkit.render.views import customers

        return customers
    if analysis.design == "cutoff":
        from dagkit.render.views import cutoff

        return cutoff
    if analysis.design == "steps":
        from dagkit.render.views import steps

        return steps
    if duration_of(analysis.model):
        from dagkit.render.views import durations

        return durations
    if len(analysis.model.outcomes) > 1:
        from dagkit.render.views import outcomes

        return outcomes
    from dagkit.render.views import rows

    return rows
