import pandas as pd
import pytest

import dagkit
import tutor

STORY = "poster -> app; tenure -> app, spend; app -> visits -> spend"

# Each is worked out by hand, as a learner who makes that mistake would.
MISTAKES = [
    ("1.1", 46.4, "Subtract the average of the others"),
    ("1.1", -28, "other way round"),
    ("1.1", 46.4 * 4000 - 18.4 * 6000, "compares totals"),
    ("1.1", 2.52, "ratio"),
    ("1.1", 27, "You gave 27."),
    ("1.1", "€28", "no currency"),
    ("1.1", pd.Series([18.4, 46.4]), "whole column"),
    ("1.1", float("nan"), "no rows"),
    ("1.3", 30, "different people"),
    ("1.3", 4, "all six"),
    ("1.3", 18, "total"),
    ("1.4", 30, "still has the email in it"),
    ("1.4", 40, "D, E and F alone"),
    ("1.5", "zero", "still get the email"),
    ("1.5", "still too high", "cannot tell who is keen"),
    ("2.1", "too low", "other direction"),
    ("2.1", "high", '`"too high"`, `"too low"` or `"about right"`'),
    ("2.2", "about right", "not a fair one. The ad works by adding visits"),
    ("2.3", "too high", "Nothing pushes"),
    ("2.4", "too high", "other direction. A reviewer with no gift"),
    ("2.5", ["chain", "collider", "fork"], "In `ice_cream <- sunshine -> sun_cream`, both arrows leave"),
    ("2.5", ["chain"], "each of the 3 lines"),
    ("3.1", STORY.replace("poster -> app", "app -> poster"), "`app -> poster` is backwards"),
    ("3.1", STORY.replace(", spend", ""), "missing. The team says that long-standing customers spend more"),
    ("3.1", f"{STORY}; app -> spend", "`app` already reaches `spend`"),
    ("3.1", f"{STORY}; poster -> tenure", "Drop `poster -> tenure`. Nothing in the story"),
    ("3.1", STORY.replace("visits", "Visit"), "did you mean `visits`?"),
    ("3.1", f"{STORY}; spend -> app", "loop"),
    ("3.2", ["poster", "spend"], "`poster -> app -> visits -> spend`"),
    ("3.2", ["poster"], "two different variables"),
    ("3.3", "app -> spend", "still fails with `app -> spend`"),
    ("3.3", "visits -> tenure", "loop"),
    ("3.3", "tenure -> app", "adds no arrow"),
    ("3.3", "tenure -> visits; poster -> spend", "also do without `poster -> spend`"),
    ("3.4", "ad -> sales", "`treatment:`"),
    ("3.4", "treatment: ad; outcome: sales; sales -> ad", "rules out any effect"),
    ("4.1", "removes bias", "no bias to remove"),
    ("4.1", "adds bias", "opens no path"),
    ("4.2", "less noise", "the other way"),
    ("4.3", "less noise", "worse than noise"),
    ("4.4", "removes bias", "`online_billing` is a collider"),
    ("4.5", [], "back door open"),
    ("4.5", ["season"], "`coupon <- loyalty -> spend`"),
    ("4.5", ["season", "loyalty", "visits"], "`visits` carries part of the effect"),
    ("4.5", ["season", "loyalty", "survey"], "`survey` is a collider"),
    ("4.5", ["seasons"], "Did you mean `season`?"),
    ("5.1", 6, "counts the bands equally"),
    ("5.1", 5.8, "all customers"),
    ("5.1", 28_000, "Now divide"),
    ("5.2", "A", "free shipping too"),
    ("5.2", "B", "differs in `plan`"),
    ("5.2", "D", "`sessions` and `yearly_purchases`"),
    ("5.3", "about right", "only the variables that you give it"),
    ("5.4", "get more rows", "Still no twins"),
    ("6.1", "about right", "the keener one gets the email"),
    ("6.2", "boxes", "other than through `email`"),
    ("6.2", "opened", "comes after `email`"),
    ("6.2", "intent", "not measured"),
    ("6.3", 2.2, "effect of the early slot"),
    ("6.3", 0.2, "upside down"),
    ("6.3", 2.2 / 0.62, "either slot"),
    ("6.3", 2.2 / 44, "percentage"),
    ("6.4", "the emailed", "18% of customers"),
    ("6.5", "yes", "`near_store <- affluence -> spend`"),
    ("7.1", 20_000, "revenue"),
    ("7.1", -22_000, "after the programme's cost"),
    ("7.1", 44_800, "plain gap"),
    ("7.1", (8, 0), "comma"),
    ("7.2", 7.5, "cost of one email"),
    ("7.2", 3, "multiplied by the margin"),
    ("7.2", 75_000, "revenue needed in all"),
    ("7.3", "pays", "Only the plain gap"),
    ("7.3", "unclear", "not on the decision"),
    ("7.4", "A", "It does work"),
    ("7.4", "D", "an estimate"),
]


@pytest.mark.parametrize(("exercise", "answer", "explanation"), MISTAKES)
def test_a_typical_mistake_gets_its_own_explanation(exercise, answer, explanation):
    reply = tutor.check(exercise, answer)
    assert reply.status == "wrong"
    assert explanation in reply.text


def test_every_exercise_with_a_right_answer_has_a_tested_mistake():
    assert set(tutor.EXERCISES) - {exercise for exercise, *_ in MISTAKES} == {"1.2"}


@pytest.mark.parametrize(
    ("exercise", "answer"),
    [
        ("1.1", "28"),
        ("1.1", pd.Series([28.0])),
        ("2.1", " Too  High."),
        ("3.1", "spend ← visits ← app ← poster, tenure\ntenure → spend"),
        ("3.1", dagkit.parse(STORY)),
        ("3.2", "tenure, poster"),
        ("3.3", "tenure <-> visits"),
        ("4.5", {"loyalty", "season"}),
        ("5.2", "c"),
        ("7.2", 18.8),
    ],
)
def test_a_right_answer_counts_however_it_is_put(exercise, answer):
    assert tutor.check(exercise, answer).status == "right"


@pytest.mark.parametrize(
    "answer", ["", "?", 10**400, [], [3], {}, print, pd.DataFrame({"a": [1, 2]})], ids=type
)
def test_nonsense_is_never_right_and_never_stops_the_notebook(answer):
    assert {tutor.check(exercise, answer).status for exercise in tutor.EXERCISES} == {"wrong"}


def test_a_learners_own_graph_gets_its_own_advice():
    graph = "treatment: ad; outcome: sales; mood -> ad, sales; ad -> sales"
    assert "hold `mood` fixed" in tutor.check("3.4", graph).text
    assert "No choice of controls" in tutor.check("3.4", f"{graph}; unobserved: mood").text


def test_a_learners_words_stay_text():
    page = tutor.check("4.5", ["<b>season</b>"])._repr_html_()
    assert "&lt;b&gt;season" in page
    assert "<b>season" not in page


def test_an_unknown_exercise_is_named():
    assert "no exercise `9.9`" in tutor.check("9.9", 1).text
    assert "no exercise `9.9`" in tutor.solution("9.9").text
