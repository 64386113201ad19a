"""Table 1, tables for a document, and segments of numbers."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import dagkit
from dagkit.tables.export import write_table

GRAPH = "treatment: t; outcome: y; age, plan -> t, y; t -> y\n"
MODEL = dagkit.parse(GRAPH)
random = np.random.default_rng(0)
TABLE = pd.DataFrame({"age": random.integers(18, 80, 3_000), "plan": random.choice(["a", "b", "c"], 3_000)})
TABLE["t"] = 1 * (random.logistic(size=3_000) < (TABLE["age"] - 50) / 20)
TABLE["y"] = 2 * TABLE["t"] + TABLE["age"] + random.normal(size=3_000)
AWKWARD = ["[1] 50% & $3_x", "a|b `c` <b>", "\\input{secret} ~^#", "*two\nlines"]


def test_table_one_holds_the_arms_means_before_and_after_weighting():
    analysis = dagkit.estimate(MODEL, TABLE, "ipw", terms="linear")
    table, weights = analysis.table("table_one").set_index("variable"), analysis.table("weights")["weight"]
    control, treated = (TABLE[TABLE["t"] == arm] for arm in (0, 1))
    after = np.average(control["age"], weights=weights[control.index])
    means = treated["age"].mean(), treated["age"].std(), control["age"].mean(), control["age"].std()

    assert list(table.iloc[0][["treated", "control"]]) == [len(treated), len(control)]
    assert list(table.loc["age"]) == pytest.approx(
        [*means, (means[0] - means[2]) / means[1], means[0], after, (means[0] - after) / means[1]]
    )
    assert table.loc["plan = b", "control"] == pytest.approx((control["plan"] == "b").mean())


def test_table_one_spans_all_the_arms_and_needs_no_weights():
    arms = dagkit.estimate(dagkit.parse("treatment: plan; outcome: y; age, plan -> y"), TABLE).table(
        "table_one"
    )
    assert list(arms.query("variable == 'age'")["treated"]) == pytest.approx(
        list(TABLE.groupby("plan")["age"].mean()[1:])
    )
    assert list(dagkit.estimate(MODEL, TABLE, "regression", pooled=True).table("table_one"))[-1] == "smd"


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".md", ".tex"])
def test_an_analysis_exports_its_tables(ending, tmp_path):
    analysis = dagkit.estimate(MODEL, TABLE, "regression", terms="linear")
    analysis.export("estimates", path := tmp_path / f"out{ending}")
    text = pd.read_excel(path, engine="calamine").round(2).to_csv() if ending == ".xlsx" else path.read_text()
    assert "age, plan" in text and f"{analysis.headline.effect:.{6 if ending == '.csv' else 2}f}"[:-1] in text


def test_markdown_keeps_text_as_text(tmp_path):
    from markdown_it import MarkdownIt

    write_table(pd.DataFrame({"a|b": AWKWARD, "p_value": [0.5, 1e-9, np.nan, 1]}), path := tmp_path / "t.md")
    tokens = MarkdownIt().enable("table").parse(path.read_text())
    cells = [token.children for token in tokens if token.type == "inline"]

    assert {child.type for cell in cells for child in cell} == {"text"}
    shown = ["".join(child.content for child in cell) for cell in cells]
    assert shown[::2] == ["a|b", *(text.replace("\n", " ") for text in AWKWARD)]
    assert shown[3::2] == ["0.500", "<0.001", "", "1.000"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_whatever_the_labels(tmp_path):
    write_table(pd.DataFrame({"a_b": AWKWARD, "low": [-np.inf, -1234.5, np.nan, 1e-4]}), tmp_path / "t.tex")
    page = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{t}\end{document}"
    done = subprocess.run(["pdflatex", "-halt-on-error", page], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_number_is_cut_into_bands_within_which_it_is_still_adjusted_for():
    segments = dagkit.estimate(MODEL, TABLE, "regression", by="age").segments
    assert [len(TABLE.query(e.segment)) for e in segments] == [e.details["rows"] for e in segments]
    assert [e.details["rows"] for e in segments] == pytest.approx([750] * 4, rel=0.1)
    assert all("age" in e.adjusted and abs(e.effect - 2) < 3 * e.se for e in segments)


@pytest.mark.parametrize("heap", [np.maximum, np.minimum])
def test_a_heap_at_either_end_still_gives_bands_that_hold_every_row(heap):
    table = TABLE.assign(past=heap(random.normal(size=3_000) + (1.2 if heap is np.minimum else -1.2), 0))
    segments = dagkit.estimate(
        dagkit.parse("treatment: t; outcome: y; past, t -> y"), table, by="past"
    ).segments
    assert len(segments) == 2 and [len(table.query(e.segment)) for e in segments] == [
        e.details["rows"] for e in segments
    ]


def test_two_variables_make_a_segment_for_each_pair():
    segments = dagkit.estimate(MODEL, TABLE, "regression", by=["plan", "age"], terms="linear").segments
    plan, band = segments[4].segment.split(", ")
    alone = dagkit.estimate(MODEL, TABLE.query(f"plan == 'b' and {band}"), "regression", terms="linear")
    assert (
        len(segments) == 9
        and plan == "plan = b"
        and segments[4].effect == pytest.approx(alone.headline.effect)
    )


def test_splitting_an_experiment_on_a_collider_brings_adjustment():
    model = dagkit.parse("treatment: t; outcome: y; z -> t, m; age -> m, y; t -> y")
    table = TABLE.assign(z=random.normal(size=3_000))
    table["t"], table["m"] = (
        1 * (table["z"] > random.normal(size=3_000)),
        table["z"] + table["age"] / 20 > 2.5,
    )
    table["y"] = 2 * table["t"] + table["age"] + random.normal(size=3_000)
    analysis = dagkit.estimate(model, table, by="m")
    assert analysis.headline.method == "lin" and len(analysis.segments) == 2
    assert all(e.method == "regression" and abs(e.effect - 2) < 3 * e.se for e in analysis.segments)
