"""Reading the columns that a plan for rows needs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dagkit.data import binding
from dagkit.data.gaps import Purpose
from dagkit.data.questions.evidence import relations_of
from dagkit.data.sample import Sample
from dagkit.data.unused import unused_columns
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
    # The plain comparison and the cross-checks come with the answer, and are no reason to stop it.
    leading = [job for job in jobs if job.strategy and job not in plan.spare] or jobs
    relations = [each for job in leading for each in relations_of(job.strategy, treatment, outcome)]
    grouped = replace(model, cluster=model.grouping)
    with working("Reading the table"):
        table = binding.table_for(grouped, data, needed, request.options[ReadOptions])
        sample = binding.bind(
            grouped,
            table,
            needed,
            optional=[node for node in optional if node not in needed],
            purposes={node: _purpose(node, jobs) for node in optional},
            relations=relations,
        )
        return replace(sample, findings=(*sample.findings, *unused_columns(model, table)))


def _purpose(node: str, jobs: Sequence[Job]) -> Purpose:
    sharpens = any(isinstance(job.strategy, Adjustment) and node in job.optional for job in jobs)
    return Purpose(tuple(job.method.name for job in jobs if node in job.nodes), precision=sharpens)
