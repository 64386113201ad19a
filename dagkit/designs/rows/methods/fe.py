"""Two-way fixed effects, for a treatment that is continuous or that switches on and off.

    y[i, t] = unit effect[i] + period effect[t] + β x[i, t] + controls + error

Both sets of effects and the controls are taken out of x and y, and β is the slope of what is left.
Where effects differ between rows, β is a weighted mean of them. A launch that reaches units at different
dates makes those weights misleading, and even negative, so it is refused.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from dagkit.designs.protocol import Method
from dagkit.designs.rows.options import TermOptions
from dagkit.errors import Refusal
from dagkit.findings import ticked
from dagkit.identify.strategies import Within
from dagkit.keywords import flag
from dagkit.results.diagnostic import Diagnostic
from dagkit.results.estimand import Estimand
from dagkit.results.estimate import Estimate, Procedure, Reference

if TYPE_CHECKING:
    from dagkit.designs.rows.study import Study
    from dagkit_estimators.core.rows import Array

_WOOLDRIDGE = Reference(
    "Wooldridge", 2010, "Econometric Analysis of Cross Section and Panel Data, 2nd edition. MIT Press."
)
_ABSORBED = 1e-16  # the share of a column's variance below which only rounding error is left
_MOST_CELLS = 200_000_000  # rows times the controls' columns, which are all held at once
_MOST_LEVERAGE = 0.4  # of one cluster; each of two treated units among many has nearly a half
_MANY_CLUSTERS = 30  # effective ones, from which the conventional interval holds
_MOST_NEGATIVE = 0.1  # of the weights on the treated rows of units that switch, which sum to 1


@dataclass(frozen=True)
class FixedEffects(Diagnostic):
    units: int
    periods: int
    dof: float  # of the t distribution behind the interval
    effective_clusters: float


class _Panel:
    """Each row's unit and period as codes from 0, the periods in order. A unit may have any rows."""

    def __init__(self, units: Array, periods: Array) -> None:
        import numpy as np
        from scipy.sparse import csr_array

        self.unit = (np.cumsum(np.bincount(units) > 0) - 1)[units]
        self.period = np.searchsorted(np.unique(periods), periods)
        self.counts = csr_array((np.ones(len(units)), (self.unit, self.period)))
        self.unit_rows, self.period_rows = self.counts.sum(axis=1), self.counts.sum(axis=0)

    def within(self, values: Array) -> Array:
        """The values less their least-squares unit and period effects; zeros if those explain them."""
        import numpy as np
        from scipy.sparse.linalg import LinearOperator, cg

        def demeaned(column: Array) -> Array:
            return np.asarray(column - (np.bincount(self.unit, column) / self.unit_rows)[self.unit])

        # With the unit effects eliminated, the normal equations have one unknown for each period.
        def normal(effects: Array) -> Array:
            return np.asarray(
                self.period_rows * effects - (self.counts @ effects / self.unit_rows) @ self.counts
            )

        values = values - values.mean()
        left, size = demeaned(values), len(self.period_rows)
        effects, unfinished = cg(
            LinearOperator((size, size), normal, dtype=float),
            np.bincount(self.period, left),
            rtol=0,
            atol=1e-12 * np.sqrt(values @ values * self.period_rows.max()),
            maxiter=100 * size,
        )
        if unfinished:
            message = "the units share too few periods to tell unit effects from period effects"
            raise Refusal.of("not-a-panel", message, "use longer periods, such as months for days")
        left -= demeaned(effects[self.period])
        return left if left @ left > _ABSORBED * (values @ values) else np.zeros(len(left))

    def parameters(self, cluster: Array) -> int:
        """How many effects cost a degree of freedom. As in fixest, those nested in clusters do not."""
        import numpy as np

        count = 1
        for codes in (self.unit, self.period):
            home = np.zeros(codes.max() + 1, cluster.dtype)
            home[codes] = cluster
            count += 0 if (home[codes] == cluster).all() else len(home) - 1
        return count

    def launches(self, dose: Array, binary: bool) -> int:
        """The number of launch dates: 0, 1, or 2 for several.

        A treatment is launched if it often rests, and its changes one way are over three times those back.
        """
        import numpy as np
        from scipy.sparse import csr_array

        cells = csr_array((dose, (self.unit, self.period))).tocoo()  # by unit, and then by period
        unit, period, dose = cells.row, cells.col, cells.data / self.counts.data
        follows = unit[1:] == unit[:-1]
        change = np.diff(dose) * follows
        moved = np.flatnonzero(np.abs(change) > 1e-9 * np.ptp(dose))
        net = change @ np.abs(change)
        if len(moved) > 0.75 * follows.sum() or abs(net) <= change @ change / 2:
            return 0
        first = moved[np.append(True, np.diff(unit[moved]) > 0)]
        # Rows may be missing, so a unit's launch is known only to lie between two of its periods.
        after = period[dose > 0] if binary and net > 0 else period[first + 1]
        return 1 if period[first].max() < after.min() else 2


