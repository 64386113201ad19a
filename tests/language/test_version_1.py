"""A file that a release could open must open, whole, in every later one."""

from pathlib import Path

import dagkit

AD = "ad spend (€)"
MODEL = dagkit.read(Path(__file__).with_name("version-1.dag"))


def test_the_graph_is_read_whole_and_in_order():
    nodes = ("age", "plan", "email", "größe", "intent", "mood", AD, "2nd.visit", "treatment", 'a "b" \\ #c')
    assert MODEL.graph.nodes == nodes
    assert MODEL.graph.arrows == (
        *(("age", "email"), ("age", "größe"), ("plan", "email"), ("plan", "größe")),
        *(("intent", "email"), ("mood", "email"), (AD, "email"), ("email", "größe")),
        *(("plan", "treatment"), (AD, "größe"), ("mood", "größe"), ("age", "2nd.visit")),
    )
    assert MODEL.graph.links == (("age", "größe"), ("2nd.visit", "größe"), ("intent", "mood"))


def test_every_statement_keeps_its_meaning():
    assert (MODEL.treatments, MODEL.outcomes) == (("email", AD), ("größe",))
    assert MODEL.unobserved == ("intent", "mood", "2nd.visit")
    assert (MODEL.adjust, MODEL.selected) == (("age", "plan"), ("treatment", "plan"))
    assert (MODEL.cluster, MODEL.unit, MODEL.time) == ("household", "customer id", "week")
    assert MODEL.spillover == ("North", "South East", "West")
    assert dagkit.parse("a -> b\nadjust:").adjust == ()


def test_every_attribute_keeps_its_meaning():
    blank = vars(MODEL.about("treatment"))
    assert {
        node: {key: value for key, value in vars(about).items() if value != blank[key]}
        for node, about in MODEL.attributes.items()
    } == {
        "email": {"label": 'Loyalty "plus" email', "treated": "sent", "history": ("any 4", "count 26 max 4")},
        AD: {"history": ("none",), "columns": ("spend eur",), "pos": (-1, 0.002)},
        "age": {"columns": ("age", "age squared"), "type": "number", "cost": 0},
        "plan": {"cost": 1.5, "type": "category", "pos": (0.5, 2)},
        "intent": {"varies": True},
    }


def bracketed(equation):
    """With every grouping written out, so that a change of precedence shows."""
    stack = []
    for kind, text, takes, labels in equation.steps:
        operands = [stack.pop() for _ in range(takes)][::-1]
        operands = [f"{label}={value}" for label, value in zip(labels, operands, strict=False)] or operands
        stack.append(f"({text} {' '.join(operands)})" if takes else f"'{text}'" if kind == "label" else text)
    return stack.pop()


def test_every_equation_keeps_its_meaning():
    assert {node: bracketed(equation) for node, equation in MODEL.equations.items()} == {
        "intent": "(normal 0 1)",
        "mood": "(uniform (neg 1) 1)",
        "age": "(+ (round (clip (gamma 9 5) 18 9e1)) (floor (lognormal 0 .5)))",
        "plan": "(categorical free=6 pro plus=3)",
        AD: "(* (poisson (max 1 2 (min 3 4))) (categorical 1 1))",
        "2nd.visit": "(or (or (< age (neg 1)) (and (<= age 20) (not (> age 30)))) "
        "(!= (>= age 65) (== age 70)))",
        "treatment": "(!= plan 'free')",
        "email": "(bernoulli (logistic (+ (+ (- intent (/ (neg mood) 2)) (== plan 'pro plus')) "
        f"(sqrt (abs {AD})))))",
        "größe": f"(+ (if email (exp (neg (^ age 2))) (log (^ age 0.5))) (* (sin mood) (cos {AD})))",
    }


def test_words_and_signs_of_later_versions_are_still_names_and_arithmetic():
    model = dagkit.parse(
        "“dagify(” -> weight, count --> draft\ncount\ndraft = weight--count\ncluster: weight"
    )
    assert model.graph.nodes == ("dagify(", "weight", "count", "draft")
    assert (model.weight, model.count, model.draft, model.graph.undirected) == (None, None, (), ())
    assert bracketed(model.equations["draft"]) == "(- weight (neg count))"
