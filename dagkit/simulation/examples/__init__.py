"""Seeded tables for the gallery's worked examples. Each module has a function `table(seed)`."""

GENERATORS = {
    "corrib": "dagkit.simulation.examples.corrib:table",
    "free-shipping": "dagkit.simulation.examples.free_shipping:table",
    "gold-status": "dagkit.simulation.examples.gold_status:table",
    "win-back": "dagkit.simulation.examples.win_back:table",
    "kiosks": "dagkit.simulation.examples.kiosks:table",
    "regional-tv": "dagkit.simulation.examples.regional_tv:table",
    "national-tv": "dagkit.simulation.examples.national_tv:table",
    "lifetime-value": "dagkit.simulation.examples.lifetime_value:table",
}
