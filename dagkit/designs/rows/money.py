"""What money needs to know of a table of rows: who was treated, and with how much."""

from dataclasses import replace

from dagkit.errors import Refusal
from dagkit.results.analysis import Analysis
from dagkit.results.decision import Decision, DecisionOptions, Prices, Programme, decide
from dagkit.results.estimate import Estimate


def decision(analysis: Analysis, options: DecisionOptions) -> Decision:
    outcome, headline = analysis.model.outcomes[0], analysis.headline
    peers = _over_all_labels(analysis) if headline.contrast else list(analysis.estimates)
    peers.sort(key=lambda estimate: estimate.method != headline.method)
    # A weak instrument's estimate is too vague to size a holdout by.
    sd = None if headline.details.get("weak") else analysis.details["outcome_sd"]
    programme = Programme(*_reach(analysis), sd, clustered=bool(analysis.details.get("clusters")))
    prices = Prices.of(options, outcome, is_money=analysis.codings[outcome].kind != "binary")
    return decide(peers, programme, prices, options)


def _over_all_labels(analysis: Analysis) -> list[Estimate]:
    """Each method's effect averaged over a treatment's labels, by the rows that got each.

    The contrasts share their control rows, so the ends are averaged too, which errs on the wide side.
    """
    reached = {e.contrast: e.details["treated"] for e in analysis if not e.target.causal}
    pooled = []
    for method in dict.fromkeys(e.method for e in analysis):
        parts = [e for e in analysis if e.method == method]
        if len(parts) == len(reached):
            effect, low, high = (
                sum(getattr(e, key) * reached[e.contrast] for e in parts) / sum(reached.values())
                for key in ("effect", "low", "high")
            )
            narrowest = max(parts, key=lambda e: len(e.estimand))
            pooled.append(replace(narrowest, effect=effect, se=None, low=low, high=high, contrast=None))
    return pooled


def _reach(analysis: Analysis) -> tuple[int, float]:
    """How many rows were treated, and how many units of treatment they got in all."""
    treatment = analysis.model.treatments[0]
    # The cost is that of the whole programme, so rows dropped for missing values count, as like the others.
    whole = analysis.rows_read / analysis.rows_used
    if analysis.codings[treatment].kind not in ("count", "number"):
        # The naive comparison is the one that leaves no complete row out.
        treated = round(whole * sum(e.details["treated"] for e in analysis if not e.target.causal))
        return treated, float(treated)
    rows, units = analysis.rows_read, whole * analysis.details["treatment_total"]
    # A centred treatment sums to rounding noise: its mean is tiny beside its standard deviation.
    if units / rows < 1e-3 * analysis.details["treatment_sd"]:
        raise Refusal.of(
            "no-decision",
            f"`{treatment}` does not add up to a positive amount, so there is no programme to put a price on",
            "leave out `--margin`, `--cost`, `--worth` and `--currency`; the effect per unit still holds",
        )
    return rows, units
