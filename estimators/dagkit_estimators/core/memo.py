"""Keep what was worked out from a block's columns, for the next pass and the next method."""

from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeVar
from weakref import ref

from dagkit_estimators.core.rows import Array


class _Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


T = TypeVar("T", bound=_Sized)


class Memo(Generic[T]):
    """Results are found again by the very arrays that they came from, and must not be written to.

    Past its room a table is streamed: reading a result from far memory is hardly quicker than making it.
    """

    def __init__(self, room: int = 2**26) -> None:
        self._room = room
        self._held: dict[tuple[int, ...], tuple[T, list[ref[Array]]]] = {}

    def get(self, sources: Sequence[Array], make: Callable[[], T]) -> T:
        key = tuple(map(id, sources))
        # An id outlives its array, and may pass to another.
        if key in self._held and all(source() is not None for source in self._held[key][1]):
            return self._held[key][0]
        made = make()
        if made.nbytes < self._room:
            self._room -= made.nbytes
            self._held[key] = made, [ref(source) for source in sources]
        return made

    def __reduce__(self) -> tuple[type, tuple[int]]:
        """A copy on a worker lives for one pass, and has nothing to gain."""
        return Memo, (0,)
