"""With straight-line terms, the numbers of Matching, MatchIt and the other established tools."""

import json

import pandas as pd
import pytest

from adjust.studies import estimate
from real_studies import FIGURES, TABLES

ROUTES = {
    "psm_all_ties": ("psm", {"residualise": False}),
    "psm_residualised": ("psm", {}),
    "psm_greedy": ("psm", {"residualise": False, "replace": False}),
    "subclassification": ("stratify", {}),
    "ols": ("regression", {"pooled": True}),
    "standardisation": ("regression", {}),
    "ipw": ("ipw", {}),
    "aipw": ("aipw", {}),
}


def comparable(entries):
    return [entry for entry in entries if entry["method"] in ROUTES and not entry["spec"].get("bias_adjust")]


@pytest.mark.parametrize("entry", comparable(FIGURES.values()), ids=lambda entry: entry["id"])
def test_estimates_errors_and_diagnostics_agree(entry):
    assert_agrees(entry, TABLES[entry["data"]]())


def test_matchits_own_lalonde_sample_agrees(shared):
    entries = json.loads((shared / "reference" / "estimates.json").read_text())["entries"]
    entries = comparable(entry for entry in entries if entry["data"] == "lalonde.csv")
    assert entries
    for entry in entries:
        assert_agrees(entry, pd.read_csv(shared / "data" / "lalonde.csv"))


def assert_agrees(entry, table):
    kind, spec = entry["method"], entry["spec"]
    method, options = ROUTES[kind]
    table = table[[spec["treatment"], spec["outcome"], *spec["covariates"]]]
    found = estimate(
        method,
        table,
        spec.get("estimand", "").lower() or None,
        treatment=spec["treatment"],
        outcome=spec["outcome"],
        categories=spec["categorical"],
        terms="linear",
        neighbours=spec.get("neighbours"),
        caliper=spec.get("caliper_sd"),
        **options,
    )
    known, details = entry["diagnostics"], found.details
    # Controls that share a score are interchangeable, and MatchIt takes them in the table's order.
    if kind != "psm_greedy" or not entry["id"].startswith("lalonde"):
        assert found.effect == pytest.approx(entry["estimate"], rel=1e-6), entry["id"]
        assert entry["se"] is None or found.se == pytest.approx(entry["se"], rel=1e-6), entry["id"]
    if "matched_links" in known:
        assert details["pairs"] == known["matched_links"] == len(found.table("pairs"))
    if "control_ess" in known:
        assert details["effective_size"]["control"] == pytest.approx(known["control_ess"], rel=1e-6)
    if "treated_kept" in known and kind == "psm_greedy":
        assert details["matched"] == {"treated": known["treated_kept"], "control": known["controls_kept"]}
    for when in ("before", "after"):
        if f"smd_{when}" in known:
            ours = {row["term"].replace(" = ", ""): row[when] for row in details["balance"]}
            assert ours == pytest.approx(known[f"smd_{when}"], rel=1e-6, abs=1e-9), entry["id"]
