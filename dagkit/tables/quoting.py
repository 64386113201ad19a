"""A cell's text in a message."""

from dagkit.errors import InputError


def bad_cell(name: str, text: str, place: str, why: str, advice: str) -> InputError:
    return InputError.of("bad-cell", f"column `{name}` has `{short(text)}` in {place}, {why}", advice)


def short(text: str) -> str:
    return text if len(text) <= 60 else text[:57] + "..."
