"""Comparison within bands of the propensity score."""

from functools import partial

from dagkit.data.refusals import refusing
from dagkit.designs.rows.diagnostics import adjusted_estimate
from dagkit.designs.rows.exhibits import weight_table
from dagkit.designs.rows.methods.adjustment_options import ResidualOptions, StrataOptions
from dagkit.designs.rows.study import Study
from dagkit.results.diagnostic import plain
from dagkit.results.estimate import Builder, Estimate
from dagkit_estimators.effects.strata import Strata


@refusing()
def run(study: Study) -> Estimate:
    comparison, asked = study.comparison, study.options[ResidualOptions].residualise
    # Five bands leave about a tenth of the bias (Cochran 1968), which a large table shows up.
    residualise = not study.textbook if asked is None else asked
    weighting = comparison.weighting(comparison.family if residualise else None)
    rows, bands = comparison.weighted(comparison.target), study.options[StrataOptions].strata
    strata = Strata.of(rows, study.treatment, study.outcome, weighting.origin, bands)
    rows = rows.transform(strata.weigh)
    if residualise or study.cluster:
        contrast = weighting.solve(rows).contrast(rows, study.cluster, textbook=study.textbook)
    else:
        contrast = strata.contrast()
    records = plain(
        [
            {
                "from": strata.edges[band],
                "to": strata.edges[band + 1],
                "treated": round(counts[1]),
                "controls": round(counts[0]),
                "treated_mean": means[1],
                "control_mean": means[0],
                "difference": means[1] - means[0],
                "share": strata.shares[band],
            }
            for band, (counts, means) in enumerate(zip(strata.counts, strata.means, strict=True))
        ]
    )
    tables: dict[str, Builder] = {
        "strata": partial(list, records),
        "weights": partial(weight_table, study.treatment, rows),
    }
    details = {"strata": records, "residualised": residualise}
    return adjusted_estimate(
        study, "stratify", contrast, rows, corrected=residualise, details=details, tables=tables
    )
