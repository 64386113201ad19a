"""How each edge runs: straight where it can, and in the gentlest arc that misses other nodes where not.

Points are complex numbers here, x + yj, which keeps the geometry short.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from dagkit.render.diagram.layout import Box

# How far an arc's middle leaves the straight line, in points.
_BENDS = (0, 14, 24, 36, 50, 68, 90)
_CLEARANCE = 7


@dataclass(frozen=True)
class Arc:
    """A quadratic Bézier curve."""

    start: complex
    control: complex
    end: complex

    def at(self, t: float) -> complex:
        return (1 - t) ** 2 * self.start + 2 * t * (1 - t) * self.control + t**2 * self.end

    def between(self, first: float, last: float) -> "Arc":
        pull = (1 - first) * (self.control - self.start) + first * (self.end - self.control)
        return Arc(self.at(first), self.at(first) + (last - first) * pull, self.at(last))

    def cubic(self) -> tuple[complex, ...]:
        return self.start, (self.start + 2 * self.control) / 3, (self.end + 2 * self.control) / 3, self.end

    def leaves(self, wide: float, high: float, *, square: bool = False, from_end: bool = False) -> float:
        """Where the curve first stands outside the oval or rectangle that reaches so far from one end."""
        pull = 2 * (self.control - (self.end if from_end else self.start))
        curl = self.start - 2 * self.control + self.end
        near, far = 0.0, 1.0
        for _ in range(12):
            t = (near + far) / 2
            gap = t * (pull + t * curl)
            x, y = gap.real / wide, gap.imag / high
            if (-1 < x < 1 and -1 < y < 1) if square else x * x + y * y < 1:
                near = t
            else:
                far = t
        return 1 - far if from_end else far


def centre(box: Box) -> complex:
    return complex(box.x, box.y)


class Router:
    """Finds arcs among these nodes."""

    def __init__(self, boxes: Mapping[str, Box]) -> None:
        self._centres = {node: centre(box) for node, box in boxes.items()}
        # The nudge settles ties, which are common in a symmetric figure: arcs then swing up, or right.
        self._crowd = sum(self._centres.values()) / max(len(boxes), 1) + (1j - 1e-6)
        self._obstacles = [
            (node, centre(box), box.width / 2 + _CLEARANCE, box.height / 2 + _CLEARANCE)
            for node, box in boxes.items()
        ]

    def route(self, tail: str, head: str, *, bowed: bool = False) -> Arc:
        """An arc from centre to centre. A `bowed` one is never straight, as suits a hidden common cause."""
        start, end = self._centres[tail], self._centres[head]
        length, middle = abs(end - start), (start + end) / 2
        along = (end - start) / length
        # Arcs swing away from the crowd first.
        outward = -1 if ((self._crowd - middle) / along).imag > 0 else 1
        # Each other node in the edge's own frame: the real part runs along it.
        others = [
            (start - at, wide, high, offset.real / length, offset.imag, wide if wide > high else high)
            for node, at, wide, high in self._obstacles
            if 0 < (offset := (at - start) / along).real < length and node != tail and node != head
        ]

        def hits(bend: float, enough: int) -> int:
            # `Arc.at`, written out: the editor waits for this loop after every move.
            curl, count = -4j * bend * along, 0
            pull = end - start - curl
            for first, wide, high, t, aside, reach in others:
                if abs(aside - 4 * t * (1 - t) * bend) < 1.5 * reach:
                    stride = reach / length / 4
                    for step in (0, -1, 1, -2, 2, -3, 3, -4, 4):
                        near = t + step * stride
                        gap = first + near * (pull + near * curl)
                        if -high < gap.imag < high and -wide < gap.real < wide:
                            count += 1
                            break
                    if count == enough:
                        break
            return count

        least = min(max(length / 5, 30), 60)
        bends = [least + bend for bend in _BENDS[:5]] if bowed else _BENDS
        best, fewest = 0.0, len(others) + 1
        for bend in dict.fromkeys(side * bend for bend in bends for side in (outward, -outward)):
            if (count := hits(bend, fewest)) < fewest:
                best, fewest = bend, count
            if not fewest:
                break
        return Arc(start, middle + 2j * best * along, end)
