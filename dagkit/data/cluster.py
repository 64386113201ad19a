"""Joining a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from dagkit.data.options import ReadOptions
from dagkit.errors import InputError

CONNECT_SECONDS = 10


def require_dask(purpose: str) -> None:
    if not (find_spec("dask") and find_spec("distributed")):
        raise InputError.of("needs-dask", f"{purpose} needs Dask", 'install it: pip install "dagkit[dask]"')


@contextmanager
def connected(options: ReadOptions) -> Iterator[None]:
    """Send the work on partitioned tables to the cluster that `scheduler` names, if it names one."""
    if options.scheduler is None:
        yield
        return
    require_dask("`--scheduler`")
    from distributed import Client

    try:
        client = Client(options.scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        message = f"no Dask scheduler answers at `{options.scheduler}`"
        raise InputError.of("bad-option", message, "give its address, such as tcp://HOST:8786") from error
    with client:
        yield
