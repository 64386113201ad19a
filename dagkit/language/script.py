"""A .dag text as statements that can be rewritten one at a time, while the rest stays as it was typed."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from dagkit.errors import InputError
from dagkit.graph.model import ASTRAY
from dagkit.graph.names import plain
from dagkit.language.dag import ARROWS, DagParser, Statement
from dagkit.language.reading import parse
from dagkit.language.tokens import END, SPACE, tidy
from dagkit.language.writing import wrapped, write_dag

LINE_END = re.compile(r"\r\n?|\n")
_HOP = re.compile(" (<->|->|<-|--) ")


class Hop(NamedTuple):
    """One arrow of a chain, with the lists on either side."""

    left: list[str]
    sign: str
    right: list[str]


def as_dag(text: str) -> str:
    """The text itself when it is in the .dag syntax, and otherwise the same model in that syntax."""
    return Script(text).text()


class Script:
    """Changes are gathered, and `text()` makes them all at once. They must not overlap.

    The parser reads a tidied copy, with one kind of line end, space and accent. Offsets count in that copy,
    and the changes are made to the text as it was typed.
    """

    def __init__(self, text: str) -> None:
        self._line_end = found[0] if (found := LINE_END.search(text)) else "\n"
        self._typed, source = text, tidy(text, "<text>")
        self.parser = DagParser(source, "<text>")
        try:
            self.model = self.parser.parse()
        except InputError:  # another format, or a mistake that `parse` words again
            converted = write_dag(parse(source))
            self._typed, self.parser = converted.replace("\n", self._line_end), DagParser(converted, "<text>")
            self.model = self.parser.parse()
        self.tokens = self.parser.tokens
        self.words = self.parser.words
        self._changes: list[tuple[int, int, str]] = []

    def text(self) -> str:
        """The changed text. A line of bare names that would now pass for the end of a list is set apart."""
        text = self._changed()
        while self._changes and (line := (script := Script(text))._misread(self)):
            script._set_apart(line)
            text = script._changed()
        return text

    def _misread(self, before: "Script") -> int | None:
        """The first line of bare names that has come to look like part of the statement above it."""
        if (span := self.model.span("", ASTRAY)) and not before.model.span("", ASTRAY):
            return span.line
        known = before._listed_below
        return next((line for keyword, line in self._listed_below.items() if keyword not in known), None)

    @cached_property
    def _listed_below(self) -> dict[str, int]:
        """The keywords whose names start on a later line, with that line."""
        below = (s for s in self.statements("keyword") if self.words[s.first + 2] == "\n" and self.named(s))
        return {self.words[s.first]: self.tokens.span(self.named(s)[0][1]).line for s in below}

    def _changed(self) -> str:
        pieces, done = [], 0
        for start, end, new in sorted(self._changes, key=lambda change: change[:2]):
            pieces += [self._typed[done : self._offset(start)], new.replace("\n", self._line_end)]
            done = max(done, self._offset(end))
        return "".join(pieces) + self._typed[done:]

    @cached_property
    def _lines(self) -> list[tuple[int, int]]:
        """Where each typed line starts and ends, without the byte-order mark and the line ends."""
        edges = [edge for found in LINE_END.finditer(self._typed) for edge in found.span()]
        first = len(self._typed) - len(self._typed.lstrip("\ufeff"))
        return list(zip([first, *edges[1::2]], [*edges[::2], len(self._typed)], strict=True))

    def _offset(self, at: int) -> int:
        """The offset in the typed text that matches one in the tidied copy."""
        source, typed = self.tokens.text, self._typed
        if typed == source:
            return at
        start, end = self._lines[source.count("\n", 0, at)]
        column = at - source.rfind("\n", 0, at) - 1
        return bisect_right(range(end + 1), column, start, key=lambda to: len(plain(typed[start:to]))) - 1

    def _as_typed(self, start: int, end: int) -> str:
        return LINE_END.sub("\n", self._typed[self._offset(start) : self._offset(end)])

    def statements(self, *kinds: str) -> list[Statement]:
        return [statement for statement in self.parser.statements if statement.kind in kinds]

    def keyword(self, keyword: str) -> list[Statement]:
        return [s for s in self.statements("keyword") if self.words[s.first].lower() == keyword]

    def named(self, statement: Statement) -> list[tuple[str, int]]:
        """The names that a statement lists, each with its word. For an equation, the node it is for."""
        first, end = statement.first, statement.end
        if statement.kind == "keyword":
            first += 2
        elif statement.kind != "chain":
            end = self.words.index("[" if statement.kind == "attributes" else "=", first)
        places = (at for at in range(first, end) if self.words[at] not in ("\n", ",", *ARROWS))
        return [(self.parser.name(at), at) for at in places]

    def hops(self, statement: Statement) -> list[Hop]:
        signs = [word for word in self.words[statement.first : statement.end] if word in ARROWS]
        lists: list[list[str]] = [[]]
        for name, at in self.named(statement):
            lists[-1].append(name)
            if self.words[at + 1] in ARROWS:
                lists.append([])
        return [Hop(*hop) for hop in zip(lists, signs, lists[1:], strict=False)]

    def replace(self, first: int, end: int, new: str) -> None:
        """Put new text for the words from `first` up to `end`. Comments among them come before it."""
        place = self.tokens.place
        gaps = (self._as_typed(place(at - 1)[1], place(at)[0]).strip() for at in range(first + 1, end))
        comments = "".join(f"{gap[gap.index('#') :]}\n" for gap in gaps if "#" in gap)
        self._changes.append((place(first)[0], place(end - 1)[1], comments + new))

    def insert(self, after: int, new: str) -> None:
        place = self.tokens.place(after)[1]
        self._changes.append((place, place, new))

    def rewrite(self, statement: Statement, lines: Sequence[str]) -> None:
        """Put other statements, or none, in the place of one."""
        first, end = statement.first, statement.end
        self.replace(first, end, "\n".join(lines))
        start, stop, new = self._changes.pop()
        source, alone = self.tokens.text, first == 0 or self.words[first - 1] == "\n"
        # A leftover indent would pass to the next line, or make bare names part of an `adjust:` above.
        if alone and (not lines or (statement.kind == "chain" and not _HOP.search(lines[0]))):
            start = source.rfind("\n", 0, start) + 1
        if not lines:
            # Take along what would be left dangling: the `;`, the gap before a comment, or the emptied line.
            dangling = re.compile(r"[^\S\n]*+;?[^\S\n]*+" + "\n?" * alone).match(source, stop)
            stop = dangling.end() if dangling else stop
        self._changes.append((start, stop, new))

    def comment_out(self, statement: Statement) -> None:
        first, end = statement.first, statement.end
        start, stop = self.tokens.place(first)[0], self.tokens.place(end - 1)[1]
        lines = "# " + self._as_typed(start, stop).replace("\n", "\n# ")
        if self.words[end] == ";":
            lines, stop = lines + "\n", self.tokens.place(end)[1]
        self._changes.append((start, stop, lines))

    def add(self, lines: Sequence[str], beside: Sequence[Statement]) -> None:
        """New lines, below the last statement of their kind, or else as a paragraph at the end."""
        source, new = self.tokens.text, "\n".join(lines)
        if not lines:
            return
        if beside:
            # Not beside a `;`: the line may go on with a statement that spans several.
            ends = (s.end for s in self.parser.statements if s.end >= beside[-1].end)
            end = next((end for end in ends if self.words[end] != ";"), self.words.index(END))
            place = self.tokens.place(end)[0]
            self._changes.append((place, place, f"\n{new}"))
        else:
            gap = "\n" * (2 - min(2, len(source) - len(source.rstrip("\n")))) if source.strip() else ""
            self._changes.append((len(source), len(source), f"{gap}{new}\n"))

    def _set_apart(self, line: int) -> None:
        """Give a line, counted from 1, a blank one above it and no indent."""
        rest = self.tokens.text.split("\n", line - 1)[-1]
        start = len(self.tokens.text) - len(rest)
        self._changes.append((start, start + len(rest) - len(re.sub(f"^(?:{SPACE})+", "", rest)), "\n"))

    def add_at_top(self, line: str) -> None:
        place = self.tokens.place(self.parser.statements[0].first)[0] if self.parser.statements else 0
        self._changes.append((place, place, f"{line}\n\n"))


def chains(hops: Iterable[Hop]) -> list[str]:
    """The hops as statements, joined into chains where one ends on the list that starts the next."""
    lines: list[str] = []
    end = None
    for left, sign, right in hops:
        if left and right:
            if left != end:
                lines.append(wrapped(left))
            lines[-1] += f" {sign} {wrapped(right)}"
            end = right
    return lines
