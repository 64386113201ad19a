"""`check` and `estimate` take a graph to be about the same kind of table."""

import pytest

import dagkit

GRAPH = "treatment: ad; outcome: sale; unobserved: mood; age -> ad, sale; ad, mood -> sale\n"


def test_without_time_a_varying_cause_is_just_hidden():
    model = dagkit.parse(GRAPH + "mood [varies=true]")
    analysis = dagkit.estimate(model, dagkit.simulate(model, 300))

    assert dagkit.check(model).to_dict()["adjustment"]["chosen"] == ["age"]
    assert analysis.design == "rows" and analysis.headline.adjusted == ("age",)


@pytest.mark.parametrize(
    ("lines", "missing"),
    [('ad [history="any 4"]; unit: customer', "`time:`"), ("mood [varies=true]; time: week", "`unit:`")],
)
def test_half_a_panel_of_customers_is_refused_alike(lines, missing):
    model = dagkit.parse(GRAPH + lines)
    with pytest.raises(dagkit.InputError, match=f"has no {missing}") as checked:
        dagkit.check(model)
    with pytest.raises(dagkit.InputError) as estimated:
        dagkit.estimate(model, "unread.csv")

    assert str(checked.value) == str(estimated.value)
