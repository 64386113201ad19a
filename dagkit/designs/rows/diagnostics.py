"""The diagnostics of an analysis of rows that more than one method gives, or that a view reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from dagkit.findings import listing
from dagkit.results.diagnostic import HIDDEN, Diagnostic
from dagkit.results.estimate import Estimate
from dagkit.results.interval import Interval

if TYPE_CHECKING:
    from dagkit.designs.rows.independence import Tested

T = TypeVar("T")


@dataclass(frozen=True)
class ByArm(Generic[T]):
    control: T
    treated: T


@dataclass(frozen=True)
class Shape:
    """A departure from straight lines that the data plainly call for."""

    kind: Literal["curve", "step", "product", "rule", "sum"]
    names: tuple[str, ...]
    at: float | None = None  # where a step lies

    def __str__(self) -> str:
        names = listing(self.names)
        return {
            "curve": f"a curve in {names}",
            "step": f"a step in {names} at {self.at or 0:,.4g}",
            "product": f"the product of {names}",
            "rule": f"a rule on {names}",
            "sum": f"a weighted sum of {names}",
        }[self.kind]


@dataclass(frozen=True)
class Shapes(Diagnostic):
    shapes: tuple[Shape, ...]

    def view(self) -> dict[str, Any]:
        return {"terms": [str(shape) for shape in self.shapes]}


@dataclass(frozen=True)
class Precision(Diagnostic):
    dof: float  # of the t distribution behind the interval
    outcome_sd: float
    per_unit: bool = False  # whether the effect is that of one more unit of a continuous treatment


@dataclass(frozen=True)
class ArmMeans(Diagnostic):
    """The rows in each arm, and the mean outcome under each."""

    treated: int
    controls: int
    treated_mean: float
    control_mean: float
    reach: float = field(metadata=HIDDEN)  # how many the treated rows stand for, under sampling weights


@dataclass(frozen=True)
class SamplingWeights(Diagnostic):
    population: float  # the sum of the weights
    effective_rows: float


@dataclass(frozen=True)
class RiskRatio(Diagnostic):
    risk_ratio: Interval


@dataclass(frozen=True)
class OutcomeModel(Diagnostic):
    outcome_model: str


@dataclass(frozen=True)
class TermBalance:
    """Standardised mean differences, treated less control."""

    term: str
    before: float
    after: float
    variance_ratio: float | None  # after adjusting; None for a yes/no term
    names: tuple[str, ...] = field(default=(), metadata=HIDDEN)  # the variables that the term is made of


@dataclass(frozen=True)
class ScoreHistogram:
    edges: tuple[float, ...]
    control: tuple[int, ...]
    treated: tuple[int, ...]


@dataclass(frozen=True)
class Comparability(Diagnostic):
    not_comparable: ByArm[int]  # rows that were left out
    balance: tuple[TermBalance, ...]
    overlap: ScoreHistogram
    effective_size: ByArm[float]


@dataclass(frozen=True)
class Bend(Diagnostic):
    """The outcome is not a straight line in the dose, or not the same line for every row."""

    slope: float  # of the best straight line
    curved: bool = field(metadata=HIDDEN)
    modifiers: tuple[str, ...] = field(metadata=HIDDEN)  # the controls that the slope varies with


@dataclass(frozen=True)
class Part:
    """One part of an effect."""

    effect: float
    se: float
    low: float
    high: float


@dataclass(frozen=True)
class Mediation(Diagnostic):
    mediators: tuple[str, ...]


@dataclass(frozen=True)
class Decomposition(Diagnostic):
    """None where the effect cannot be split."""

    indirect: Part | None
    total: Part | None


@dataclass(frozen=True)
class Stage:
    """One instrument's effect on the treatment (the first stage) and on the outcome (the reduced form)."""

    instrument: str
    first_stage: float
    first_stage_se: float
    reduced_form: float
    reduced_form_se: float


@dataclass(frozen=True)
class Compliance:
    compliers: float
    always_takers: float
    never_takers: float


@dataclass(frozen=True)
class FirstStage(Diagnostic):
    instruments: tuple[str, ...]
    first_stage_f: float  # the robust Wald statistic over the number of instruments
    effective_f: float
    weak: bool
    stages: tuple[Stage, ...]
    shares: Compliance | None
    instrument_balance: tuple["Tested", ...]

    def view(self) -> dict[str, Any]:
        lone = self.stages[0] if len(self.stages) == 1 else None
        return super().view() | {key: lone and getattr(lone, key) for key in ("first_stage", "reduced_form")}


def weak(estimate: Estimate) -> bool:
    """Whether the estimate rests on a weak instrument, so that its standard error means little."""
    found = estimate.find(FirstStage)
    return found is not None and found.weak


@dataclass(frozen=True)
class SegmentSize(Diagnostic):
    rows: int


@dataclass(frozen=True)
class TableSummary(Diagnostic):
    treatment_total: float
    treatment_sd: float
    outcome_sd: float
    treatment_levels: tuple[str, ...]
    gaps: Mapping[str, int]  # for each column, the rows with a missing value
    clusters: int | None


@dataclass(frozen=True)
class OtherSet:
    """The estimate from another valid adjustment set."""

    method: str
    adjusted: tuple[str, ...]
    effect: float
    low: float
    high: float
    agrees: bool


@dataclass(frozen=True)
class CrossChecks(Diagnostic):
    placebos: tuple["Tested", ...]
    other_sets: tuple[OtherSet, ...]


@dataclass(frozen=True)
class Segmentation(Diagnostic):
    by: str
    segments_differ_p: float | None


@dataclass(frozen=True)
class SelectionBias:
    """What is left of the unadjusted difference when a method's effect is taken out of it."""

    method: str
    bias: float
    share: float | None


@dataclass(frozen=True)
class Selection(Diagnostic):
    selection: tuple[SelectionBias, ...]
    basis: str | None = field(metadata=HIDDEN)  # the method whose split is the one to show


@dataclass(frozen=True)
class Bound:
    """The estimate, had a confounder `times` as strong as a control worked against it."""

    times: int
    treatment_share: float
    outcome_share: float
    effect: float


@dataclass(frozen=True)
class Benchmark:
    node: str
    times_to_erase: float | None
    bounds: tuple[Bound, ...]


@dataclass(frozen=True)
class Sensitivity(Diagnostic):
    method: str
    hidden: tuple[str, ...]  # what was assumed away
    effect: float
    scale: float  # the residual standard deviation of the outcome over that of the treatment
    robustness_value: float
    robustness_value_interval: float
    benchmarks: tuple[Benchmark, ...]
    e_value: float | None
    e_value_interval: float | None
    sentence: str

    def view(self) -> dict[str, Any]:
        return {"sensitivity": super().view()}
