"""The true effect: run the same rows twice, with the treatment set each way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dagkit.errors import InputError
from dagkit.findings import listing, ticked
from dagkit.graph.duration import Duration
from dagkit.graph.equation import Equation
from dagkit.graph.model import Model
from dagkit.graph.names import spell
from dagkit.options import Option
from dagkit.progress import working
from dagkit.simulation.defaults import system_of
from dagkit.simulation.draws import Numbers
from dagkit.simulation.durations import by_horizon
from dagkit.simulation.evaluation import Column, is_draw
from dagkit.simulation.sampling import constant
from dagkit.simulation.world import World
from dagkit.tables.labels import same, untreated

_MOST_ROWS = 200_000
_MOST_CELLS = 4_000_000
_REDRAWS = 30


@dataclass(frozen=True)
class Truth:
    """Effects on the whole population, before any filter of `selected:`."""

    ate: float
    att: float | None  # None for a treatment that is continuous, or for several
    error: float  # a bound on the standard error of `ate`, which is a mean over a finite number of rows
    contrast: str  # what is compared with what, in words


def true_effect(
    model: Model,
    estimand: str = "ate",
    *,
    treated: Any = None,
    control: Any = None,
    horizon: float | None = None,
) -> float:
    """The mean effect of the treatment on the outcome, for everyone ("ate") or for the treated ("att")."""
    estimand = Option("", str, choices=("ate", "att")).check("estimand", str(estimand).lower())
    found = truth_of(model, treated=treated, control=control, horizon=horizon)
    if estimand == "ate":
        return found.ate
    if found.att is None:
        message = f"no rows count as treated by {ticked(model.treatments)}, so there is no ATT"
        raise InputError.of("bad-option", message, 'ask for `estimand="ate"`')
    return found.att


@working("Working out the true effect")
def truth_of(
    model: Model,
    *,
    treated: Any = None,
    control: Any = None,
    rows: int | None = None,
    horizon: float | None = None,
) -> Truth:
    """Yes against no, one label against another, or one unit more than each row had.

    Several treatments are all set together.
    """
    if not model.treatments or len(model.outcomes) != 1:
        advice = "name them with `treatment:` and `outcome:`"
        raise InputError.of("no-question", "a true effect needs a treatment and one outcome", advice)
    treatments, (outcome,) = model.treatments, model.outcomes
    system = system_of(model)
    needed = model.graph.ancestors([*treatments, outcome])
    equations = {node: equation for node, equation in system.equations.items() if node in needed}
    scale = ""
    if horizon is not None or Duration.of(model, outcome):
        equations[outcome], scale = by_horizon(model, outcome, horizon)
    elif outcome not in model.graph.ancestors(treatments) and model.about(outcome).treated is None:
        equations[outcome] = _expected(equations[outcome])
    rows = rows or max(min(_MOST_ROWS, _MOST_CELLS // len(needed)), 4_000)
    world = World(model, rows, ("truth",), even=True)
    natural = world.run(equations, {})
    moved = model.graph.descendants(treatments)
    unmoved = {node: column for node, column in natural.items() if node not in moved}

    def outcome_when(settings: Iterable[Column]) -> Numbers:
        fixed = unmoved | dict(zip(treatments, settings, strict=True))
        return _scored(model, outcome, world.run(equations, fixed)[outcome])

    highs, lows, words = zip(
        *(_settings(world, node, natural, treated, control) for node in treatments), strict=True
    )
    effects = outcome_when(highs) - outcome_when(lows)
    got = effects[:0] if treatments[1:] else effects[natural[treatments[0]].values == highs[0].values]
    contrast = listing(dict.fromkeys(words)) + " at every step" * (len(treatments) > 1) + scale
    return Truth(
        _mean(effects), _mean(got) if len(got) else None, float(effects.std() / np.sqrt(rows)), contrast
    )


def _settings(
    world: World, treatment: str, natural: Mapping[str, Column], treated: Any, control: Any
) -> tuple[Column, Column, str]:
    """The treatment's column in the two runs, and the difference between them in words."""
    model, had = world.model, natural[treatment]
    levels = _levels(model, treatment, had)
    against_rest = len(levels) > 2 and treated is None and control is None
    treated, control = _arms(model, treatment, levels, treated, control)
    if treated is None:
        return Column(had.values + 1), had, "one unit more"
    high, low = (constant(system_of(model), treatment, value, world.rows) for value in (treated, control))
    if against_rest:
        low, control = _rest(world, treatment, natural, high, low), "the other labels"
    return high, low, f"{_shown(treated)} against {_shown(control)}"


