"""The method for customers over time. This module loads no numerical library, because `--help` reads it."""

from dagkit.designs.lifetime.options import GROUPS
from dagkit.designs.protocol import Method

METHOD = Method(
    "clv",
    "Lifetime value",
    "dagkit.designs.lifetime.run:estimate",
    GROUPS,
    design="customers",
    supports=("level",),
)
