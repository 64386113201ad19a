import json

import pytest
from click.testing import CliRunner

import dagkit
from dagkit.cli import main
from dagkit.identify.plan import make_plan
from dagkit.identify.strategies import Adjustment, Direct, FrontDoor, Instruments
from dagkit.language import gallery
from dagkit.lessons import codes, explain

CORRIB = dagkit.parse(gallery.text("corrib"))


def ask(graph):
    return dagkit.parse(f"treatment: X\noutcome: Y\n{graph}")


def errors(plan):
    return [(each.code, each.nodes, each.path) for each in plan.findings if each.severity == "error"]


def test_corrib_has_an_instrument_and_no_adjustment_set():
    plan = make_plan(CORRIB)
    assert (plan.adjustment, plan.findings) == (None, ())
    assert plan.instruments == Instruments(("slot",), (), ("boxes", "newsletter"))
    said = json.loads(json.dumps(plan.to_dict("all"), allow_nan=False))
    assert said["identified"] and said["worth_measuring"] == ["intent"]
    assert said["instruments"] == [{"name": "slot", "given": []}]
    roles = [said["roles"][node] for node in ("boxes", "opened", "review", "slot")]
    assert roles == [["confounder"], ["mediator"], ["collider"], ["instrument"]]


def test_assuming_no_intent_allows_adjustment():
    plan = make_plan(CORRIB, "intent")
    assert plan.assumes == ("no intent",) and plan.adjustment is None
    assert plan.assumed.adjustment == Adjustment(("boxes", "newsletter"))
    assert plan.assumed.direct == Direct(("opened",), ("boxes", "newsletter"), splits=True)
    assert plan.assumed.left_out["opened"] == "carries part of the effect: email -> opened -> spend"


@pytest.mark.parametrize("assume_no", [(), "intent"])
@pytest.mark.parametrize(
    ("question", "error"),
    [
        ({"adjust": "opened"}, ("adjusts-mediator", ("opened",), "email -> opened -> spend")),
        ({"adjust": "review"}, ("adjusts-collider", ("review",), "email -> review <- spend")),
        ({"selected": "review"}, ("selection-bias", ("review",), "email -> review <- spend")),
    ],
)
def test_corrib_refuses_a_mediator_a_collider_and_a_biasing_filter(question, error, assume_no):
    assert errors(make_plan(CORRIB.asking(**question), assume_no))[0] == error


def test_controls_that_are_valid_only_under_an_assumption_need_it():
    model = CORRIB.asking(adjust=["boxes", "newsletter", "slot"])
    assert errors(make_plan(model)) == [("open-backdoor", ("intent",), "email <- intent -> spend")]
    plan = make_plan(model, "intent")
    assert errors(plan) == [] and set(plan.assumed.adjustment.nodes) == {"boxes", "newsletter", "slot"}


def test_the_advice_is_a_valid_set_and_points_at_the_name():
    (finding,) = make_plan(ask("C -> X, Y; X -> M -> Y\nadjust: C, M")).findings
    assert finding.help == "drop `M`: write `adjust: C`"
    assert (finding.span.line, finding.span.column) == (4, 12)


def test_a_confounder_that_works_through_a_node_assumed_away_stays_a_confounder():
    plan = make_plan(ask("C -> X, U; U -> X, Y; X -> Y; unobserved: U"), "U")
    assert plan.assumed.adjustment == Adjustment(("C",)) and plan.assumed.instruments is None


def test_a_link_can_be_assumed_away_and_an_observed_node_cannot():
    plan = make_plan(ask("X -> Y; X <-> Y"), "Y<->X")
    assert not plan.identified and errors(plan) == [] and plan.assumed.adjustment == Adjustment(())
    with pytest.raises(dagkit.InputError, match="`boxes` is observed"):
        make_plan(CORRIB, "boxes")
    with pytest.raises(dagkit.InputError, match="did you mean `intent`"):
        make_plan(CORRIB, "intnet")


def test_one_hidden_node_is_worth_measuring_when_it_closes_every_path():
    model = ask("X -> Y; A, B -> U -> X; A, B -> Y; unobserved: A, B, U")
    assert make_plan(model).worth_measuring.names == ("U",)


@pytest.mark.parametrize(
    "graph",
    ["Z -> X -> Y; X <-> Y; X -> S", "Z -> X -> Y; X <-> Y; Z -> S <-> Y", "X -> M -> Y; X <-> Y; M -> S"],
)
def test_a_filter_can_spoil_an_instrument_or_a_front_door(graph):
    assert make_plan(ask(graph)).estimable
    plan = make_plan(ask(f"{graph}; selected: S"))
    assert not plan.estimable and [error[:2] for error in errors(plan)] == [("selection-bias", ("S",))]


