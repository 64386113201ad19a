"""Where an estimator's no becomes a refusal."""

from collections.abc import Iterator
from contextlib import contextmanager

from dagkit.errors import Refusal
from dagkit_estimators.core.failures import Unsupported


@contextmanager
def refusing() -> Iterator[None]:
    """Pass on an estimator's no as a refusal. Also a decorator, for a method's `run`."""
    try:
        yield
    except Unsupported as no:
        raise Refusal.of(no.code, no.reason, no.advice, nodes=no.names) from None
