"""dagkit: write a causal graph in a text file, and let it choose the controls and drive the estimate.

Each name loads when it is first used, so that `import dagkit` costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

_NAMES = {
    "dagkit.errors": ("DagkitError", "InputError", "Refusal"),
    "dagkit.findings": ("Finding",),
    "dagkit.results.estimate": ("Estimate",),
    "dagkit.lessons": ("explain",),
    "dagkit.api.models": ("Model", "example", "parse", "read"),
    "dagkit.api.checking": ("Check", "check"),
    "dagkit.api.comparing": ("Comparison", "compare"),
    "dagkit.api.discovering": ("discover",),
    "dagkit.api.queries": (
        "adjustment_set", "adjustment_sets", "controls", "d_separated", "formula", "fragility",
        "front_door_sets", "implied_independencies", "instrument_sets", "instruments", "is_adjustment_set",
        "is_front_door_set", "is_instrument", "open_path", "paths", "roles", "why_not_instrument",
    ),
    "dagkit.api.estimating": ("Analysis", "estimate"),
    "dagkit.api.planning": ("Power", "power"),
    "dagkit.api.targeting": ("Targeting", "target"),
    "dagkit.api.drawing": ("draw",),
    "dagkit.api.formats": (
        "build", "convert", "from_gallery", "from_networkx", "from_pgmpy", "gallery", "to_networkx",
        "to_pgmpy", "with_equations",
    ),
    "dagkit.api.simulating": (
        "Experiment", "compare_controls", "simulate", "true_effect", "with_default_equations",
    ),
}  # fmt: skip
_HOMES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:  # type checkers and editors cannot follow the lazy loading
    from dagkit.api.checking import *  # noqa: F403
    from dagkit.api.comparing import *  # noqa: F403
    from dagkit.api.discovering import *  # noqa: F403
    from dagkit.api.drawing import *  # noqa: F403
    from dagkit.api.estimating import *  # noqa: F403
    from dagkit.api.formats import *  # noqa: F403
    from dagkit.api.models import *  # noqa: F403
    from dagkit.api.planning import *  # noqa: F403
    from dagkit.api.queries import *  # noqa: F403
    from dagkit.api.simulating import *  # noqa: F403
    from dagkit.api.targeting import *  # noqa: F403
    from dagkit.errors import *  # noqa: F403
    from dagkit.findings import Finding  # noqa: F401
    from dagkit.lessons import explain  # noqa: F401
    from dagkit.results.estimate import Estimate  # noqa: F401


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("dagkit")
    if name not in _HOMES:
        raise AttributeError(f"module 'dagkit' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
