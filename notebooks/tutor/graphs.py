"""Exercises whose answer is a graph, or a part of one."""

from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import dagkit
from dagkit.findings import Finding, did_you_mean, ticked
from tutor.replies import Exercises, Reply, Unreadable, names, retold, right, wrong

if TYPE_CHECKING:
    import pandas as pd

# Each arrow of the app team's story, with the words that it comes from.
_STORY = {
    ("poster", "app"): "people who saw a poster are likelier to install the app",
    ("tenure", "app"): "long-standing customers are likelier to install the app",
    ("tenure", "spend"): "long-standing customers spend more, app or no app",
    ("app", "visits"): "the app brings people to the shop more often",
    ("visits", "spend"): "more visits mean more spend",
}


def app_graph() -> dagkit.Model:
    """The graph as the app team tells it."""
    return dagkit.build(list(_STORY), treatment="app", outcome="spend")


def app_customers() -> "pd.DataFrame":
    """Customers from a world with one arrow that the team forgot."""
    equations = {
        "poster": "bernoulli(0.5)",
        "tenure": "poisson(3)",
        "app": "bernoulli(logistic(-2.5 + 1.5*poster + 0.5*tenure))",
        "visits": "poisson(1 + 2*app + tenure)",
        "spend": "round(20 + 3*visits + 2*tenure + normal(0, 5))",
    }
    world = dagkit.with_equations(app_graph().with_arrows(("tenure", "visits")), equations)
    return dagkit.simulate(world, 5000)


def coupon_graph() -> dagkit.Model:
    return dagkit.parse("""
        treatment: coupon; outcome: spend
        season, loyalty -> coupon, spend
        coupon -> visits -> spend
        coupon -> survey <- spend
        income -> spend
        season = bernoulli(0.5); loyalty = normal(0, 1); income = normal(0, 1)
        coupon = bernoulli(logistic(-0.5 + season + loyalty))
        visits = poisson(3 + 2*coupon)
        spend = 30 + 3*visits + 8*season + 6*loyalty + 10*income + normal(0, 4)
        survey = bernoulli(logistic(-1 + 2*coupon + 0.2*(spend - 45)))
    """)


def _parsed(answer: Any) -> dagkit.Model:
    if isinstance(answer, dagkit.Model):
        return answer
    if not isinstance(answer, str):
        raise Unreadable("Write the graph as text between the triple quotes, one arrow to a line.")
    return dagkit.parse(answer)


def _about_the_app(answer: Any) -> dagkit.Model:
    """The learner's graph, if it has the story's names and all of its arrows."""
    model, known = _parsed(answer), app_graph().graph.nodes
    for node in model.graph.nodes:
        if node not in known:
            advice = did_you_mean(node, known) or f"it has {ticked(known)}."
            raise Unreadable(f"`{node}` is not in the story: {advice}")
    for (cause, effect), words in _STORY.items():
        if (effect, cause) in model.graph.arrows:
            raise Unreadable(f"`{effect} -> {cause}` is backwards. An arrow starts at the cause: {words}.")
    for arrow, words in _STORY.items():
        if arrow not in model.graph.arrows:
            raise Unreadable(f"An arrow is missing. The team says that {words}.")
    return model.asking(treatment="app", outcome="spend")


def _additions(model: dagkit.Model) -> dict[str, dagkit.Model]:
    """Each edge that the story lacks, with the graph that is left without it."""
    arrows = {
        f"{a} -> {b}": model.without_arrows((a, b)) for a, b in model.graph.arrows if (a, b) not in _STORY
    }
    return arrows | {f"{a} <-> {b}": model.without_links((a, b)) for a, b in model.graph.links}


