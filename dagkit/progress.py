"""Progress on a terminal, for work that turns out to take a while."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from dagkit.findings import printable

QUIET_SECONDS = 1.0

_doing: ContextVar[list[str] | None] = ContextVar("doing", default=None)
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


class Interrupted(BaseException):
    """As with Ctrl+C, no handler of errors should take this for one."""


@contextmanager
def interruptible(stop: threading.Event) -> Iterator[None]:
    """Once `stop` is set, work raises `Interrupted` as it next names a task or says how far it is."""
    token = _stop.set(stop)
    try:
        yield
    finally:
        _stop.reset(token)


def _stop_if_asked() -> None:
    if (stop := _stop.get()) and stop.is_set():
        raise Interrupted


@contextmanager
def working(task: str) -> Iterator[Callable[[str], None]]:
    """Name the work in hand, and get a function that says how far it has come. Tasks nest.

    Nothing shows unless standard error is a terminal and the outermost task is slow.
    """
    _stop_if_asked()
    outer = _doing.get()
    tasks = [] if outer is None else outer
    token = _doing.set(tasks)
    depth = len(tasks)
    tasks.append(task)
    done = threading.Event()
    shown = threading.Thread(target=_show, args=(tasks, done), daemon=True)
    if outer is None and sys.stderr is not None and sys.stderr.isatty():
        shown.start()

    def say(state: str) -> None:
        _stop_if_asked()
        tasks[depth] = f"{task}: {state}"

    try:
        yield say
    finally:
        done.set()
        if shown.is_alive():
            shown.join()
        tasks.pop()
        _doing.reset(token)


def _show(tasks: list[str], done: threading.Event) -> None:
    start = time.monotonic()
    if done.wait(QUIET_SECONDS):
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots")
    # Left to itself, rich would replace the process's streams while the spinner shows.
    with Live(
        spinner,
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as live:
        while not done.is_set():
            spinner.update(text=Text(printable(f"{tasks[-1]} ({time.monotonic() - start:.0f} s)")))
            live.refresh()
            done.wait(0.1)
