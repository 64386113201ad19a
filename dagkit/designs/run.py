"""From a model and a table to an analysis: the options are parsed, and one design takes its four steps."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from dagkit.designs import choosing
from dagkit.designs.doubts import despite_doubts
from dagkit.designs.features import features_of, require
from dagkit.designs.protocol import Request
from dagkit.designs.registry import ALL_OPTIONS, METHODS
from dagkit.errors import InputError
from dagkit.graph.model import Model
from dagkit.identify.design import Design
from dagkit.options import Options
from dagkit.results.analysis import Analysis
from dagkit.results.scale import ScaleOptions
from dagkit.tables.cluster import connected
from dagkit.tables.options import ReadOptions
from dagkit.tables.urls import public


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
    methods = list(dict.fromkeys(map(choosing.method_named, names)))
    design = choosing.design_for(model, methods, given)
    choosing.require_heard(model, design, methods, given)
    features = features_of(model, parsed[ScaleOptions])
    require(features, methods)

    request = Request(tuple(methods), estimand, tuple(assume_no), parsed, features)
    with connected(parsed[ReadOptions]):
        analysis = despite_doubts(model, data, request, design, partial(_directed, request, design))
    # A design may choose its methods from the table.
    require(features, [METHODS[e.method] for e in analysis.estimates if e.method in METHODS])
    call = {"method": tuple(m.name for m in methods), "estimand": estimand, "assume_no": tuple(assume_no)}
    return replace(
        analysis,
        options={name: value for name, value in call.items() if value}
        | {name: public(value) for name, value in given.items()},
        source=os.fspath(public(data)) if isinstance(data, str | os.PathLike) else None,
    )


def _directed(request: Request, design: Design, model: Model, data: Any) -> Analysis:
    """The analysis of a graph whose edges all have a direction, or whose unknown ones do not matter."""
    if choosing.is_left_to_the_table(model, design, request.methods) or choosing.side_by_side(
        request.methods
    ):
        from dagkit.designs.panel import choice

        return choice.analyse(model, data, request, design, _run)
    return _run(model, data, request, design)


def _run(model: Model, data: Any, request: Request, design: Design) -> Analysis:
    if model.indicators:
        from dagkit.designs.losses.bounds import require_recoverable

        require_recoverable(model, data, request, design)
    steps = choosing.module_for(model, design)
    plan = steps.plan(model, request)
    sample = steps.bind(plan, data, request)
    return steps.diagnose(plan, sample, steps.estimate(plan, sample, request), request)
