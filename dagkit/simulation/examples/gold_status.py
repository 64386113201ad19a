"""An invented loyalty scheme, in which 500 points earn Gold status. Its equations are in the gallery."""

from typing import Any

from dagkit.language import gallery
from dagkit.simulation.sampling import simulate


def table(seed: int = 0, members: int = 20_000) -> Any:
    return simulate(gallery.model("gold-status"), members, seed)
