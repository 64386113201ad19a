"""The methods for a campaign. This module loads no numerical library, because `--help` reads it."""

from dagkit.designs.protocol import Method
from dagkit.designs.series.options import ImpactOptions, LaunchOptions, PredictorOptions, SyntheticOptions
from dagkit.identify.campaign import Donors

SYNTH = Method(
    "synth",
    "Synthetic control",
    "dagkit.designs.series.synthetic:synth",
    options=(LaunchOptions, SyntheticOptions, PredictorOptions),
    strategy=Donors,
    design="campaign",
    supports=("transform", "level"),
)
SDID = Method(
    "sdid",
    "Synthetic difference in differences",
    "dagkit.designs.series.synthetic:sdid",
    options=(LaunchOptions, SyntheticOptions),
    strategy=Donors,
    design="campaign",
    supports=("transform", "level"),
)
IMPACT = Method(
    "impact",
    "Causal Impact",
    "dagkit.designs.series.impact:run",
    options=(LaunchOptions, ImpactOptions),
    design="campaign",
    supports=("transform", "level"),
)
METHODS = (SYNTH, SDID, IMPACT)