def test_a_filter_opens_a_collider_but_closes_no_back_door():
    assert dagkit.adjustment_set(ask("X -> Y; X <-> S <- B -> Y; selected: S"), "minimal") == {"B"}
    assert dagkit.adjustment_set(ask("X -> Y; S -> X, Y; selected: S")) == {"S"}
    assert dagkit.adjustment_set(ask("X -> Y; S -> Y; selected: S")) == set()


def test_no_estimator_is_not_impossible():
    plan = make_plan(dagkit.parse(explain("no-estimator").graph))
    assert plan.identified and not plan.estimable and plan.formula
    assert not make_plan(ask("X -> Y; X <-> Y")).identified


def test_instruments_that_point_at_the_treatment_are_used_together():
    assert make_plan(ask("A -> B -> X; C -> X -> Y; X <-> Y")).instruments.names == ("B", "C")
    assert make_plan(ask("A -> B -> H -> X -> Y; X <-> Y; unobserved: H")).instruments.names == ("B",)


@pytest.mark.parametrize(
    ("graph", "condition", "path"),
    [
        ("Z -> X, Y", "exclusion", "Z -> Y"),
        ("Z -> X; Z <-> Y", "independence", "Z <-> Y"),
        ("Z", "relevance", "None"),
    ],
)
def test_a_rejected_instrument_names_the_condition_it_fails(graph, condition, path):
    rejection = dagkit.why_not_instrument(ask(f"X -> Y; X <-> Y; {graph}"), "Z")
    assert (rejection.condition, str(rejection.path)) == (condition, path)


@pytest.mark.parametrize(("last", "door"), [("", FrontDoor(("v999",))), ("; v999 <-> Y", None)])
def test_a_hidden_cause_of_the_outcome_undoes_a_long_linked_chain_of_mediators(last, door):
    chain = " -> ".join(["X", *(f"v{i}" for i in range(1, 1000)), "Y"])
    links = "; ".join(f"v{i} <-> v{i + 1}" for i in range(1, 999))
    found = make_plan(ask(f"{chain}; X <-> Y; {links}{last}")).front_door
    assert found == door


def test_a_front_door_may_need_a_control():
    assert make_plan(ask("X -> M -> Y; X <-> Y; C -> X, M")).front_door == FrontDoor(("M",), ("C",))


@pytest.mark.parametrize(
    ("graph", "kind"),
    [
        ("X -> Y; Z -> X, Y", "confounder"),
        ("X -> Y; Z -> X; Z <-> Y", "confounder"),
        ("X -> Y; X <-> Z <-> Y", "m-bias"),
        ("X -> Y; Z -> Y", "gains-precision"),
        ("X -> Y; Z -> X", "loses-precision"),
        ("X -> Y; Z -> X; X <-> Y", "amplifies-bias"),
        ("X -> Z -> Y", "overcontrol"),
        ("X -> M -> Y; M -> Z", "below-mediator"),
        ("X -> M -> Y; Z -> M", "gains-precision"),
        ("X -> Y, Z", "loses-precision"),
        ("X -> Y, Z; Z <-> Y", "collider"),
        ("X -> Y, Z; Y -> Z", "collider"),
        ("X -> Y -> Z", "below-outcome"),
        ("X -> Y; X <-> Z <- B -> Y", "closed-collider"),
        ("X -> Y; U -> X, Y, Z; unobserved: U", "proxy"),
    ],
)
def test_good_neutral_and_bad_controls(graph, kind):
    assert dagkit.controls(ask(graph))["Z"].kind == kind


@pytest.mark.parametrize(
    ("code", "options"),
    [
        *((f"adjusts-{what}", {}) for what in ("mediator", "collider", "outcome", "treatment", "unobserved")),
        *((code, {}) for code in ("adjusts-instrument", "open-backdoor", "selection-bias", "selected-rows")),
        *((code, {}) for code in ("not-identified", "no-estimator", "no-causal-path")),
        ("open-mediator", {"effect": "direct"}),
        ("no-set-within-limits", {"allow": "newsletter"}),
    ],
)
def test_a_lessons_graph_shows_its_finding(code, options):
    assert make_plan(dagkit.parse(explain(code).graph), **options).findings[0].code == code


def test_every_lesson_has_a_title_and_a_graph_that_parses():
    for lesson in map(explain, codes()):
        assert lesson.markdown.startswith("# ") and lesson.paragraphs, lesson.code
        assert dagkit.parse(lesson.graph).graph.nodes, lesson.code


def test_explain_takes_a_pasted_code_and_suggests_a_near_one():
    def run(*words):
        return CliRunner().invoke(main, ["explain", *words])

    assert "email, spend -> review" in run("error[adjusts-collider]:").stdout
    assert "open-backdoor" in run().stdout
    missed = run("adjust-colider")
    assert missed.exit_code == 2 and "did you mean `adjusts-collider`?" in missed.stderr
