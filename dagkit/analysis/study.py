"""One question on one sample, and the work that its methods share."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from dagkit.analysis.methods.adjustment_options import TermOptions
from dagkit.data.sample import CLUSTER, Sample
from dagkit.errors import Refusal
from dagkit.identify.strategies import Strategy
from dagkit.options import choose
from dagkit_estimators.design import Design
from dagkit_estimators.failures import Unsupported
from dagkit_estimators.glm import Response
from dagkit_estimators.rows import Rows
from dagkit_estimators.selection import select_terms


@contextmanager
def refusing() -> Iterator[None]:
    """Pass on an estimator's no as a refusal. Also a decorator, for a method's `run`."""
    try:
        yield
    except Unsupported as no:
        raise Refusal.of(no.code, no.reason, no.advice, nodes=no.names) from None


@dataclass(frozen=True, eq=False)
class Study:
    sample: Sample
    treatment: str
    outcome: str
    strategy: Strategy | None = None
    estimand: str | None = None  # "att", "ate", or None for the method's default
    given: Mapping[str, Any] = field(default_factory=dict)

    @property
    def rows(self) -> Rows:
        return self.sample.rows

    @property
    def cluster(self) -> str | None:
        """The blocks' key for the cluster, when the graph names one."""
        return CLUSTER if self.sample.clusters else None

    @property
    def textbook(self) -> bool:
        return choose(TermOptions, self.given).terms == "linear"

    def response(self, node: str) -> Response:
        """The node as something to model: by a logit when it is yes or no."""
        return Response(node, "logit" if self.sample.codings[node].kind == "binary" else "linear")

    def design_for(self, nodes: Sequence[str], responses: Sequence[Response]) -> Design:
        """The design of these nodes, shaped for the responses unless the user asked for straight lines."""
        design = Design.of(self.rows, self.sample.of(nodes))
        return design if self.textbook else select_terms(self.rows, design, responses, self.cluster)
