"""From two arms' means to an estimate, with what says how far to trust it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from dagkit.designs.rows.comparison import HANDFUL, WORDS, WORKED_EXAMPLE
from dagkit.designs.rows.study import Study
from dagkit.errors import Refusal
from dagkit.findings import Finding, ticked
from dagkit.results.diagnostic import plain
from dagkit.results.estimand import Estimand
from dagkit.results.estimate import Builder, Estimate
from dagkit_estimators.core.rows import Array, Block, Rows
from dagkit_estimators.core.variance import interval, unseen_variance
from dagkit_estimators.effects.balance import Balance, balance
from dagkit_estimators.effects.overlap import BINS, separating_names
from dagkit_estimators.effects.weighting import WEIGHT, Contrast

BALANCED = 0.1  # the largest standardised difference that passes
_FEW_ROWS = 30
_FEW_CLUSTERS = 10
_FEWEST_EFFECTIVE = 2
_BEYOND = 0.05  # the share of the target outside the other arm's scores that earns a warning
_THIN = 0.1  # as does an effective size below this share of the smaller arm


def contrast_details(study: Study, contrast: Contrast) -> dict[str, Any]:
    details: dict[str, Any] = {
        "treated_mean": float(contrast.means[1]),
        "control_mean": float(contrast.means[0]),
        "outcome_sd": float(study.arms.pooled.sd[0]),
        "dof": contrast.dof,
    }
    if study.sample.codings[study.outcome].kind == "binary" and (ratio := contrast.ratio()):
        details["risk_ratio"] = dict(zip(("effect", "low", "high"), ratio, strict=True))
    return details


def few_clusters(study: Study, dof: float) -> tuple[Finding, ...]:
    if not study.cluster or dof + 1 >= _FEW_CLUSTERS - 1e-6:
        return ()
    message = (
        f"the estimate rests on the equivalent of {dof + 1:.0f} clusters, so its interval is wide and rough"
    )
    return (Finding("few-clusters", "warning", message, "more clusters help; more rows in each do not"),)


def adjusted_estimate(
    study: Study,
    method: str,
    contrast: Contrast,
    rows: Rows,
    *,
    weight: Callable[[Block], Array] = lambda block: block[WEIGHT],
    corrected: bool = False,
    estimand: Estimand | None = None,
    details: Mapping[str, Any] | None = None,
    findings: tuple[Finding, ...] = (),
    tables: Mapping[str, Builder] | None = None,
) -> Estimate:
    """The estimate of a method that gave each of the comparison's `rows` a `weight`.

    `corrected` says that an outcome model removes what imbalance the weights leave.
    """
    comparison, codings = study.comparison, study.sample.codings
    binary = {node for node in study.adjusted if node in codings and codings[node].kind == "binary"}
    estimand = estimand or whom(study)
    found = balance(
        rows, comparison.design, study.treatment, weight, binary, estimand.population == "treated"
    )
    _require_spread(study, found)
    if codings[study.outcome].kind == "binary":
        contrast = contrast.allowing_for_rare_events(found.effective_sizes)
    elif not study.textbook:
        contrast = _allowing_for_heavy_tails(study, contrast, rows, weight, found)
    shared = {
        "treated": comparison.arms.counts[1],
        "controls": comparison.arms.counts[0],
        "not_comparable": dict(zip(WORDS, comparison.left_out, strict=True)),
        "terms": [str(term) for term in comparison.design.added],
        "balance": [
            {"term": str(term), "before": before, "after": after, "variance_ratio": ratio}
            for term, before, after, ratio in zip(
                found.terms, found.before, found.after, found.variance_ratios, strict=True
            )
        ],
        "overlap": {
            "edges": np.arange(BINS + 1) / BINS,
            **dict(zip(WORDS, comparison.overlap.counts, strict=True)),
        },
        "effective_size": dict(zip(WORDS, found.effective_sizes, strict=True)),
    }
    warnings = (
        *_overlap(study, found, method),
        *_imbalance(found, method, corrected),
        *few_clusters(study, contrast.dof),
    )
    return Estimate(
        method,
        estimand,
        contrast.effect,
        contrast.se,
        *interval(contrast.effect, contrast.se, contrast.dof),
        adjusted=study.adjusted,
        details=plain({**shared, **contrast_details(study, contrast), **(details or {})}),
        findings=(*findings, *warnings),
        tables=tables or {},
    )


def _allowing_for_heavy_tails(
    study: Study, contrast: Contrast, rows: Rows, weight: Callable[[Block], Array], found: Balance
) -> Contrast:
    untreated, treated = study.comparison.weighting("linear").models
    assert untreated
    treatment, outcome, effect = study.treatment, study.outcome, contrast.effect
    unit, sizes, totals = float(study.arms.pooled.sd[0]) or 1.0, found.effective_sizes, found.totals

    def parts(block: Block) -> tuple[Array, Array, Array]:
        arm, predicted = block[treatment].astype(np.intp), untreated.predict(block)
        predicted += arm * (treated.predict(block) - predicted if treated else effect)
        weights = weight(block) / totals[arm]
        return weights, (block[outcome] - predicted) / unit, np.abs(weights) * sizes[arm]

    added = unit**2 * unseen_variance(rows, parts) * np.diag(1 / sizes) / (1 / sizes).sum()
    return replace(contrast, covariance=contrast.covariance + added)


def whom(study: Study, unmatched: int = 0) -> Estimand:
    """The estimand, renamed when part of its target was left out."""
    comparison = study.comparison
    partial = unmatched or any(comparison.left_out[arm] for arm in comparison.seeking)
    return Estimand(
        "treated" if comparison.target == "att" else "everyone",
        restriction="comparable rows" if partial else None,
    )


def _require_spread(study: Study, found: Balance) -> None:
    comparison = study.comparison
    if found.effective_sizes.min() < _FEWEST_EFFECTIVE and sum(comparison.arms.counts) > WORKED_EXAMPLE:
        names, word = separating_names(comparison.score), WORDS[found.effective_sizes.argmin()]
        raise Refusal.of(
            "poor-overlap",
            f"nearly all the weight falls on one {word} row: the arms differ too much in {ticked(names)}",
            "`ipw` with overlap weights gives the effect for the rows that could have gone either way",
            nodes=tuple(names),
        )


def _overlap(study: Study, found: Balance, method: str) -> Iterator[Finding]:
    comparison = study.comparison
    counts = comparison.arms.counts
    for arm in comparison.seeking:
        word, other = WORDS[arm], WORDS[1 - arm]
        if lost := comparison.left_out[arm]:
            yield Finding(
                "poor-overlap",
                "warning",
                f"{lost:,} of {lost + counts[arm]:,} {word} rows are left out: "
                f"no {other} row is like them in {ticked(comparison.separators)}",
                "the estimate is about the remaining rows only",
                comparison.separators,
            )
        beyond, size = comparison.overlap.beyond[arm], found.effective_sizes[1 - arm]
        if beyond > max(_BEYOND * counts[arm], 5 * counts[arm] / counts[1 - arm]):
            message = f"{beyond:,} of {counts[arm]:,} {word} rows have a score beyond that of any {other} row"
        elif size < _THIN * min(counts):
            message = (
                f"`{method}` leans on the equivalent of {size:,.0f} of the {counts[1 - arm]:,} {other} rows"
            )
        else:
            continue
        names = tuple(separating_names(comparison.score))
        advice = (
            f"the arms differ most in {ticked(names)}; `ipw` with overlap weights keeps to where they meet"
        )
        yield Finding("poor-overlap", "warning", message, advice, names)
    if min(counts) < _FEW_ROWS:
        word = WORDS[counts.index(min(counts))]
        message = f"`{study.treatment}` has only {min(counts)} {word} rows, so the interval is rough"
        advice = f"with fewer than {HANDFUL} rows in an arm, take the result as an exercise only"
        yield Finding(
            "few-rows", "warning", message, advice if min(counts) < HANDFUL else None, (study.treatment,)
        )


def _imbalance(found: Balance, method: str, corrected: bool) -> Iterator[Finding]:
    gaps = np.abs(found.after)
    off = [at for at in np.argsort(-gaps) if gaps[at] > BALANCED]
    if not off:
        return
    # The largest of this many differences would reach about here in a randomised trial of the same size.
    chance = np.sqrt((1 / found.effective_sizes).sum() * (2 * np.log(len(gaps)) + 4))
    worst = f"by {'up to ' * (len(off) > 1)}{gaps[off[0]]:.2f} standard deviations"
    harmless = corrected and gaps[off[0]] < chance
    yield Finding(
        "imbalance",
        "note" if harmless else "warning",
        f"after `{method}` the arms still differ in {ticked(str(found.terms[at]) for at in off)}, {worst}",
        "chance can leave that much in so few rows, and regression corrects for it"
        if harmless
        else "the estimate relies on the outcome's regression to close that gap; compare it with `aipw`"
        if corrected
        else "part of the estimate may be that difference; `aipw` corrects for it",
        tuple(dict.fromkeys(name for at in off for name in found.terms[at].names)),
    )
