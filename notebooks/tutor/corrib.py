"""Exercises on Corrib Pantry's email: the plain gap, matching, the instrument and the money."""

from functools import cache
from typing import Any

import numpy as np

import dagkit
from dagkit.results.decision import Decision
from dagkit.simulation.binding import bound
from dagkit.simulation.examples.corrib import columns
from tutor.predictions import judge_direction
from tutor.replies import Exercises, Reply, choice, judge_choice, judge_number, number, right, wrong

MARGIN = 0.4
COST = 30_000
GRAPH = dagkit.from_gallery("corrib")
_customers = cache(columns)


def analysis_at(cost: float) -> dagkit.Analysis:
    return dagkit.estimate(GRAPH, bound(GRAPH, _customers()), assume_no="intent", margin=MARGIN, cost=cost)


@cache
def _analysis() -> dagkit.Analysis:
    return analysis_at(COST)


def _decision() -> Decision:
    decision = _analysis().decision
    assert decision is not None  # a margin and a cost were given
    return decision


def _by(group: str, column: str) -> tuple[float, float]:
    """A column's mean where `group` is 0, and where it is 1."""
    groups = _customers()[group]
    without, within = np.bincount(groups, _customers()[column]) / np.bincount(groups)
    return without, within


def _guess(answer: Any) -> Reply:
    return Reply("noted", f"You say €{number(answer):,.2f}. Write it down: part 6 has the answer.")


def _plain_gap(answer: Any) -> Reply:
    others, emailed = _by("email", "spend")
    customers = _customers()
    totals = np.bincount(customers["email"], customers["spend"])
    gap = emailed - others
    slips = [
        (emailed, "That is what the emailed spent. Subtract the average of the others."),
        (others, "That is what the others spent. Subtract it from the average of the emailed."),
        (totals[1] - totals[0], "That compares totals, and the groups differ in size. Compare averages."),
        (emailed / others, "That is a ratio. Subtract, to get euros."),
        (customers["spend"].mean(), "That is the average of everyone. Split them by `email` first."),
        (
            emailed - customers["spend"].mean(),
            "That compares the emailed with everyone, themselves included.",
        ),
    ]
    praise = f"Emailed customers spent €{gap:.0f} more. But did the email cause that?"
    hint = "Subtract the first average in the table above from the second."
    return judge_number(answer, gap, praise, slips, hint, within=0.05)


def _by_band(answer: Any) -> Reply:
    customers = _customers()
    _, band = np.unique(customers["boxes"], return_inverse=True)
    arms = [customers["email"] == sent for sent in (0, 1)]
    counts = np.array([np.bincount(band[arm]) for arm in arms])
    spend = np.array([np.bincount(band[arm], customers["spend"][arm]) for arm in arms]) / counts
    gaps = spend[1] - spend[0]

    def weighted(weights: Any) -> float:
        return float((gaps * weights).sum() / weights.sum())

    truth, plain = _analysis()["psm"].effect, _analysis()["naive"].effect
    slips = [
        (gaps.mean(), "That counts the bands equally, but most emails went to the top one. Weight them."),
        (weighted(counts.sum(axis=0)), "You weighted by all customers. We are asking about the `emailed`."),
        (weighted(counts[0]), "You weighted by those who got no email. We are asking about the `emailed`."),
        (gaps.sum(), "That adds the three gaps up. Take their weighted average."),
        (truth * counts[1].sum(), "That is the total over all emails. Now divide by the number `emailed`."),
        (plain, "That is the plain gap, which mixes the bands. Start from the `gap` column."),
    ]
    praise = (
        f"Like with like, the gap is €{truth:.0f}. The other €{plain - truth:.0f} of the plain "
        f"€{plain:.0f} was a head start. You have just done matching."
    )
    hint = "Multiply each `gap` by `emailed`, add up, and divide by the sum of `emailed`."
    return judge_number(answer, truth, praise, slips, hint, within=0.05)


def _hidden_intent(answer: Any) -> Reply:
    # Corrib's truth is unknown, so the question is put to a world with the same kind of hidden cause.
    world = dagkit.parse("""
        treatment: email; outcome: spend; unobserved: intent
        boxes, intent -> email, spend; email -> spend
        boxes = poisson(3); intent = normal(0, 1)
        email = bernoulli(logistic(-2 + 0.5*boxes + intent))
        spend = 10 + 3*email + 4*boxes + 4*intent + normal(0, 3)
    """)
    row = dagkit.compare_controls(world, [["boxes"]]).to_dict()["choices"][0]
    why = (
        "Of two customers alike on paper, the keener one gets the email and would spend more anyway. "
        "The tutor simulated another shop like that."
    )
    return judge_direction(answer, row["effect"], row["truth"], row["valid"], why)


def _instrument(answer: Any) -> Reply:
    name = choice(answer, GRAPH.graph.nodes)
    if rejection := dagkit.why_not_instrument(GRAPH, name):
        path = f" (`{rejection.path}`)" if rejection.path else ""
        return wrong(f"`{name}` cannot be the instrument: {rejection.reason}{path}.")
    return right(f"`{name}` moves `email`, has no other way to `spend`, and nothing causes it but chance.")


