"""The advice on each variable, the graph's report, and drawings for a page."""

import shutil
import subprocess
import sys

import pytest

import dagkit
from dagkit.identify.advice import advice
from dagkit.identify.plan import make_plan
from dagkit.identify.rivals import leans_on
from identify.oracle import Oracle, random_model

CARD = "treatment: educ; outcome: wage; near -> educ -> wage; educ <-> wage; south, city -> near, educ, wage"
LONG = "Household income before tax in the year of the survey, as reported by the head of the household"
SCRIPTS = f'β -> y; доход, a, b -> β, y; a -- b; a [label="{LONG}"]; b [label="{"_".join(LONG.split()[:9])}"]'


def test_following_the_advice_leaves_no_bias_and_going_against_it_does():
    for seed in range(150):
        model = random_model(seed, most=7)
        plan, oracle = make_plan(model), Oracle(model)
        for each in advice(plan):
            if each.action not in ("may adjust", "never adjust"):
                continue
            if plan.adjustment:
                assert oracle.valid({*plan.adjustment.nodes, each.name}) == (each.action == "may adjust")
            elif used := plan.instrumented():
                valid = all(oracle.instrument(name, {*used.given, each.name}) for name in used.names)
                assert valid == (each.action == "may adjust")


def test_an_instrument_that_is_also_a_confounder_and_a_collider_reads_as_an_instrument():
    model = dagkit.parse(CARD)
    assert len(dagkit.roles(model)["near"]) == 3
    actions = {each.name: each.action for each in advice(make_plan(model))}
    assert actions == {"near": "instrument", "south": "adjust", "city": "adjust"}
    assert ">instrument<" in dagkit.draw(model).svg
    assert set(leans_on(make_plan(model))) == {("near", "<->", "wage"), ("near", "->", "wage")}


def test_the_report_needs_no_numerical_library_and_keeps_text_as_text(tmp_path):
    code = f"""
import sys, dagkit
model = dagkit.parse('''{CARD}; south -- city; city [label="<script>"]''')
dagkit.check(model, show="all").report(sys.argv[1])
str(dagkit.compare(model, model)), dagkit.convert(model, "tikz")
assert not {{"numpy", "pandas", "scipy", "networkx"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code, tmp_path / "graph.html"], check=True)
    page = (tmp_path / "graph.html").read_text(encoding="utf-8")
    assert "<svg" in page and "&lt;script&gt;" in page and "<script" not in page
    assert all(title in page for title in ("The question", "leans on", "data can test", "Methods"))


def test_a_long_label_is_drawn_whole():
    svg = dagkit.draw(dagkit.parse(SCRIPTS)).svg
    assert all(word in svg for word in LONG.split()) and "…" not in svg


@pytest.mark.skipif(not shutil.which("lualatex"), reason="LuaLaTeX is not installed")
def test_tikz_fits_the_page_and_has_every_letter(tmp_path):
    pictures = [
        dagkit.convert(model, "tikz") for model in (dagkit.parse(SCRIPTS), dagkit.from_gallery("corrib"))
    ]
    assert "Compile with lualatex" in pictures[0]
    body = "\n\n".join(pictures)
    page = rf"\documentclass{{article}}\usepackage{{tikz}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "page.tex").write_text(page, encoding="utf-8")
    subprocess.run(["lualatex", "-halt-on-error", "page.tex"], cwd=tmp_path, check=True, capture_output=True)
    log = (tmp_path / "page.log").read_text(encoding="utf-8")
    assert "Overfull" not in log and "Missing character" not in log
