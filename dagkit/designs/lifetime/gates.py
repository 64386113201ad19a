"""From records to the panel that is fitted, refusing what cannot support an answer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dagkit.designs.lifetime.records import Records, terms
from dagkit.errors import Refusal
from dagkit.findings import Finding, ticked
from dagkit.identify.lifetime import DESCRIPTIVE, SENDS, LifetimePlan
from dagkit_estimators.lifetime import checks
from dagkit_estimators.lifetime.panel import Array, Panel, Recent
from dagkit_estimators.lifetime.targeting import situations

FEWEST_BUYERS = 100
FEWEST_PERIODS = 6
MOST_TERMS = 60
MOST_NEVER_SWITCHING = 0.3
FEWEST_PURCHASES = 2.0
DETERMINED = 0.01  # the share of the variance of contact that must be left to chance
FADED = 0.85


@dataclass(frozen=True)
class Prepared:
    panel: Panel
    customers: pd.Index
    spent: Array | None  # each customer's total over the periods that count
    traits: tuple[str, ...]  # the names of the panel's columns
    calendar: tuple[str, ...]
    waves: int = 1


def prepare(records: Records, plan: LifetimePlan, calendar: str) -> Prepared:
    kept = records.seen.any(axis=1)
    periods, weeks = records.seen.shape[1], records.days / 7
    buyers = int((records.bought & records.seen).any(axis=1).sum())
    if buyers < FEWEST_BUYERS or periods < FEWEST_PERIODS:
        raise Refusal.of(
            "few-purchases",
            f"there are {buyers:,} customers with a purchase, over {periods:,} {records.period}s",
            f"lifetime value needs at least {FEWEST_BUYERS} such customers and {FEWEST_PERIODS} periods",
        )
    if records.bought[records.seen].all():
        message = f"every customer bought in every {records.period}"
        raise Refusal.of("no-variation", message, f"add the {records.period}s without a purchase")
    trait_names, traits = terms(
        {node: frame[kept] for node, frame in records.traits.items()}, int(kept.sum())
    )
    term_names, shared = terms({} if calendar == "none" else records.calendar, periods)
    if (count := len(trait_names) + len(term_names)) > MOST_TERMS:
        message = f"the traits and calendar terms make {count} columns, and the most is {MOST_TERMS}"
        raise Refusal.of(
            "too-large", message, "list the lesser traits under `unobserved:`; being fixed, they do no harm"
        )
    history = tuple(tuple(Recent(f.window, f.most) for f in features) for features in plan.features(weeks))
    rows = slice(None) if kept.all() else kept
    panel = Panel(
        records.bought[rows], records.contacted[:, rows], records.seen[rows], traits, shared, history, weeks
    )
    spent = None if records.spent is None else (records.spent * records.seen).sum(axis=1)[rows]
    return Prepared(panel, records.customers[rows], spent, trait_names, term_names)


def with_waves(prepared: Prepared) -> Prepared:
    groups = checks.waves(prepared.panel)
    others = np.arange(1, groups.max() + 1)
    if not others.size:
        return prepared
    panel = checks.with_terms(prepared.panel, (groups[:, None] == others).astype(float))
    names = (*prepared.calendar, *(f"wave {group + 1}" for group in others))
    return replace(prepared, panel=panel, calendar=names, waves=len(others) + 1)


def on_varying(plan: LifetimePlan, varying: tuple[str, ...]) -> Iterator[Finding]:
    """Observed causes that are neither traits nor calendar terms are left out, where that is safe."""
    if not varying:
        return
    if path := plan.leak(varying):
        nodes = [node for node in varying if node in path.nodes] or list(varying)
        raise Refusal.of(
            "varying-confounder",
            f"{ticked(nodes)} differs both between customers and from period to period, and moves both "
            f"`{path.nodes[0]}` and `{path.nodes[-1]}`; "
            "the model can hold only traits and calendar terms fixed",
            "for a trait that drifts, use its value from before the first period; for recency or frequency, "
            f'drop the node and write `[history="any 4"]` on the contact; {DESCRIPTIVE}',
            nodes=tuple(nodes),
            path=str(path),
            trail=path.nodes,
        )
    message = f"{ticked(varying)} is left out: it changes within customers, and the effect does not need it"
    yield Finding("varying-confounder", "note", message, nodes=varying)


def on_contacts(panel: Panel, plan: LifetimePlan, period: str) -> Iterator[Finding]:
    """Each channel's refusals and warnings."""
    buyers, switching = (panel.bought & panel.seen).any(axis=1), checks.switchers(panel)
    some = panel.take(panel.sample(checks.SAMPLE))
    outcome = plan.model.outcomes[0]
    for channel, name in enumerate(plan.model.treatments):

        def refuse(code: str, message: str, advice: str, name: str = name) -> Refusal:
            return Refusal.of(code, message, f"{advice}; {DESCRIPTIVE}", nodes=(name,))

        sent = panel.contacted[channel]
        share = (sent & panel.seen).sum() / panel.seen.sum()
        if share in (0, 1):
            message = f"`{name}` is {'on' if share else 'off'} for every customer in every {period}"
            raise refuse("no-variation", message, "an effect needs periods with and without a contact")
        count = int((buyers & switching[:, channel]).sum())
        if count < FEWEST_BUYERS and not plan.randomised:
            message = (
                f"only {count} customers who bought had {period}s both with and without `{name}`, and "
                f"{FEWEST_BUYERS} are needed"
                if switching[:, channel].any()
                else (
                    f"`{name}` never changes within a customer, "
                    "so its effect cannot be told from who was chosen"
                )
            )
            advice = (
                f"hold contacts back in random {period}s, or, if `{name}` was assigned at random, "
                "give it no confounder"
            )
            raise refuse("few-switchers", message, advice)

        by_period = np.broadcast_to(np.arange(panel.periods), some.seen.shape)
        known = {
            f"the {period}": by_period,
            "earlier purchases and the calendar": situations(some, channel, some.seasons)[1],
        }
        if channel:
            known[f"`{plan.model.treatments[0]}`"] = some.contacted[0].astype(int)
        for cause, situation in known.items():
            if checks.left_to_chance(some.contacted[channel], situation, some.seen) < DETERMINED:
                message = f"`{name}` is settled by {cause}, so their effects cannot be told apart"
                raise refuse(
                    "contact-determined", message, "hold some customers back from each send, at random"
                )

        bought = panel.bought & panel.seen
        unprompted = (bought & ~sent).sum() / bought.sum()
        if unprompted < 0.02 * (1 - share):
            message = (
                f"{1 - unprompted:.0%} of {period}s with `{outcome}` have `{name}` too, as with a receipt"
            )
            raise refuse("contact-follows-purchase", message, SENDS)
        if (bought & sent).sum() > 0.98 * (sent & panel.seen).sum():
            message = f"`{name}` is recorded only in {period}s with `{outcome}`, as with a coupon on an order"
            raise refuse("contact-follows-purchase", message, SENDS)
        ratio, z = checks.fading(some, channel)
        if ratio < FADED and z < -4:
            message = (
                f"`{name}` is {1 - ratio:.0%} rarer after a customer's last purchase than in the silences"
                " that they came back from, so it seems to need an active customer, as opens and clicks do"
            )
            raise refuse("contact-needs-customer", message, SENDS)

        never = 1 - switching[:, channel].mean()
        if never > MOST_NEVER_SWITCHING:
            message = (
                f"{never:.0%} of customers had `{name}` always or never, so their response is extrapolated"
            )
            advice = "their rows in the customer table are marked; vary who is contacted to learn more"
            if count < FEWEST_BUYERS:
                advice = f"the effect rests wholly on the graph's word that `{name}` was assigned at random"
            yield Finding("few-switchers", "warning", message, advice, (name,))


def on_purchases(panel: Panel) -> Iterator[Finding]:
    average = (panel.bought & panel.seen).sum() / len(panel)
    if average < FEWEST_PURCHASES:
        message = (
            f"customers bought in {average:.1f} periods on average, which says little about any one of them"
        )
        yield Finding(
            "few-purchases", "warning", message, "rely on the totals and the segments, not on the ranking"
        )
