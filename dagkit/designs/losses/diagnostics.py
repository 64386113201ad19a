"""What an estimate says of its missing values. This module loads no numerical library."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from dagkit.results.diagnostic import Diagnostic


@dataclass(frozen=True)
class Recovered(Diagnostic):
    lost: Mapping[str, int]  # for each node, the rows with no value
    given: tuple[str, ...]  # the nodes in which the rows that stand in are like the lost ones
    assumed: tuple[str, ...]  # the nodes whose loss the graph does not explain

    def view(self) -> dict[str, Any]:
        return {"recovered": asdict(self)}
