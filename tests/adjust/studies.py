"""Run one adjustment method on a table whose other columns are all confounders."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dagkit.data.binding import bind
from dagkit.designs import registry
from dagkit.designs.rows.jobs import Job
from dagkit.designs.rows.runner import Runner
from dagkit.identify.strategies import Adjustment
from dagkit.language.reading import parse
from dagkit.options import Options
from dagkit_estimators.core.rows import MemoryRows, collect

METHODS = ("psm", "stratify", "ipw", "regression", "aipw")


def study(
    table, estimand=None, *, treatment="t", outcome="y", categories=(), cluster=None, cuts=None, **options
):
    table = pd.DataFrame(table)
    confounders = tuple(name for name in table if name not in (treatment, outcome, cluster))
    lines = [f"treatment: {treatment}", f"outcome: {outcome}", f"{treatment} -> {outcome}"]
    lines += [f"{name} -> {treatment}, {outcome}" for name in confounders]
    lines += [f"{name} [type=category]" for name in categories]
    lines += [f"cluster: {cluster}"] if cluster else []
    sample = bind(parse("\n".join(lines)), table, [treatment, outcome, *confounders])
    if cuts:
        columns = collect(sample.rows, list(sample.rows.map(list)[0]))
        pieces = zip(*(np.split(values, cuts) for values in columns.values()), strict=True)
        sample = replace(sample, rows=MemoryRows(tuple(dict(zip(columns, p, strict=True)) for p in pieces)))
    return Runner(
        sample, treatment, outcome, estimand, Options.of(options, registry.ALL_OPTIONS)
    ), Adjustment(confounders)


def run(method, made):
    runner, strategy = made
    return runner.estimate(Job(registry.METHODS[method], strategy))


def estimate(method, table, estimand=None, **options):
    return run(method, study(table, estimand, **options))


def codes(estimate):
    return {finding.code for finding in estimate.findings}


def confounded(n, seed, shape=lambda a, b: a + b / 2, effect=2.0):
    """Two normal confounders that act on treatment and outcome through `shape`."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, n))
    pull = shape(a, b)
    t = rng.random(n) < 1 / (1 + np.exp(0.5 - 0.6 * pull))
    return pd.DataFrame({"a": a, "b": b, "t": t.astype(int), "y": effect * t + 2 * pull + rng.normal(size=n)})
