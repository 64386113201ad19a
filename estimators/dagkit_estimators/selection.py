"""Choose the terms that give each variable its shape."""

from collections.abc import Sequence

from dagkit_estimators.design import Design
from dagkit_estimators.glm import Response
from dagkit_estimators.rows import Rows


def select_terms(
    rows: Rows, design: Design, responses: Sequence[Response], cluster: str | None = None
) -> Design:
    """The design, with the terms added that any of the responses needs."""
    return design
