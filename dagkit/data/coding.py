"""How the values of a node's column become the numbers that estimators see."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from dagkit.data.sample import Coding
from dagkit.errors import InputError, Refusal
from dagkit.findings import Finding, listing, ticked
from dagkit.graph.attributes import Attributes
from dagkit.graph.names import spell
from dagkit.keywords import flag
from dagkit.tables import labels
from dagkit.tables.quoting import bad_cell, short
from dagkit_estimators.core.rows import Array

if TYPE_CHECKING:  # it loads Arrow, and simulated rows are coded without
    from dagkit.tables.readings import Reading

Part = Literal["treatment", "outcome", "other"]

# In a table this long, a lone 2 or 99 in a treatment of zeros and ones is a slip or a code for unknown.
_FEWEST_FOR_STRAYS = 30
# Most columns show what they hold within this many rows.
_EARLY_CODES, _EARLY_NUMBERS = 20_000, 20


class Values(NamedTuple):
    """What a column holds in the rows that are used. Merges over parts of the table."""

    few: tuple[float, ...]  # every level's code; of numbers, up to three different ones
    counts: bool = True  # whole numbers from zero up
    size: int = 0
    strays: int = 0  # counts past 1
    stray: tuple[int, float] | None = None  # the row and value of the first
    ends: tuple[float, ...] = ()  # the least and the greatest number

    @classmethod
    def of(cls, values: Array, rows: Array) -> "Values":
        if values.dtype.kind == "i":
            seen = np.bincount(values[:_EARLY_CODES], minlength=values.max(initial=-1) + 1)
            return cls(tuple(np.flatnonzero(seen if seen.all() else np.bincount(values)).tolist()))
        if not values.size:
            return cls(())
        early = sorted(set(values[:_EARLY_NUMBERS].tolist()))
        ends = low, high = float(values.min()), float(values.max())
        if len(early) > 2 and not all(value >= 0 and value.is_integer() for value in early):
            return cls(tuple(early[:3]), False, ends=ends)
        if len(early) < 3:
            early = sorted({low, high, float(values[((values > low) & (values < high)).argmax()])})
        few = tuple(early[:3])
        if not (low >= 0 and high.is_integer() and (values == np.rint(values)).all()):
            return cls(few, False, ends=ends)
        past = values > 1
        stray = (int(rows[past.argmax()]), float(values[past.argmax()])) if high > 1 else None
        return cls(few, True, values.size, int(np.count_nonzero(past)), stray, ends)

    @classmethod
    def merged(cls, parts: Sequence["Values"]) -> "Values":
        ends = [end for part in parts for end in part.ends]
        return cls(
            tuple(sorted({value for part in parts for value in part.few})),
            all(part.counts for part in parts),
            sum(part.size for part in parts),
            sum(part.strays for part in parts),
            next((part.stray for part in parts if part.stray), None),
            (min(ends), max(ends)) if ends else (),
        )


class Recode(NamedTuple):
    coding: Coding
    lookup: Array | None = None  # what each of the reading's codes becomes
    one: float | None = None  # the number that becomes 1, while all others become 0
    finding: Finding | None = None

    def __call__(self, values: Array) -> Array:
        if self.lookup is not None:
            return np.asarray(self.lookup.take(values))
        return values if self.one is None else (values == self.one).astype(float)


class Coder(NamedTuple):
    node: str
    column: str
    part: Part
    attributes: Attributes
    reference: object  # the label that the user wants the others compared with
    where: Callable[[int], str]

    def recode(self, reading: "Reading", values: Values) -> Recode:
        every: list[str] = reading.levels.to_pylist() if reading.kind == "category" else []
        if every and self.part != "other" and len(values.few) > 2 and self.attributes.type != "category":
            self._refuse_stray(reading, [every[int(code)] for code in values.few])
        return self.code(values, every, reading.unit, reading.kind == "time")

    def code(self, values: Values, every: Sequence[str], unit: str = "", dated: bool = False) -> Recode:
        """`every` has the label of each code, and is empty for a column of numbers."""
        if self.part != "other" and len(values.few) < 2:
            only = every[int(values.few[0])] if every else _word(values.few[0])
            message = f"the {self.part} `{self.node}` is `{short(only)}` in every row used"
            advice = (
                "an effect needs both treated and untreated rows"
                if self.part == "treatment"
                else "an effect needs outcomes that differ; if it holds formulas, recalculate and save again"
            )
            raise Refusal.of("no-variation", message, advice, nodes=(self.node,))
        return self._labels(every, values) if every else self._numbers(values, unit, dated)

    def _numbers(self, values: Values, unit: str, dated: bool) -> Recode:
        words = [_word(value) for value in values.few]
        chosen = self.attributes.treated is not None
        paired = self.part == "treatment" or (self.part == "outcome" and words == ["1", "2"])
        binary = chosen or words == ["0", "1"] or (paired and self.attributes.type != "number")
        if len(words) == 2 and binary:
            # Surveys write yes and no as 1 and 2, and trials the other way round. Access writes yes as -1.
            plain_no = "0" if "0" in words else None if words == ["1", "2"] else words[0]
            no, yes = self._pair(words, plain_no)
            one = None if (no, yes) == ("0", "1") else values.few[words.index(yes)]
            said = chosen or self.reference is not None or one is None
            return Recode(Coding("binary", (no, yes)), one=one, finding=None if said else self._note(no, yes))
        if chosen and len(words) > 2:
            message = f"`{self.node}` has `treated={self.attributes.treated}`, but more than two numbers"
            advice = f"to compare that value with all the others, add `{spell(self.node)} [type=category]`"
            raise InputError.of("unclear-treatment", message, advice, nodes=(self.node,))
        if self.part == "treatment" and self.reference is not None:
            message = f"{flag('reference')} needs a treatment with labels, and `{self.node}` is continuous"
            advice = f"to take its numbers as labels, write `{spell(self.node)} [type=category]`"
            raise InputError.of("bad-option", message, advice, nodes=(self.node,))
        rare = values.size >= _FEWEST_FOR_STRAYS and values.strays <= max(1, values.size / 1000)
        if self.part == "treatment" and not self.attributes.type and values.counts and values.stray and rare:
            row, value = values.stray
            advice = f"correct the cell or empty it; for an amount, write `{spell(self.node)} [type=number]`"
            raise bad_cell(self.column, _word(value), self.where(row), "among zeros and ones", advice)
        return Recode(Coding("count" if values.counts else "number", unit=unit, dated=dated))

    def _labels(self, every: Sequence[str], values: Values) -> Recode:
        words = [every[int(code)] for code in values.few]
        if self.attributes.treated is not None and len(words) > 2:
            yes = self._named(words, self.attributes.treated, "treated=")
            no = listing((word for word in words if word != yes), last="or")
            lookup = np.array([word == yes for word in every], float)
            return Recode(Coding("binary", (no, yes)), lookup, finding=self._note(no, yes))
        if len(words) == 2:
            # For an outcome `no_show`, the label `no show` is the yes.
            others = [w for w in words if not labels.same(w, self.node) or labels.answer(w) is not None]
            named = self.part == "outcome" and len(others) == 1
            no, yes = self._pair(words, others[0] if named else labels.untreated(words))
            return Recode(Coding("binary", (no, yes)), np.array([word == yes for word in every], float))
        if self.part == "outcome":
            message = f"the outcome `{self.node}` holds labels, not numbers: {ticked(map(short, words))}"
            advice = f'name the one that counts as yes: `{spell(self.node)} [treated="{short(words[-1])}"]`'
            raise InputError.of("bad-cell", message, advice, nodes=(self.node,))
        if self.part == "treatment":
            given = self.reference
            first = labels.untreated(words) if given is None else self._named(words, given, "reference")
            words.sort(key=lambda word: word != first)
        code = {word: at for at, word in enumerate(every)}
        return renumbered(len(every), [code[word] for word in words], words)

    def _pair(self, words: list[str], plain_no: str | None) -> tuple[str, str]:
        """The two labels as (no, yes)."""
        if self.attributes.treated is not None:
            no = words[1 - words.index(self._named(words, self.attributes.treated, "treated="))]
        elif self.part == "treatment" and self.reference is not None:
            no = self._named(words, self.reference, "reference")
        elif plain_no is not None or self.part == "other":
            no = plain_no or words[0]
        else:
            meaning = "treated" if self.part == "treatment" else "yes"
            raise InputError.of(
                "unclear-treatment",
                f"column `{self.column}` holds {ticked(map(short, words))}, and either could mean {meaning}",
                f'say which does in the graph: `{spell(self.node)} [treated="{short(words[1])}"]`'
                + "; for an amount, `[type=number]`" * (words == ["1", "2"]),
                nodes=(self.node,),
            )
        return no, words[1 - words.index(no)]

    def _named(self, words: list[str], given: object, option: str) -> str:
        found = [word for word in words if word == str(given)] or [w for w in words if labels.same(w, given)]
        if len(found) == 1:
            return found[0]
        said = f"`{option}{given}`" if option == "treated=" else flag(option, given)
        message = f"{said} names no value of column `{self.column}`"
        advice = f"its values are {ticked(map(short, words))}"
        raise InputError.of("unclear-treatment", message, advice, nodes=(self.node,))

    def _refuse_stray(self, reading: "Reading", words: list[str]) -> None:
        """A slip in a yes/no column must not become a third arm."""
        answers = [word for word in words if labels.answer(word) is not None]
        both = labels.are_answers(answers) and len(set(map(labels.answer, answers))) == 2
        if not both or len(answers) == len(words):
            return
        strays = [cell for cell in reading.tally.to_pylist() if labels.answer(cell["label"]) is None]
        common = sum(cell["count"] for cell in strays) > sum(reading.tally["count"].to_pylist()) / 20
        if common and all(map(str.isdigit, words)):  # such as three arms called 0, 1 and 2
            return
        cell = min(strays, key=lambda cell: (cell["label"].lower() in labels.MAYBE_MISSING, cell["row"]))
        advice = f"correct the cell or empty it; for a third arm, write `{spell(self.node)} [type=category]`"
        raise bad_cell(self.column, cell["label"], self.where(cell["row"]), "which is not yes or no", advice)

    def _note(self, no: str, yes: str) -> Finding:
        meaning = "treated" if self.part == "treatment" else "yes"
        message = f"in `{self.node}`, `{yes}` counts as {meaning}, and `{no}` does not"
        advice = f"to change that, write `{spell(self.node)} [treated=...]` with the value"
        return Finding("treated-value", "note", message, advice, (self.node,))


def renumbered(count: int, codes: Sequence[float], levels: Iterable[str] = ()) -> Recode:
    """Of `count` codes these are used, and become 0, 1, 2 and so on."""
    lookup = np.full(count, -1, np.int32)
    lookup[np.array(codes, int)] = np.arange(len(codes))
    return Recode(Coding("category", tuple(levels)), lookup)


def _word(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")
