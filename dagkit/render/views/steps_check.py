"""What `check` says of treatments in steps, and of lost rows."""

from collections.abc import Iterator

from dagkit.findings import ticked
from dagkit.identify.plan import Plan


def in_steps(plan: Plan) -> Iterator[str]:
    if not plan.steps or plan.adjustment:
        return
    first, *later = plan.steps.steps
    words = [f"for `{first.treatment}`, adjust for {ticked(first.controls) or 'nothing'}"]
    for before, step in zip(plan.steps.steps, later, strict=False):
        words.append(f"for `{step.treatment}`, add {ticked([before.treatment, *step.controls])}")
    yield f"No one set of controls is right, so go step by step (`gformula`): {'; '.join(words)}."


def lost_rows(plan: Plan) -> Iterator[str]:
    if not (plan.estimable and plan.recovery and plan.recovery.order):
        return
    found, model = plan.recovery, plan.model
    hidden = [model.indicators[node] for node in found.order]
    known = ticked(node for node in (*found.needed, *found.helpers) if node not in hidden)
    words = f"The missing values of {ticked(hidden)} can be made up for"
    words += f": the rows that remain stand for lost rows that are like them in {known}." if known else "."
    if later := [node for node in found.helpers if node in plan.question.from_treatment]:
        words += f" The treatment moves {ticked(later)}, which may weight the rows but is no control."
    yield words
