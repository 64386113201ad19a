"""What an answer has to say of its missing values."""

from collections.abc import Iterator

from dagkit.designs.losses.diagnostics import Recovered
from dagkit.findings import ticked
from dagkit.results.analysis import Analysis

_FEW_LOST = 0.05


def caveat(analysis: Analysis) -> str:
    """Sentences to follow the headline, where many rows lack a value."""
    dropped, found = 1 - analysis.rows_used / analysis.rows_read, analysis.headline.find(Recovered)
    claims = [f"the {dropped:.0%} of rows with missing values are like the others"] * (dropped > _FEW_LOST)
    if found and (
        many := [node for node in found.assumed if found.lost[node] > _FEW_LOST * analysis.rows_read]
    ):
        claims.append(f"the loss of {ticked(many)} depends on the treatment and controls alone")
    return f" This assumes that {', and that '.join(claims)}." if claims else ""


def assumed(analysis: Analysis) -> Iterator[str]:
    if (dropped := analysis.rows_read - analysis.rows_used) > 0:
        yield f"The rows left out ({dropped:,}) are missing for reasons unrelated to the effect."
    if found := analysis.headline.find(Recovered):
        yield (
            f"Rows that lack {ticked(found.lost, last='or')} are like the others with the same "
            f"{ticked(found.given)}."
        )
