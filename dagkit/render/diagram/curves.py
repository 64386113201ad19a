"""How each edge runs: straight where it can, and in the gentlest arc that misses other nodes where not.

Points are complex numbers here, x + yj, which keeps the geometry short.
"""

from collections.abc import Callable, Mapping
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

    def leaves(self, inside: Callable[[complex], bool], *, from_end: bool = False) -> float:
        """Where the curve, followed from one end, first stands outside a region around that end."""
        near, far = (1.0, 0.0) if from_end else (0.0, 1.0)
        for _ in range(12):
            middle = (near + far) / 2
            near, far = (middle, far) if inside(self.at(middle)) else (near, middle)
        return far


def centre(box: Box) -> complex:
    return complex(box.x, box.y)


def covers(box: Box, point: complex, margin: float = 0, *, square: bool = False) -> bool:
    """Whether the point lies in the node's oval, or in its rectangle."""
    x, y = (point.real - box.x) / (box.width / 2 + margin), (point.imag - box.y) / (box.height / 2 + margin)
    return max(abs(x), abs(y)) < 1 if square else x * x + y * y < 1


def route(tail: str, head: str, boxes: Mapping[str, Box], *, bowed: bool = False) -> Arc:
    """An arc from centre to centre. A `bowed` one is never straight, as suits a hidden common cause."""
    start, end = centre(boxes[tail]), centre(boxes[head])
    length, middle = abs(end - start), (start + end) / 2
    along = (end - start) / length
    # Arcs swing away from the crowd first, and upward when it is level with them.
    centres = [complex(box.x, box.y) for box in boxes.values()]
    crowd = sum(centres) / len(boxes) + 1j
    outward = -1 if ((crowd - middle) / along).imag > 0 else 1
    # Each other node in the edge's own frame: the real part runs along it.
    others = [
        (box, offset.real / length, offset.imag, max(box.width, box.height) / 2 + _CLEARANCE)
        for (node, box), at in zip(boxes.items(), centres, strict=True)
        if 0 < (offset := (at - start) / along).real < length and node not in (tail, head)
    ]

    def hits(arc: Arc, bend: float) -> int:
        # `Arc.at` and `covers`, written out: the editor waits for this loop after every move.
        pull, curl, count = 2 * (arc.control - start), start - 2 * arc.control + end, 0
        for box, t, aside, reach in others:
            if abs(aside - 4 * t * (1 - t) * bend) < 1.5 * reach:
                first, wide, high = start - centre(box), box.width / 2, box.height / 2
                for step in (0, -1, 1, -2, 2, -3, 3, -4, 4):
                    near = t + step * reach / length / 4
                    gap = first + near * (pull + near * curl)
                    if abs(gap.real) < wide + _CLEARANCE and abs(gap.imag) < high + _CLEARANCE:
                        count += 1
                        break
        return count

    least = min(max(length / 5, 30), 60)
    bends = [least + bend for bend in _BENDS[:5]] if bowed else _BENDS
    tried: list[tuple[int, Arc]] = []
    for bend in dict.fromkeys(side * bend for bend in bends for side in (outward, -outward)):
        arc = Arc(start, middle + 2j * bend * along, end)
        tried.append((hits(arc, bend), arc))
        if not tried[-1][0]:
            break
    return min(tried, key=lambda attempt: attempt[0])[1]
