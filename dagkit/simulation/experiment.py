"""Choices of controls tried on a table whose true effect is known."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from dagkit.designs.rows.any_controls import Attempt, attempt, bind_for_controls
from dagkit.findings import Finding
from dagkit.graph.duration import refuse_duration
from dagkit.graph.model import Model, Names
from dagkit.identify.plan import make_plan
from dagkit.progress import working
from dagkit.results.diagnostic import plain
from dagkit.simulation.binding import rows_for
from dagkit.simulation.defaults import left_unsimulated
from dagkit.simulation.truth import Truth, truth_of

_MOST_VARIATIONS = 8


@dataclass(frozen=True)
class Experiment:
    model: Model
    rows: int
    truth: Truth
    attempts: tuple[Attempt, ...]
    findings: tuple[Finding, ...] = ()

    def __iter__(self) -> Iterator[Attempt]:
        return iter(self.attempts)

    def __getitem__(self, controls: Names) -> Attempt:
        """The attempt with these controls, in any order."""
        wanted = set(self.model.known(controls))
        found = next((tried for tried in self.attempts if set(tried.controls) == wanted), None)
        if found is None:
            raise KeyError(controls)
        return found

    def to_dict(self) -> dict[str, Any]:
        return {"rows": self.rows, "truth": self.truth.ate, "choices": plain(self._records())}

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self._records())

    def _records(self) -> list[dict[str, Any]]:
        return [
            {
                "controls": tried.controls,
                **{key: getattr(tried.estimate, key, None) for key in ("effect", "low", "high")},
                "truth": self.truth.ate,
                "bias": tried.estimate.effect - self.truth.ate if tried.estimate else None,
                "valid": tried.valid,
                "reason": tried.faults[0].message if tried.faults else None,
            }
            for tried in self.attempts
        ]


@working("Comparing controls")
def compare_controls(
    model: Model, choices: Iterable[Names] | None = None, n: int = 10_000, seed: int = 0
) -> Experiment:
    """Simulate one table, and set each choice's estimate beside the truth and the graph's verdict.

    Each choice is a list of nodes. By default: nothing, the best set that the graph offers, that set
    with one node more or fewer, and everything.
    """
    refuse_duration(model, "a comparison of controls")
    truth = truth_of(model)
    if choices is None:
        chosen = _usual_choices(model)
    else:
        chosen = [model.known(choice) for choice in ([choices] if isinstance(choices, str) else choices)]
    sample = bind_for_controls(replace(model, cluster=None), rows_for(model, n, seed), simulated=True)
    attempts = tuple(attempt(model, sample, controls) for controls in chosen)
    return Experiment(model, n, truth, attempts, left_unsimulated(model))


def _usual_choices(model: Model) -> list[tuple[str, ...]]:
    plan = make_plan(replace(model, adjust=None))
    barred = {*model.treatments, *model.outcomes, *model.unrecorded, *model.selected}
    observed = tuple(node for node in model.graph.nodes if node not in barred)
    if plan.adjustment:
        base = plan.adjustment.nodes
    else:
        base = tuple(node for node in observed if plan.controls[node].verdict == "good")
    more = [(*base, node) for node in observed if node not in base]
    fewer = [tuple(other for other in base if other != node) for node in base]
    distinct: dict[frozenset[str], tuple[str, ...]] = {}
    for choice in [(), base, model.listed("adjust"), *(more + fewer)[:_MOST_VARIATIONS], observed]:
        distinct.setdefault(frozenset(choice), choice)
    return list(distinct.values())