def _story(answer: Any) -> Reply:
    model = _about_the_app(answer)
    picture = dagkit.draw(model, verdict=False).svg
    for edge in _additions(model):
        cause, sign, effect = edge.split()
        if sign == "->" and effect in app_graph().graph.descendants([cause]):
            why = f"`{cause}` already reaches `{effect}` by other arrows. Yours adds a second, direct way"
            return wrong(f"Drop `{edge}`. {why}, which the story does not tell of.", picture)
        return wrong(f"Drop `{edge}`. Nothing in the story says so.", picture)
    return right("That is the team's story, arrow for arrow.", picture)


def _unrelated(answer: Any) -> Reply:
    model = app_graph()
    pair = model.known(names(answer))
    if len(pair) != 2:
        return wrong('Name two different variables, such as `["app", "spend"]`.')
    if path := dagkit.open_path(model, *pair):
        return wrong(f"The graph expects {ticked(pair)} to move together, along the open path `{path}`.")
    return right(f"Every path between {ticked(pair)} meets a collider, which keeps it closed.")


@cache
def _customers() -> "pd.DataFrame":
    return app_customers()


def _contradictions(model: dagkit.Model) -> list[Finding]:
    findings = dagkit.check(model, data=_customers()).findings
    return [finding for finding in findings if finding.code == "contradicted-by-data"]


def _repair(answer: Any) -> Reply:
    if not isinstance(answer, str) or not answer.strip():
        raise Unreadable('Give the arrow in quotes, such as `"this -> that"`.')
    model = _about_the_app(f"{app_graph()}\n{answer}")
    added = _additions(model)
    if not added:
        return wrong("That adds no arrow to the graph. Look at the two variables in the claim that fails.")
    if failed := _contradictions(model):
        claim = failed[0].message.partition(" (")[0]  # without the statistics
        return wrong(f"A claim still fails with {ticked(added)} added: {claim}.")
    for edge, without in added.items():
        if not _contradictions(without):
            return wrong(f"The data agree now, but they also do without `{edge}`. Add only what is needed.")
    praise = f"With {ticked(added)}, the data contradict nothing."
    if model.graph.links:
        praise += " A direct arrow would fit as well: the data cannot tell it from a hidden common cause."
    else:
        praise += " The team forgot that long-standing customers visit more, app or no app."
    return right(praise, dagkit.draw(model, verdict=False).svg)


def _own_graph(answer: Any) -> Reply:
    model = _parsed(answer)
    if not (model.treatments and model.outcomes):
        return wrong("Say what you are asking, with a `treatment:` line and an `outcome:` line.")
    picture = dagkit.draw(model).svg
    if not set(model.outcomes) & model.graph.descendants(model.treatments):
        return wrong("No arrows lead from your treatment to your outcome, so the graph rules out any effect.")
    controls = dagkit.adjustment_set(model, "minimal")
    if controls:
        verdict = f"If your graph is right, hold {ticked(sorted(controls))} fixed."
    elif controls is None:
        verdict = "No choice of controls makes this comparison fair. Part 6 is for you."
    else:
        verdict = (
            "Your graph says that a plain comparison is fair. Was the treatment really as good as random?"
        )
    return Reply("noted", f"{verdict} Now ask a neighbour which arrow you forgot.", picture=picture)


def judge_controls(model: dagkit.Model, answer: Any) -> Reply:
    chosen = model.known(names(answer))
    errors = [f for f in dagkit.check(model, adjust=chosen).findings if f.severity == "error"]
    if errors:
        # The finding's help would give the whole answer away.
        return wrong(retold([replace(errors[0], help=None)]), dagkit.draw(model, adjust=chosen).svg)
    praise = "Every back door is closed, and the effect is left alone."
    if spare := sorted((dagkit.adjustment_set(model) or frozenset()) - set(chosen)):
        praise += f" Adding {ticked(spare)} would also cut the noise."
    return right(praise, dagkit.draw(model, adjust=chosen).svg)


EXERCISES: Exercises = {
    "3.1": _story,
    "3.2": _unrelated,
    "3.3": _repair,
    "3.4": _own_graph,
    "4.5": partial(judge_controls, coupon_graph()),
}
