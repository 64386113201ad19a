"""What `check --show` adds. Each section is cut to `most` rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from dagkit.findings import listing
from dagkit.graph.names import spell_list
from dagkit.identify.implications import implied_independencies
from dagkit.identify.options import DETAILS, chosen_details
from dagkit.identify.plan import MOST_SETS, Plan
from dagkit.identify.record import first, judged_controls, listed_paths, listed_rejections, listed_threats
from dagkit.keywords import JSON, flag
from dagkit.render.document import Part, Section, Table, Text

_MOST_ROWS = 40
_MOST_OF_ALL = 6  # rows of each section, when every section is shown
_MOST_NAMED = 12
_WEIGHT = {"confounder": 0, "mediator": 1, "collider": 2, "instrument": 3, "irrelevant": 5}


def sections(plan: Plan, show: str | Iterable[str]) -> Iterator[Section]:
    names = chosen_details(show)
    most = _MOST_OF_ALL if names == DETAILS else _MOST_ROWS
    return (_DETAILS[name](plan, most) for name in names)


def named(nodes: Sequence[str]) -> str:
    return listing((f"`{node}`" for node in nodes), most=_MOST_NAMED)


def given(nodes: Sequence[str]) -> str:
    return f", adjusting for {named(nodes)}" if nodes else ""


def _listed(name: str, title: str, rows: Iterable[tuple[str, ...]], more: bool, none: str) -> Section:
    """No verdict depends on where a list is cut."""
    shown = list(rows)
    if more:
        where = flag("show", name) if len(shown) <= _MOST_OF_ALL else JSON
        shown.append((*[""] * (len(shown[0]) - 1), f"(cut short; {where} has more)"))
    return Section(title, (Table((), tuple(shown)) if shown else Text(none),))


def roles(plan: Plan, most: int) -> Section:
    """Every role of each node, with its path where there is room."""
    q = plan.question
    nodes = [node for node in q.graph.nodes if node not in q.treatments and node not in q.outcomes]
    nodes.sort(key=lambda node: _WEIGHT.get(plan.roles[node][0].name, 4))
    if most == _MOST_OF_ALL:
        alike: dict[str, list[str]] = {}
        for node in nodes:
            alike.setdefault(", ".join(plan.roles[node]), []).append(node)
        return _listed("roles", "Roles", ((names, named(held)) for names, held in alike.items()), False, "")
    rows = []
    for node in nodes[:most]:
        traced = [role for role in plan.roles[node] if role.path] or [plan.roles[node][0]]
        marks = [role.name for role in plan.roles[node] if role not in traced]
        rows.append((node, ", ".join([traced[0].name, *marks]), traced[0].path or ""))
        rows += [("", role.name, role.path or "") for role in traced[1:]]
    return _listed("roles", "Roles", rows, len(nodes) > most, "")


def _sets(plan: Plan, most: int) -> Section:
    most = min(most, MOST_SETS)
    found = [(kind, plan.sets.find(kind)) for kind in ("optimal", "canonical")]
    sets = [(kind, plan.model.graph.sorted(nodes)) for kind, nodes in found if nodes is not None]
    minimal = plan.minimal_sets[: most - len(sets) * (most == _MOST_OF_ALL)]
    rows = (
        (kind, spell_list(nodes) or "(no controls)")
        for kind, nodes in [*sets, *(("minimal", each) for each in minimal)]
    )
    more = len(plan.minimal_sets) > len(minimal)
    section = _listed(
        "sets", "Adjustment sets", rows, more and most < MOST_SETS, "No set of observed controls is valid."
    )
    parts: list[Part] = list(section.parts)
    if more and most == MOST_SETS:
        parts.append(
            Text(f"The list is cut short at {most} minimal sets; `dagkit.adjustment_sets` gives them all.")
        )
    if (own := plan.model.adjust) and not all(set(own) <= set(nodes) for nodes in minimal):
        advice = f"For the sets that do, which dagitty would list, give {flag('include', own)}."
        parts.append(Text(f"These sets need not hold your own controls. {advice}"))
    return Section(section.title, tuple(parts))


def _paths(plan: Plan, most: int) -> Section:
    found, more = first(plan, listed_paths(plan), most)
    rows = (("causal" if each.causal else "biasing", f"{each.path} ({each.state})") for each in found)
    title = f"Paths, {'with the controls in use' if judged_controls(plan) else 'with no controls'}"
    return _listed("paths", title, rows, more, "No path joins the treatment and the outcome.")


def _controls(plan: Plan, most: int) -> Section:
    found, more = first(plan, plan.controls.values(), _MOST_ROWS)
    found.sort(key=lambda each: ("good", "neutral", "bad").index(each.verdict))
    if most == _MOST_OF_ALL:
        verdicts = groupby(found, lambda each: each.verdict)
        rows = [(verdict, named([each.name for each in alike])) for verdict, alike in verdicts]
    else:
        rows = [(each.verdict, f"`{each.name}`: {str(each).partition(': ')[2]}") for each in found]
    return _listed("controls", "Each node as a control", rows, more, "There is no other observed node.")


def _instruments(plan: Plan, most: int) -> Section:
    found = plan.all_instruments
    rows = ((each.name, f"given {spell_list(each.given) or 'nothing'}") for each in found[:most])
    return _listed("instruments", "Instruments", rows, len(found) > most, "There are none.")


def _rejected(plan: Plan, most: int) -> Section:
    found, more = first(plan, listed_rejections(plan), most)
    rows = ((each.name, f"fails {each.condition}: {each}") for each in found)
    return _listed("rejected", "Not instruments", rows, more, "No observed node was rejected.")


def _formula(plan: Plan, most: int) -> Section:
    if plan.formula:
        words = f"{plan.formula}{', among the selected rows' if plan.question.filters else ''}"
    elif plan.question.filters or plan.question.effect == "direct" or plan.drawn.graph.undirected:
        words = "dagkit gives no formula for this question."
    else:
        words = "No formula gives the effect from this graph alone."
        if plan.instruments:
            words += (
                " An instrument needs one more assumption: that the effect is the same for all,"
                " or that the instrument pushes everyone the same way."
            )
    return Section("Formula", (Text(words),))


def _fragility(plan: Plan, most: int) -> Section:
    found, more = first(plan, listed_threats(plan), most)
    rows = ((f"`{each.missing}` would give {each.path}",) for each in found)
    title = "Missing edges that would invalidate the set"
    return _listed("fragility", title, rows, more, "There is no valid set to test.")


def _independencies(plan: Plan, most: int) -> Section:
    found, more = first(plan, implied_independencies(plan.model), most)
    none = "The graph implies none, so no data can contradict it in this way."
    return _listed("independencies", "Implied independencies", ((str(each),) for each in found), more, none)


_DETAILS: Mapping[str, Callable[[Plan, int], Section]] = {
    "roles": roles,
    "sets": _sets,
    "paths": _paths,
    "controls": _controls,
    "instruments": _instruments,
    "rejected": _rejected,
    "formula": _formula,
    "fragility": _fragility,
    "independencies": _independencies,
}
