"""dagitty text and DOT. The first grew out of the second, so one parser reads both."""

import re
from collections.abc import Collection

from dagkit.graph.model import Model
from dagkit.graph.names import is_word, one_line, plain, quote
from dagkit.language.dag import ARROWS, ROLE_WORDS
from dagkit.language.draft import Draft
from dagkit.language.properties import take_graph_properties, take_node_property
from dagkit.language.tokens import ARROW, CURLY, END, LETTER, OPENING_QUOTES, SKIPPED, Tokens

_HTML = r"=\s*+<(?:[^<>]++|<[^<>]*+>)*+>"
_PATTERN = (
    rf"{SKIPPED}((?:{LETTER}++|\.)++|{ARROW}|@-[->@]|[-<]-@|--|-[\d.]++"
    rf'|"(?:[^"\\]++|\\.)*+"?|{CURLY}|{_HTML}|.|\Z)'
)
_KINDS = {
    "pdag": "a PDAG (partly directed graph)",
    "mag": "a MAG (maximal ancestral graph)",
    "pag": "a PAG (partial ancestral graph)",
    "graph": "an undirected graph",
}
_UNDIRECTED = {
    "--": "an undirected edge",
    **dict.fromkeys(("@->", "<-@", "@-@", "@--", "--@"), "a PAG edge with a circle end"),
}
_SHORT = {
    **{"e": "exposure", "source": "exposure", "o": "outcome", "target": "outcome"},
    **{"l": "latent", "u": "latent", "a": "adjusted", "s": "selected"},
}
_SIGNS = frozenset((*ARROWS, *_UNDIRECTED))
_GOES_ON = "-<@[,:=+{"  # the first characters of words that carry a statement on
_NODE_DEFAULTS = {*ROLE_WORDS, "observed"} - {"adjust"}
_DRAWN = {"both": "<->", "back": "<-"}

Properties = dict[str, tuple[str, int]]  # each value, and where it was written


