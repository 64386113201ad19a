"""Formulas over the observed distribution, kept simple as they are built."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from dagkit.graph.names import spell


@dataclass(frozen=True)
class Chance:
    """P(nodes | given)."""

    nodes: tuple[str, ...]
    given: tuple[str, ...] = ()

    @cached_property
    def free(self) -> frozenset[str]:
        return frozenset(self.nodes + self.given)


@dataclass(frozen=True)
class Sum:
    over: tuple[str, ...]
    body: "Product"

    @cached_property
    def free(self) -> frozenset[str]:
        return self.body.free.difference(self.over)


Factor = Chance | Sum


@dataclass(frozen=True)
class Product:
    top: tuple[Factor, ...] = ()
    bottom: tuple[Factor, ...] = ()

    @cached_property
    def free(self) -> frozenset[str]:
        return frozenset().union(*(factor.free for factor in self.top + self.bottom))

    def times(self, other: "Product") -> "Product":
        top, bottom = [*self.top, *other.top], []
        for factor in self.bottom + other.bottom:
            if factor in top:
                top.remove(factor)
            else:
                bottom.append(factor)
        return Product(tuple(top), tuple(bottom))

    def divided_by(self, other: "Product") -> "Product":
        return self.times(Product(other.bottom, other.top))

    def summed(self, over: Sequence[str]) -> "Product":
        """Summed over these nodes, given causes first. Chances that add up to one drop out."""
        product, left = self, []
        for node in reversed(over):
            match [factor for factor in product.top + product.bottom if node in factor.free]:
                case [Chance() as only] if only.nodes == (node,) and only in product.top:
                    product = product.divided_by(Product((only,)))
                case [Sum() as only] if only in product.top:
                    product = product.divided_by(Product((only,))).times(only.body.summed([*only.over, node]))
                case _:
                    left.append(node)
        if not left:
            return product
        if len(left) < len(over):
            return product.summed(left[::-1])
        inside = Product(
            tuple(factor for factor in product.top if not factor.free.isdisjoint(left)),
            tuple(factor for factor in product.bottom if not factor.free.isdisjoint(left)),
        )
        return product.divided_by(inside).times(Product((Sum(tuple(left[::-1]), inside),)))


def written(product: Product, outer: Iterable[str] = ()) -> str:
    """The formula as text. A node that is summed over while also in use outside the sum gains a prime."""
    return _product(product, dict.fromkeys([*outer, *product.free], 0))


def _product(product: Product, primes: Mapping[str, int]) -> str:
    if product.bottom:
        return f"[{_product(Product(product.top), primes)}] / [{_product(Product(product.bottom), primes)}]"
    chances = [factor for factor in product.top if isinstance(factor, Chance)]
    sums = [factor for factor in product.top if isinstance(factor, Sum)]
    words = [
        f"P({_names(each.nodes, primes)}{' | ' * bool(each.given)}{_names(each.given, primes)})"
        for each in chances
    ]
    for each in sums:
        inner = {**primes, **{node: primes.get(node, -1) + 1 for node in each.over}}
        text = f"Σ_{{{_names(each.over, inner)}}} {_product(each.body, inner)}"
        words.append(text if len(sums) == 1 else f"[{text}]")
    return " ".join(words) or "1"


def _names(nodes: Iterable[str], primes: Mapping[str, int]) -> str:
    return ", ".join(spell(node) + "'" * primes[node] for node in nodes)
