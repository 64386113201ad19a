"""Running a method on a sample whose missing values have been made up for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dagkit.data.parts import part_of, with_rows
from dagkit.data.sample import Sample
from dagkit.designs.losses.diagnostics import Recovered
from dagkit.designs.protocol import Method
from dagkit.designs.rows.diagnostics import ArmMeans
from dagkit.designs.rows.study import Study
from dagkit.errors import Refusal
from dagkit.findings import ticked
from dagkit.keywords import flag
from dagkit.results.estimate import Estimate, Reference
from dagkit_estimators.core.rows import SAMPLING, Block, Rows
from dagkit_estimators.effects.missing import LOSS_WEIGHT, OUTCOME_WEIGHT, RECORDED
from dagkit_estimators.effects.weighting import WEIGHT

_STAND_IN = Reference(
    "Rubin and van der Laan",
    2007,
    "A doubly robust censoring unbiased transformation. International Journal of Biostatistics 3(1), article 4.",
)
_WEIGHTS = Reference(
    "Seaman and White",
    2013,
    "Review of inverse probability weighting for dealing with missing data. "
    "Statistical Methods in Medical Research 22(3), 278–295.",
)
_GRAPHS = Reference(
    "Mohan and Pearl",
    2021,
    "Graphical models for processing missing data. "
    "Journal of the American Statistical Association 116(534), 1023–1037.",
)


def run(method: Method, study: Study) -> Estimate:
    if not (losses := study.sample.losses):
        return method(study)
    if method.strategy is None:
        return _counting_all(method(on(study, complete(study.sample, study.outcome))), study)
    if not (losses.weighted and method.lacks(["weight"])):
        return described(method(study), study)
    if declared := [node for node in losses.weighted if node in losses.declared]:
        message = f"`{method.name}` cannot take the weights that make up for missing values of {ticked(declared)}"
        raise Refusal.of("unsupported", message, f"use {flag('method', 'aipw')}")
    # Loss that follows the treatment and the controls leaves the comparison fair among the rows that remain.
    narrower = on(study, _unweighted(study.sample))
    found = described(method(narrower), narrower)
    return replace(found, target=replace(found.target, restriction=f"rows with {ticked(losses.weighted)}"))


def on(study: Study, sample: Sample) -> Study:
    """The same question on other rows, with none of the fitted models."""
    return Study(sample, study.treatment, study.outcome, study.strategy, study.estimand, study.options, study.method)


def complete(sample: Sample, outcome: str) -> Sample:
    """The complete rows as the table has them, which is what a plain comparison sees."""
    if not sample.losses:
        return sample
    if sample.losses.stand_in:
        sample = part_of(sample, lambda block: block[OUTCOME_WEIGHT] > 0)
        sample = replace(sample, rows=sample.rows.transform(lambda block: {**block, outcome: block[RECORDED]}))
    return replace(_unweighted(sample), losses=None)


def by_weights_alone(study: Study, rows: Rows) -> Rows:
    """For the textbook's weighting: rows with a `WEIGHT`, times the censoring weight, and with no stand-in."""
    if not (study.sample.losses and study.sample.losses.stand_in):
        return rows
    outcome = study.outcome
    return rows.transform(lambda b: {**b, outcome: np.nan_to_num(b[RECORDED]), WEIGHT: b[WEIGHT] * b[OUTCOME_WEIGHT]})


def described(estimate: Estimate, study: Study) -> Estimate:
    """The estimate with what was done about the missing values, for its details and its methods paragraph."""
    if not (losses := study.sample.losses):
        return estimate
    said = {
        _GRAPHS: f"The graph allows the missing values of {ticked(losses.declared)} to be recovered" * bool(losses.declared),
        _WEIGHTS: f"Rows with {ticked(losses.weighted)} were weighted by the inverse of their chance of having it" * bool(losses.weighted),
        _STAND_IN: "Lost outcomes were made up for by censoring weights, which every method but the textbook's `ipw` augments with a regression" * losses.stand_in,
    }
    if procedure := estimate.procedure:
        own = tuple(f"{words} ({source})." for source, words in said.items() if words)
        further = tuple(source for source, words in said.items() if words)
        estimate = replace(estimate, procedure=replace(procedure, own=procedure.own + own, further=procedure.further + further))
    return estimate.having(Recovered(losses))


def _unweighted(sample: Sample) -> Sample:
    if not (sample.losses and sample.losses.weighted):
        return sample
    rows = sample.rows.transform(lambda block: {**block, SAMPLING: block[SAMPLING] / block[LOSS_WEIGHT]})
    sample = with_rows(replace(sample, losses=replace(sample.losses, weighted=())), rows)
    # Weights that are all one again were only those for the loss.
    if rows.fold(partial(_uneven, sample.stands_for)):
        return sample
    return sample


def _counting_all(estimate: Estimate, study: Study) -> Estimate:
    """The programme reached the rows with missing values too, and its size is read from the plain comparison."""
    if not (seen := estimate.find(ArmMeans)):
        return estimate
    controls, treated = (study.arms.totals[0] * (study.sample.stands_for or 1)).tolist()
    return estimate
