"""The methods for a campaign. This module loads no numerical library, because `--help` reads it."""

from dagkit.designs.protocol import Method
from dagkit.designs.series.options import GROUPS

METHODS = (
    Method(
        "synth",
        "Synthetic control",
        "dagkit.designs.series.run:run",
        ("Abadie, Diamond and Hainmueller 2010", "Chernozhukov, Wüthrich and Zhu 2018"),
        GROUPS,
        design="campaign",
    ),
    Method(
        "sdid",
        "Synthetic difference in differences",
        "dagkit.designs.series.run:run",
        ("Arkhangelsky and others 2021",),
        GROUPS,
        design="campaign",
    ),
    Method(
        "impact",
        "Causal Impact",
        "dagkit.designs.series.run:run",
        ("Brodersen and others 2015",),
        GROUPS,
        design="campaign",
    ),
)
