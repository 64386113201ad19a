"""The structure of a Bayesian network in BIF. Its probability tables are passed over."""

from dagkit.graph.model import Model
from dagkit.graph.names import suggest
from dagkit.language.draft import Draft
from dagkit.language.tokens import END, Tokens

_PATTERN = r'(?:[\s,]|//[^\n]*+|/\*.*?(?:\*/|\Z))*+("[^"\n]*+"?|[^\s,;|(){}"]++|.|\Z)'


def parse_bif(text: str, file: str) -> Model:
    tokens = Tokens(text, _PATTERN, file)
    words, draft = tokens.words, Draft(tokens)

    def name(at: int) -> str:
        if words[at] in (END, *";|(){}"):
            raise tokens.expected(at, "a name")
        return tokens.unquoted(at) if words[at].startswith('"') else words[at]

    families = []
    at = 0
    while words[at] != END:
        if words[at] == "variable":
            draft.node(name(at + 1), at + 1)
            at += 2
        elif words[at] == "probability" and words[at + 1] == "(":
            family = [(name(at + 2), at + 2)]
            at += 4 if words[at + 3] == "|" else 3
            while words[at] != ")":
                family.append((name(at), at))
                at += 1
            families.append(family)
            at += 1
        elif words[at] == "network":
            while words[at] not in ("{", END):
                at += 1
        else:
            raise tokens.expected(at, "`network`, `variable` or `probability (`")
        at = _after_block(tokens, at)

    for family in families:
        for node, place in family:
            if node not in draft.nodes:
                advice = suggest(node, draft.nodes, "the variables are")
                raise tokens.error(place, f"there is no variable `{node[:80]}`", advice, code="unknown-name")
        for parent, place in family[1:]:
            draft.join([parent], "->", [family[0][0]], place)
    return draft.model()


def _after_block(tokens: Tokens, at: int) -> int:
    if tokens.words[at] != "{":
        raise tokens.expected(at, "`{`")
    depth = 1
    while depth:
        at += 1
        if tokens.words[at] == END:
            raise tokens.expected(at, "`}`")
        depth += (tokens.words[at] == "{") - (tokens.words[at] == "}")
    return at + 1
