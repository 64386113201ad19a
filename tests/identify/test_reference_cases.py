import json

from dagkit.api import queries
from dagkit.language.reading import parse


def as_sets(lists):
    return sorted(sorted(each) for each in lists)


def answers(case):
    """What dagkit says, in the shape of the case."""
    model = parse(case["dag"])
    canonical = queries.adjustment_set(model, "canonical")
    said = {
        "minimal_sets": as_sets(queries.adjustment_sets(model)),
        "canonical_set": None if canonical is None else sorted(canonical),
        "checks": [c | {"valid": queries.is_adjustment_set(model, c["set"])} for c in case["checks"]],
        "separations": [
            s | {"separated": queries.d_separated(model, s["x"], s["y"], s["given"])}
            for s in case["separations"]
        ],
    }
    if case["direct_sets"] is not None:
        said["direct_sets"] = as_sets(queries.adjustment_sets(model, "direct"))
    if case["instruments"] is not None:
        said["ancestral_instruments"] = sorted(each.name for each in queries.instruments(model))
        said["instrument_checks"] = [
            c | {"valid": queries.is_instrument(model, c["z"], c["given"])} for c in case["instrument_checks"]
        ]
    return said


def test_all_300_reference_cases(shared):
    lines = (shared / "reference" / "graph_cases.jsonl").read_text().splitlines()
    assert len(lines) == 300
    for case in map(json.loads, lines):
        for field, said in answers(case).items():
            expected = case[field]
            if field.endswith("_sets"):
                expected = as_sets(expected)
            elif field in ("canonical_set", "ancestral_instruments") and expected:
                expected = sorted(expected)
            assert said == expected, (case["id"], field)
