"""Reading the columns that a plan for rows needs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dagkit.data import binding
from dagkit.data.gaps import Purpose
from dagkit.data.sample import Sample
from dagkit.designs.protocol import Request
from dagkit.designs.rows.jobs import Job
from dagkit.designs.rows.planning import RowsPlan
from dagkit.identify.strategies import Adjustment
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
    with working("Reading the table"):
        return binding.bind(
            replace(model, cluster=model.grouping),
            data,
            needed,
            optional=[node for node in optional if node not in needed],
            purposes={node: _purpose(node, jobs) for node in optional},
            options=request.options[ReadOptions],
        )


def _purpose(node: str, jobs: Sequence[Job]) -> Purpose:
    sharpens = any(isinstance(job.strategy, Adjustment) and node in job.optional for job in jobs)
    return Purpose(tuple(job.method.name for job in jobs if node in job.nodes), precision=sharpens)
