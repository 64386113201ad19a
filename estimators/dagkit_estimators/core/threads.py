"""Work on several blocks at once. NumPy lets go of the interpreter while it computes."""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import chain
from threading import Lock
from typing import Any, TypeVar

Item = TypeVar("Item")
T = TypeVar("T")

MOST_THREADS = 4  # more would only queue for the interpreter
_MANY = 8  # items, enough to spare the first for timing
_WORTH_A_THREAD = 4e-4  # seconds

# BLAS's thread count belongs to the whole process, so one caller at a time may change it.
_turn = Lock()
_share: ContextVar[int] = ContextVar("share", default=0)  # the threads taken over from BLAS, if any


@contextmanager
def taking_over() -> Iterator[int]:
    """Hold BLAS to one thread, and say how many it had.

    After each call BLAS's threads spin for a tenth of a second, on the cores that ours need. So work
    that goes back and forth between folds and algebra does best to hold it throughout.
    """
    with ExitStack() as stack:
        if not _share.get() and _turn.acquire(blocking=False):
            stack.callback(_turn.release)
            stack.callback(_share.reset, _share.set(_allowed()))
            if _share.get() > 1:
                stack.enter_context(_blas().limit(limits=1))
        yield _share.get() or 1


@contextmanager
def in_order(work: Callable[[Item], T], items: Sequence[Item]) -> Iterator[Iterator[T]]:
    """The results of the work, in the items' order, so that no sum depends on which thread was quicker.

    No thread outlives the call, so none is lost in a fork.
    """
    with ExitStack() as stack:
        count = stack.enter_context(taking_over()) if len(items) > 1 else 1
        if count == 1:
            yield map(work, items)
            return
        done = _while_quick(work, items) if len(items) >= _MANY else []
        pool = ThreadPoolExecutor(count)
        stack.callback(pool.shutdown, cancel_futures=True)
        yield chain(done, _results(pool, work, items[len(done) :], 2 * count))


def _while_quick(work: Callable[[Item], T], items: Sequence[Item]) -> list[T]:
    """The results up to the first slow one. Handing a quick item to a thread costs more than it saves."""
    done = []
    for item in items:
        start = time.perf_counter()
        done.append(_alone(work, item))
        if time.perf_counter() - start >= _WORTH_A_THREAD:
            break
    return done


def _results(
    pool: ThreadPoolExecutor, work: Callable[[Item], T], items: Sequence[Item], ahead: int
) -> Iterator[T]:
    """Only a few results wait at a time: a wide design's are large."""
    waiting: deque[Future[T]] = deque()
    for item in items:
        waiting.append(pool.submit(copy_context().run, _alone, work, item))  # the context holds `np.errstate`
        if len(waiting) > ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def _alone(work: Callable[[Item], T], item: Item) -> T:
    """Work that folds again does so in its own thread."""
    token = _share.set(1)
    try:
        return work(item)
    finally:
        _share.reset(token)


def _allowed() -> int:
    # Apple's BLAS does not say how many threads it has.
    if os.environ.get("OMP_NUM_THREADS") == "1":
        return 1
    return min([MOST_THREADS, os.cpu_count() or 1, *(library["num_threads"] for library in _blas().info())])


def _blas() -> Any:
    return _libraries("scipy.linalg" in sys.modules)


@cache
def _libraries(with_scipy: bool) -> Any:
    """Finding them is slow, so it is done again only when SciPy has brought its own BLAS."""
    import numpy  # noqa: F401  # its BLAS must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
