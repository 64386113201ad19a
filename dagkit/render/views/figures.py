"""An estimate's cells in a table: the effect, its interval, its standard error and its p-value."""

from dagkit.render.document import number
from dagkit.render.phrases import Scale
from dagkit.results.estimate import Estimate
from dagkit.results.scale import interval_name


def headings(scale: Scale, estimate: Estimate) -> tuple[str, ...]:
    return (
        scale.heading,
        interval_name(estimate.level),
        "SE of log" if _in_logs(scale, estimate) else "SE",
        "p",
    )


def cells(scale: Scale, estimate: Estimate) -> tuple[str, ...]:
    return scale(estimate.effect), scale.interval(estimate), error(scale, estimate), p_cell(estimate.p_value)


def error(scale: Scale, estimate: Estimate) -> str:
    if estimate.se is None:
        return ""
    return number(estimate.se) if _in_logs(scale, estimate) else scale(estimate.se)


def p_cell(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def _in_logs(scale: Scale, estimate: Estimate) -> bool:
    return scale.percent or estimate.target.measure != "difference"
