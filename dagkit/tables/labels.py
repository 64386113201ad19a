"""What labels mean: which say yes, which say no, and which are one label spelt two ways."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

# What programs write for "no value", and the errors of spreadsheets. No plan or region is called by these.
MISSING = (
    *("", "NaN", "nan", "NaT", "<NA>", "NULL", "null", "\\N"),
    *("#N/A", "#NULL!", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#SPILL!", "#CALC!", "#ERROR!"),
    *("#NV", "#BEZUG!", "#WERT!", "#ZAHL!", "#VALEUR!", "#NOM?", "#NOMBRE!", "#N/D", "#¡REF!", "#¡VALOR!"),
)
# Missing among numbers, dates or yes/no answers, and a label anywhere else. In lower case.
MAYBE_MISSING = (
    *("na", "n/a", "n.a.", "n.a", "#n/a", "nan", "none", "null", "(null)", "(blank)", "missing", "k.a."),
    *(".", "-", "--", "–", "—", "?"),
)
_YES = {"1", "yes", "y", "true", "t", "ja", "j", "wahr", "oui", "vrai", "sí", "si", "sim", "verdadero", *"✓✔"}
_NO = {"0", "no", "n", "false", "f", "nein", "falsch", "non", "faux", "não", "nee", "falso", *"✗✘"}
_TREATED = {"treated", "treatment", "treat", "test", "exposed", "variant", "on"}
_UNTREATED = (
    *("control", "ctrl", "untreated", "holdout", "hold out", "placebo", "unexposed", "baseline"),
    *("none", "nothing", "off", "never"),
)
_NEGATION = re.compile(r"(?:no|not|non|without|did not) (.+)")
_WHOLE = re.compile(r"-?\d+\.0+")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_DIGITS = re.compile(r"([0-9]+)")


def folded(text: str) -> str:
    """The text in lower case, with one space for each run of spaces, hyphens and underscores."""
    return " ".join(text.casefold().replace("_", " ").replace("-", " ").split()) or text


def answer(label: str) -> bool | None:
    """Yes or no, if the label says so."""
    word = label.casefold().removesuffix(".0")
    return True if word in _YES else False if word in _NO else None


def are_answers(labels: Sequence[str]) -> bool:
    """Whether all say yes or no. Cabins called F, J and Y do not."""
    letters = {label.casefold() for label in labels if len(label) == 1 and label.isalpha()}
    in_one_language = any(letters <= set(pair) for pair in ("yn", "tf", "jn"))
    return in_one_language and all(answer(label) is not None for label in labels)


def same(label: str, given: object) -> bool:
    """Whether a label is the one that the user named."""
    word = str(given).strip()
    if answer(word) is not None and answer(label) is not None:
        return answer(word) == answer(label)
    same_sign = label.startswith("-") == word.startswith("-")
    return same_sign and folded(label.removesuffix(".0")) == folded(word.removesuffix(".0"))


def untreated(labels: Sequence[str]) -> str | None:
    """The one label that plainly means untreated, if there is one."""
    words = {label: folded(label).removesuffix(" group") for label in labels}
    plain = [label for label, word in words.items() if word in _UNTREATED or word in ("no", "false", "0")]
    opposites = {prefix + word for word in words.values() for prefix in ("un", "non")}
    negated = [label for label, word in words.items() if _NEGATION.fullmatch(word) or word in opposites]
    if len(found := plain + negated) == 1:
        return found[0]
    if len(labels) == 2 and not found:
        if are_answers(labels) and answer(labels[0]) != answer(labels[1]):
            return next(label for label in labels if not answer(label))
        others = [label for label, word in words.items() if word not in _TREATED and word != "yes"]
        return others[0] if len(others) == 1 else None
    return None


def spellings(counts: Mapping[str, float]) -> dict[str, str | None]:
    """For each label, the commonest spelling of it; None when it marks a missing value."""
    real = [label for label in counts if label.lower() not in MAYBE_MISSING]
    meanings: dict[str, object]
    if are_answers(real) and len({answer(label) for label in real}) == 2:
        meanings = {label: answer(label) for label in real}
    else:
        meanings = {label: _meaning(label) for label in counts}
    commonest: dict[object, str] = {}
    for label in sorted(meanings, key=lambda label: (-counts[label], label)):
        commonest.setdefault(meanings[label], label)
    return {label: commonest[meanings[label]] if label in meanings else None for label in counts}


def missing_beside_pair(meant: Mapping[str, str | None], *, directed: bool) -> list[str]:
    """Labels such as `NA`, if the two others mean treated and untreated, or the user has said which does."""
    marks = [label for label in meant if label.lower() in MAYBE_MISSING]
    pair = list({level for label, level in meant.items() if level and label not in marks})
    if len(pair) == 2 and untreated(pair):
        return marks
    # With no other word for untreated, `none` or a dash may well be it.
    return [mark for mark in marks if mark.lower() in ("na", "n/a")] if len(pair) == 2 and directed else []


def _meaning(label: str) -> str:
    if _WHOLE.fullmatch(label):
        return label.partition(".")[0]
    # In a single letter or a code, such as a customer's key, case can be what tells two apart.
    if len(label) < 2 or any(map(str.isdigit, label)):
        return label
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def in_order(labels: Sequence[str]) -> list[str]:
    """Sorted as a person would: `week 2` before `week 10`, whatever the case."""

    def key(label: str) -> tuple[float, list[str], str]:
        number = float(label) if _NUMBER.fullmatch(label) else float("inf")
        pieces = _DIGITS.split(label.casefold())
        return number, [piece.zfill(24) if piece.isdigit() else piece for piece in pieces], label

    return sorted(labels, key=key)
