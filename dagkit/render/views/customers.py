"""What to say about lifetime value: the lift first, then what each policy is worth."""

from collections.abc import Iterator
from typing import Any

from dagkit.findings import capital, ticked
from dagkit.graph.model import Model
from dagkit.identify.lifetime import LifetimePlan, lifetime_plan
from dagkit.render.document import Bullets, Chart, Part, Section, Table, Text
from dagkit.render.views import customers_basis
from dagkit.render.views.customers_words import Sums, describes, model_name, points
from dagkit.results.analysis import Analysis

_SEGMENTS = "Segments"
_RANKING = "Whom to contact"
_CAPTIONS = {
    "estimates": "The lift from one contact by each model, with its 95% interval.",
    "scenarios": "What each policy would gain or lose against today's, with its 95% interval.",
    "segments": "Each dot is a customer's best estimate. The segments meet at the medians.",
    "ranking": "What contacting customers from the top of each ranking would add. Where the lines are "
    "close, the model changes the size of the effect, and hardly whom to contact.",
    "values": "How the value is spread over the customers.",
}


def summary(analysis: Analysis) -> tuple[Section, ...]:
    basis = Section("How it was measured", (Bullets(tuple(customers_basis.lines(analysis))),))
    warnings = Section(None, tuple(f for f in analysis.findings if f.severity != "note"))
    notes = Section(None, tuple(f for f in analysis.findings if f.severity == "note"))
    if describes(analysis):
        return Section(None, tuple(_description(analysis))), warnings, basis, notes
    return (
        Section(None, (*_slide(analysis), _chart(analysis, "scenarios"))),
        warnings,
        Section("Scenarios", tuple(_scenarios(analysis))),
        Section(_SEGMENTS, tuple(_segments(analysis))),
        Section(_RANKING, (_ranking(analysis),)),
        basis,
        Section("This assumes that", (Bullets(analysis.details["assumptions"]),)),
        notes,
    )


def charts(analysis: Analysis) -> tuple[Chart, ...]:
    names = ("values",) if describes(analysis) else ("estimates", "scenarios", "segments", "ranking")
    return tuple(_chart(analysis, name) for name in names)


def details(analysis: Analysis) -> tuple[Section, ...]:
    fitted = Section("The fitted model", tuple(customers_basis.parameters(analysis)))
    if describes(analysis):
        return (fitted,)
    return (
        Section(_SEGMENTS, (*_segments(analysis), _chart(analysis, "segments"))),
        Section(_RANKING, (_ranking(analysis), _chart(analysis, "ranking"))),
        fitted,
    )


def _chart(analysis: Analysis, name: str) -> Chart:
    def draw() -> Any:
        from dagkit.render.plots import customers as plots

        return getattr(plots, name)(analysis)

    return Chart(name, draw, _CAPTIONS[name])


def check_summary(model: Model) -> tuple[Section, ...]:
    plan = lifetime_plan(model)
    effect = f"The effect of {ticked(model.treatments)} on `{model.outcomes[0]}`"
    if not plan.identified:
        verdict = Text(f"{effect} cannot be measured from these customers' periods.", strong=True)
        return (Section(None, (verdict, *plan.findings)),)
    verdict = Text(
        f"{effect} can be measured by comparing each customer's own periods, with `clv`.", strong=True
    )
    return (Section(None, (verdict, Bullets(tuple(_plan_lines(plan))), *plan.findings)),)


def _plan_lines(plan: LifetimePlan) -> Iterator[str]:
    if plan.causes:
        yield (
            f"It holds {ticked(plan.causes)} fixed: as a trait where the table has one value for each "
            "customer, and as a calendar term where it has one for each period."
        )
    for name, features in zip(plan.model.treatments, plan.history, strict=True):
        yield customers_basis.follows(name, None if features is None else list(map(str, features)))
    if plan.backdoor:
        yield f"The model with the firm's targeting leads, because of {plan.backdoor}."
    else:
        yield "Nothing hidden guides the firm, so the model without a targeting equation leads."


