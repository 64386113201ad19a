import re

import pytest
from playwright.sync_api import expect

TABLET = {"viewport": {"width": 768, "height": 1024}, "has_touch": True}

# For each part: the exercise, a slip with some of the reply that it earns, and the right answer.
COURSE = [
    [
        ("1.1", 46.4, "Subtract the average of the others", 28),
        ("1.2", None, None, 12),
        ("1.3", 30, "different people", 6),
        ("1.4", 40, "D, E and F alone", 24),
        ("1.5", "zero", "still get the email", "the true effect"),
    ],
    [
        ("2.1", "too low", "other direction", "too high"),
        ("2.2", "about right", "not a fair one", "too low"),
        ("2.3", "too high", "Nothing pushes", "about right"),
        ("2.4", "too high", "A reviewer with no gift", "too low"),
        ("2.5", ("fork",) * 3, "one arrow enters the middle", ("chain", "fork", "collider")),
    ],
    [
        ("4.1", "removes bias", "no bias to remove", "less noise"),
        ("4.2", "less noise", "the other way", "more noise"),
        ("4.3", "less noise", "worse than noise", "adds bias"),
        ("4.4", "removes bias", "is a collider", "adds bias"),
        ("4.5", {"season"}, "coupon <- loyalty -> spend", {"season", "loyalty"}),
    ],
    [
        (
            "3.1",
            "app -> poster\n",
            "is backwards",
            "poster, tenure -> app -> visits -> spend\ntenure -> spend\n",
        ),
        ("3.2", {"app", "spend"}, "move together", {"poster", "tenure"}),
        (
            "3.4",
            "ad -> sales\n",
            "treatment:",
            "treatment: ad; outcome: sales; mood -> ad -> sales <- mood\n",
        ),
    ],
    [
        ("5.1", 6, "counts the bands equally", 7),
        ("5.2", "B", "differs in plan", "C"),
        ("5.3", "about right", "only the variables that you give it", "too high"),
        ("5.4", "get more rows", "Still no twins", "cannot be done"),
    ],
    [
        ("6.1", "about right", "the keener one", "too high"),
        ("6.2", "intent", "not measured", "slot"),
        ("6.3", 2.2, "effect of the early slot", 5),
        ("6.4", "the emailed", "18% of customers", "those the slot decided"),
        ("6.5", "yes", "no coin toss", "no"),
    ],
    [
        ("7.1", 20_000, "That is revenue", 8000),
        ("7.2", 7.5, "cost of one email", 18.75),
        ("7.3", "pays", "Only the plain gap", "does not pay"),
        ("7.4", "A", "It does work", "C"),
    ],
]


def answer(form, given):
    if isinstance(given, set):
        for chip in form.locator(".chips button").all():
            if (chip.inner_text() in given) != (chip.get_attribute("aria-pressed") == "true"):
                chip.tap()
    elif isinstance(given, tuple):
        for menu, option in zip(form.locator("select").all(), given, strict=True):
            menu.select_option(option)
    elif isinstance(given, str) and "\n" not in given:
        form.get_by_role("button", name=given, exact=True).tap()
        return
    else:
        form.locator("input, textarea").fill(str(given))
    form.get_by_role("button", name="Check").tap()


@pytest.fixture(scope="module")
def page(visit):
    """A tablet on which the whole course has been done, with a slip before each right answer."""
    page = visit("course.html", **TABLET)
    for number, exercises in enumerate(COURSE, 1):
        part = page.locator(f"#part-{number}")
        expect(part.locator("form")).to_have_count(len(exercises))
        for exercise, slip, reply, right in exercises:
            form = part.locator(f'[data-exercise="{exercise}"]')
            expect(form).to_be_visible()
            expect(part.locator(".next")).to_be_hidden()
            if slip:
                answer(form, slip)
                expect(form.locator(".reply.wrong")).to_contain_text(reply)
            answer(form, right)
            expect(form.locator(".reply:is(.right, .noted)")).to_be_visible()
        for lab in part.locator(".lab").all():
            expect(lab.locator(".line")).to_contain_text(re.compile(r"\d"))
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        part.locator(".next").tap()
    return page


