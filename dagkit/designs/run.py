"""From a model and a table to an analysis: choose the design, and see that every option is heard."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from dagkit.designs.cutoff.method import compare_across
from dagkit.designs.doubts import despite_doubts
from dagkit.designs.features import features_of, require
from dagkit.designs.protocol import Method, Request, StudyDesign
from dagkit.designs.registry import ALL_OPTIONS, METHODS, reject_idle
from dagkit.errors import InputError, Refusal
from dagkit.findings import did_you_mean, ticked
from dagkit.graph.duration import duration_of, refuse_duration
from dagkit.graph.model import Model
from dagkit.identify.design import Design, design_of
from dagkit.identify.strategies import Within
from dagkit.keywords import flag
from dagkit.options import Options
from dagkit.results.analysis import Analysis
from dagkit.results.scale import ScaleOptions
from dagkit.tables.cluster import connected
from dagkit.tables.options import ReadOptions
from dagkit.tables.urls import public

_DESIGNS = {
    "rows": "dagkit.designs.rows.run",
    "steps": "dagkit.designs.steps.run",
    "panel": "dagkit.designs.panel.run",
    "campaign": "dagkit.designs.series.run",
    "customers": "dagkit.designs.lifetime.run",
    "cutoff": "dagkit.designs.cutoff.run",
    "durations": "dagkit.designs.durations.run",
}


def analyse(
    model: Model,
    data: Any,
    names: Sequence[str],
    estimand: str | None,
    assume_no: Sequence[str],
    options: Mapping[str, Any],
) -> Analysis:
    parsed = Options.of(options, ALL_OPTIONS)
    given = parsed.given
    if estimand is not None and (estimand := str(estimand).lower()) not in ("att", "ate"):
        raise InputError.of("bad-option", f"`estimand` cannot be `{estimand}`", "give `att` or `ate`")
    methods = list(dict.fromkeys(map(_method, names)))
    design = _design(model, methods, given)
    by_shape = design == "campaign" and model.unit and not methods  # the table chooses among more designs
    candidates = methods or [
        each for each in METHODS.values() if each.design == design or (by_shape and each.strategy is Within)
    ]
    if design != "rows" or any(method.strategy is Within for method in methods):
        refuse_duration(model, ticked((method.name for method in candidates), last="or"))
    duration = duration_of(model) is not None
    reject_idle((name for name in given if not (duration and name == "horizon")), candidates)
    features = features_of(model, parsed[ScaleOptions])
    require(features, methods)

    request = Request(tuple(methods), estimand, tuple(assume_no), parsed, features)
    several = model.outcomes[1:] and not (duration or model.indicators or model.graph.undirected)

    def run(model: Model, data: Any, request: Request = request, design: Design = design) -> Analysis:
        steps: StudyDesign[Any, Any, Any] = resolve_name(_DESIGNS["durations" if duration else design])
        if several and design == "rows":
            steps = resolve_name("dagkit.designs.rows.outcomes")
        if model.indicators:
            resolve_name("dagkit.designs.losses.bounds:require_recoverable")(model, data, request, design)
        plan = steps.plan(model, request)
        sample = steps.bind(plan, data, request)
        return steps.diagnose(plan, sample, steps.estimate(plan, sample, request), request)

    def choose(model: Model, data: Any) -> Analysis:
        from dagkit.designs.panel import choice

        return choice.analyse(model, data, request, run)

    with connected(parsed[ReadOptions]):
        analysis = despite_doubts(model, data, request, design, choose if by_shape else run)
    # A design may choose its methods from the table.
    require(features, [METHODS[e.method] for e in analysis.estimates if e.method in METHODS])
    call = {"method": tuple(m.name for m in methods), "estimand": estimand, "assume_no": tuple(assume_no)}
    return replace(
        analysis,
        options={name: value for name, value in call.items() if value}
        | {name: public(value) for name, value in given.items()},
        source=os.fspath(public(data)) if isinstance(data, str | os.PathLike) else None,
    )


def _method(name: str) -> Method:
    if name.lower() not in METHODS:
        advice = did_you_mean(name, METHODS) or f"the methods are {', '.join(METHODS)}"
        raise InputError.of("bad-option", f"there is no method `{name}`", advice)
    return METHODS[name.lower()]


def _design(model: Model, methods: Sequence[Method], given: Mapping[str, Any]) -> Design:
    if compare_across(model, methods):
        return "cutoff"
    panel = {method.strategy is Within for method in methods if method.strategy}
    if len(panel) > 1 or len({method.design for method in methods}) > 1:
        message = f"{ticked(method.name for method in methods)} need different kinds of table"
        raise InputError.of("bad-option", message, "run them one at a time")
    if not methods:
        return "customers" if "contacts" in given else design_of(model)
    design = methods[0].design
    if design == "rows" and not any(panel) and model.time and not (model.grouping or model.independent):
        raise Refusal.of(
            "dependent-rows",
            f"`{methods[0].name}` takes rows to be independent, and `time: {model.time}` makes them a series",
            f"leave out {flag('method')} to run `impact`, "
            "or name a `cluster:` of periods that are independent",
        )
    return design
