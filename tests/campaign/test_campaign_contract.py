"""What every campaign method must do. A new row in the table of methods is tested here unasked."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import dagkit
from dagkit.designs.registry import METHODS
from dagkit.identify.campaign import CampaignPlan

pytestmark = pytest.mark.parametrize("method", [m.name for m in METHODS.values() if m.design == "campaign"])


def ends(analysis):
    return [analysis.headline.effect, analysis.headline.low, analysis.headline.high]


def test_a_known_effect_comes_back(regional, long, method):
    analysis = dagkit.estimate(regional, long, method, margin=0.5, cost=100)
    found = analysis.headline

    assert 0 < found.low < 200 < found.high
    assert found.effect == pytest.approx(200, rel=0.1)
    assert found.details["series"]["cumulative"][-1] == pytest.approx(14 * found.effect)
    assert analysis.decision.totals[0].net == pytest.approx(14 * found.effect * 0.5 - 100)
    assert isinstance(analysis.plan, CampaignPlan)
    assert found.procedure.references and found.procedure.own


def test_row_order_units_and_codings_do_not_matter(regional, long, method):
    recoded = long.sample(frac=1, random_state=0).set_axis(np.arange(len(long)) // 2)
    recoded["sales"] *= 1e8
    recoded["tv"] = recoded["tv"].map({0: "no", 1: "yes"})
    recoded["city"] = recoded["city"].map(dict(zip("ABCDEFGHIJ", "zyxwvutsrq", strict=True)))

    expected = np.multiply(1e8, ends(dagkit.estimate(regional, long, method)))
    assert ends(dagkit.estimate(regional, recoded, method)) == pytest.approx(expected, rel=1e-6)


def test_the_input_is_untouched_and_columns_outside_the_graph_change_nothing(regional, long, method):
    before = long.copy()
    expected = json.dumps(dagkit.estimate(regional, long, method).to_dict(), allow_nan=False)
    pd.testing.assert_frame_equal(long, before)

    long.insert(0, "kind", np.resize(["item", "subtotal", "Total"], len(long)))
    idle = long.assign(store=long.index % 7, weight=np.nan, season=9_999_999)
    assert json.dumps(dagkit.estimate(regional, idle, method).to_dict()) == expected


def test_a_result_pickles_with_its_tables_and_charts(regional, long, method):
    analysis = dagkit.estimate(regional, long, method, cost=100)
    copy = pickle.loads(pickle.dumps(analysis))

    assert copy.to_dict() == analysis.to_dict() and repr(copy) == repr(analysis)
    for name in analysis.headline.tables:
        pd.testing.assert_frame_equal(copy.table(name), analysis.table(name))
    assert copy.plot("gap").axes
