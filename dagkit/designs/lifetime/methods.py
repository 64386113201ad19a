"""The method for customers over time. This module loads no numerical library, because `--help` reads it."""

from dagkit.designs.lifetime.options import GROUPS
from dagkit.designs.protocol import Method

METHODS = (
    Method(
        "clv",
        "Lifetime value",
        "dagkit.designs.lifetime.run:estimate",
        ("Schweidel and Knox 2013",),
        GROUPS,
        design="customers",
    ),
)
