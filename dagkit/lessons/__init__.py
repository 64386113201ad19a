"""A short lesson for each finding: a Markdown file beside this one, named after the finding's code."""

from dataclasses import dataclass
from pathlib import Path

from dagkit.errors import InputError
from dagkit.findings import did_you_mean

_FOLDER = Path(__file__).parent


@dataclass(frozen=True, repr=False)
class Lesson:
    code: str
    markdown: str  # a title line, a few paragraphs, and a small graph in a `dag` block

    @property
    def title(self) -> str:
        return self.markdown.partition("\n")[0].removeprefix("# ")

    @property
    def paragraphs(self) -> tuple[str, ...]:
        body = self.markdown.partition("\n")[2]
        before, _, rest = body.partition("```dag\n")
        blocks = f"{before}\n\n{rest.partition('```')[2]}".split("\n\n")
        return tuple(" ".join(block.split()) for block in blocks if block.strip())

    @property
    def graph(self) -> str:
        return self.markdown.partition("```dag\n")[2].partition("```")[0]

    def __repr__(self) -> str:
        return "\n\n".join([self.title, *self.paragraphs, self.graph]).rstrip()

    def _repr_markdown_(self) -> str:
        keywords = "\nIn Python, an option such as `--drop-gaps` is the keyword `drop_gaps=True`.\n"
        return self.markdown + (keywords if "`--" in self.markdown else "")


def codes() -> tuple[str, ...]:
    return tuple(sorted(file.stem for file in _FOLDER.glob("*.md")))


def explain(code: str) -> Lesson:
    """Give the short lesson on a finding.

    Parameters
    ----------
    code : str
        The finding's code, bare or as it is printed: "error[open-backdoor]".

    Returns
    -------
    Lesson
        It shows itself at a prompt and in a notebook.
    """
    bare = code.rpartition("[")[2].partition("]")[0].strip().lower().replace("_", "-")
    if bare not in codes():
        advice = did_you_mean(bare[:80], codes()) or "`dagkit explain` lists the lessons"
        raise InputError.of("bad-option", f"there is no lesson on `{code}`", advice)
    return Lesson(bare, (_FOLDER / f"{bare}.md").read_text(encoding="utf-8"))
