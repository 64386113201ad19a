"""What every study design and every method offers. This module loads no numerical library."""

from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from dagkit.graph.model import Model
from dagkit.identify.design import Design
from dagkit.options import Options
from dagkit.results.analysis import Analysis

P = TypeVar("P")
S = TypeVar("S")
E = TypeVar("E")


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    run: str
    citations: tuple[str, ...] = ()
    options: tuple[type, ...] = ()
    strategy: type | None = None  # what it needs from the plan
    graded: bool = False  # takes a treatment that is an amount
    design: Design = "rows"
    threaded: bool = False  # hands its work to a library that runs threads of its own


@dataclass(frozen=True)
class Request:
    """What one call asks for, beyond the graph and the table."""

    methods: tuple[Method, ...]  # none, for the design's defaults
    estimand: str | None
    assume_no: tuple[str, ...]
    options: Options


class StudyDesign(Protocol[P, S, E]):
    """The four steps from a graph and a table to an analysis. A design is a module with these functions."""

    def plan(self, model: Model, request: Request) -> P:
        """What the graph alone settles. It refuses before the table is read."""

    def bind(self, plan: P, data: Any, request: Request) -> S:
        """The table's columns, bound to the nodes that the plan needs."""

    def estimate(self, plan: P, sample: S, request: Request) -> E:
        """Each method's answer."""

    def diagnose(self, plan: P, sample: S, estimated: E, request: Request) -> Analysis:
        """The answers with their checks, their headline and the decision."""
