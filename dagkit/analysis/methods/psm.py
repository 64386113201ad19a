"""Matching: each row in the target is compared with its nearest rows in the other arm."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from dagkit_estimators.design import evaluate
from dagkit_estimators.matching import Line, Matches, Sites
from dagkit_estimators.pairing import pair
from dagkit_estimators.rows import Array, Block, MemoryRows, collect
from dagkit_estimators.weighting import MEMBER, SCORE, WEIGHT, Weighting
from scipy.special import logit

from dagkit.analysis import exhibits
from dagkit.analysis.comparison import WORDS
from dagkit.analysis.diagnostics import adjusted_estimate, whom
from dagkit.analysis.methods.adjustment_options import MatchingOptions, ResidualOptions
from dagkit.analysis.results import Estimate
from dagkit.analysis.study import Study, refusing
from dagkit.errors import InputError, Refusal
from dagkit.findings import Finding, did_you_mean, ticked
from dagkit.options import choose

MAX_MAHALANOBIS_COLUMNS = 50


@dataclass(frozen=True)
class _Matching:
    found: Array  # for each row, how many rows it is matched to
    uses: Array  # for each row, the sum of its shares in others' matches
    pairs: Callable[[], tuple[Array, Array, Array]]
    variance: Callable[[], float]  # of the effect, by the published formula for this kind of matching


@refusing()
def run(study: Study) -> Estimate:
    options = choose(MatchingOptions, study.given)
    residualise = choose(ResidualOptions, study.given).residualise is not False
    _check(study, options)
    comparison = study.comparison
    weighting = comparison.weighting("linear" if residualise else None)
    columns = collect(comparison.rows, [SCORE, study.treatment])
    treated = columns.pop(study.treatment) > 0
    how = _with_replacement if options.replace else _without_replacement
    matching = how(study, options, weighting, columns.pop(SCORE), treated)

    members = matching.found > 0
    target = treated | (comparison.target == "ate")
    unmatched, short = (
        int((target & ~members).sum()),
        int((members & (matching.found < options.neighbours)).sum()),
    )
    if members.sum() < 2:
        message = f"fewer than two rows of `{study.treatment}` have a match within these limits"
        raise Refusal.of(
            "poor-overlap",
            message,
            "widen `caliper`, or shorten `exact`",
            nodes=(study.treatment, *options.exact),
        )
    rows = comparison.rows.attach({WEIGHT: members + matching.uses, MEMBER: members.astype(float)})
    contrast = weighting.solve(rows).contrast(rows, study.cluster, textbook=study.textbook)
    # The published formulas take no account of clusters, nor of the error in an outcome model.
    if not study.cluster and (not residualise or (study.textbook and options.replace)):
        contrast = contrast.with_variance(matching.variance())

    used, pairs = members | (matching.uses > 0), round(matching.found.sum())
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
        findings=tuple(_shortfall(study, options, int(target.sum()), unmatched, short)),
        tables={
            "scores": partial(exhibits.score_table, study.treatment, rows),
            "weights": partial(exhibits.weight_table, study.treatment, rows),
            "pairs": partial(exhibits.pair_table, study.treatment, rows, pairs, matching.pairs),
            "matched": partial(exhibits.matched_table, study.sample, nodes, rows),
        },
    )


def _with_replacement(
    study: Study, options: MatchingOptions, weighting: Weighting, score: Array, treated: Array
) -> _Matching:
    place, width = _scale(score, options)
    group = _groups(study, options)
    sites = Line.of(place, group) if options.distance == "score" else _space(study, treated, group)
    both = {
        arm: Matches.of(sites, treated == arm, options.neighbours, width) for arm in study.comparison.seeking
    }

    def variance() -> float:
        members = sum(matches.found for matches in both.values()) > 0
        gaps, reuse = [], 0.0
        for arm, matches in both.items():
            values = _residuals(study, weighting, 1 - arm)
            gaps.append((2 * arm - 1) * matches.gaps(values))
            reuse += matches.reuse_variance(values, np.asarray(members))
        every = np.concatenate(gaps)
        return float(every.var() / len(every) + reuse / len(every) ** 2)

    def pairs() -> tuple[Array, Array, Array]:
        seekers, donors, distances = map(
            np.concatenate, zip(*(m.pairs() for m in both.values()), strict=True)
        )
        return seekers, donors, distances

    found, uses = np.sum([(matches.found, matches.uses()) for matches in both.values()], axis=0)
    return _Matching(found, uses, pairs, variance)


def _without_replacement(
    study: Study, options: MatchingOptions, weighting: Weighting, score: Array, treated: Array
) -> _Matching:
    place, width = _scale(score, options)
    values = _residuals(study, weighting, 0)
    pairs = pair(Line.of(place, _groups(study, options)), treated, values, options.neighbours, width)
    seekers, donors, _ = pairs
    found = np.bincount(seekers, minlength=len(score))
    shares = 1 / found[seekers]

    def variance() -> float:
        """Clustered by matched set (Abadie and Spiess 2022)."""
        gaps = (values - np.bincount(seekers, shares * values[donors], len(score)))[found > 0]
        count = len(gaps) + len(donors)
        return float(gaps.var(ddof=1) / len(gaps) * (count - 1) / (count - 2))

    return _Matching(found, np.bincount(donors, shares, len(score)), lambda: pairs, variance)


def _scale(score: Array, options: MatchingOptions) -> tuple[Array, float]:
    """Each row's place, and the caliper on that scale: the logit when there is one (Austin 2011)."""
    if options.caliper is None:
        return score, np.inf
    place = logit(score)
    return place, options.caliper * (float(place.std(ddof=1)) if options.distance == "score" else 1)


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
        values, codes = np.unique(
            collect(study.comparison.rows, [variable.name])[variable.name], return_inverse=True
        )
        group = codes if group is None else np.unique(group * len(values) + codes, return_inverse=True)[1]
    return group


def _space(study: Study, treated: Array, group: Array | None) -> Sites:
    from dagkit_estimators.mahalanobis import Space

    design = study.comparison.design
    columns = [column for column in design.columns if column not in design.added]
    if len(columns) > MAX_MAHALANOBIS_COLUMNS:
        message = f"{ticked(study.adjusted)} make {len(columns):,} columns, and in more than {MAX_MAHALANOBIS_COLUMNS} no row is near another"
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
        message = "Mahalanobis matching needs whole columns in one place, and this table is spread over Dask"
        raise Refusal.of("too-large", message, "match on the score, or pass a pandas frame")
    if not options.replace and (study.estimand == "ate" or options.distance != "score"):
        message = "matching without replacement is on the score, and gives the ATT only"
        raise Refusal.of("bad-option", message, "match with replacement")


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