def lab(page, part, at=0):
    page.tap(f'#parts [href="#part-{part}"]')
    return page.locator(f"#part-{part} .lab").nth(at)


def test_a_toggle_moves_the_number_to_what_the_tutor_said(page):
    for at, control, exercise, row in [(0, "loyalty", "2.1", 0), (2, "review", "2.4", 1)]:
        toggles = lab(page, 2, at)
        said = re.search(r"estimate is (-?\d+\.\d)", page.inner_text(f'[data-exercise="{exercise}"] .reply'))
        toggles.get_by_role("button", name=control).tap()
        expect(toggles.locator(".figure").nth(row)).to_have_text(f"{said[1]}, biased")
        expect(toggles.locator(".figure").nth(1 - row)).to_contain_text("fair")


def test_matching_is_fair_only_on_every_confounder(page):
    matching = lab(page, 5)
    yours = matching.locator(".figure").nth(1)
    matching.get_by_role("button", name="plan").tap()
    expect(yours).to_have_text("8.5, biased")
    for control in ("sessions", "yearly_purchases"):
        matching.get_by_role("button", name=control).tap()
    expect(yours).to_have_text(re.compile(r"[456]\.\d, fair"))


def test_a_leak_breaks_the_instrument(page):
    instrument = lab(page, 6)
    expect(instrument.locator(".figure").nth(1)).to_have_text(re.compile(r"[45]\.\d, fair"))
    instrument.get_by_label("by itself").fill("3")
    expect(instrument.locator(".figure").nth(1)).to_have_text(re.compile(r"1\d\.\d, biased"))


def test_the_verdict_follows_the_cost(page):
    decision = lab(page, 7)
    for cost, verdict in [("9000", "unclear"), ("4000", "pays"), ("20000", "does not pay")]:
        decision.get_by_label("Cost").fill(cost)
        expect(decision).to_contain_text(f"the verdict is: {verdict}")


def test_a_puzzle_is_fresh_and_holding_nothing_fixed_never_solves_it(page):
    page.tap('#parts [href="#puzzle"]')
    picture = page.locator("#puzzle-body > figure img")
    for tried, level in enumerate(["easy", "medium", "hard", "hard"], 1):
        before = picture.get_attribute("src")
        page.tap(f"[data-level={level}]")
        expect(picture).not_to_have_attribute("src", before)
        page.locator("#puzzle").get_by_role("button", name="Check").tap()
        expect(page.locator("#puzzle .reply.wrong")).to_contain_text("back door")
        expect(page.locator("#puzzle .figure").nth(1)).to_contain_text("biased")
        expect(page.locator("#score")).to_contain_text(f"0 of {tried}")


def test_progress_outlasts_the_page_until_it_is_forgotten(page):
    page.goto("teacher.html")
    expect(page.locator("main")).to_contain_text("takes 90 minutes")
    page.goto("handout.html")
    assert page.pdf().count(b"/Type /Page\n") == 2

    page.goto("course.html#part-4")
    expect(page.locator("#parts .count")).to_have_text(["· ✓"] * len(COURSE))
    expect(page.locator('[data-exercise="3.4"] textarea')).to_have_value(COURSE[3][2][3])

    page.on("dialog", lambda dialog: dialog.accept())
    page.tap("#forget")
    expect(page.locator("#parts .count")).to_have_text([""] * len(COURSE))


def test_a_learner_who_is_stuck_can_be_shown_or_can_skip(page):
    page.goto("course.html#part-7")
    first, second, third = (page.locator(f'[data-exercise="7.{at}"]') for at in (1, 2, 3))
    answer(first, 1)
    first.get_by_role("button", name="Show me").tap()
    expect(first.locator(".reply.right")).to_contain_text("€8,000")
    expect(third).to_be_hidden()
    second.get_by_role("button", name="Skip").tap()
    expect(third).to_be_visible()
