"""The one screen for a table with a row for each customer."""

from collections.abc import Iterator, Sequence

from dagkit.findings import listing, p_value, ticked
from dagkit.render.document import Bullets, Chart, Part, Section, Table, Text
from dagkit.render.phrases import (
    Scale,
    answer,
    assumptions,
    caution,
    graded,
    method_name,
    rows_used,
    shapes,
    whom,
)
from dagkit.results.analysis import Analysis
from dagkit.results.estimate import Estimate

_MOST_LEFT_OUT = 8


def summary(analysis: Analysis) -> tuple[Section, ...]:
    sections = [
        Section(None, (Text(answer(analysis), strong=True), _estimates(analysis), *_reading(analysis))),
        Section("Controls", tuple(_controls(analysis))),
        Section("Checks", (Bullets(tuple(_checks(analysis))),)),
    ]
    if analysis.segments:
        sections.append(Section(f"By `{analysis.details['by']}`", tuple(_segments(analysis))))
    if analysis.decision:
        from dagkit.render.views import decision

        sections.append(decision.section(analysis))
    return (*sections, Section(None, analysis.findings))


def charts(analysis: Analysis) -> tuple[Chart, ...]:
    from dagkit.render.views import rows_report  # it loads matplotlib

    return rows_report.charts(analysis)


def details(analysis: Analysis) -> tuple[Section, ...]:
    from dagkit.render.views import rows_report

    return rows_report.details(analysis)


def _estimates(analysis: Analysis) -> Table:
    scale = Scale.of(analysis)
    rows = (
        (f"{method_name(e)} ({e.method})", scale(e.effect), scale.interval(e), _about(analysis, e))
        for e in analysis.estimates
    )
    header = ("Method", "Points" if scale.unit else "Effect", "95% interval", "About")
    return Table(header, tuple(rows), right=(1,), marked=analysis.estimates.index(analysis.headline))


def _about(analysis: Analysis, estimate: Estimate) -> str:
    if estimate.method == "naive":
        return whom(analysis, estimate)
    words = f"{estimate.estimand.partition(' (')[0]}: {whom(analysis, estimate)}"
    return words + (f", assuming {assumptions(estimate)}" if estimate.assumes else "")


def _reading(analysis: Analysis) -> Iterator[Text]:
    headline, scale = analysis.headline, Scale.of(analysis)
    if headline.method == "naive":
        return
    choice = f"`{headline.method}`: {analysis.reason}."
    if not headline.bounded:
        yield Text(f"There is no figure to quote. The headline is {choice}")
    else:
        yield Text(f"The headline is {choice}" if caution(analysis) else f"Quote {choice}")
    naive, *peers = (e for e in analysis.estimates if e.contrast == headline.contrast)
    # Only an effect on the treated splits the plain gap exactly into effect and selection.
    basis = next((e for e in peers if e.estimand == "ATT"), headline)
    shares = {entry["method"]: entry for entry in analysis.details["selection"]}
    if basis.method not in shares or not basis.bounded:
        return
    bias, share, gap = shares[basis.method]["bias"], shares[basis.method]["share"], scale(naive.effect)
    # Either can be the noisier: controls that add precision leave the plain gap its luck.
    if basis.low <= naive.effect <= basis.high or naive.low <= basis.effect <= naive.high:
        yield Text(
            f"The plain gap of {gap} is within chance of `{basis.method}`: no clear sign of selection."
        )
        return
    cause = f"who got {'more ' if graded(analysis) else ''}`{analysis.model.treatments[0]}`"
    if share is not None and 0 < share <= 1:
        words = f"Of the plain gap of {gap}, {scale(bias)} ({share:.0%}) is selection: it comes from {cause}"
    else:
        side = "high" if bias > 0 else "low"
        words = f"The plain gap of {gap} is {scale(abs(bias))} too {side}, because of {cause}"
    conditions = [f"by `{basis.method}`"]
    conditions += [f"assuming {assumptions(basis)}"] if not basis.identified else []
    conditions += (
        [] if basis.estimand == "ATT" or graded(analysis) else ["if its effect holds for the treated"]
    )
    yield Text(f"{words} ({', '.join(conditions)}).")


