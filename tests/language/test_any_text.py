import random

import pytest


@pytest.mark.parametrize(
    "syntax", ["dag", "equation", "dagitty", "dot", "legacy", "bif", "graphml", "gml", "dagify", "mermaid"]
)
def test_any_text_gives_an_error_or_a_model_that_can_be_written_read_and_edited(fuzz, syntax):
    rng = random.Random(0)
    models = sum(fuzz.check(fuzz.mutated(fuzz.SEEDS[syntax], rng), rng) for _ in range(120))

    assert 10 < models < 120


def test_a_run_of_edits_gives_the_edited_model_and_keeps_every_comment(fuzz):
    assert len(fuzz.comments(fuzz.DAG)) == 8
    for seed in range(25):
        fuzz.check_edits(fuzz.DAG, random.Random(seed), edits=12)
