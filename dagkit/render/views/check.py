"""What `check` says of a plan: the verdict, what is wrong, each node's role, and more on request."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from dagkit.findings import listing, ticked
from dagkit.graph.directions import ticked_edges
from dagkit.graph.names import spell, spell_list
from dagkit.identify import verdicts
from dagkit.identify.implications import implied_independencies
from dagkit.identify.node_roles import Role
from dagkit.identify.options import chosen_details
from dagkit.identify.plan import MOST_SETS, Plan
from dagkit.identify.record import first, judged_controls, listed_paths, listed_rejections, listed_threats
from dagkit.keywords import JSON, flag
from dagkit.render.document import Bullets, Part, Section, Table, Text
from dagkit.render.views import directions
from dagkit.render.views.steps_check import in_steps, lost_rows

_MOST_ROLES = 20
_MOST_ROWS = 40
_MOST_NAMED = 12
_WEIGHT = {"confounder": 0, "mediator": 1, "collider": 2, "instrument": 3, "irrelevant": 5}


def summary(plan: Plan, show: str | Iterable[str] = (), tests: Iterable[Section] = ()) -> tuple[Section, ...]:
    """`show` names further sections, from `dagkit.identify.options.DETAILS`, or is "all".

    `tests` are sections on the graph against data, which stand beside the findings.
    """
    sections = [Section(None, (Text(verdict(plan), strong=True), Bullets(tuple(_ways(plan)))))]
    sections += directions.section(plan)
    if plan.assumed:
        ways = tuple(_ways(plan.assumed)) or ("Still no method applies.",)
        sections.append(Section(f"Assuming {listing(plan.assumes)}", (Bullets(ways),)))
    sections += [Section(None, plan.findings), *tests, *further(plan, show)]
    if not show:
        lesson = f"`dagkit explain {plan.findings[0].code}`, or " if plan.findings else ""
        sections.append(
            Section(None, (Text(f"More: {lesson}{flag('show', 'all')} for paths, sets and weak points."),))
        )
    return tuple(section for section in sections if section.parts)


def further(plan: Plan, show: str | Iterable[str] = ()) -> tuple[Section, ...]:
    """The roles and the details asked for, without verdict or findings."""
    details = (_DETAILS[name](plan.assumed or plan) for name in chosen_details(show))
    return tuple(section for section in (Section("Roles", tuple(_roles(plan))), *details) if section.parts)


def verdict(plan: Plan) -> str:
    """The answer in a sentence."""
    q = plan.question
    effect = f"T{str(q)[1:]}"
    errors = {finding.code for finding in plan.findings if finding.severity == "error"}
    if not q.steps:
        return f"{effect} is zero by assumption: the graph has no causal path."
    if "selection-bias" in errors and not plan.identified:
        return f"{effect} cannot be estimated from rows selected on {ticked(q.filters)}."
    if plan.lost and not (plan.assumed and plan.assumed.estimable):
        return f"{effect} cannot be recovered from the rows that remain."
    if not plan.identified and plan.assumed and plan.assumed.estimable:
        return f"{effect} can be estimated only by assuming {listing(plan.assumes)}."
    if not plan.identified and plan.deciding:
        return f"{effect} depends on the direction of {ticked_edges(plan.deciding, '--')}."
    if not plan.identified:
        return f"{effect} cannot be estimated from this graph."
    if errors:
        done = "estimated" if plan.estimable or plan.adjustable else "identified"
        return f"{effect} can be {done}, but not with these controls."
    if not plan.estimable:
        return f"{effect} is identified, but dagkit has no estimator for it."
    if q.effect == "direct":
        return f"{effect} can be estimated, assuming that it is the same at every value of the mediators."
    return f"{effect} can be estimated."


def _ways(plan: Plan) -> Iterator[str]:
    """The ways that work, and then adjustment if it does not."""
    if plan.lost:
        return
    if plan.adjustment:
        yield _adjustment(plan)
    yield from in_steps(plan)
    if used := plan.instruments:
        several = len(used.names) > 1
        what = "instruments" if several else "an instrument"
        verb = "Or use" if plan.adjustment else "Use"
        words = f"{verb} {_named(used.names)} as {what}{_given(used.given)}."
        others = [each.name for each in plan.all_instruments if each.name not in used.names]
        yield words + (f" Other instruments: {_named(others)}." if others else "")
    if door := plan.front_door:
        verb = "Or use" if plan.adjustment or plan.instruments else "Use"
        yield f"{verb} the front door through {_named(door.mediators)}{_given(door.given)}."
    if not plan.adjustable and not plan.front_door and plan.question.steps and plan.formula:
        yield str(plan.formula)
    yield from lost_rows(plan)
    if plan.estimable and not (plan.adjustment or plan.steps) and (hidden := plan.worth_measuring):
        options = None if plan.assumed else verdicts.assuming(plan.model, plan.drawn, hidden)
        advice = f" {flag('assume_no', hidden.names)} shows what controls would give." if options else ""
        yield f"No set of controls is enough without measuring {verdicts.describe(hidden)}.{advice}"


def _adjustment(plan: Plan) -> str:
    assert plan.adjustment is not None
    nodes, spare = plan.adjustment.nodes, plan.adjustment.precision
    if plan.keeps_own_controls:
        return (
            f"Your controls are valid: {_named(nodes)}." if nodes else "No controls are needed, as you chose."
        )
    if not nodes:
        return "No controls are needed: nothing confounds the plain comparison."
    if len(spare) == len(nodes):
        return f"No controls are needed. Adjusting for {_named(nodes)} adds precision."
    words = f"Adjust for {_named([node for node in nodes if node not in spare])}."
    if spare:
        words += f" Add {_named(spare)} for precision."
    if plan.kind == "cheapest":
        words += f" The cost is {sum(map(plan.cost, nodes)):,g}."
    return words


def _named(nodes: Sequence[str]) -> str:
    return listing((f"`{node}`" for node in nodes), most=_MOST_NAMED)


def _given(nodes: Sequence[str]) -> str:
    return f", adjusting for {_named(nodes)}" if nodes else ""


def _roles(plan: Plan) -> Iterator[Part]:
    q = plan.question
    nodes = [node for node in q.graph.nodes if node not in q.treatments and node not in q.outcomes]
    used = plan.instruments.names if plan.instruments and not plan.adjustment else ()
    given = {each.name: each.given for each in plan.all_instruments}

    def path(node: str, role: Role) -> str:
        needs = given[node] if role == "instrument" else ()
        return (role.path or "") + (f", given {listing(map(spell, needs), most=4)}" if needs else "")

    nodes.sort(key=lambda node: _WEIGHT.get("instrument" if node in used else plan.roles[node][0].name, 4))
    rows = []
    for node in nodes[:_MOST_ROLES]:
        traced = [role for role in plan.roles[node] if role.path] or [plan.roles[node][0]]
        traced.sort(key=lambda role: node in used and role != "instrument")
        marks = [role.name for role in plan.roles[node] if role not in traced]
        rows.append((node, ", ".join([traced[0].name, *marks]), path(node, traced[0])))
        rows += [("", role.name, path(node, role)) for role in traced[1:]]
    if rows:
        yield Table((), tuple(rows))
    if len(nodes) > _MOST_ROLES:
        yield Text(f"These are {_MOST_ROLES} of {len(nodes):,} nodes; {JSON} has the roles of all.")


def _listed(title: str, rows: Iterable[tuple[str, ...]], more: bool, none: str) -> Section:
    table = Table((), tuple(rows))
    parts: list[Part] = [table if table.rows else Text(none)]
    if more:
        parts.append(Text(f"The list is cut short at {len(table.rows)}; no verdict depends on the cut."))
    return Section(title, tuple(parts))


def _sets(plan: Plan) -> Section:
    found = [(kind, plan.sets.find(kind)) for kind in ("optimal", "canonical")]
    rows = [(kind, plan.model.graph.sorted(nodes)) for kind, nodes in found if nodes is not None]
    named = [("minimal", nodes) for nodes in plan.minimal_sets[:MOST_SETS]]
    section = _listed(
        "Adjustment sets",
        ((kind, spell_list(nodes) or "(no controls)") for kind, nodes in [*rows, *named]),
        False,
        "No set of observed controls is valid.",
    )
    parts = list(section.parts)
    if len(plan.minimal_sets) > MOST_SETS:
        cut = f"The list is cut short at {MOST_SETS} minimal sets; `dagkit.adjustment_sets` gives them all."
        parts.append(Text(cut))
    if (own := plan.model.adjust) and not all(set(own) <= set(nodes) for _, nodes in named):
        advice = f"For the sets that do, which dagitty would list, give {flag('include', own)}."
        parts.append(Text(f"These sets need not hold your own controls. {advice}"))
    return Section(section.title, tuple(parts))


def _paths(plan: Plan) -> Section:
    found, more = first(plan, listed_paths(plan), _MOST_ROWS)
    rows = (("causal" if each.causal else "biasing", each.state, str(each.path)) for each in found)
    title = f"Paths{_given(judged_controls(plan)) or ', with no controls'}"
    return _listed(title, rows, more, "No path joins the treatment and the outcome.")


def _controls(plan: Plan) -> Section:
    found, more = first(plan, plan.controls.values(), _MOST_ROWS)
    found.sort(key=lambda each: ("good", "neutral", "bad").index(each.verdict))
    rows = ((each.name, *str(each).split(": ", 1)) for each in found)
    return _listed("Each node as a control", rows, more, "There is no other observed node.")


def _rejected(plan: Plan) -> Section:
    found, more = first(plan, listed_rejections(plan), _MOST_ROWS)
    rows = ((each.name, f"fails {each.condition}", str(each)) for each in found)
    return _listed("Not instruments", rows, more, "No observed node was rejected.")


def _formula(plan: Plan) -> Section:
    if plan.formula:
        words = f"{plan.formula}{', among the selected rows' if plan.question.filters else ''}"
    elif plan.question.filters or plan.question.effect == "direct":
        words = "dagkit gives no formula for this question."
    else:
        words = "No formula gives the effect from this graph alone."
        if plan.instruments:
            words += (
                " An instrument needs one more assumption: that the effect is the same for all,"
                " or that the instrument pushes everyone the same way."
            )
    return Section("Formula", (Text(words),))


def _fragility(plan: Plan) -> Section:
    found, more = first(plan, listed_threats(plan), _MOST_ROWS)
    rows = ((each.missing, f"would give {each.path}") for each in found)
    return _listed(
        "Missing edges that would invalidate the set", rows, more, "There is no valid set to test."
    )


def _independencies(plan: Plan) -> Section:
    found, more = first(plan, implied_independencies(plan.model), _MOST_ROWS)
    none = "The graph implies none, so no data can contradict it in this way."
    return _listed("Implied independencies", ((str(each),) for each in found), more, none)


_DETAILS: Mapping[str, Callable[[Plan], Section]] = {
    "sets": _sets,
    "paths": _paths,
    "controls": _controls,
    "rejected": _rejected,
    "formula": _formula,
    "fragility": _fragility,
    "independencies": _independencies,
}
