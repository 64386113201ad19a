"""Joining a Dask cluster."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

from dagkit.errors import InputError
from dagkit.findings import ticked
from dagkit.keywords import flag
from dagkit.tables.options import ReadOptions

CONNECT_SECONDS = 10
_INSTALL = 'run `pip install ".[dask]"` in a clone of dagkit'


@dataclass(frozen=True, eq=False)
class Connection:
    """Rows on a cluster hold this, so that a result can still build its tables after the estimate."""

    client: Any

    def open_client(self) -> Any:
        if self.client.status != "running":
            message = "the Dask cluster that held these rows has closed"
            raise InputError.of("needs-dask", message, "ask for tables and reports while it is running")
        return self.client


_named: ContextVar[Connection | None] = ContextVar("cluster", default=None)


def require_dask(purpose: str, *others: str) -> None:
    if lacking := [name for name in ("dask", "distributed", *others) if not find_spec(name)]:
        raise InputError.of("needs-dask", f"{purpose} needs {ticked(lacking)}", f"to install: {_INSTALL}")


@contextmanager
def connected(options: ReadOptions) -> Iterator[None]:
    """Send the work on partitioned tables to the cluster that `scheduler` names, if it names one."""
    if options.scheduler is None:
        yield
        return
    require_dask(flag("scheduler"))
    from distributed import Client

    try:
        client = Client(options.scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        message = f"no Dask scheduler answers at `{options.scheduler}`"
        raise InputError.of("bad-option", message, "give its address, such as tcp://HOST:8786") from error
    connection = Connection(client)
    # The collector may run on the client's own thread, where closing cannot wait. At exit, Dask closes it.
    closing = weakref.finalize(connection, threading.Thread(target=client.close, daemon=True).start)
    closing.atexit = False
    token = _named.set(connection)
    try:
        yield
    finally:
        _named.reset(token)


def current() -> Connection | None:
    """The cluster that `connected` has joined, or else the user's own, if there is one."""
    from distributed import get_client

    try:
        connection = _named.get() or Connection(get_client())
    except ValueError:
        return None
    # A worker that is sent a task it cannot import shuts down, so ask first with the standard library.
    answers = connection.client.run(resolve_name, "dagkit:__name__", on_error="return")
    if lacking := [address for address, answer in answers.items() if answer != "dagkit"]:
        message = f"dagkit is not installed on the worker at {ticked(lacking)}"
        raise InputError.of("needs-dask", message, f"install the same version there: {_INSTALL}")
    return connection
