"""What a lifetime-value result claims, in its decision and in its opening sentence."""

import pytest

from dagkit.designs.lifetime.diagnostics import Valuation
from lifetime.customer_data import HIDDEN, run, table

TABLE = table(500, 16, baseline=-1.0)


def test_the_decision_prices_todays_policy_against_no_contact():
    analysis = run(TABLE, worth=50, margin=0.4, cost=0.5)
    decision, gain = analysis.decision, analysis.get(Valuation).today.against_none

    assert decision.totals[0].net == pytest.approx(gain.mean)
    assert decision.totals[0].low * 20 - decision.prices.cost == pytest.approx(gain.low)
    assert decision.verdict == "pays"


def test_the_opening_sentence_states_what_the_table_cannot_show():
    data = TABLE.query("customer > 10 or week < '2025-03-01'").assign(store=lambda d: d["customer"] % 40)

    opening = " ".join(repr(run(data, HIDDEN + "cluster: store", calendar="none")).split("\n\n")[0].split())

    for words in ("does not change over time", "only that week", "normal", "season", "stop early", "`store`"):
        assert words in opening
