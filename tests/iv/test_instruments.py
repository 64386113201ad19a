import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

import dagkit
import real_studies
from corrib_tables import UNBALANCED
from dagkit.simulation.examples import corrib

CONTROLS = "exper, expersq, black, south, smsa, smsa66, region66"
SIMPLE = "treatment: x; outcome: y; z -> x -> y; x <-> y"
CORRIB = """treatment: email; outcome: spend
    boxes, newsletter -> email, spend; slot -> email -> spend; email <-> spend"""


def iv(graph, table, **options):
    return dagkit.estimate(dagkit.parse(graph), table, "iv", **options)["iv"]


def codes(estimate):
    return {finding.code for finding in estimate.findings}


def drawn(rows=2_000, strength=1.0):
    z, w, u, e = np.random.default_rng(1).normal(size=(4, rows))
    x = strength * (z + w) + u
    return pd.DataFrame({"z": z, "w": w, "x": x, "y": 2 * x + u + e})


def card(name, extra="", **options):
    entry = real_studies.FIGURES[name]
    instruments = ", ".join(entry["spec"]["instruments"])
    graph = f"""treatment: educ; outcome: lwage; region66 [type=category]; {extra}
        {CONTROLS} -> {instruments}, educ, lwage; {instruments} -> educ -> lwage; educ <-> lwage"""
    return entry, iv(graph, real_studies.card(), terms="linear", **options)


@pytest.mark.parametrize("name", ["card_2sls_nearc4", "card_2sls_nearc4_nearc2", "card_2sls_nearc2"])
def test_card_agrees_with_ivreg_and_ivmodels(name):
    (entry, found), clustered = card(name), card(name, "cluster: region66")[1]
    details, classical = found.details, found.details["classical"]
    ours = {
        "se_classical": classical["se"],
        "se_cluster_region66": clustered.se,
        "first_stage_coefficients": {
            stage["instrument"]: stage["first_stage"] for stage in details["stages"]
        },
        "first_stage_f_classical": classical["first_stage_f"],
        "first_stage_f_hc1": details["first_stage_f"],
        "first_stage_f_cluster_region66": clustered.details["first_stage_f"],
        "anderson_rubin_95_hc1": np.array(found.intervals),
        "anderson_rubin_95_classical": np.array(classical["anderson_rubin"]),
        "gmm_two_step_estimate": (details["overidentification"] or {}).get("gmm_effect"),
        "n": 3010,
    }
    ours = classical | (details["overidentification"] or {}) | ours
    assert (found.effect, found.se) == pytest.approx((entry["estimate"], entry["se"]), rel=1e-6)
    for key, value in entry["diagnostics"].items():
        assert ours[key] == pytest.approx(
            np.array(value, float) if isinstance(value, list) else value, rel=1e-6
        )
    assert "weak-instrument" in codes(found)
    json.dumps(found.to_dict(), allow_nan=False)


def test_liml_agrees_with_linearmodels():
    entry, found = card("card_liml_nearc4_nearc2", liml=True)
    ours = found.effect, found.details["classical"]["se"], found.details["kappa"], found.se
    assert ours == pytest.approx((entry["estimate"], entry["se"], *entry["diagnostics"].values()), rel=1e-6)


def test_a_fair_slot_is_balanced():
    found = iv(CORRIB, corrib.table())
    assert (found.effect, found.estimand, codes(found)) == (pytest.approx(5), "LATE", set())
    assert {test["y"] for test in found.details["instrument_balance"]} == {"boxes", "newsletter"}


def test_an_unfair_slot_is_caught():
    found = iv(CORRIB, corrib.table(cells=UNBALANCED))
    details = found.details
    assert (found.effect, details["reduced_form"], details["first_stage"]) == pytest.approx((5, 2.8, 0.56))
    assert details["first_stage_f"] == pytest.approx(4851, abs=1)
    assert details["shares"] == pytest.approx(
        {"compliers": 0.56, "always_takers": 0.12, "never_takers": 0.32}
    )
    assert codes(found) == {"instrument-imbalance"}


def test_shares_do_not_depend_on_which_way_the_instrument_is_coded():
    table = corrib.table()
    flipped = table.assign(slot=np.where(table.slot, "early", "late"))
    assert iv(CORRIB, flipped).details["shares"] == pytest.approx(iv(CORRIB, table).details["shares"])


