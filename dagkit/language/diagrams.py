"""TikZ, for documents. Nodes get generated ids, so that a name is only ever text."""

from collections import defaultdict

from dagkit.graph.model import Model

_TIKZ_STYLES = {
    "treatment": "draw, very thick, fill=blue!12",
    "outcome": "draw, very thick, fill=orange!20",
    "unobserved": "draw, dashed",
    "adjust": "draw, sharp corners",
    "selected": "draw, double, sharp corners",
}
_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "#$%&_{}"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    }
)
_COLUMN_CM, _ROW_CM, _PAGE_CM = 3.2, 1.5, 12.0
_MOST_NODES_TO_AVOID = 100


def write_tikz(model: Model) -> str:
    """A `tikzpicture` that needs no TikZ library."""
    ids = {node: f"n{index}" for index, node in enumerate(model.graph.nodes, 1)}
    places = _places(model)
    roles = {role: set(model.listed(role)) for role in _TIKZ_STYLES}
    options = [">=stealth", "every node/.style={rounded corners=6pt, inner sep=4pt}"]
    options += [f"{role}/.style={{{style}}}" for role, style in _TIKZ_STYLES.items() if roles[role]]
    lines = []
    for node, (x, y) in places.items():
        styles = ", ".join(role for role, nodes in roles.items() if node in nodes)
        text = (model.about(node).label or node).translate(_LATEX)
        styles = f"[{styles}]" if styles else ""
        lines.append(rf"\node{styles} ({ids[node]}) at ({x:z.2f}, {-y:z.2f}) {{{text}}};")
    for a, b in model.graph.arrows:
        bend = _bend(a, b, places) if len(ids) <= _MOST_NODES_TO_AVOID else ""
        lines.append(rf"\draw[->] ({ids[a]}) to{bend} ({ids[b]});")
    lines += [rf"\draw[<->, dashed] ({ids[a]}) to[bend right=40] ({ids[b]});" for a, b in model.graph.links]
    lines += [rf"\draw ({ids[a]}) to{_bend(a, b, places)} ({ids[b]});" for a, b in model.graph.undirected]
    body = "".join(f"  {line}\n" for line in lines)
    return "\\begin{tikzpicture}[\n  " + ",\n  ".join(options) + f"]\n{body}\\end{{tikzpicture}}\n"


def _places(model: Model) -> dict[str, tuple[float, float]]:
    """Centimetres, y downward: the user's positions if every node has one, or else causes left of effects."""
    graph = model.graph
    given = {node: pos for node in graph.nodes if (pos := model.about(node).pos)}
    if given and len(given) == len(graph.nodes):
        xs, ys = zip(*given.values(), strict=True)
        left, top = min(xs), min(ys)
        size = max(max(xs) - left, max(ys) - top) or 1.0
        page = min(_PAGE_CM, 2.5 * len(given))
        return {node: ((x - left) / size * page, (y - top) / size * page) for node, (x, y) in given.items()}
    columns = defaultdict(list)
    for node in graph.nodes:
        columns[graph.depth[node]].append(node)
    return {
        node: (level * _COLUMN_CM, (row - (len(column) - 1) / 2) * _ROW_CM)
        for level, column in sorted(columns.items())
        for row, node in enumerate(column)
    }


def _bend(a: str, b: str, places: dict[str, tuple[float, float]]) -> str:
    """The option that curves an arrow away from the nodes that it would run through, if there are any."""
    start, end = complex(*places[a]), complex(*places[b])
    if start == end:
        return ""
    # Seen from the arrow: the real part is how far along a node lies, the imaginary how far to its right.
    seen = ((complex(*place) - start) / (end - start) for node, place in places.items() if node not in (a, b))
    near = [z.imag for z in seen if 0 < z.real < 1 and abs(z.imag) * abs(end - start) < 0.55]
    return "" if not near else "[bend left=25]" if sum(near) >= 0 else "[bend right=25]"
