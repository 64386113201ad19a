"""Terms: the functions of a row's variables that a model is linear in."""

from dataclasses import dataclass

import numpy as np

from dagkit_estimators.rows import Array, Block


@dataclass(frozen=True)
class _OfOne:
    name: str

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)


@dataclass(frozen=True)
class Number(_OfOne):
    def values(self, block: Block) -> Array:
        return block[self.name]

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Level(_OfOne):
    code: int
    label: str

    def values(self, block: Block) -> Array:
        return np.asarray(block[self.name] == self.code)

    def __str__(self) -> str:
        return f"{self.name} = {self.label}"


@dataclass(frozen=True)
class Step(_OfOne):
    cut: float

    def values(self, block: Block) -> Array:
        return block[self.name] >= self.cut

    def __str__(self) -> str:
        return f"{self.name} >= {_short(self.cut)}"


@dataclass(frozen=True)
class Hinge(_OfOne):
    """How far the value lies beyond a knot: above it for `side` 1, below it for -1."""

    knot: float
    side: float

    def values(self, block: Block) -> Array:
        return np.maximum(self.side * (block[self.name] - self.knot), 0.0)

    def __str__(self) -> str:
        return f"{self.name} {'above' if self.side > 0 else 'below'} {_short(self.knot)}"


@dataclass(frozen=True)
class Ramp(_OfOne):
    """A smooth step, which makes most of its rise between `low` and `high`."""

    low: float
    high: float

    def values(self, block: Block) -> Array:
        # This is tanh, which NumPy takes twice as long over.
        twice = (block[self.name] - self.low) * (4 / (self.high - self.low)) - 2
        return np.asarray(1 - 2 / (1 + np.exp(np.minimum(twice, 40))))

    def __str__(self) -> str:
        return f"{self.name} from {_short(self.low)} to {_short(self.high)}"


@dataclass(frozen=True)
class Square(_OfOne):
    centre: float
    scale: float

    def values(self, block: Block) -> Array:
        return np.square((block[self.name] - self.centre) * (1 / self.scale))

    def __str__(self) -> str:
        return f"{self.name}^2"


@dataclass(frozen=True)
class Log(_OfOne):
    """The logarithm of the distance from `origin`, which lies just outside the values."""

    origin: float

    def values(self, block: Block) -> Array:
        return np.asarray(np.log(np.abs(block[self.name] - self.origin)))

    def __str__(self) -> str:
        return f"log|{self.name} {'-' if self.origin > 0 else '+'} {_short(abs(self.origin))}|"


@dataclass(frozen=True)
class Product:
    """Two terms multiplied. Each is standardised first, so that their units and origins do not matter."""

    factors: tuple["Term", "Term"]
    centres: tuple[float, float]
    scales: tuple[float, float]

    @property
    def names(self) -> tuple[str, ...]:
        return self.factors[0].names + self.factors[1].names

    def values(self, block: Block) -> Array:
        left, right = (f.values(block) - centre for f, centre in zip(self.factors, self.centres, strict=True))
        left *= 1 / (self.scales[0] * self.scales[1])
        left *= right
        return left

    def __str__(self) -> str:
        return " * ".join(
            f"({f})" if isinstance(f, Level | Step | Hinge | Ramp) else str(f) for f in self.factors
        )


Term = Number | Level | Step | Hinge | Ramp | Square | Log | Product


def _short(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
