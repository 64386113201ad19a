"""What a lifetime-value analysis rests on: its data, its terms and its checks."""

from collections.abc import Iterator, Sequence

from dagkit.findings import listing, ticked
from dagkit.render.document import Part, Table, Text
from dagkit.render.views.customers_words import describes
from dagkit.results.analysis import Analysis


def lines(analysis: Analysis) -> Iterator[str]:
    found = analysis.details
    period = found["period"]
    yield (
        f"{found['customers']:,} customers over {found['periods']:,} {period}s, "
        f"up to {found['last_period']}. "
        f"About {found['active']:,.0f} are still active; "
        f"a new one's chance of leaving is {found['churn']:.1%} a {period}."
    )
    calendar = [ticked(found["calendar"])] if found["calendar"] else []
    calendar += (
        [f"{found['waves']} groups of {period}s, by how many were contacted"] if found["waves"] > 1 else []
    )
    yield f"Traits: {ticked(found['traits']) or 'none'}. Calendar terms: {', and '.join(calendar) or 'none'}."
    if not describes(analysis):
        for name, history in found["history"].items():
            yield follows(name, history["features"] if history["stated"] else None)
    posterior = found["posterior"]
    if posterior["method"] == "draws":
        yield (
            f"Intervals come from importance draws, {posterior['effective_draws']:,.0f} of them effective "
            f"({posterior['effective_share']:.0%})."
        )
    elif posterior["method"] == "mcmc":
        yield (
            f"Intervals come from the exact sampler: R-hat is at most {posterior['r_hat']:.3f}, and at least "
            f"{posterior['effective_draws']:,.0f} draws are effective."
        )


def follows(channel: str, features: Sequence[str] | None) -> str:
    if features is None:
        return (
            f"The graph does not say how `{channel}` follows past purchases, "
            "so a range of ways is allowed for."
        )
    return f"By the graph, `{channel}` follows {listing(features) or 'no past purchase'}."


def parameters(analysis: Analysis) -> Iterator[Part]:
    table = analysis.headline.table("parameters")
    yield Text(
        "Posterior means and standard deviations. Apart from churn they are on the probit scale, and "
        "traits and calendar terms are standardised. A leaning is how much the firm favours a customer."
    )
    rows = tuple((name, f"{mean:z.3f}", f"{sd:.3f}") for name, mean, sd in table.itertuples(index=False))
    yield Table(("Parameter", "Mean", "SD"), rows, right=(1, 2))