def run(study: Study) -> Estimate:
    import numpy as np

    from dagkit.designs.rows.binding import UNIT
    from dagkit_estimators.core.rows import ROW, MemoryRows, collect
    from dagkit_estimators.core.variance import Effect, interval, leverage_correction, sandwich

    within, treatment = study.strategy, study.treatment
    assert isinstance(within, Within)
    study.require_slope()
    controls = [variable.name for variable in study.sample.of(study.adjusted)]
    cluster_key = study.cluster or ROW
    columns = collect(study.rows, [UNIT, within.time, cluster_key, treatment, study.outcome, *controls])
    repeated = np.bincount(columns[UNIT])[columns[UNIT]] > 1  # a unit's only row is all its own effect
    if not repeated.any():
        message = f"no `{within.unit}` has more than one row, so none can be compared with itself"
        raise Refusal.of(
            "not-a-panel", message, "name in `unit:` what is followed over time, such as the store"
        )
    columns = {key: values[repeated] for key, values in columns.items()}
    panel, cluster = _Panel(columns[UNIT], columns[within.time]), columns[cluster_key]

    x, y, rank = _residuals(study, within, panel, columns)
    weights = x / (x @ x)  # the estimate is the sum of weight × outcome
    effect, leverage = float(weights @ y), np.bincount(cluster, weights * x)
    if leverage.max() > _MOST_LEVERAGE:
        raise Refusal.of(
            "few-clusters",
            f"one cluster holds {leverage.max():.0%} of the evidence on `{treatment}`, "
            "so its own luck cannot be told from the effect",
            f"for one or two treated units use {flag('method', 'synth')}; "
            "if one unit's amounts dwarf the others', give them per head or as logarithms",
            nodes=(treatment,),
        )
    target = _target(study, within, panel, columns[treatment], weights)

    rows = MemoryRows.of({"weight": weights, "error": y - effect * x, "cluster": cluster})
    found = sandwich(rows, lambda b: ((b["weight"] * b["error"])[:, None], b["weight"]), "cluster")
    effective, dof = found.dof, (found.clusters or found.count) - 1.0
    if effective + 1 < _MANY_CLUSTERS and study.conventions.small_sample:
        # A few clusters pull the fit towards themselves (Bell and McCaffrey 2002).
        enlarged, dof = leverage_correction(leverage), effective
        found = sandwich(
            rows, lambda b: (b["weight"] * b["error"] * enlarged[b["cluster"]])[:, None], "cluster"
        )
    se = float(np.sqrt(found.covariance(rank + panel.parameters(cluster))[0, 0]))
    low, high = interval(effect, se, dof)
    estimate = study.estimate(target, Effect(effect, se, effective))
    return replace(estimate, low=low, high=high, procedure=_procedure(study, within)).having(
        FixedEffects(len(panel.unit_rows), len(panel.period_rows), dof, effective + 1)
    )


