"""Reading the columns that a plan for rows needs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from dagkit.data import binding
from dagkit.data.disguises import unmasked, with_key
from dagkit.data.gaps import Purpose
from dagkit.data.sample import Sample
from dagkit.designs.protocol import Request
from dagkit.designs.rows.jobs import Job
from dagkit.designs.rows.methods.adjustment_options import TermOptions
from dagkit.designs.rows.planning import RowsPlan
from dagkit.identify.strategies import Adjustment, Instruments
from dagkit.progress import working
from dagkit.tables.options import ReadOptions


def bind(plan: RowsPlan, data: Any, request: Request) -> Sample:
    model, jobs, treatment, outcome = plan.graph.model, plan.jobs, plan.treatment, plan.outcome
    needed = [
        treatment,
        outcome,
        *(node for job in jobs if job not in plan.spare for node in plan.needs(job)),
    ]
    optional = [node for job in jobs for node in (*plan.needs(job), *job.optional)] + plan.checks.nodes
    # The rows of one unit are never independent of each other.
    grouped = replace(model, cluster=model.cluster or model.unit)
    with working("Reading the table"):
        table = binding.table_for(grouped, data, needed, request.options[ReadOptions])
        purposes = {node: _purpose(node, jobs) for node in optional}
        load = partial(
            binding.bind,
            grouped,
            table,
            needed,
            optional=[n for n in optional if n not in needed],
            purposes=purposes,
        )
        sample = load()
        if request.options[TermOptions].terms == "linear":
            return sample
        moving = [n for job in jobs if isinstance(job.strategy, Instruments) for n in job.strategy.names]
        sample = with_key(model, table, sample, [treatment, *moving], lambda key: load(clusters=key))
    controls = [node for job in jobs for node in job.controls if node in sample.variables]
    return unmasked(model, sample, treatment, outcome, list(dict.fromkeys(controls)))


def _purpose(node: str, jobs: Sequence[Job]) -> Purpose:
    sharpens = any(isinstance(job.strategy, Adjustment) and node in job.optional for job in jobs)
    return Purpose(tuple(job.method.name for job in jobs if node in job.nodes), precision=sharpens)
