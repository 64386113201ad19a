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
    """Draw independent rows from the graph's equations. A node that has none gets a default one.

    Parameters
    ----------
    model : Model
        The graph, and the question asked of it.
    n : int
        How many rows.
    seed : int, default 0
        The same seed gives the same rows.
    hidden : bool, default False
        Whether to keep the unobserved nodes.
    do : mapping, optional
        An intervention: `{"email": 1}` sets that node in every row. With the same seed, all random noise
        stays the same, so each row can be compared with itself.

    Returns
    -------
    pandas.DataFrame
        A column for each node.
    """
    return sampling.simulate(required(model), n, seed, hidden=hidden, do=do)


def true_effect(
    model: plain.Model,
    estimand: str = "ate",
    *,
    treated: Any = None,
    control: Any = None,
    horizon: float | None = None,
) -> float:
    """Compute the effect behind the rows that `simulate` draws.

    Parameters
    ----------
    model : Model
        The graph, and the question asked of it.
    estimand : {"ate", "att"}, default "ate"
        The average effect on everyone, or on the treated.
    treated, control : number or str, optional
        The two values of the treatment to compare. By default, yes with no; for a continuous treatment, one
        unit more with what each row had.
    horizon : float, optional
        For a duration, the time by which to compare the risks. By default, the one `estimate` would choose.

    Returns
    -------
    float
        The mean difference in the outcome.
    """
    return truth.true_effect(required(model), estimand, treated=treated, control=control, horizon=horizon)


def compare_controls(
    model: plain.Model, choices: Iterable[plain.Names] | None = None, n: int = 10_000, seed: int = 0
) -> Experiment:
    """Simulate one table, and compare the estimate under each choice of controls with the truth.

    Parameters
    ----------
    model : Model
        The graph, and the question asked of it.
    choices : iterable of lists of str, optional
        The sets of controls to try. By default: none, the derived set, that set with one node more or fewer,
        and every node.
    n : int, default 10000
        How many rows.
    seed : int, default 0
        The same seed gives the same rows.

    Returns
    -------
    Experiment
        Each choice's estimate, beside the graph's verdict on it.
    """
    return Experiment(**vars(experiment.compare_controls(required(model), choices, n, seed)))


def with_default_equations(model: plain.Model) -> Model:
    """Write out the equation that `simulate` uses for every node.

    Parameters
    ----------
    model : Model
        The graph, and the question asked of it.

    Returns
    -------
    Model
        A copy in which each node has an equation.
    """
    return displayed(replace(model, equations=dict(system_of(required(model)).equations)))