def _residuals(
    study: Study, within: Within, panel: _Panel, columns: dict[str, Array]
) -> tuple[Array, Array, int]:
    """The treatment and the outcome less the effects and the controls, and the number of slopes."""
    import numpy as np

    from dagkit_estimators.core.design import DesignMatrix
    from dagkit_estimators.core.least_squares import least_squares
    from dagkit_estimators.core.rows import MemoryRows, Variable

    treatment, variables = study.treatment, study.sample.of(study.adjusted)
    if len(panel.unit) * sum(len(variable.levels or ".") for variable in variables) > _MOST_CELLS:
        advice = (
            f"group their labels, or leave out of the graph those that are fixed within a `{within.unit}`"
        )
        raise Refusal.of("too-large", "the controls make too many terms for this many rows", advice)
    terms: list[Array] = []
    for variable in variables:
        values = columns[variable.name]
        parts = (1.0 * (values == code) for code in np.unique(values)[1:]) if variable.levels else [values]
        terms += filter(np.any, map(panel.within, parts))
    names = [str(at) for at in range(len(terms))]
    ends = {"x": panel.within(columns[treatment]), "y": panel.within(columns[study.outcome])}
    rows = MemoryRows.of(ends | dict(zip(names, terms, strict=True)))
    fit = least_squares(rows, DesignMatrix.of(rows, [Variable(name) for name in names]), ["x", "y"])
    if not fit.varies.all():
        name = study.outcome if fit.varies[0] else treatment
        held = ticked([within.unit, within.time, *study.adjusted])
        raise Refusal.of(
            "no-variation",
            f"`{name}` does not vary once {held} are held fixed",
            f"what never changes within a `{within.unit}` needs a comparison between them, such as "
            f"{flag('method', 'regression')}; what changes everywhere at once needs "
            f"{flag('method', 'impact')}",
            nodes=(name,),
        )
    x, y = np.concatenate(rows.map(fit.residuals)).T
    return x, y, fit.rank


def _target(study: Study, within: Within, panel: _Panel, dose: Array, weights: Array) -> Estimand:
    """Whom the slope is about. It is refused where that would be no sensible mean of effects.

    References: Goodman-Bacon (2021); de Chaisemartin and D'Haultfœuille (2020) for the negative weights.
    """
    import numpy as np

    treatment, launches = study.treatment, panel.launches(dose, not study.continuous)
    if study.continuous:
        misleads = study.doses.from_nothing and panel.launches(1.0 * (dose > 0), True) > 1
    else:
        rarer = dose if dose.mean() <= 0.5 else dose - 1  # a campaign, or else a pause in one
        switches = (np.bincount(panel.unit, dose) % panel.unit_rows > 0)[panel.unit]
        misleads = not launches and (weights * rarer).clip(max=0) @ switches < -_MOST_NEGATIVE
    if launches > 1 or misleads:
        raise Refusal.of(
            "staggered-launch",
            f"`{treatment}` changes at different dates from one `{within.unit}` to another and then stays, "
            "so those that changed early would serve as controls. "
            "If the effect grows, even its sign could be wrong",
            "keep the units of one launch date and those that no launch reached, and run this for each date; "
            f"where a date has few units, use {flag('method', 'sdid')}",
            nodes=(treatment,),
        )
    if study.continuous:
        return Estimand("everyone", scale="slope")
    treated = weights[dose == 1]
    target = Estimand("treated" if treated.max() - treated.min() < 1e-6 * treated.max() else "overlap")
    if study.estimand not in (None, target.label.lower()):
        message = f"`fe` weighs units by how much `{treatment}` changes, so it gives no `{study.estimand}`"
        raise Refusal.of("bad-option", message, f"leave out {flag('estimand')}")
    return target


def _procedure(study: Study, within: Within) -> Procedure:
    unit, time, x, y = (f"`{name}`" for name in (within.unit, within.time, study.treatment, study.outcome))
    how = f"least squares with a fixed effect for each {unit} and each {time}"
    how += ", and each control as a straight line or by its levels" if study.adjusted else ""
    beyond = f"apart from {ticked(study.adjusted)}, " if study.adjusted else ""
    hidden = f", such as {ticked(within.fixed)}," if within.fixed else ""
    premise = (
        f"{beyond}every common cause of {x} and {y}{hidden} is fixed within a {unit} "
        f"or the same for all in a {time}; {x} does not follow earlier values of {y}; "
        "and its effect does not carry over to later periods"
    )
    return Procedure(how, (_WOOLDRIDGE,), premise=premise)


METHOD = Method("fe", "Fixed effects", run, (TermOptions,), Within, continuous=True, partitions=False)