def _slide(analysis: Analysis) -> Iterator[Part]:
    found, sums, outcome = analysis.details, Sums.of(analysis), analysis.model.outcomes[0]
    leading = [estimate for estimate in analysis if estimate.method == "clv"]
    sentences = []
    for name, estimate in zip(analysis.model.treatments, leading, strict=True):
        interval = f"95% interval: {points(estimate.low)} to {points(estimate.high)}"
        chance = f"an active customer's chance of `{outcome}` in a {found['period']}"
        if not estimate.excludes_zero:
            sentences.append(f"`{name}` has no clear effect on {chance} ({interval} points).")
            continue
        if estimate.effect < 0:
            interval = f"95% interval: {points(-estimate.high)} to {points(-estimate.low)}"
        before = estimate.details["baseline"]["mean"]
        sentences.append(
            f"`{name}` {'raises' if estimate.effect > 0 else 'lowers'} {'it' if sentences else chance} by "
            f"{points(abs(estimate.effect))} points, from {before:.1%} to {before + estimate.effect:.1%} "
            f"({interval})."
        )
    yield Text(" ".join(sentences), strong=True)

    rows = tuple(
        (
            model_name(estimate),
            points(estimate.effect),
            f"{points(estimate.low)} to {points(estimate.high)}",
            f"{estimate.details['probit_shift']['mean']:z.2f}",
        )
        for estimate in analysis
    )
    yield Table(("Model", "Lift, points", "95% interval", "Probit shift"), rows, right=(1, 2, 3), marked=0)
    gain = next(row for row in found["scenarios"] if row["name"] == "today")["against_none"]
    change = f"add {sums.named(gain['mean'])}"
    if gain["mean"] < 0:
        change = f"lose {sums.named(-gain['mean'])}"
        gain = {"low": -gain["high"], "high": -gain["low"]}
    cost = " after their cost" if found["terms"]["costs"] else ""
    yield Text(
        f"Over the next {sums.horizon}, today's contacts {change}{cost} (95% interval: "
        f"{sums.between(gain)}). "
        f"{capital(analysis.reason)}."
    )


def _description(analysis: Analysis) -> Iterator[Part]:
    found, sums, estimate = analysis.details, Sums.of(analysis), analysis.headline
    yield Text(
        f"Over the next {sums.horizon} these customers should bring {sums.named(found['value']['mean'])} "
        f"(95% interval: {sums.between(found['value'])}), if marketing goes on as it has.",
        strong=True,
    )
    yield Text(
        f"An active customer buys in {estimate.effect:.1%} of {found['period']}s. Values are discounted at "
        f"{found['terms']['discount'] * 100:g}% a year, before any cost. "
        "None of this says what marketing adds."
    )


def _scenarios(analysis: Analysis) -> Iterator[Part]:
    found, sums = analysis.details, Sums.of(analysis)
    terms, scenarios = found["terms"], found["scenarios"]
    rows = tuple(
        (
            row["title"].replace("`", ""),
            sums(row["spend"]) if terms["costs"] else f"{sum(row['contacts'].values()):,.0f}",
            sums(row["value"]["mean"]),
            "" if row["name"] == "today" else sums(row["against_today"]["mean"], signed=True),
            "" if row["name"] == "today" else sums.between(row["against_today"]),
        )
        for row in scenarios
    )
    header = (
        "Policy",
        "Spend" if terms["costs"] else "Contacts",
        terms["measure"].capitalize(),
        "Against today",
        "95% interval",
    )
    yield Table(header, rows, right=(1, 2, 3, 4))
    today = next(row for row in scenarios if row["name"] == "today")
    if terms["costs"]:
        cost = "after " + " and ".join(
            f"{sums.price(cost)} for each `{name}`" for name, cost in terms["costs"].items()
        )
    else:
        cost = "with contacts taken as free; `--worth`, `--margin` and `--cost` turn this into money"
    yield Text(
        f"Totals over {sums.horizon}, discounted at {terms['discount'] * 100:g}% a year, {cost}. "
        f"Today's policy keeps each customer's contact rate of the last {terms['recent_periods']} "
        f"{found['period']}s; its 95% interval is {sums.between(today['value'])}. "
        "A model blind to marketing values the same customers at "
        f"{sums(found['conventional_value'])} before costs, with or without contact."
    )


def _segments(analysis: Analysis) -> Iterator[Part]:
    sums, channels = Sums.of(analysis), analysis.model.treatments
    rows = tuple(
        (
            row["segment"].capitalize(),
            f"{row['customers']:,}",
            f"{row['active']:.0%}",
            f"{row['baseline']:.1%}",
            " / ".join(points(row["lift"][name]) for name in channels),
            f"{row['contact_rate']:.0%}",
            f"{row['best_rate']:.0%}",
            sums(row["increment"]["mean"], signed=True),
        )
        for row in analysis.details["segments"]
    )
    header = ("Segment", "Size", "Active", "Baseline", "Lift", "Today", "At best", "Adds")
    yield Table(header, rows, right=tuple(range(1, len(header))))
    yield Text(
        "Today and At best are the share of periods with a contact, now and with the budget best used. "
        "Adds is what today's contacts add."
        + (f" Lift is for {ticked(channels)}, and the shares are their average." if len(channels) > 1 else "")
    )


def _ranking(analysis: Analysis) -> Text:
    ranking, sums = analysis.details["ranking"], Sums.of(analysis)
    return Text(
        f"Ranked by what contact adds, the top fifth shares {ranking['shared_top_fifth']:.0%} of its "
        "customers with the top fifth by conventional lifetime value "
        f"(rank correlation {ranking['correlation']:.2f}). Contacting it in every "
        f"{analysis.details['period']} would add {sums.named(ranking['top_fifth_gain'])} before costs, "
        f"against {sums(ranking['conventional_top_fifth_gain'])} for the conventional one. "
        "For each customer's figures, give `--export customers=FILE`."
    )
