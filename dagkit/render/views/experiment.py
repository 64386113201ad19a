"""What to say about a simulation."""

from typing import TYPE_CHECKING

from dagkit.findings import listing, ticked
from dagkit.graph.model import Model
from dagkit.render.document import Section, Table, Text, number
from dagkit.simulation.truth import Truth

if TYPE_CHECKING:  # writing a simulated table needs no estimator
    from dagkit.designs.rows.any_controls import Attempt
    from dagkit.simulation.experiment import Experiment

_HEADER = ("Controls", "Estimate", "95% interval", "The graph says")


def truth_section(model: Model, truth: Truth) -> Section:
    effect = number(truth.ate)
    unstated = [node for node in model.graph.nodes if node not in model.equations]
    words = "In the simulated rows, the true effect" if unstated else "The true effect"
    words += f" of {ticked(model.treatments)} ({truth.contrast}) on `{model.outcomes[0]}` is {effect}"
    if truth.att is not None and abs(truth.att - truth.ate) > 4 * truth.error:
        among = number(truth.att, truth.ate)
        words += f" over everyone (ATE), and {among} among the treated (ATT)" * (among != effect)
    if model.selected:
        words += ", before any rows are filtered out"
    parts = [Text(f"{words}.", strong=True)]
    if unstated:
        which = ticked(unstated) if model.equations else "every node"
        parts.append(
            Text(f"Made-up default equations stand in for {which}, so this says nothing about real data.")
        )
    return Section(None, tuple(parts))


def summary(experiment: "Experiment") -> tuple[Section, ...]:
    found = [abs(tried.estimate.effect) for tried in experiment if tried.estimate]
    rows = tuple(_row(tried, max(found, default=0)) for tried in experiment)
    title = (
        f"Regression on {experiment.rows:,} simulated rows, assuming straight lines and one effect for all"
    )
    return (
        truth_section(experiment.model, experiment.truth),
        Section(title, (Table(_HEADER, rows, right=(1, 2)),)),
        Section(None, experiment.findings),
    )


def _row(tried: "Attempt", like: float) -> tuple[str, ...]:
    verdict = "valid" if tried.valid else "biased"
    if tried.faults:
        verdict += f": {tried.faults[0].message}"
    figures = ("", "")
    if found := tried.estimate:
        figures = (number(found.effect, like), f"{number(found.low, like)} to {number(found.high, like)}")
    elif tried.obstacle:
        verdict += f"; no estimate: {tried.obstacle.message}"
    return (listing(tried.controls, most=4) or "nothing", *figures, verdict)