def _wald(answer: Any) -> Reply:
    iv = _analysis()["iv"]
    emails, euros = iv.details["first_stage"], iv.details["reduced_form"]
    slips = [
        (
            euros,
            "That is the effect of the early slot. Now divide by the extra share emailed.",
        ),
        (emails, "That is the extra share emailed. Divide the extra spend by it."),
        (emails / euros, "That is upside down. You want euros per email, so spend goes on top."),
        (emails * euros, "You multiplied. Divide the extra spend by the extra share emailed."),
        (iv.effect / 100, "Divide by a share, such as 0.25, and not by a percentage."),
        (euros / _by("slot", "email")[1], "Some would be emailed in either slot. Divide by the extra share."),
        (_analysis()["naive"].effect, "That is the plain gap again. Compare by `slot`, not by `email`."),
    ]
    praise = f"€{euros:.2f} more spend from {emails:.2f} more emails a customer is €{iv.effect:.2f} an email."
    hint = "Take early minus late for `spend`, and divide it by early minus late for `email`."
    return judge_number(answer, iv.effect, praise, slips, hint, within=0.05)


def _whom(answer: Any) -> Reply:
    shares = _analysis()["iv"].details["shares"]
    replies = {
        "everyone": f"{shares['never_takers']:.0%} get no email in either slot, so it shows nothing of them.",
        "the emailed": (
            f"{shares['always_takers']:.0%} of customers are emailed in either slot. "
            "The slot changes nothing for them, so it cannot show their effect."
        ),
        "those the slot decided": (
            f"They are called compliers, and are {shares['compliers']:.0%} of customers. "
            "dagkit calls theirs the local average treatment effect, or LATE (no relation to the late batch)."
        ),
    }
    return judge_choice(answer, "those the slot decided", replies)


def _location(answer: Any) -> Reply:
    rejection = dagkit.why_not_instrument(dagkit.from_gallery("location"), "near_store")
    path = rejection.path if rejection else None
    replies = {
        "yes": f"It does move `club`, but it is no coin toss. It has another way to spend: `{path}`.",
        "no": f"People near a store are better off, and would spend more with no club: `{path}`.",
    }
    return judge_choice(answer, "no" if rejection else "yes", replies)


def _profit(answer: Any) -> Reply:
    effect, emails = _analysis().headline.effect, _decision().treated
    revenue = effect * emails
    profit = revenue * MARGIN
    slips = [
        (revenue, "That is revenue. Corrib keeps only the margin."),
        (profit - COST, "That is after the programme's cost. Leave the cost out for now."),
        (effect * MARGIN, "That is the profit on one email. Multiply by the number sent."),
        (effect * MARGIN * _analysis().rows_used, "That counts every customer. Only the emailed count."),
        (revenue * (1 - MARGIN), "That is the part that Corrib does not keep. Multiply by the margin."),
        (
            _analysis()["naive"].effect * emails * MARGIN,
            "That uses the plain gap, which is mostly selection.",
        ),
        (_analysis()["psm"].effect * emails * MARGIN, "That uses matching's estimate. Use the instrument's."),
    ]
    praise = f"€{revenue:,.0f} of extra revenue leaves €{profit:,.0f} of profit, before the programme's cost."
    return judge_number(answer, profit, praise, slips, "Multiply effect, emails and margin.", within=1)


def _break_even(answer: Any) -> Reply:
    emails, needed = _decision().treated, _decision().break_even or 0.0
    slips = [
        (COST / emails, "That is the cost of one email. Only the margin on extra spend goes to pay for it."),
        (COST / emails * MARGIN, "You multiplied by the margin. A thin margin needs more spend, so divide."),
        (COST / MARGIN, "That is the revenue needed in all. Share it over the emails."),
        (
            COST / MARGIN / _analysis().rows_used,
            "That shares it over every customer. Only the emailed count.",
        ),
    ]
    praise = f"Each email must add €{needed:.2f} of spend. Keep that line in mind for the next picture."
    hint = "Find the effect at which effect × emails × margin equals the cost."
    return judge_number(answer, needed, praise, slips, hint, within=0.051)


def _verdict(answer: Any) -> Reply:
    best = max(total.estimate.high for total in _decision().totals)
    line = f"€{_decision().break_even:.2f}"
    replies = {
        "pays": f"Only the plain gap clears {line}, and most of that gap is selection, not effect.",
        "unclear": f"The methods differ, but not on the decision: no interval of theirs comes near {line}.",
        "does not pay": f"Even the top of the blue intervals, €{best:.2f}, is far below {line}.",
    }
    return judge_choice(answer, str(_decision().verdict), replies)


def _opening_line(answer: Any) -> Reply:
    iv = _analysis()["iv"]
    replies = {
        "A": f"It does work: €{iv.low:.2f} to €{iv.high:.2f} is above zero. It just costs too much.",
        "B": "True, but a reader will take it for the effect, and spend more on the programme.",
        "C": "It gives the effect, admits the range, and says what that means for the money.",
        "D": f"It is an estimate, likely from €{iv.low:.2f} to €{iv.high:.2f}. And where is the decision?",
    }
    return judge_choice(answer, "C", replies)


EXERCISES: Exercises = {
    "1.1": _plain_gap,
    "1.2": _guess,
    "5.1": _by_band,
    "6.1": _hidden_intent,
    "6.2": _instrument,
    "6.3": _wald,
    "6.4": _whom,
    "6.5": _location,
    "7.1": _profit,
    "7.2": _break_even,
    "7.3": _verdict,
    "7.4": _opening_line,
}
