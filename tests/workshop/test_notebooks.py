import re

import nbformat
import pytest

import dagkit
import tutor
from dagkit import files
from dagkit.simulation.examples.free_shipping import LIFT

FOLDER = files.shipped("notebooks")
NOTEBOOKS = sorted(path.name for path in FOLDER.glob("*.ipynb"))
COURSE = [name for name in NOTEBOOKS if name[0].isdigit()]
OPEN_ENDED = ("1.2", "3.4")

# What the tutor says to these solutions, the same on every machine.
SAID = {
    "1.1": "€28 more",
    "1.4": "€30 is an effect of €6 plus a head start of €24",
    "2.1": "The estimate is 12.3, and the truth is 3.0",
    "2.4": "The estimate is -4.0, and the truth is 2.0",
    "5.1": "the gap is €7. The other €21",
    "5.3": "The estimate is 8.5, and the truth is 5.0",
    "6.3": "is €5.00 an email",
    "6.4": "44% of customers",
    "7.1": "€20,000 of extra revenue leaves €8,000",
    "7.2": "€18.75",
}


def read(name):
    return nbformat.read(FOLDER / name, as_version=4)


def text(name, kind):
    return "\n".join(cell.source for cell in read(name).cells if cell.cell_type == kind)


def exercises(source):
    return re.findall(r'tutor\.check\("([\d.]+)"', source)


def shown(cell):
    return cell.outputs[-1].data["text/plain"]


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_runs_unanswered_and_accepts_its_solutions(name, execute):
    cells = read(name).cells
    asked = exercises(text(name, "code"))
    solutions = [nbformat.v4.new_code_cell(tutor.solution(exercise).text) for exercise in asked]

    done = execute([*cells, *solutions])

    assert not [out.text for cell in done for out in cell.get("outputs", ()) if out.get("name") == "stderr"]
    for cell in done[: len(cells)]:
        if exercises(cell.source):
            assert shown(cell).startswith("Your turn.")
        elif re.search(r"(plot\w*|draw)\(.*\)$", cell.source):
            assert {"image/png", "image/svg+xml"} & set(cell.outputs[-1].data)
    for exercise, cell in zip(asked, done[len(cells) :], strict=True):
        assert exercises(cell.source) == [exercise]
        assert shown(cell).startswith("Noted." if exercise in OPEN_ENDED else "✓ Right."), exercise
        assert SAID.get(exercise, "") in shown(cell)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_is_saved_without_outputs(name):
    notebook = read(name)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


def test_each_exercise_has_one_heading_one_cell_one_judge_and_one_solution():
    headings = [n for name in COURSE for n in re.findall(r"### Exercise ([\d.]+):", text(name, "markdown"))]
    cells = [exercise for name in COURSE for exercise in exercises(text(name, "code"))]
    solved = exercises((FOLDER / "solutions.md").read_text(encoding="utf-8"))
    assert headings == cells == solved == sorted(tutor.EXERCISES)


def test_every_figure_in_the_prose_is_what_dagkit_computes():
    analysis = dagkit.estimate(*dagkit.example("corrib"), assume_no="intent")
    naive, psm, iv = analysis["naive"], analysis["psm"], analysis["iv"]
    figures = {
        "1": [naive.details["treated"], analysis.rows_used],
        "5": [100 * LIFT],
        "6": [naive.effect, psm.effect],
        "7": [naive.effect, iv.effect, iv.low, iv.high, iv.effect],
    }
    # Headings, code, timings, links and the numbers of notebooks are not figures.
    others = r"(?m)^#.*|`.*?`|\*\d+ minutes\*|\[.*?\]\(.*?\)|notebook \d|\(1 is yes\)"
    for name in COURSE:
        quoted = re.findall(r"\d+(?:[,.]\d+)*", re.sub(others, "", text(name, "markdown")))
        assert quoted == [f"{figure:,.0f}" for figure in figures.get(name[0], [])], name
    assert max(analysis, key=lambda estimate: estimate.high - estimate.low) is iv  # "the widest"


def test_the_guide_fills_two_hours_with_the_timings_of_the_notebooks():
    guide = (FOLDER / "README.md").read_text(encoding="utf-8")
    clock, timed = 0, {}
    for hours, minutes, length, part in re.findall(r"(?m)^\| (\d):(\d\d) \| (\d+) \| (.*?) \|", guide):
        assert 60 * int(hours) + int(minutes) == clock
        clock += int(length)
        timed |= dict.fromkeys(re.findall(r"\((.*)\)", part), length)
    assert clock == 120
    assert timed == {name: re.search(r"\*(\d+) minutes\*", text(name, "markdown"))[1] for name in COURSE}


def test_links_lead_to_files():
    pages = [text(name, "markdown") for name in COURSE] + [(FOLDER / "README.md").read_text(encoding="utf-8")]
    targets = {target for page in pages for target in re.findall(r"\]\((.*?)\)", page)}
    assert targets == {*NOTEBOOKS, "solutions.md", "corrib-report.html"}