def test_an_instrument_gets_the_control_that_it_needs():
    a, b, c = np.array(list(product([-1, 1], repeat=3))).T
    table = pd.DataFrame({"w": a, "z": a + b, "x": a + b + c, "y": 2 * (a + b + c) + 3 * a + c})
    found = iv(SIMPLE + "; w -> z, y", table)
    assert (found.effect, found.adjusted) == (pytest.approx(2), ("w",))


@pytest.mark.parametrize("instruments", [(), ("z",)])
def test_the_stages_have_an_intercept(instruments):
    a, b, c = np.array(list(product([-1, 1], repeat=3))).T
    table = pd.DataFrame({"z": 2 + a, "w": 2 + b, "x": 9 + a + b + c, "y": 10 + 4 * (9 + a + b + c) + 2 * c})
    assert iv(SIMPLE + "; w -> x", table, instruments=instruments).effect == pytest.approx(4)


def test_a_category_is_the_same_instrument_as_its_indicators():
    table = drawn()
    level = np.digitize(table.z, [-0.5, 0.5])
    one = iv(SIMPLE, table.assign(z=np.array(["dawn", "noon", "dusk"])[level]))
    two = iv(SIMPLE + "; w -> x", table.assign(z=level == 1, w=level == 2))
    assert (one.effect, one.se, one.low) == pytest.approx((two.effect, two.se, two.low))


def test_a_curved_control_is_learned():
    w, a, u, e = np.random.default_rng(2).normal(size=(4, 3_000))
    table = pd.DataFrame({"w": w, "z": w**2 + a, "x": w**2 + a + u})
    table["y"] = 2 * table.x + 3 * w**2 + u + e
    learned, straight = (iv(SIMPLE + "; w -> z, y", table, terms=terms) for terms in ("auto", "linear"))
    assert abs(learned.effect - 2) < 3 * learned.se < 0.1
    assert straight.low > 3


def test_instruments_that_disagree_are_named():
    table = drawn()
    assert codes(iv(SIMPLE + "; w -> x", table.assign(y=table.y + table.w))) == {"instruments-disagree"}
    weak = drawn(strength=0.1)
    with pytest.raises(dagkit.DagkitError, match="no effect fits them all"):
        iv(SIMPLE + "; w -> x", weak.assign(y=weak.y + weak.w - weak.z))


def test_a_set_that_chance_could_have_emptied_is_widened_and_not_refused():
    table = drawn(strength=0.1)
    tilted = (table.assign(y=table.y + tilt * (table.w - table.z)) for tilt in np.arange(0, 0.3, 0.01))
    found = next(each for t in tilted if not (each := iv(SIMPLE + "; w -> x", t)).details["anderson_rubin"])
    assert -np.inf < found.low < 2 < found.high < np.inf
    assert "instruments-disagree" in codes(found)


def test_a_useless_instrument_leaves_the_effect_unbounded():
    found = iv(SIMPLE, drawn(strength=0))
    assert (found.to_dict()["low"], found.to_dict()["high"]) == (None, None)
    assert "no bound" in found.findings[0].message


@pytest.mark.parametrize(
    ("graph", "change"),
    [
        (SIMPLE, lambda t: t.assign(z=1)),
        (SIMPLE, lambda t: t.assign(z=t.index == 7)),
        (SIMPLE + "; cluster: g", lambda t: t.assign(g=t.index % 20, z=t.index % 20 == 7)),
        (SIMPLE + "; w -> z, y", lambda t: t.assign(z=3 * t.w + 1e9)),
    ],
)
def test_an_instrument_that_hardly_varies_is_refused(graph, change):
    with pytest.raises(dagkit.DagkitError, match="`z`"):
        iv(graph, change(drawn()))


def test_perfect_compliance_and_a_noiseless_outcome_give_numbers():
    table = drawn()
    complied = iv(SIMPLE, table.assign(z=table.x))
    assert complied.details["first_stage_f"] == np.inf
    assert complied.effect == pytest.approx(np.polyfit(table.x, table.y, 1)[0])
    weak = drawn(strength=0.1)
    exact = iv(SIMPLE + "; w -> x", weak.assign(y=3 * weak.x))
    assert (exact.low, exact.effect, exact.high) == pytest.approx((3, 3, 3))


def test_units_origins_and_a_repeated_instrument_change_nothing():
    table = drawn(strength=0.1)
    plain = iv(SIMPLE, table)
    moved = iv(SIMPLE + "; w -> x", table.assign(z=table.z * 1e4 + 1e9, w=table.z, y=table.y * 1e-6))
    assert np.array([moved.effect, moved.low, moved.high]) * 1e6 == pytest.approx(
        [plain.effect, plain.low, plain.high]
    )
