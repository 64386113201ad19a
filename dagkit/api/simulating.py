"""Tables drawn from a graph, with the truth behind them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dagkit.api.display import Displayed
from dagkit.api.models import Model, displayed, required
from dagkit.graph import model as plain
from dagkit.render.document import Section
from dagkit.render.views.experiment import summary
from dagkit.simulation import experiment, sampling, truth
from dagkit.simulation.defaults import system_of

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Experiment", "compare_controls", "simulate", "true_effect", "with_default_equations"]


class Experiment(Displayed, experiment.Experiment):
    """Choices of controls beside the truth. `experiment["a", "b"]` is one choice; `.to_frame()` is all."""

    def sections(self) -> tuple[Section, ...]:
        return summary(self)


def simulate(
    model: plain.Model, n: int, seed: int = 0, *, hidden: bool = False, do: Mapping[str, Any] | None = None
) -> "pd.DataFrame":
    """`n` independent rows drawn from the graph's equations, and from defaults for nodes that have none.

    `hidden=True` keeps the unobserved nodes. `do={"email": 1}` intervenes, with the luck of the same seed.
    """
    return sampling.simulate(required(model), n, seed, hidden=hidden, do=do)


def true_effect(
    model: plain.Model, estimand: str = "ate", *, treated: Any = None, control: Any = None
) -> float:
    """The effect behind the simulated rows, over everyone ("ate") or among the treated ("att").

    It compares yes with no, or one unit more with what each row had, unless two values are given.
    """
    return truth.true_effect(required(model), estimand, treated=treated, control=control)


def compare_controls(
    model: plain.Model, choices: Iterable[plain.Names] | None = None, n: int = 10_000, seed: int = 0
) -> Experiment:
    """Simulate one table, and set the estimate for each list of controls beside the truth and the verdict.

    By default it tries nothing, the derived set, that set with one node more or fewer, and everything.
    """
    return Experiment(**vars(experiment.compare_controls(required(model), choices, n, seed)))


def with_default_equations(model: plain.Model) -> Model:
    """The model with the equation that `simulate` uses written out for every node."""
    return displayed(replace(model, equations=dict(system_of(required(model)).equations)))
