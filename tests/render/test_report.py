import json
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import dagkit
from browser import chromium, page  # noqa: F401
from dagkit.cli import main
from dagkit.cli.estimate import command as estimate_command
from dagkit.language import gallery
from dagkit.render.report import report, short
from dagkit.render.rerun import rerun
from dagkit.render.views import citations

# ruff: noqa: F811

AWKWARD = "<img src=x onerror=alert(1)></svg>{{7*7}}$a^$"

# Each chart's words that leave its picture or run into each other, and how wide its plotting area is.
MISFITS = """svg => {
    const edge = svg.getBoundingClientRect(), texts = [...svg.querySelectorAll('text')];
    const level = texts.filter(t => Math.abs(t.getCTM().b) < 1e-6), box = t => t.getBoundingClientRect();
    const out = b => b.left < edge.left || b.right > edge.right
        || b.top < edge.top || b.bottom > edge.bottom;
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
    const crowded = t => level.includes(t) && level.some(other => other !== t && meet(box(t), box(other)));
    const frames = [...svg.querySelectorAll('clipPath rect')].map(r => r.width.baseVal.value);
    return [texts.filter(t => out(box(t)) || crowded(t)).map(t => t.textContent), Math.min(...frames)];
}"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private-folder")
    result = CliRunner().invoke(main, ["demo", str(folder)])
    assert result.exit_code == 0, result.output
    return folder / "corrib.html"


def test_the_demo_report_opens_offline_with_the_answer_first(demo, page):
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(demo.as_uri())

    assert (requests, complaints) == ([demo.as_uri()], [])
    assert page.inner_text(".answer").startswith("Loyalty email raised spend by 5.00")
    assert "95% interval" in page.inner_text(".answer")
    chart = page.locator(".first .wide svg").bounding_box()
    assert chart["width"] > 600 and chart["y"] + chart["height"] < 800
    assert "€8,000 to €11,200" in page.inner_text(".first")
    assert page.locator("figure svg:visible").count() == 7  # the graph and the six plots
    titles = page.locator("h2").all_inner_texts()
    wanted = [
        "The decision",
        "The causal graph",
        "Controls",
        "What the answer assumes",
        "Diagnostics",
        "Run it again",
    ]
    assert [title for title in titles if title in wanted] == wanted
    assert "email → review ← spend" in page.locator("tr", has_text="review").inner_text()


def test_the_report_fits_a_phone_and_its_first_page_fits_on_paper(demo, page):
    page.goto(demo.as_uri())
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    # The narrower of A4 and Letter, and the shorter, inside the margins.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 657, "height": 927})
    assert page.locator(".first").bounding_box()["height"] < 927
    assert page.evaluate("[...document.querySelectorAll('.scroll, pre')].every(e => e.scrollWidth <= 658)")


def test_the_report_names_no_folder_and_can_be_rerun_from_its_own_words(demo, page, tmp_path, monkeypatch):
    assert "private-folder" not in demo.read_text(encoding="utf-8")
    page.goto(demo.as_uri())
    command, python, graph = page.locator("pre").all_inner_texts()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corrib.dag").write_text(graph, encoding="utf-8")
    (tmp_path / "corrib.csv").write_bytes(demo.with_suffix(".csv").read_bytes())

    printed = json.loads(CliRunner().invoke(main, [*shlex.split(command)[1:], "--json"]).stdout)
    exec(python, found := {})

    assert printed["decision"]["profit"] == pytest.approx([8_000, 11_200])
    assert found["analysis"].to_dict() == printed


def test_options_give_away_no_folder_address_or_table(corrib, tmp_path):
    options = {"contacts": tmp_path / "log.csv", "scheduler": "tcp://office:8786", "costs": corrib.to_frame()}
    again = rerun(replace(corrib, options=options, source=str(tmp_path / "rows.csv")))

    assert again.python.endswith("dagkit.estimate(model, 'rows.csv', contacts='log.csv', costs=...)")
    assert again.command is None


def test_the_command_to_run_again_takes_any_option_that_python_took():
    model, table = dagkit.example("corrib")
    model, table = model.renamed("boxes", "a, b"), table.rename(columns={"boxes": "a, b"})
    analysis = dagkit.estimate(model, table, "psm", assume_no="intent", exact="a, b", drop_gaps=False)
    words = shlex.split(rerun(replace(analysis, source="t.csv")).command)

    asked = estimate_command.make_context("estimate", words[2:]).params
    assert asked["exact"] == ("a, b",) and not asked["drop_gaps"]


def test_a_report_never_replaces_a_file_that_an_option_names(corrib, tmp_path):
    (log := tmp_path / "contacts.csv").write_text("kept")
    with pytest.raises(dagkit.InputError, match="one of the inputs"):
        replace(corrib, options={"contacts": log}).report(log)

    assert log.read_text() == "kept"


def test_users_text_stays_text(page, tmp_path):
    model, table = dagkit.example("corrib")
    names = {node: f"{AWKWARD} {node}" for node in ("email", "spend", "boxes", "slot")}
    for old, new in names.items():
        model = model.renamed(old, new)
    model = model.with_attributes(names["email"], label="</title><script>alert(1)</script>")
    analysis = dagkit.estimate(model, table.rename(columns=names), assume_no="intent", currency="<img>")
    analysis.report(tmp_path / "report.html")

    page.goto((tmp_path / "report.html").as_uri())

    assert page.locator("script, img, a, [onerror]").count() == 0
    assert f"</title><script>alert(1)</script> raised {AWKWARD} spend" in page.inner_text(".answer")
    assert page.locator("figure svg:visible").count() == 7


def test_the_short_form_is_repeatable_and_styles_only_itself(corrib, page):
    fragment = short(corrib)
    page.set_content(f"<h2 id=other>Notebook</h2>{fragment}")

    assert fragment == corrib._repr_html_()
    assert "5.00" in page.inner_text(".dagkit .answer")
    selectors = page.evaluate(
        "[...document.styleSheets].flatMap(s => [...s.cssRules].map(r => r.selectorText))"
    )
    assert selectors and all(
        part.strip().startswith(".dagkit") for each in selectors for part in each.split(",")
    )


@pytest.mark.parametrize(
    ("name", "work"), [("national-tv", "Brodersen and others (2015)"), ("regional-tv", "Abadie")]
)
def test_a_campaign_gets_the_same_report(name, work, page):
    page.set_content(report(dagkit.estimate(*dagkit.example(name))))
    found = [chart.evaluate(MISFITS) for chart in page.locator(".scroll svg").all()]

    assert work in page.inner_text("main")
    assert len(found) >= 3 and all(not words and points > 400 for words, points in found)


def test_a_graph_too_large_to_draw_still_gets_its_report():
    idle = ", ".join(f"u{index}" for index in range(200))
    model = dagkit.parse(f"{gallery.text('corrib')}\n{idle}\nunobserved: {idle}")

    assert "too large to draw" in report(dagkit.estimate(model, dagkit.example("corrib")[1]))


def methods_paragraph(analysis):
    text, works = citations.section(analysis).parts
    return text.text, {work.partition(" (")[0] for work in works.items}


def test_the_methods_paragraph_names_every_control_and_credits_what_really_ran():
    rng, names = np.random.default_rng(0), [f"c{at}" for at in range(12)]
    table = pd.DataFrame(rng.normal(size=(600, 12)), columns=names).assign(t=rng.random(600) < 0.4)
    table["y"] = table.c0**2 + table.t + rng.normal(size=600)
    model = dagkit.parse(f"treatment: t; outcome: y; {', '.join(names)} -> t, y; t -> y")

    ours, cited = methods_paragraph(dagkit.estimate(model, table, "ipw"))
    textbook, classic = methods_paragraph(dagkit.estimate(model, table, "ipw", terms="linear"))

    assert all(f"`{name}`" in ours for name in names) and "a curve in `c0`" in ours
    assert "dagkit's own" in ours and "dagkit's own" not in textbook
    assert "Graham, Pinto and Egel" in cited - classic and "Hájek" in classic - cited


def test_long_names_in_any_script_fit_their_charts(page):
    model, table = dagkit.example("corrib")
    names = {
        "email": "ロイヤルティメールの配信を受け取ったかどうか確認済みの顧客",
        "spend": "MONTHLY SPEND AFTER THE CAMPAIGN WAS MAILED TO MEMBERS",
        "boxes": "количество_коробок_купленных_до_начала_кампании",
        "slot": "送信枠の割り当てグループ番号と時間帯の組み合わせ",
    }
    for old, new in names.items():
        model = model.renamed(old, new)
    table = table.assign(spend=12_345 * table["spend"]).rename(columns=names)
    page.set_content(report(dagkit.estimate(model, table, assume_no="intent")))

    found = [chart.evaluate(MISFITS) for chart in page.locator(".scroll svg").all()]
    assert [words for words, _ in found] == [[]] * 6
    assert min(points for _, points in found) > 150
