"""Each refusal about a doubtful graph gives advice that works when it is followed."""

import re

import numpy as np
import pandas as pd
import pytest

import dagkit
from dagkit.errors import DagkitError

UNSURE = "treatment: x; outcome: y; x -- bmi; x, bmi -> y"
age, noise, u, v = np.random.default_rng(0).normal(size=(4, 800))
TABLE = pd.DataFrame({"age": age, "bmi": noise, "x": noise + age + u, "y": 2 * (noise + age) + u + v})


def advice(action):
    with pytest.raises(DagkitError) as error:
        action()
    return error.value.findings[0].help


def first_line(text):
    return re.search("`(.*?)`", text)[1]


@pytest.mark.parametrize(
    "action",
    [
        lambda model: dagkit.simulate(model, 5),
        dagkit.to_networkx,
        dagkit.to_pgmpy,
    ],
)
def test_the_arrow_that_a_refusal_asks_for_settles_it(action):
    line = first_line(advice(lambda: action(dagkit.parse(UNSURE))))
    assert action(dagkit.parse(f"{UNSURE}; {line}")) is not None


def test_a_repair_is_judged_under_each_direction_and_ends_the_failure():
    model = dagkit.parse(f"{UNSURE}; age -> x")
    (repair,) = dagkit.check(model, data=TABLE).data.repairs
    assert (repair.line, repair.holds) == ("age -> y", False)
    assert "add `age`" in repair.change and repair.analysis
    assert not dagkit.check(dagkit.parse(f"{model}\n{repair.line}"), data=TABLE).data.failed


def test_a_question_about_a_table_is_answered_in_the_known_graph():
    table = TABLE.assign(bmi=TABLE.bmi.where(TABLE.index % 3 > 0))
    words = advice(lambda: dagkit.discover(table, resamples=1))
    assert "known" in words
    assert "bmi" in dagkit.discover(table, dagkit.parse(first_line(words)), resamples=1).graph


def test_rival_questions_are_settled_by_naming_one():
    one, other = dagkit.parse(UNSURE), dagkit.parse(UNSURE).asking(treatment="bmi")
    assert "treatment" in advice(lambda: dagkit.compare(one, other))
    assert str(dagkit.compare(one, other, treatment="x"))
