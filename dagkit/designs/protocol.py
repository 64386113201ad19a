"""What every study design and every method offers. This module loads no numerical library."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal, Protocol, TypeVar

from dagkit.graph.model import Model
from dagkit.identify.design import Design
from dagkit.options import Options
from dagkit.results.analysis import Analysis
from dagkit.results.estimate import Estimate

P = TypeVar("P")
S = TypeVar("S")
E = TypeVar("E")
# What a graph or a call may ask for, and a method must either honour or refuse.
Feature = Literal["weight", "count", "transform", "level", "ratio"]
EVERY_FEATURE: tuple[Feature, ...] = ("weight", "count", "transform", "level", "ratio")
NO_RATIO = EVERY_FEATURE[:-1]


@dataclass(frozen=True)
class Method:
    """What a method declares of itself. The help, the defaults and the refusals follow from it.

    Attributes
    ----------
    run
        Gives the `Estimate`, with the `Procedure` that states its assumptions and references. A method for
        rows is handed a `Study`. It may be named as text, `module:function`, to spare `--help` the import.
    options
        The groups of options that it reads.
    strategy
        What it needs from the graph, such as `Adjustment`. With `Within`, the table is read as a panel.
    continuous, partitions
        Whether it takes a continuous treatment, and a table in Dask partitions.
    default
        When it runs unasked: to `lead`, as a `cross-check`, or only for a `continuous` treatment.
    threaded
        Whether it hands its work to a library that runs threads of its own.
    supports
        Which of `weight:`, `count:`, `transform=log`, `level=` and a ratio for `measure=` it honours.
        It is refused, by name, when one of the others is asked for.
    """

    name: str
    title: str
    run: Callable[..., Any] | str
    options: tuple[type, ...] = ()
    strategy: type | None = None
    continuous: bool = False
    partitions: bool = True
    default: Literal["lead", "cross-check", "continuous"] | None = None
    threaded: bool = False
    design: Design = "rows"
    supports: tuple[Feature, ...] = ()

    def lacks(self, features: Iterable[Feature]) -> list[Feature]:
        return [feature for feature in features if feature not in self.supports]

    def __call__(self, *arguments: Any) -> Estimate:
        found: Estimate = (resolve_name(self.run) if isinstance(self.run, str) else self.run)(*arguments)
        return found


@dataclass(frozen=True)
class Request:
    """What one call asks for, beyond the graph and the table."""

    methods: tuple[Method, ...]  # none, for the design's defaults
    estimand: str | None
    assume_no: tuple[str, ...]
    options: Options
    features: tuple[Feature, ...] = ()  # a default method that lacks one of these should not run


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
