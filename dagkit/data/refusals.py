"""Turning an estimator's `Unsupported` error into a `Refusal`."""

from collections.abc import Iterator
from contextlib import contextmanager

from dagkit.errors import Refusal
from dagkit_estimators.core.failures import Unsupported


@contextmanager
def refusing() -> Iterator[None]:
    """Raise a `Refusal` in place of `Unsupported`. Also a decorator, for a method's `run`."""
    try:
        yield
    except Unsupported as no:
        raise Refusal.of(no.code, no.reason, no.advice, nodes=no.names) from None