def _controls(analysis: Analysis) -> Iterator[Part]:
    groups: dict[tuple[str, ...], dict[str, None]] = {}
    for estimate in analysis.estimates:
        if estimate.method != "naive":
            groups.setdefault(estimate.adjusted, {})[estimate.method] = None
    rows = [
        ("adjusted for" if not at else "", f"{ticked(nodes) or 'nothing'} ({', '.join(methods)})")
        for at, (nodes, methods) in enumerate(groups.items())
    ]
    if terms := shapes(analysis):
        rows.append(("shapes added", listing(terms, most=5)))
    reasons = [f"`{node}`: {reason}" for node, reason in analysis.left_out.items()]
    if len(reasons) > _MOST_LEFT_OUT:
        reasons[_MOST_LEFT_OUT - 1 :] = [
            f"and {len(reasons) - _MOST_LEFT_OUT + 1:,} more, listed by `--json`"
        ]
    rows += [("left out" if not at else "", reason) for at, reason in enumerate(reasons)]
    yield Table((), tuple(rows))


def _checks(analysis: Analysis) -> Iterator[str]:
    peers = [e for e in analysis.estimates if e.contrast == analysis.headline.contrast]
    yield _rows(analysis, peers[0])
    if analysis.headline.contrast:
        yield f"The figures that follow are for {analysis.headline.contrast}."
    if balanced := next((e for e in peers if e.details.get("balance")), None):
        yield _balance(balanced)
    if ratio := analysis.headline.details.get("risk_ratio"):
        yield f"Risk ratio: {ratio['effect']:.2f} ({ratio['low']:.2f} to {ratio['high']:.2f})."
    yield from _by_method(analysis, peers)
    if passed := [t["y"] for t in analysis.details["placebos"] if t["p"] is not None and not t["failed"]]:
        treatment = analysis.model.treatments[0]
        yield f"Placebo: as the graph expects, `{treatment}` shows no effect on {ticked(passed)}."
    for other in analysis.details["other_sets"]:
        if other["agrees"]:
            effect = Scale.of(analysis)(other["effect"])
            yield f"Another valid set, {ticked(other['adjusted'])}, agrees: {effect}."
    if sentence := analysis.details.get("sensitivity", {}).get("sentence"):
        yield sentence


def _rows(analysis: Analysis, naive: Estimate) -> str:
    (treatment,), (outcome,) = analysis.model.treatments, analysis.model.outcomes
    words = rows_used(analysis)
    if clusters := analysis.details["clusters"]:
        column = analysis.model.cluster or analysis.model.unit
        words += f" in {clusters:,} clusters" + f" of `{column}`" * bool(column)
    coding, result = analysis.codings[treatment], analysis.codings[outcome]
    if coding.kind == "binary":
        words += f"; {naive.details['treated']:,} are treated, meaning `{treatment}` = {coding.levels[1]}"
    elif coding.kind == "category":
        words += f"; each label of `{treatment}` is compared with {coding.levels[0]}"
    if result.kind == "binary":
        words += f"; the rate is that of `{outcome}` = {result.levels[1]}"
    return words + "."


def _balance(estimate: Estimate) -> str:
    before, after = (
        max((abs(term[when]) for term in estimate.details["balance"] if term[when] is not None), default=0)
        for when in ("before", "after")
    )
    sizes = estimate.details["effective_size"]
    return (
        f"Balance ({estimate.method}): the largest standardised gap goes from {before:.2f} to {after:.2f}. "
        f"Effective size: {sizes['treated']:,.0f} treated, {sizes['control']:,.0f} untreated."
    )


def _by_method(analysis: Analysis, peers: Sequence[Estimate]) -> Iterator[str]:
    for estimate in peers:
        found = estimate.details
        if estimate.method == "iv":
            strength = found["first_stage_f"]
            words = f"Instrument {ticked(found['instruments'])}: first-stage F "
            words += f"{strength:,.{1 if strength < 200 else 0}f}"
            if shares := found["shares"]:
                words += (
                    f"; {shares['compliers']:.0%} compliers, {shares['always_takers']:.0%} always-takers, "
                    f"{shares['never_takers']:.0%} never-takers"
                )
            yield words + "."
        if indirect := found.get("indirect"):
            scale = Scale.of(analysis)
            ends = f"{scale.end(indirect['low'])} to {scale.end(indirect['high'])}"
            yield f"The indirect remainder, through the mediators, is {scale(indirect['effect'])} ({ends})."


def _segments(analysis: Analysis) -> Iterator[Part]:
    scale = Scale.of(analysis)
    rows = (
        (
            ", ".join(filter(None, (e.segment, e.contrast))),
            f"{e.details['rows']:,}",
            scale(e.effect),
            scale.interval(e),
            _about(analysis, e),
        )
        for e in analysis.segments
    )
    yield Table(
        ("Segment", "Rows", "Points" if scale.unit else "Effect", "95% interval", "About"),
        tuple(rows),
        (1, 2),
    )
    if (p := analysis.details["segments_differ_p"]) is not None:
        yield Text(f"The segments differ by {'more' if p < 0.05 else 'no more'} than chance ({p_value(p)}).")
