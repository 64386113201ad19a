"""What the Python functions return, as a script would compare, store and print it."""

import json
import pickle

import pytest

import dagkit


@pytest.fixture(scope="module")
def analysis():
    return dagkit.estimate(*dagkit.example(), assume_no="intent")


def test_roles_are_strings_that_know_their_path():
    model = dagkit.from_gallery("corrib")
    roles = dagkit.roles(model)

    assert json.loads(json.dumps(roles)) == dagkit.check(model).to_dict()["roles"]
    assert ", ".join(sorted(roles["intent"])) == "confounder, unobserved"
    assert pickle.loads(pickle.dumps(roles))["opened"][0].path == "email -> opened -> spend"


def test_a_model_takes_no_new_attribute_and_survives_a_pickle():
    model = dagkit.from_gallery("corrib")
    with pytest.raises(AttributeError):
        model.treatment = "boxes"

    assert {pickle.loads(pickle.dumps(model)), dagkit.parse(str(model))} == {model}


def test_results_can_be_sent_to_another_process(analysis):
    for result in (analysis, dagkit.check(analysis.model, adjust="opened", show="all")):
        shown = repr(result)
        assert repr(pickle.loads(pickle.dumps(result))) == shown


def test_tables_show_only_their_names(analysis):
    shown = repr(analysis["psm"].tables)
    assert "pairs" in shown and len(shown) < 100


def test_a_graph_with_no_arrows_is_told_which_to_add():
    with pytest.raises(dagkit.InputError, match="add the line `tv -> sales`"):
        dagkit.parse("treatment: tv; outcome: sales")
