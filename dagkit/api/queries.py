"""Single questions to a graph. Each reads the treatment, outcome, hidden nodes and filters from the model."""

from collections.abc import Iterator

from dagkit.api.models import required
from dagkit.errors import InputError, Refusal
from dagkit.findings import ticked
from dagkit.graph import paths as graph_paths
from dagkit.graph import separation
from dagkit.graph.model import Model, Names
from dagkit.identify import frontdoor, implications, record
from dagkit.identify import instruments as iv
from dagkit.identify.controls import Control
from dagkit.identify.fragility import Threat
from dagkit.identify.general import Formula
from dagkit.identify.implications import Independence
from dagkit.identify.node_roles import Role
from dagkit.identify.options import Effect, Kind
from dagkit.identify.paths import Connection
from dagkit.identify.plan import make_plan
from dagkit.identify.question import Question
from dagkit.identify.strategies import FrontDoor, Instrument, Instruments

__all__ = [
    "adjustment_set",
    "adjustment_sets",
    "controls",
    "d_separated",
    "formula",
    "fragility",
    "front_door_sets",
    "implied_independencies",
    "instrument_sets",
    "instruments",
    "is_adjustment_set",
    "is_front_door_set",
    "is_instrument",
    "open_path",
    "paths",
    "roles",
    "why_not_instrument",
]


def roles(model: Model) -> dict[str, tuple[Role, ...]]:
    """Each node's roles. A role is a string, with the `.path` that earns it."""
    return dict(make_plan(required(model)).roles)


def adjustment_set(
    model: Model,
    kind: Kind = "optimal",
    *,
    effect: Effect = "total",
    include: Names = (),
    allow: Names | None = None,
) -> frozenset[str] | None:
    """One valid set of controls. An empty set means that none are needed; None, that no set is valid.

    `kind` is "optimal" (the most precise estimate), "minimal", "canonical" or "cheapest" (by `cost`, which is
    1 where not given). The set holds all of `include` and takes the rest from `allow`.
    """
    plan = make_plan(required(model), effect=effect, kind=kind, include=include, allow=allow)
    return plan.sets.find(kind, plan.cost)


def adjustment_sets(
    model: Model, effect: Effect = "total", *, include: Names = (), allow: Names | None = None
) -> Iterator[frozenset[str]]:
    """Every valid set from which nothing outside `include` can be dropped, lazily."""
    return make_plan(required(model), effect=effect, include=include, allow=allow).sets.all_minimal()


def is_adjustment_set(model: Model, nodes: Names, effect: Effect = "total") -> bool:
    """Whether these controls leave no bias. `dagkit.check(model, adjust=nodes)` says why not."""
    return make_plan(required(model), effect=effect).sets.valid(model.known(nodes))


def instruments(model: Model) -> list[Instrument]:
    """Each instrument's `.name`, with a minimal set of controls `.given` that makes it one."""
    return list(iv.find_instruments(Question.of(required(model))))


def instrument_sets(model: Model) -> Iterator[Instruments]:
    """Groups of instruments, `.names`, that are valid together with the controls `.given`."""
    question = Question.of(required(model))
    return iv.instrument_sets(question, iv.find_instruments(question))


def is_instrument(model: Model, name: str, given: Names = ()) -> bool:
    return why_not_instrument(model, name, given) is None


def why_not_instrument(model: Model, name: str, given: Names | None = None) -> iv.Rejection | None:
    """The `.condition` that the node fails, with `.reason` and `.path`; None when it is an instrument.

    Without `given`, the node is tried with the best controls there are.
    """
    (node,) = required(model).known([name])
    return iv.rejection(Question.of(required(model)), node, None if given is None else model.known(given))


def front_door_sets(model: Model) -> Iterator[FrontDoor]:
    """Sets of `.mediators` that meet the front-door criterion with the controls `.given`, lazily."""
    return frontdoor.front_doors(Question.of(required(model)))


def is_front_door_set(model: Model, mediators: Names, given: Names = ()) -> bool:
    return frontdoor.is_front_door(Question.of(required(model)), model.known(mediators), model.known(given))


def formula(model: Model) -> Formula | None:
    """The effect as a formula in the observed distribution, or None when the graph alone allows none."""
    return make_plan(required(model)).formula


def paths(model: Model, given: Names | None = None) -> Iterator[Connection]:
    """Every path to the outcome, shortest first, lazily: `.path`, `.causal`, `.open` and `.closed_by`.

    Without `given`, the controls are the model's `adjust:`, or else the optimal set.
    """
    return record.listed_paths(make_plan(required(model).asking(adjust=given)))


def controls(model: Model) -> dict[str, Control]:
    """Each observed node as a control: `.verdict` (good, neutral or bad), `.kind`, `.reason` and `.path`."""
    return dict(make_plan(required(model)).controls)


def fragility(model: Model, nodes: Names | None = None) -> Iterator[Threat]:
    """Each single edge, `.missing` from the graph, that would invalidate a valid set, lazily.

    Without `nodes`, the set is the model's `adjust:`, or else the optimal one.
    """
    plan = make_plan(required(model).asking(adjust=nodes))
    if errors := [finding for finding in plan.findings if finding.severity == "error"]:
        raise Refusal(*errors)
    if plan.adjustment is None:
        raise Refusal.of(
            "not-identified", f"no set of controls identifies {plan.question}, so none can be tested"
        )
    return record.listed_threats(plan)


def implied_independencies(model: Model) -> Iterator[Independence]:
    """For each pair of observed nodes that can be separated, `.x`, `.y` and a minimal `.given`, lazily."""
    return implications.implied_independencies(required(model))


def d_separated(model: Model, x: Names, y: Names, given: Names = ()) -> bool:
    """Whether the graph makes `x` independent of `y` among the selected rows that are alike in `given`."""
    return open_path(model, x, y, given) is None


def open_path(model: Model, x: Names, y: Names, given: Names = ()) -> graph_paths.Path | None:
    """The shortest open path from `x` to `y`, or None when they are d-separated."""
    sources, targets, held = required(model).known(x), model.known(y), model.known(given)
    if twice := [node for node in sources if node in targets] + [n for n in sources + targets if n in held]:
        raise InputError.of("bad-option", f"{ticked(twice)} can be in only one of `x`, `y` and `given`")
    return separation.open_path(model.graph, sources, targets, held, model.selected)
