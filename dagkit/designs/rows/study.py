"""One question on one sample, and the work that its methods share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dagkit.data.refusals import refusing
from dagkit.data.sample import CLUSTER, Sample
from dagkit.designs.rows.comparison import HANDFUL, Arms, Comparison
from dagkit.designs.rows.methods.adjustment_options import TermOptions
from dagkit.errors import Refusal
from dagkit.identify.strategies import Adjustment, Strategy
from dagkit.options import Options
from dagkit_estimators.core.design import Design
from dagkit_estimators.core.glm import Response
from dagkit_estimators.core.moments import Moments, extremes
from dagkit_estimators.core.rows import Rows, Variable, larger
from dagkit_estimators.nuisance.selection import select

_UNTREATED = 0.02  # the least share of rows at 0


class Amounts(NamedTuple):
    """Of a graded treatment."""

    least: float
    most: float
    mean: float
    sd: float
    from_nothing: bool  # enough rows got none to show what happens without


@dataclass(frozen=True, eq=False)
class Study:
    sample: Sample
    treatment: str
    outcome: str
    strategy: Strategy | None = None
    estimand: str | None = None  # "att", "ate", or None for the method's default
    options: Options = field(default_factory=Options)
    _designs: dict[object, Design] = field(default_factory=dict, init=False, repr=False)

    @property
    def rows(self) -> Rows:
        return self.sample.rows

    @property
    def cluster(self) -> str | None:
        """The blocks' key for the cluster, when the graph names one."""
        return CLUSTER if self.sample.clusters else None

    @property
    def textbook(self) -> bool:
        return self.options[TermOptions].terms == "linear"

    def response(self, node: str) -> Response:
        """The node as something to model: by a logit when it is yes or no."""
        return Response(node, "logit" if self.sample.codings[node].kind == "binary" else "linear")

    def design_for(self, nodes: Sequence[str], responses: Sequence[Response]) -> Design:
        """The design of these nodes, shaped for the responses unless the user asked for straight lines."""
        key = (tuple(nodes), tuple(responses))
        if key not in self._designs:
            design = Design.of(self.rows, self.sample.of(nodes))
            self._designs[key] = (
                design if self.textbook else select(self.rows, design, responses, self.cluster).design
            )
        return self._designs[key]

    def extended(
        self, rows: Rows, design: Design, variables: Sequence[Variable], responses: Sequence[Response]
    ) -> Design:
        """The design with more variables, and with the terms that these responses need."""
        design = Design.of(rows, [*design.variables, *variables], design.added)
        return design if self.textbook else select(rows, design, responses, self.cluster).design

    @cached_property
    def amounts(self) -> Amounts:
        name = self.treatment
        moments = self.rows.fold(lambda block: Moments.of(block[name][:, None]))
        negated, most = self.rows.fold(lambda block: extremes(block[name]), larger).tolist()
        zeros = self.rows.fold(lambda block: np.count_nonzero(block[name] == 0))
        from_nothing = bool(negated == 0 and zeros >= max(HANDFUL, _UNTREATED * moments.weight))
        return Amounts(-negated, most, float(moments.mean[0]), float(moments.sd[0]), from_nothing)

    def require_slope(self) -> None:
        """Refuse what a graded treatment cannot answer."""
        name = self.treatment
        if self.sample.codings[name].kind == "category":
            message = f"the labels of `{name}` have no order, so it has no slope"
            raise Refusal.of("graded-treatment", message, "compare two labels at a time", nodes=(name,))
        if self.graded and self.estimand == "att":
            message = f"`{name}` is graded, so there is no treated arm for an ATT to be about"
            raise Refusal.of(
                "graded-treatment", message, "ask for the `ate`, the effect of one more unit", nodes=(name,)
            )

    @property
    def adjusted(self) -> tuple[str, ...]:
        """The adjustment set, less any member that was left out for its gaps."""
        nodes = self.strategy.nodes if isinstance(self.strategy, Adjustment) else ()
        return tuple(node for node in nodes if node not in self.sample.left_out)

    @property
    def graded(self) -> bool:
        return self.sample.codings[self.treatment].kind != "binary"

    @cached_property
    def arms(self) -> Arms:
        """The sizes and mean outcomes of the two arms of a yes/no treatment."""
        name = self.treatment
        if self.graded:
            raise Refusal.of(
                "graded-treatment",
                f"this method compares treated rows with controls, and `{name}` has more than two values",
                f"use `regression` for the effect of one more unit of `{name}`, or recode it as yes or no",
                nodes=(name,),
            )
        with refusing():
            return Arms.of(self.rows, name, self.outcome)

    @cached_property
    def comparison(self) -> Comparison:
        """The comparable rows of the two arms, with their terms, score and outcome models."""
        with refusing():
            return Comparison.of(
                self.rows,
                self.arms,
                self.sample.of(self.adjusted),
                "ate" if self.estimand == "ate" else "att",
                self.cluster,
                textbook=self.textbook,
                binary=self.sample.codings[self.outcome].kind == "binary",
            )
