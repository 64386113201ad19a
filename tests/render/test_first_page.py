import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dagkit
from browser import chromium, page  # noqa: F401
from dagkit.render.report import report, targeting_report
from dagkit.render.views import decision, first_page, the_sum, view_of
from dagkit.results.decision import DecisionOptions, Prices, Programme, decide

# ruff: noqa: F811

TRIAL = "treatment: email; outcome: spend; plan, email -> spend"

# What a phone would cut off, or show too small to read.
UNREADABLE = """() => {
    const box = e => e.getBoundingClientRect(), shown = e => box(e).width > 0;
    const words = [...document.querySelectorAll('figure:not(.diagram) svg text')].filter(shown);
    const outside = (b, edge) => b.left < edge.left - 1 || b.right > edge.right + 1;
    const zoom = m => Math.hypot(m.a, m.b);
    const small = t => parseFloat(getComputedStyle(t).fontSize) * zoom(t.getScreenCTM()) < 9;
    const wide = [...document.querySelectorAll('html, .scroll')].filter(e => e.scrollWidth > e.clientWidth);
    const lost = words.filter(t => small(t) || outside(box(t), box(t.closest('svg'))));
    return [...wide, ...lost].map(e => e.textContent);
}"""


def trial(basic, premium):
    rng = np.random.default_rng(0)
    plan, email = rng.choice(["basic", "premium"], 4_000), rng.random(4_000) < 0.5
    spend = 100 + email * np.where(plan == "basic", basic, premium) + rng.normal(0, 15, 4_000)
    return pd.DataFrame({"plan": plan, "email": email, "spend": spend})


def opening(analysis):
    view = view_of(analysis)
    return first_page.of(analysis, view.summary(analysis), view.charts(analysis))


def figures(analysis):
    return [float(re.sub(r"[^-\d.]", "", row[1])) for row in the_sum.section(analysis).parts[0].rows]


def test_segments_that_differ_lead_the_page_and_split_the_verdict():
    split, alike = (
        dagkit.estimate(dagkit.parse(TRIAL), trial(*effects), by="plan", margin=0.4, cost=1_000)
        for effects in ((12, -4.7), (4, 4))
    )

    assert [split.decision.verdict_on(each) for each in split.segments] == ["pays", "does not pay"]
    assert "it does not pay where `plan = premium`" in next(decision.advice(split))
    assert (opening(split).charts, opening(alike).charts) == ({"segments"}, {"estimates"})


def test_an_unknown_direction_gets_a_verdict_for_each_way():
    rng = np.random.default_rng(0)
    email = rng.integers(0, 2, 1_000)
    visits = email + rng.normal(size=1_000)
    table = pd.DataFrame(
        {"email": email, "visits": visits, "spend": email + 3 * visits + rng.normal(size=1_000)}
    )
    model = dagkit.parse("treatment: email; outcome: spend; email -- visits; email, visits -> spend")

    cheap, dear = (opening(dagkit.estimate(model, table, margin=1, cost=k)).sections for k in (100, 1_000))

    assert "the same" in cheap[1].parts[0].text and "It depends" in dear[1].parts[0].text
    assert dear[2].title == "The sum, if `visits -> email`"


def test_several_outcomes_each_get_their_direction():
    table = trial(4, 4).assign(calls=lambda t: -t.spend, age=np.random.default_rng(1).normal(size=4_000))
    model = dagkit.parse("treatment: email; outcome: spend, calls, age; email -> spend, calls, age")

    (advice,) = opening(dagkit.estimate(model, table)).sections[-1].parts[0].items

    assert advice == "Count on `email` to raise `spend` and to lower `calls`. It may or may not change `age`."


def test_the_sum_can_be_redone_by_hand(corrib):
    assert figures(corrib) == [5, 4_000, 20_000, 40, 8_000, 30_000, -22_000]

    campaign = dagkit.estimate(*dagkit.example("national-tv"), worth=30, margin=0.4, cost=60_000)
    gain, worth, revenue, margin, profit, cost, net = figures(campaign)
    assert (gain * worth, revenue * margin / 100) == pytest.approx((revenue, profit), rel=0.02)
    assert profit - cost == net and (worth, margin, cost) == (30, 40, 60_000)


def test_no_holdout_is_advised_that_is_larger_than_the_programme():
    table = trial(4, 4)
    profit = dagkit.estimate(dagkit.parse(TRIAL), table, margin=1).decision.totals[0].profit

    close = dagkit.estimate(dagkit.parse(TRIAL), table, margin=1, cost=0.99 * profit)

    advice = " ".join(decision.advice(close))
    assert close.decision.holdout.size > 100 * close.decision.treated
    assert (
        max(int(each.replace(",", "")) for each in re.findall(r"\d[\d,]*", advice)) == close.decision.treated
    )


def test_money_is_the_same_for_a_ratio_and_for_counts_and_scales_with_weights():
    table, prices = trial(4, 4).round(-1), {"margin": 0.4, "cost": 1_000}
    counted = table.value_counts().rename("n").reset_index()

    plain, ratio, counts, weighted = (
        figures(dagkit.estimate(dagkit.parse(f"{TRIAL}; {line}"), rows, measure=measure, **prices))
        for line, rows, measure in (
            ("", table, None),
            ("", table, "ratio"),
            ("count: n", counted, None),
            ("weight: w", table.assign(w=10), None),
        )
    )

    assert ratio == pytest.approx(plain, rel=0.02) and counts == plain
    assert weighted[:3] == pytest.approx([plain[0], 10 * plain[1], 10 * plain[2]], rel=0.02)


@pytest.mark.parametrize("scale", [{"log_outcome": True}, {"log_treatment": True}, {"measure": "ratio"}])
def test_no_design_can_price_an_effect_that_does_not_add_up(corrib, scale):
    estimate = replace(corrib.headline, target=replace(corrib.headline.target, **scale))

    with pytest.raises(dagkit.Refusal) as caught:
        decide([estimate], Programme(10, 10), Prices(1, 1, 1), DecisionOptions())

    assert caught.value.findings[0].code == "no-decision"


def test_reports_can_be_read_on_a_phone_and_their_first_page_fits_on_paper(corrib, page):
    model, table = dagkit.example("win-back")
    found = dagkit.target(model, table.head(5_000), margin=0.4, cost=3, currency="€")
    campaign = dagkit.estimate(
        *dagkit.example("national-tv"), worth=30, margin=0.4, cost=60_000, currency="€"
    )

    for html in (report(corrib), report(campaign), targeting_report(found)):
        page.emulate_media(media="screen")
        page.set_viewport_size({"width": 390, "height": 800})
        page.set_content(html)
        assert page.evaluate(UNREADABLE) == []
        assert "−€" in page.inner_text(".first") and "<span" not in page.inner_text("main")

        page.emulate_media(media="print")
        page.set_viewport_size({"width": 657, "height": 927})
        assert page.locator(".first").bounding_box()["height"] < 927
