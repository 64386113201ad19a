"""What a reader has gathered so far. Every format fills a draft, and the draft makes the model."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from dagkit.errors import InputError
from dagkit.findings import Span
from dagkit.graph.attributes import BLANK, Attributes
from dagkit.graph.equation import Equation
from dagkit.graph.graph import Edge, Graph, pair, unsettled
from dagkit.graph.model import COLUMNS, LISTS, ROLES, Model
from dagkit.graph.names import fault
from dagkit.language.tokens import Tokens

MOST_ARROWS = 1_000_000
CIRCLE = "a PAG edge with a circle end"


class Draft:
    """Each `at` is the number of a word in `tokens`. A source that is not text has no tokens."""

    def __init__(self, tokens: Tokens | None = None) -> None:
        self.tokens = tokens
        self.nodes: dict[str, int] = {}
        self.arrows: dict[Edge, int] = {}
        self.links: dict[Edge, int] = {}
        self.undirected: dict[Edge, int] = {}
        self.lists: dict[str, dict[str, int]] = {}  # by statement, as in `Model.spans`
        self.attributes: dict[str, dict[str, Any]] = {}
        self.equations: dict[str, Equation] = {}
        self._pairs = 0

    def error(self, at: int, code: str, message: str, help: str | None = None) -> InputError:
        return InputError.of(code, message, help, span=self.tokens.span(at) if self.tokens else None)

    def name(self, text: str, at: int) -> str:
        if problem := fault(text):
            raise self.error(at, "bad-name", problem)
        return text

    def node(self, name: str, at: int) -> str:
        if name not in self.nodes:
            self.nodes[self.name(name, at)] = at
        return name

    def join(self, left: Collection[str], sign: str, right: Collection[str], at: int) -> None:
        """Every pair of the two lists, by `->`, `<-`, `<->` or `--`."""
        self._pairs += len(left) * len(right)
        if self._pairs > MOST_ARROWS:
            message = f"the graph has more than {MOST_ARROWS:,} arrows, the limit"
            advice = "a list on each side of an arrow means every pair; one node can stand for many columns"
            raise self.error(at, "too-large", message, advice)
        for a in left:
            for b in right:
                if sign == "->":
                    self.arrows[a, b] = at
                elif sign == "<-":
                    self.arrows[b, a] = at
                else:
                    (self.links if sign == "<->" else self.undirected)[pair((a, b))] = at

    def mark(self, statement: str, name: str, at: int) -> None:
        self.lists.setdefault(statement, {}).setdefault(name, at)

    def describe(self, nodes: Iterable[str], key: str, value: Any, at: int, last: int | None = None) -> None:
        try:
            checked = Attributes.checked(key, value)
        except InputError as error:
            raise (self.tokens.placed(error, at, last) if self.tokens else error) from None
        for node in nodes:
            self.attributes.setdefault(node, {}).update(checked)

    def not_a_dag(self, at: int, what: str) -> InputError:
        advice = (
            "write `a -> b` for a cause, `a -- b` where either causes the other, "
            "or `a <-> b` for a hidden common cause"
        )
        return self.error(at, "not-a-dag", f"{what} does not say which way causes run", advice)

    def model(self) -> Model:
        said: dict[str, Any] = {ROLES[key]: tuple(self.lists[key]) for key in ROLES if key in self.lists}
        said |= {key: next(iter(self.lists.get(key, ())), None) for key in COLUMNS}
        said |= {key: tuple(self.lists.get(key, ())) for key in LISTS}
        described = ((node, Attributes(**values)) for node, values in self.attributes.items())
        return Model(
            Graph(
                tuple(self.nodes),
                tuple(self.arrows),
                tuple(self.links),
                unsettled(self.undirected, self.arrows),
            ),
            independent=self.lists.get("cluster") == {},
            attributes={node: about for node, about in described if about != BLANK},
            equations=self.equations,
            spans=_Spans(self, self.tokens) if self.tokens else {},
            **said,
        ).checked()


class _Spans(Mapping[tuple[str, str], Span]):
    """`Model.spans`, each worked out when it is asked for."""

    def __init__(self, draft: Draft, tokens: Tokens) -> None:
        self._draft = draft
        self._tokens = tokens

    def __getitem__(self, key: tuple[str, str]) -> Span:
        statement, name = key
        if statement == "node":
            at = self._draft.nodes[name]
        elif statement == "<->":
            at = self._draft.links[name, name]
        elif statement == "--":
            at = self._draft.undirected[name, name]
        elif statement.startswith("->"):
            at = self._draft.arrows[name, statement[2:]]
        else:
            at = self._draft.lists[statement][name]
        return self._tokens.span(at)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        yield from (("node", name) for name in self._draft.nodes)
        yield from ((f"->{effect}", cause) for cause, effect in self._draft.arrows)
        yield from ((statement, name) for statement, names in self._draft.lists.items() for name in names)

    def __len__(self) -> int:
        return sum(1 for _ in self)
