"""Matching: each row in the target is compared with its nearest rows in the other arm."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from dagkit.data.refusals import refusing
from dagkit.designs.rows import exhibits
from dagkit.designs.rows.comparison import WORDS
from dagkit.designs.rows.diagnostics import adjusted_estimate, whom
from dagkit.designs.rows.methods.adjustment_options import MatchingOptions, ResidualOptions
from dagkit.designs.rows.study import Study
from dagkit.errors import InputError, Refusal
from dagkit.findings import Finding, did_you_mean, ticked
from dagkit.results.estimate import Estimate
from dagkit_estimators.core.design import evaluate
from dagkit_estimators.core.rows import Array, Block, MemoryRows, collect
from dagkit_estimators.effects.matching import Matching
from dagkit_estimators.effects.pairing import Pairing
from dagkit_estimators.effects.sites import Line, Sites
from dagkit_estimators.effects.weighting import MEMBER, SCORE, WEIGHT, Weighting

MAX_MAHALANOBIS_COLUMNS = 50
MOST_COLLECTED = 100_000_000  # rows of a table in partitions


@refusing()
def run(study: Study) -> Estimate:
    options = study.options[MatchingOptions]
    residualise = study.options[ResidualOptions].residualise is not False
    _check(study, options)
    comparison = study.comparison
    weighting = comparison.weighting(comparison.family if residualise else None)
    treated = np.concatenate(comparison.rows.map(partial(_treated, study.treatment)))
    matching = _match(study, options, weighting, treated)

    members = matching.found > 0
    if members.sum() < 2:
        message = f"fewer than two rows of `{study.treatment}` have a match within these limits"
        advice = "widen `caliper`, or shorten `exact`"
        raise Refusal.of("poor-overlap", message, advice, nodes=(study.treatment, *options.exact))
    weights = members + matching.uses
    rows = comparison.rows.attach({WEIGHT: weights, MEMBER: members})
    # The published variances take no account of clusters, nor of the error in an outcome model.
    if study.cluster or (residualise and not (study.textbook and options.replace)):
        contrast = weighting.solve(rows).contrast(rows, study.cluster, textbook=study.textbook)
    else:
        outcomes = collect(rows, [study.outcome])[study.outcome]
        contrast = matching.contrast(outcomes, partial(_residuals, study, weighting))

    target = sum(comparison.arms.counts[arm] for arm in comparison.seeking)
    unmatched, short = (
        target - int(members.sum()),
        int((members & (matching.found < options.neighbours)).sum()),
    )
    used, pairs = weights > 0, round(matching.found.sum())
    nodes = (study.treatment, study.outcome, *study.adjusted)
    return adjusted_estimate(
        study,
        "psm",
        contrast,
        rows,
        corrected=residualise,
        estimand=whom(study, unmatched),
        details={
            "matched": dict(zip(WORDS, ((used & ~treated).sum(), (used & treated).sum()), strict=True)),
            "unmatched": unmatched,
            "short": short,
            "pairs": pairs,
            "residualised": residualise,
        },
        findings=tuple(_shortfall(study, options, target, unmatched, short)),
        tables={
            "scores": partial(exhibits.score_table, study.treatment, rows),
            "weights": partial(exhibits.weight_table, study.treatment, rows),
            "pairs": partial(exhibits.pair_table, study.treatment, rows, pairs, matching.pairs),
            "matched": partial(exhibits.matched_table, study.sample, nodes, rows),
        },
    )


def _treated(treatment: str, block: Block) -> Array:
    return block[treatment] > 0


def _match(
    study: Study, options: MatchingOptions, weighting: Weighting, treated: Array
) -> Matching | Pairing:
    group, seeking = _groups(study, options), study.comparison.seeking
    caliper = np.inf if options.caliper is None else options.caliper
    if options.distance == "mahalanobis":
        return Matching.of(_space(study, treated, group), treated, seeking, options.neighbours, caliper)
    score = collect(study.comparison.rows, [SCORE])[SCORE]
    if options.caliper is not None:
        score = np.log(score / (1 - score))  # the scale that a caliper is stated on (Austin 2011)
        caliper *= float(score.std(ddof=1))
    line = Line.of(score, group)
    if options.replace:
        return Matching.of(line, treated, seeking, options.neighbours, caliper)
    return Pairing.of(line, treated, _residuals(study, weighting, 0), options.neighbours, caliper)


def _residuals(study: Study, weighting: Weighting, arm: int) -> Array:
    """Every row's outcome, less what that arm's model predicts for it."""
    model = weighting.models[arm]

    def residuals(block: Block) -> Array:
        return block[weighting.outcome] - (model.predict(block) if model else weighting.origin)

    return np.concatenate(study.comparison.rows.map(residuals))


def _groups(study: Study, options: MatchingOptions) -> Array | None:
    """A code for each combination of the variables to match exactly on."""
    group = None
    for variable in study.sample.of(options.exact):
        column = collect(study.comparison.rows, [variable.name])[variable.name]
        values, codes = np.unique(column, return_inverse=True)
        group = codes if group is None else np.unique(group * len(values) + codes, return_inverse=True)[1]
    return group


def _space(study: Study, treated: Array, group: Array | None) -> Sites:
    from dagkit_estimators.effects.mahalanobis import Space

    design = study.comparison.design
    columns = [column for column in design.columns if column not in design.added]
    if len(columns) > MAX_MAHALANOBIS_COLUMNS:
        message = (
            f"{ticked(study.adjusted)} make {len(columns):,} columns, "
            f"and Mahalanobis matching takes at most {MAX_MAHALANOBIS_COLUMNS}"
        )
        raise Refusal.of("too-large", message, "match on the score", nodes=study.adjusted)
    return Space.of(np.concatenate(study.comparison.rows.map(partial(evaluate, columns))), treated, group)


def _check(study: Study, options: MatchingOptions) -> None:
    for name in options.exact:
        if name not in study.adjusted:
            advice = (
                did_you_mean(name, study.adjusted) or "add it with `adjust:`, which checks that it is safe"
            )
            raise InputError.of("bad-option", f"`exact` names `{name}`, which is not adjusted for", advice)
    if options.distance == "mahalanobis" and not isinstance(study.rows, MemoryRows):
        message = "Mahalanobis matching needs whole columns in one place, and this table is in partitions"
        raise Refusal.of("too-large", message, "match on the score, or pass a pandas frame")
    if not isinstance(study.rows, MemoryRows) and study.sample.used > MOST_COLLECTED:
        message = (
            "matching brings about 150 bytes a row to this process; "
            f"the table has {study.sample.used:,} rows, and the limit is {MOST_COLLECTED:,}"
        )
        advice = "use `aipw`, `ipw` or `stratify`, which leave the rows where they are"
        raise Refusal.of("too-large", message, advice)
    if not options.replace and (study.estimand == "ate" or options.distance != "score"):
        message = "matching without replacement is on the score, and gives the ATT only"
        raise InputError.of("bad-option", message, "match with replacement")


def _shortfall(
    study: Study, options: MatchingOptions, target: int, unmatched: int, short: int
) -> Iterator[Finding]:
    rows = "treated rows" if study.comparison.target == "att" else "rows"
    seen = "the table `pairs` shows who was matched to whom"
    if unmatched:
        message = f"{unmatched:,} of {target:,} {rows} found no match and are left out"
        yield Finding("unmatched", "warning", message, f"the estimate is about the others only; {seen}")
    if short:
        message = (
            f"{short:,} of {target:,} {rows} found fewer than the {options.neighbours} matches asked for"
        )
        yield Finding("unmatched", "warning", message, seen)
