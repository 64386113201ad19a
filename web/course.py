"""The course, the teacher's page and the handout.

Each file in `lessons` is Markdown that takes its prose from a workshop notebook, cell by cell, and puts
something to click in the place of each cell of code. The tutor that judges the answers is the notebooks' own.
"""

import re
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any

import nbformat
from markdown_it import MarkdownIt
from markupsafe import Markup

import dagkit
import tutor
from dagkit.render.plots.inline import svg
from web.browser.puzzles import LEVELS, candidates
from web.pages import TEMPLATES, write_page
from web.runtime import ROOT, WEB

NOTEBOOKS = ROOT / "notebooks"

_MARKDOWN = MarkdownIt("commonmark").enable("table")
_FOR_NOTEBOOKS = re.compile(r"# |\*\d+ minutes\*|\*\*How this works|Next: ")  # how such paragraphs start
_STEP_END = "<!-- answered -->"


def _html(markdown: str) -> Markup:
    """Without the alignment of tables' columns, since the pages allow no inline style."""
    return Markup(re.sub(r' style="text-align:\w+"', "", _MARKDOWN.render(markdown)))


@dataclass
class Lesson:
    """One part of the course. Its methods are what a file in `lessons` can call."""

    number: int
    notebook: str
    cells: dict[str, str]
    title: str = ""
    minutes: int = 0
    steps: list[Markup] = field(default_factory=list)  # each but the last ends with an exercise
    key: dict[str, tuple[str, str]] = field(default_factory=dict)  # each exercise's heading and answer

    @property
    def take_away(self) -> Markup:
        return Markup(str(self.steps[-1]).partition("<h2>Take away</h2>")[2].partition("<hr />")[0])

    def cell(self, number: int) -> Markup:
        """A cell's prose, with its exercise numbered as the course has it."""
        parts = self.cells[f"cell-{number}"].split("\n\n")
        text = "\n\n".join(part for part in parts if not _FOR_NOTEBOOKS.match(part))
        return Markup(re.sub(r"(?<=### Exercise )[\d.]+", f"{self.number}.{len(self.key) + 1}", text))

    def choose(self, exercise: str, options: list[str] | None = None) -> Markup:
        """Buttons. The options are those that the notebook lists beside the dots."""
        options = options or self._options(exercise)
        (right,) = (option for option in options if tutor.check(exercise, option).status == "right")
        return self.ask("choose", exercise, right, options=options)

    def shapes(self, exercise: str, answer: list[str]) -> Markup:
        return self.ask("shapes", exercise, answer, options=self._options(exercise))

    def ask(self, kind: str, exercise: str, answer: Any, **details: Any) -> Markup:
        """The form for an exercise. `answer` is what a learner who is stuck is shown."""
        if (reply := tutor.check(exercise, answer)).status not in ("right", "noted"):
            raise ValueError(f"the tutor rejects the course's answer to {exercise}: {reply.text}")
        (heading,) = re.findall(rf"### Exercise {re.escape(exercise)}: (.*)", "\n".join(self.cells.values()))
        shown = ", ".join(answer) if isinstance(answer, list) else str(answer).strip().replace("\n", "; ")
        self.key[exercise] = heading, shown if reply.status == "right" else "Open-ended"
        form = _widget("exercise", kind, exercise, answer if reply.status == "right" else None, details)
        return form + Markup(f"\n\n{_STEP_END}")

    def _options(self, exercise: str) -> list[str]:
        (code,) = (text for text in self.cells.values() if f'tutor.check("{exercise}"' in text)
        return re.findall('"(.*?)"', code.partition("\n")[0].partition("#")[2])


def _widget(macro: str, *arguments: Any) -> Markup:
    """On one line, since in Markdown an empty line ends a block of HTML."""
    made = getattr(TEMPLATES.get_template("widgets.html").module, macro)(*arguments)
    return Markup(re.sub(r"\s*\n\s*", " ", made).strip())


def _graph(model: dagkit.Model | str, adjust: list[str] | None = None) -> Markup:
    model = dagkit.from_gallery(model) if isinstance(model, str) else model
    drawing = dagkit.draw(model, adjust=adjust, verdict=adjust is not None)
    return _widget("picture", drawing.svg, drawing.description)


def _toggles(model: dagkit.Model | str) -> Markup:
    model = dagkit.from_gallery(model) if isinstance(model, str) else model
    return _widget("lab", "controls", {"text": str(model), "options": candidates(model)})


_HELPERS = {
    "dagkit": dagkit,
    "tutor": tutor,
    "candidates": candidates,
    "graph": _graph,
    "toggles": _toggles,
    "lab": lambda name, **details: _widget("lab", name, details),
    "figure": lambda figure, words: _widget("picture", svg(figure), words),
    "table": lambda frame: _widget("table", frame),
}


def _lesson(number: int, file: Path) -> Lesson:
    """A file `3-NAME.md` goes with the notebook whose name ends in `-NAME`."""
    (notebook,) = NOTEBOOKS.glob(f"?-{file.stem.partition('-')[2]}.ipynb")
    cells = nbformat.read(notebook, 4).cells  # type: ignore[no-untyped-call]
    lesson = Lesson(number, notebook.name, {cell.id: cell.source for cell in cells})
    methods = {name: getattr(lesson, name) for name in ("cell", "choose", "shapes", "ask")}
    made: Any = TEMPLATES.get_template(file.name).make_module(_HELPERS | methods)
    lesson.minutes, lesson.steps = made.minutes, [_html(step) for step in str(made).split(_STEP_END)]
    lesson.title = getattr(made, "title", cells[0].source.partition("\n")[0].partition(". ")[2])
    return lesson


def _guide(lessons: list[Lesson]) -> tuple[dict[str, list[str]], Markup]:
    """From the workshop's guide: what to ask and watch for in each notebook, and the questions to expect."""
    numbers = {name: f"{each.number}.{at}" for each in lessons for at, name in enumerate(each.key, 1)}
    guide = (NOTEBOOKS / "README.md").read_text(encoding="utf-8")
    guide = re.sub(r"\b\d\.\d\b", lambda name: numbers.get(name[0], name[0]), guide)
    hints = {name: rest for name, *rest in re.findall(r"\((\S+\.ipynb)\) \| (.*?) \| (.*?) \|", guide)}
    return hints, _html(guide.partition("## Questions to expect\n\n")[2].partition("\n\n")[0])


def write(site: Path, assets: str) -> None:
    lessons = [_lesson(at, file) for at, file in enumerate(sorted((WEB / "lessons").glob("*.md")), 1)]
    hints, questions = _guide(lessons)
    starts = list(accumulate((lesson.minutes for lesson in lessons), initial=0))
    shapes = {
        name: dagkit.draw(dagkit.from_gallery(name), verdict=False, legend=False)
        for name in ("fork", "chain", "collider")
    }
    common = {"assets": assets, "lessons": lessons}
    write_page(site / "course.html", "course.html", levels=list(LEVELS), **common)
    write_page(
        site / "teacher.html", "teacher.html", hints=hints, questions=questions, starts=starts, **common
    )
    write_page(site / "handout.html", "handout.html", shapes=shapes, **common)
