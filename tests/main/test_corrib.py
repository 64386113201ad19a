"""The two worked examples, from graph and table to figures."""

import pytest

import dagkit
from corrib_tables import UNBALANCED
from dagkit.simulation.examples import corrib, free_shipping


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("terms", ["auto", "linear"])
def test_corrib_gives_28_7_and_5_in_any_row_order(seed, terms):
    model, table = dagkit.example("corrib", seed)
    analysis = dagkit.estimate(model, table, assume_no="intent", terms=terms)

    assert [analysis[name].effect for name in ("naive", "psm", "iv")] == pytest.approx([28, 7, 5], abs=1e-8)
    assert analysis.headline is analysis["iv"]
    assert (analysis["psm"].identified, analysis["psm"].assumes) == (False, ("no intent",))
    assert analysis["psm"].adjusted == ("boxes", "newsletter")
    assert "instrument-imbalance" not in {finding.code for finding in analysis.findings}
    assert "21.00 (75%) is selection" in " ".join(repr(analysis).split())


def test_the_second_corrib_table_has_a_strong_but_unbalanced_instrument():
    table = corrib.table(cells=UNBALANCED)
    analysis = dagkit.estimate(dagkit.example()[0], table, assume_no="intent")

    assert [analysis[name].effect for name in ("naive", "psm", "iv")] == pytest.approx([28, 7, 5], abs=1e-8)
    shown = " ".join(repr(analysis).split())
    assert "first-stage F 4,851; 56% compliers, 12% always-takers, 32% never-takers" in shown
    assert "instrument-imbalance" in {finding.code for finding in analysis.findings}


@pytest.mark.parametrize("assume_no", [(), "intent"])
@pytest.mark.parametrize(
    ("mistake", "code", "node"),
    [
        ({"adjust": ["boxes", "newsletter", "opened"]}, "adjusts-mediator", "opened"),
        ({"adjust": ["boxes", "newsletter", "review"]}, "adjusts-collider", "review"),
        ({"selected": "review"}, "selection-bias", "review"),
    ],
)
def test_a_bad_control_or_filter_is_refused_with_its_path(mistake, code, node, assume_no):
    with pytest.raises(dagkit.Refusal) as refused:
        dagkit.estimate(*dagkit.example(), assume_no=assume_no, **mistake)

    finding = next(finding for finding in refused.value.findings if finding.code == code)
    assert node in finding.nodes and node in finding.path


def test_matching_on_corrib_needs_the_assumption_spelt_out():
    with pytest.raises(dagkit.Refusal, match=r"(?s)--method iv.*--assume-no intent"):
        dagkit.estimate(*dagkit.example(), "psm")


def test_matching_recovers_the_lift_from_free_shipping_and_the_plain_comparison_does_not():
    runs = [dagkit.estimate(*dagkit.example("free-shipping", seed)) for seed in range(4)]

    assert {run.headline.method for run in runs} == {"aipw"}
    assert sum(run.headline.effect for run in runs) / 4 == pytest.approx(free_shipping.LIFT, abs=0.015)
    assert all(run["naive"].low > 2 * free_shipping.LIFT for run in runs)
