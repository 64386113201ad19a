"""What `check` says of the `--` edges: which of them matter, and what each possibility needs."""

from collections.abc import Iterable, Iterator, Sequence

from dagkit.graph.directions import MOST_CASES, ticked_edges
from dagkit.graph.graph import Edge
from dagkit.identify.plan import Plan
from dagkit.identify.rivals import needs
from dagkit.render.document import Bullets, Part, Section, Text

_MOST_GROUPS = 8


def section(plan: Plan) -> Iterator[Section]:
    if not (edges := plan.model.graph.undirected):
        return
    parts: list[Part] = []
    if plan.deciding:
        lines = (
            f"If {either(case.arrows for case in g)}: {needs(g[0].plan)}." for g in plan.groups[:_MOST_GROUPS]
        )
        parts.append(Bullets(tuple(lines)))
        if len(plan.cases) > MOST_CASES:
            cut = f"There are more than {MOST_CASES} such possibilities, and other edges may matter too."
            yield Section("Unknown directions", (*parts, Text(cut)))
            return
        if (more := len(plan.groups) - _MOST_GROUPS) > 0:
            parts.append(Text(f"There are {more} more."))
    if idle := [edge for edge in edges if edge not in plan.deciding]:
        verb = "point" if idle[1:] else "points"
        claim = "Each of these holds" if plan.deciding else "This holds"
        parts.append(Text(f"{claim} whichever way {ticked_edges(idle, '--')} {verb}."))
    yield Section("Unknown directions" if plan.deciding else None, tuple(parts))


def either(cases: Iterable[Sequence[Edge]]) -> str:
    return ", or if ".join(map(ticked_edges, cases))
