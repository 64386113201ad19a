"""A model's terms as shapes in the user's variables. No coefficient or formula leaves the estimators."""

from collections.abc import Iterable

from dagkit.designs.rows.diagnostics import Shape, Shapes
from dagkit_estimators.core.terms import Along, Product, Rule, Step, Term
from dagkit_estimators.nuisance.model import LOGIT


def shapes(terms: Iterable[Term], arm: str | None = None) -> Shapes:
    """Of the controls. Terms in the yes/no treatment `arm` only let its effect vary, and are not listed."""
    named = (_shape(term) for term in terms if {LOGIT, arm}.isdisjoint(term.names))
    return Shapes(tuple(dict.fromkeys(named)))


def _shape(term: Term) -> Shape:
    names = tuple(sorted(set(term.names)))
    match term:
        case Step(cut=cut):
            return Shape("step", names, cut)
        case Product():
            return Shape("product", names)
        case Rule():
            return Shape("rule", names)
        case Along():
            return Shape("sum", names)
    return Shape("curve", names)
