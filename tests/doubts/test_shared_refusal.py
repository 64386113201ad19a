import pytest

import dagkit


def test_a_refusal_that_every_direction_shares_blames_none():
    graph = "treatment: t; outcome: y; m, t -> y\n"
    table = dagkit.simulate(dagkit.parse(graph + "m -> t"), 200).assign(t=lambda table: table["t"] > 0)
    with pytest.raises(dagkit.Refusal) as raised:
        dagkit.estimate(dagkit.parse(graph + "m -- t"), table, measure="odds-ratio")
    assert raised.value.findings[0].code == "no-ratio" and "->" not in str(raised.value)
