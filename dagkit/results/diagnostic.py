"""Typed facts about a result, and the plain view of them that users get as `.details` and in the JSON."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, TypeVar

HIDDEN = {"hidden": True}  # a field's metadata, which keeps it out of the view


@dataclass(frozen=True)
class Diagnostic:
    """A group of facts that belong together. Its fields are keys of `.details`."""

    def view(self) -> dict[str, Any]:
        return _shown(self)


D = TypeVar("D", bound=Diagnostic)


class Diagnosed:
    """A result whose diagnostics are looked up by their type."""

    diagnostics: tuple[Diagnostic, ...]

    @property
    def details(self) -> dict[str, Any]:
        """The diagnostics as plain dictionaries, lists and numbers, under the keys that the JSON has."""
        return {key: item for each in self.diagnostics for key, item in plain(each, strict=False).items()}

    def find(self, kind: type[D]) -> D | None:
        """The diagnostic of this type, if there is one."""
        return next((each for each in self.diagnostics if isinstance(each, kind)), None)

    def get(self, kind: type[D]) -> D:
        """The diagnostic of this type, which the result is known to have."""
        found = self.find(kind)
        assert found is not None, kind
        return found


def plain(value: Any, strict: bool = True) -> Any:
    """The value in JSON's types. If `strict`, a number that is not finite becomes None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Diagnostic):
        value = value.view()
    elif is_dataclass(value):
        value = _shown(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item, strict) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, strict) for item in value]
    if strict and isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def _shown(value: Any) -> dict[str, Any]:
    return {each.name: getattr(value, each.name) for each in fields(value) if not each.metadata.get("hidden")}
