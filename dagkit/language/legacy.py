"""dagitty's first format: a node per line, a blank line, then each parent with its children."""

import re
from urllib.parse import unquote

from dagkit.graph.model import Model
from dagkit.graph.names import plain, suggest
from dagkit.language.draft import Draft
from dagkit.language.tokens import END, Tokens

_STATUS = {"E": "treatment", "O": "outcome", "A": "adjust", "U": "unobserved"}


def parse_legacy(text: str, file: str) -> Model:
    tokens = Tokens(text, r"[^\S\n]*+(\S++|\n|\Z)", file)
    lines: list[list[int]] = [[]]
    for at, word in enumerate(tokens.words):
        if word not in ("\n", END):
            lines[-1].append(at)
        elif lines[0]:
            lines.append([])
    gap = lines.index([])
    draft = Draft(tokens)
    for line in lines[:gap]:
        _node(draft, tokens, line)

    rows = [line for line in lines[gap:] if line]
    nodes = list(draft.nodes)
    listed: dict[tuple[str, str], list[int]] = {}
    matrix = len(rows) == len(nodes) and all(
        len(row) == len(nodes) and all(tokens.words[at] in ("0", "1") for at in row) for row in rows
    )
    for index, row in enumerate(rows):
        if matrix:
            ends = [
                (nodes[index], 0),
                *((nodes[i], at) for i, at in enumerate(row) if tokens.words[at] == "1"),
            ]
        else:
            ends = [
                (_known(draft, tokens, at), at) for at in row if at == row[0] or tokens.words[at][0] != "@"
            ]
        for child, at in ends[1:]:
            listed.setdefault((ends[0][0], child), []).append(at)
    for (parent, child), places in listed.items():
        # A `<->` is listed once each way, so an arrow beside it shows as one listing more.
        back = listed.get((child, parent), ()) if child != parent else ()
        if back:
            draft.join([parent], "<->", [child], places[0])
        if len(places) > len(back):
            draft.join([parent], "->", [child], places[-1])
    return draft.model()


def _node(draft: Draft, tokens: Tokens, line: list[int]) -> None:
    words = [tokens.words[at] for at in line]
    pos = words.pop()[1:] if words[-1].startswith("@") else None
    if len(words) < 2 or not re.fullmatch("1|[EOAU]+", words[-1]):
        advice = "a status is `1` or the letters E, O, A, U; a blank line comes before the arrows"
        raise tokens.error(line[0], "expected a name and its status", advice, last=line[-1])
    node = draft.node(plain(unquote(" ".join(words[:-1]))), line[0])
    for letter in words[-1].replace("1", ""):
        draft.mark(_STATUS[letter], node, line[0])
    if pos is not None:
        draft.describe([node], "pos", pos, line[-1])


def _known(draft: Draft, tokens: Tokens, at: int) -> str:
    name = plain(unquote(tokens.words[at]))
    if name not in draft.nodes:
        advice = suggest(name, draft.nodes, "they are")
        raise tokens.error(at, f"`{name[:80]}` is not among the nodes above", advice, code="unknown-name")
    return name