class BracesParser:
    def __init__(self, text: str, file: str) -> None:
        self.tokens = Tokens(text, _PATTERN, file)
        self.words = self.tokens.words
        self.draft = Draft(self.tokens)
        self.at = 0
        self.dot = False
        self._headed = True
        self._nodes: dict[str, str] = {}  # by the word that spells them

    def parse(self) -> Model:
        self.at = int(self.words[0].lower() == "strict")
        kind = self.words[self.at].lower()
        if kind in _KINDS:
            raise self.draft.undirected(self.at, f"this is {_KINDS[kind]}, which")
        self.dot = kind == "digraph"
        self.at += 1 if self.words[self.at + 1] == "{" else 2
        if self.words[self.at] != "{":
            raise self.tokens.expected(self.at, "`{`")
        self._group({}, {}, 0)
        if self.words[self.at] != END:
            raise self.tokens.expected(self.at, "the end of the file", "a file holds one graph")
        return self.draft.model()

    def parse_without_header(self) -> Model:
        self._headed = False
        self._statements(END, {}, {}, 0)
        return self.draft.model()

    def _group(self, for_nodes: Properties, for_edges: Properties, depth: int) -> dict[str, None]:
        self.tokens.check_depth(self.at, depth)
        self.at += 1
        members = self._statements("}", for_nodes, for_edges, depth)
        self.at += 1
        return members

    def _statements(
        self, closing: str, for_nodes: Properties, for_edges: Properties, depth: int
    ) -> dict[str, None]:
        """Read up to the closing word, and give the nodes that were named. Defaults end with their group."""
        words, known, draft = self.words, self._nodes, self.draft
        members: dict[str, None] = {}
        while (word := words[self.at]) != closing:
            at = self.at
            if closing == END and at and not re.search("[\n;]", self.tokens.source(at - 1, at)):
                # With no header to vouch for it, `ad spend -> sales` is not taken for two statements.
                raise self.tokens.expected(at, "the end of the line")
            # Nearly every line of a large file is a bare arrow or a bare node, so those take a short cut.
            after = words[at + 1]
            if after == "->":
                a, b = known.get(word), known.get(words[at + 2])
                if a and b and words[at + 3][:1] not in _GOES_ON and not for_edges:
                    draft.join((a,), "->", (b,), at + 1)
                    members[a] = members[b] = None
                    self.at += 3
                    continue
            elif (
                after[:1] not in _GOES_ON
                and word.isidentifier()
                and word.lower() != "subgraph"
                and not for_nodes
            ):
                known[word] = draft.node(word, at)
                members[word] = None
                self.at += 1
                continue
            if word == END:
                raise self.tokens.expected(at, "`}`")
            if words[at + 1][:1] == "=":
                self._take_options(dict([self._property()]), depth)
            elif words[at + 1] == "[" and word.lower() in ("graph", "node", "edge")[: 3 if self.dot else 1]:
                self.at += 1
                given = self._properties()
                if word.lower() == "graph":
                    self._take_options(given, depth)
                elif word.lower() == "node":
                    for_nodes = for_nodes | _known(given, _NODE_DEFAULTS)
                else:
                    for_edges = for_edges | _known(given, ("dir", "style", "arrowhead"))
            else:
                members |= self._chain(for_nodes, for_edges, depth)
        return members

    def _take_options(self, given: Properties, depth: int) -> None:
        for key, (value, at) in given.items():
            if depth == 0:
                take_graph_properties(self.draft, {key: value}, at)

    def _chain(self, for_nodes: Properties, for_edges: Properties, depth: int) -> dict[str, None]:
        ends, signs = [self._end(for_nodes, for_edges, depth)], []
        while (sign := self.words[self.at]) in _SIGNS:
            if sign in _UNDIRECTED:
                raise self.draft.undirected(self.at, _UNDIRECTED[sign])
            signs.append(self.at)
            self.at += 1
            ends.append(self._end(for_nodes, for_edges, depth))
        if not signs:
            if self.words[self.at] == "[":
                self._describe(ends[0], self._properties())
            return ends[0]
        drawn = {key: value.lower() for key, (value, _) in (for_edges | self._properties()).items()}
        for left, at, right in zip(ends, signs, ends[1:], strict=False):
            sign = self.words[at]
            if self.dot and sign == "->":
                if "invis" in drawn.get("style", ""):  # there to steer the layout
                    continue
                if drawn.get("dir") == "none" or (drawn.get("arrowhead") == "none" and "dir" not in drawn):
                    raise self.draft.undirected(at, _UNDIRECTED["--"])
                sign = _DRAWN.get(drawn.get("dir", ""), sign)
            self.draft.join(left, sign, right, at)
        return {node: None for end in ends for node in end}

    def _end(self, for_nodes: Properties, for_edges: Properties, depth: int) -> dict[str, None]:
        """One end of an edge: a group, or a node, or in DOT several nodes with commas between."""
        words = self.words
        if self.dot and words[self.at].lower() == "subgraph":
            self.at += 1 if words[self.at + 1] == "{" else 2
            if words[self.at] != "{":
                raise self.tokens.expected(self.at, "`{`")
        if words[self.at] == "{":
            return self._group(for_nodes, for_edges, depth + 1)
        nodes: dict[str, None] = {}
        while True:
            at = self.at
            node = self._text("a name")
            if node not in self.draft.nodes:
                self.draft.node(node, at)
                if for_nodes:
                    self._describe([node], for_nodes)
            if self.at == at + 1 and words[at].lower() != "subgraph":
                self._nodes[words[at]] = node
            nodes[node] = None
            while self.dot and words[self.at] == ":":  # the port at which an edge is drawn
                self.at += 1
                self._text("a port")
            if words[self.at] != ",":
                return nodes
            self.at += 1

    def _describe(self, nodes: Collection[str], given: Properties) -> None:
        for key, (value, at) in given.items():
            if self.dot and key == "pos":
                value = _downward(value)
            if not (self.dot and (key, value) == ("label", r"\N")):
                key = key if self.dot and key == "target" else _SHORT.get(key, key)
                take_node_property(self.draft, nodes, key, value, at)

    def _properties(self) -> Properties:
        found: Properties = {}
        while self.words[self.at] == "[":
            self.at += 1
            while self.words[self.at] != "]":
                key, value = self._property()
                found[key.lower()] = value
                self.at += self.words[self.at] == ","
            self.at += 1
        return found

    def _property(self) -> tuple[str, tuple[str, int]]:
        at = self.at
        key, value = self._text("an attribute or `]`"), "1"
        word = self.words[self.at]
        if word == "=":
            self.at += 1
            value = self._text("a value", label=self.dot and key == "label")
        elif word[:1] == "=":
            from html import unescape

            self.at += 1
            value = " ".join(unescape(re.sub("<[^<>]*+>", " ", word[word.index("<") + 1 : -1])).split())
        return key, (value, at)

    def _text(self, what: str, *, label: bool = False) -> str:
        at, word = self.at, self.words[self.at]
        self.at += 1
        if not word or word[0] not in OPENING_QUOTES:
            after = self.words[self.at]
            if after[:1] == "-" and after not in _SIGNS and self.tokens.touching(self.at):
                last = self.at + (after == "-")
                whole = self.tokens.source(at, last)[:80]
                raise self.tokens.error(
                    at, f"`{whole}` is not one word", f"write `{quote(whole)}`", last=last
                )
            if not (word.isidentifier() or is_word(word.replace(".", "_")) or re.fullmatch(r"-[\d.]+", word)):
                raise self.tokens.expected(at, what)
            return word
        parts = [self._quoted(at, label)]
        while self.words[self.at] == "+" and self.words[self.at + 1][:1] == '"':
            parts.append(self._quoted(self.at + 1, label))
            self.at += 2
        return plain("".join(parts))

    def _quoted(self, at: int, label: bool) -> str:
        if not self.dot:
            return self.tokens.unquoted(at, r'\\(")')
        # In a label, \n, \l and \r end a line. Anywhere, a backslash joins two lines of the file.
        text = self.tokens.unquoted(at, r"(?!)()")
        escapes = {'"': '"', "\\": "\\", "\n": "", **dict.fromkeys("nlr" if label else "", " ")}
        text = re.sub(r"\\(.)", lambda match: escapes.get(match[1], match[0]), text, flags=re.DOTALL)
        return one_line(text).replace("&amp;", "&") if label else text.replace("&amp;", "&")


def _known(given: Properties, keys: Collection[str]) -> Properties:
    return {key: value for key, value in given.items() if key in keys}


def _downward(pos: str) -> str:
    """A DOT position, whose y grows upward, as dagkit has it."""
    x, _, y = pos.rstrip("!").partition(",")
    y = y.strip()
    return f"{x},{y[1:] if y.startswith('-') else '-' + y}"
