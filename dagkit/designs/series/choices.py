"""What other reasonable choices of scale and method would have given."""

import math
from collections.abc import Iterator, Sequence

from dagkit.designs.series.pool import Pool
from dagkit.designs.series.results import LOOSER, Alternative
from dagkit_estimators.panel.distributions import Distribution
from dagkit_estimators.panel.fits import SyntheticFit
from dagkit_estimators.panel.synthetic import difference_in_differences, synthetic_control

_MATERIAL = 1 / 3  # of the larger effect
_MOST_DONORS = 300  # for `sdid`, whose cost grows with their cube


def alternatives(
    name: str, pool: Pool, fits: Sequence[SyntheticFit], mean: Distribution
) -> Iterator[Alternative]:
    """The other scales and the other method, each with whether it fits about as well and yet disagrees."""
    estimators = {"synth": synthetic_control, "sdid": difference_in_differences}
    choices = [(name, scale) for scale in pool.scales if scale != pool.scale]
    if name == "sdid" or len(fits[0].donors) <= _MOST_DONORS:
        choices.append(("synth" if name == "sdid" else "sdid", pool.scale))
    (low, high), own = mean.interval, sum(fit.held_out for fit in fits)
    rounding = 1e-6 * abs(fits[0].baseline)
    for method, scale in choices:
        other = pool.using(estimators[method](scale), scale).fits
        effect, misfit = sum(fit.effect for fit in other), sum(fit.held_out for fit in other)
        looser = misfit / own if own else math.inf
        # They disagree if they are a standard error apart, and by enough to matter.
        apart = abs(effect - mean.centre) > max(
            (high - low) / 4, _MATERIAL * max(abs(effect), abs(mean.centre)), rounding
        )
        yield Alternative(method, scale, pool.campaign.sign * effect, looser, apart and looser <= LOOSER)