def _levels(model: Model, treatment: str, had: Column) -> list[Any]:
    """The treatment's labels, or the numbers that stand for labels. A continuous treatment has none."""
    about = model.about(treatment)
    if had.labels or about.type == "number":
        return list(had.labels)
    levels: list[Any] = [0, 1] if had.yes_no else np.unique(had.values).tolist()
    return levels if len(levels) == 2 or (levels[1:] and (about.type or about.treated)) else []


def _arms(model: Model, treatment: str, levels: list[Any], treated: Any, control: Any) -> tuple[Any, Any]:
    """The two values to compare, chosen as `estimate` chooses them in a table; (None, None) for an amount."""
    if levels:
        if treated is None:
            treated = _named(model, treatment, levels)
        if control is None:
            others = [level for level in levels if level != treated]
            control = (untreated(others) if isinstance(levels[0], str) else None) or others[0]
        if treated is None and len(levels) == 2:
            treated = next(level for level in levels if level != control)
        if treated is None:
            message = (
                f"`{treatment}` has the labels {ticked(map(_shown, levels))}, so it has no single effect"
            )
            advice = f"say which to compare with the others: `{spell(treatment)} [treated=...]`"
            raise InputError.of("bad-question", message, advice)
    elif (treated is None) != (control is None):
        raise InputError.of("bad-option", f"`{treatment}` is an amount", "give both `treated` and `control`")
    return treated, control


def _rest(world: World, treatment: str, natural: Mapping[str, Column], one: Column, last: Column) -> Column:
    """The label that each row would get if it could not get `one`, or failing that `last`.

    In a table, `treated=` sets one label against all the others, and so must the truth.
    """
    equation, values = system_of(world.model).equations[treatment], natural[treatment].values
    for again in range(_REDRAWS):
        if not (taken := values == one.values).any():
            break
        fresh = replace(world, key=(*world.key, again)).column(treatment, equation, natural)
        values = np.where(taken, fresh.values, values)
    return Column(np.where(values == one.values, last.values, values), one.labels)


def _named(model: Model, node: str, levels: Sequence[Any]) -> Any:
    """The level that the node's `treated=` names, if it has one."""
    named = model.about(node).treated
    found = next((level for level in levels if same(str(level), named)), None)
    if named is not None and found is None:
        message = f"`treated={named}` is not a value that the equation of `{node}` gives"
        raise InputError.of("bad-equation", message, f"it gives {ticked(map(_shown, levels))}")
    return None if named is None else found


def _expected(equation: Equation) -> Equation:
    """A yes/no or a count stands for its mean, which has the same average with less noise."""
    last = equation.steps[-1]
    return (
        Equation(equation.steps[:-1]) if is_draw(last) and last.text in ("bernoulli", "poisson") else equation
    )


def _scored(model: Model, outcome: str, column: Column) -> Numbers:
    """The outcome as numbers. Of labels, the one that means yes counts 1."""
    if not column.labels:
        named = model.about(outcome).treated
        levels = [] if named is None else np.unique(column.values).tolist()
        ones = [level for level in levels if same(str(level), named)]
        return column.values if named is None else np.where(np.isin(column.values, ones), 1.0, 0.0)
    yes, no = _named(model, outcome, column.labels), untreated(column.labels)
    if yes is not None:
        return np.where(column.values == column.labels.index(yes), 1.0, 0.0)
    if no is not None and len(column.labels) == 2:
        return np.where(column.values == column.labels.index(no), 0.0, 1.0)
    message = f"the outcome `{outcome}` has the labels {ticked(column.labels)}, so it has no mean"
    advice = f"name the one that counts as yes: `{spell(outcome)} [treated={spell(column.labels[-1])}]`"
    raise InputError.of("bad-question", message, advice)


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:g}"


def _mean(effects: Numbers) -> float:
    # Rounding clears the float dust from an effect that is the same in every row.
    return float(f"{effects.mean():.10g}") + 0.0
