"""Does the lifetime-value model recover a known truth, and where does it fail?

    python benchmarks/lifetime_calibration.py [base] [channels] [variations] [small] [--runs N] [--only WORD]

All four parts take about twenty CPU minutes. Run r of every design uses seed r.
"""

import argparse
import time
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import spearmanr

import dagkit
from dagkit.designs.lifetime import models
from dagkit.designs.lifetime.checks import on_contacts, on_purchases
from dagkit.designs.lifetime.diagnostics import Credible
from dagkit.identify.lifetime import lifetime_plan
from dagkit.simulation.examples.lifetime_value import Channel, Market, draw
from dagkit_estimators.lifetime import checks, policies
from dagkit_estimators.lifetime.fitting import fit_joint, fit_purchases
from dagkit_estimators.lifetime.history import Recent, usual_features
from dagkit_estimators.lifetime.panel import mixes
from dagkit_estimators.lifetime.value import Forecast, Horizon

YEAR = Horizon(52, 1.1 ** (-7 / 365.25))
PLAN = lifetime_plan(
    dagkit.parse("treatment: contact; outcome: purchase; contact -> purchase; contact <-> purchase")
)
TWO = Market(channels=(Channel("email"), Channel("mail", 0.3, 0.0, 0.2, leaning=-1.2)))
PRICES = np.array([1.0, 5.0])


def covers(figure, truth):
    return figure.low <= truth <= figure.high


def effects(fit):
    """Each channel's lift and mean probit shift."""
    means, sds = models.Fitted("", fit).effects
    return [
        tuple(map(Credible.of, mean[:2], sd[:2], [0.95] * 2)) for mean, sd in zip(means.T, sds.T, strict=True)
    ]


def score(world, fit, market):
    """One fit against the truth. The effect's truth is the population's, and the totals' is this sample's."""
    channels, forecast = world.panel.channels, Forecast(fit, YEAR)
    truth = np.column_stack([world.purchases(mix) for mix in mixes(channels)])
    found = {}
    for k, (channel, (lift, shift)) in enumerate(zip(market.channels, effects(fit), strict=True)):
        real, ours = (values[:, 2**k] - values[:, 0] for values in (truth, forecast.expected.purchases))
        fifth = len(real) // 5
        figures = {
            "mean m": shift.mean,
            "covers m": covers(shift, channel.response),
            "lift": lift.mean,
            "covers lift": covers(lift, true_lift(market, channel)),
            "rank correlation, m": spearmanr(world.response[:, k], forecast.expected.latents[:, 1 + k])[0],
            "rank correlation, increment": spearmanr(real, ours)[0],
            "top fifth's share of the best": real[np.argsort(-ours)[:fifth]].sum()
            / np.sort(real)[-fifth:].sum(),
        }
        found |= {f"{channel.name}: {name}": value for name, value in figures.items()}

    today = world.panel.contact_rates(13)
    gains = forecast.expected.purchases
    changes = {
        "everyone against none": (0 * today + 1, 0 * today),
        "today against none": (today, 0 * today),
        "best against today": (
            policies.best(gains, 0 * PRICES[:channels], PRICES[:channels], (today @ PRICES[:channels]).sum()),
            today,
        ),
    }
    if channels == 2:
        changes["a fifth of mail moved to email"] = (
            policies.moved(today, 1, 0, 0.2, PRICES, world.panel.listed),
            today,
        )
    for name, (policy, other) in changes.items():
        weights = policies.shares(policy) - policies.shares(other)
        (mean, sd), real = forecast.total(weights), (weights * truth).sum()
        found |= {f"{name}: over truth": mean / real, f"{name}: covers": abs(mean - real) <= 1.96 * sd}
    return found


def true_lift(market, channel):
    spread = 1 + 0.25**2 + market.baseline_sd**2
    wider = 1 + (0.25 + channel.response_by_loyalty) ** 2 + market.baseline_sd**2 + channel.response_sd**2
    wider -= 0.4 * market.baseline_sd * channel.response_sd
    return ndtr((market.baseline + channel.response) / wider**0.5) - ndtr(market.baseline / spread**0.5)


def accuracy(market, runs):
    scores = defaultdict(lambda: defaultdict(list))
    for seed in range(runs):
        world = draw(market, seed)
        start = time.process_time()
        simpler = fit_purchases(world.panel)
        joint = fit_joint(simpler)
        seconds = time.process_time() - start
        found = {"joint": score(world, joint, market) | {"CPU seconds, both fits": seconds}}
        if world.panel.channels == 1:
            found["no targeting"] = score(world, simpler, market)
            (difference, shift, _), _ = checks.unadjusted(world.panel, 0)
            found["naive"] = {"contact: mean m": shift, "contact: lift": difference}
            values = Forecast(fit_purchases(world.panel.without_marketing()), YEAR).expected.purchases[:, 0]
            none, real = (
                world.purchases(np.zeros(1)),
                world.purchases(np.ones(1)) - world.purchases(np.zeros(1)),
            )
            found["no marketing"] = {
                "contact: rank correlation, increment": spearmanr(real, values)[0],
                "contact: top fifth's share of the best": real[np.argsort(-values)[:1000]].sum()
                / np.sort(real)[-1000:].sum(),
                "value over the true value without contact": values.sum() / none.sum(),
            }
        else:
            pairs = zip(market.channels, effects(simpler), strict=True)
            found["no targeting"] = {f"{c.name}: mean m": shift.mean for c, (_, shift) in pairs}
        for model, figures in found.items():
            for name, value in figures.items():
                scores[name][model].append(value)
    truths = ", ".join(
        f"{c.name} m = {c.response}, lift = {true_lift(market, c):.4f}" for c in market.channels
    )
    print(f"\n{runs} runs; {truths}")
    for name, by_model in scores.items():
        print(
            f"  {name:<48}"
            + "".join(f"{model} {np.mean(values):.4f}   " for model, values in by_model.items()),
            flush=True,
        )


def one(**changes):
    return Market(channels=(Channel(**changes),))


def history(*features):
    return lambda panel: replace(panel, history=(features,))


def no_calendar(panel):
    return replace(panel, calendar=panel.calendar[:, :0])


def waves(panel):
    terms = pd.get_dummies(checks.waves(no_calendar(panel)), drop_first=True, dtype=float).to_numpy()
    return replace(panel, calendar=(terms - terms.mean(axis=0)) / terms.std(axis=0))


UNSTATED = history(*usual_features(1))
BY_HISTORY = {"leaning": -1.0, "insight": 0.0, "quirks": 0.0, "by_recent": 0.5}
COUNTED = one(**BY_HISTORY, recent=Recent(26, 4))
VARIATIONS = {
    "no effect (truth 0)": (one(response=0.0, response_by_loyalty=0.0, response_sd=0.0), None),
    "sparse (truth 0.20)": (
        replace(one(response=0.2, response_by_loyalty=0.1 / 3, response_sd=0.1), baseline=-2.3),
        None,
    ),
    "1,000 customers": (Market(1000), None),
    "threshold": (one(top_fifth=0.4), None),
    "skewed": (Market(skewed=True), None),
    "threshold and skewed": (replace(one(top_fifth=0.4), skewed=True), None),
    "churn tied to baseline": (Market(churn_by_baseline=-0.5), None),
    "season, in the graph": (Market(season=True), None),
    "season, not in the graph": (Market(season=True), waves),
    "season, calendar switched off": (Market(season=True), no_calendar),
    "base, history not stated": (Market(), UNSTATED),
    "history only, stated rightly": (COUNTED, None),
    "history only (count 20 max 5), not stated": (one(**BY_HISTORY, recent=Recent(20, 5)), UNSTATED),
    "history only, stated as 13 weeks": (COUNTED, history(Recent(13, 4))),
    "history only, stated as any in 4": (COUNTED, history(Recent(4, 1))),
    "insight and history, stated as any in 4": (
        one(recent=Recent(26, 4), by_recent=0.3),
        history(Recent(4, 1)),
    ),
    "hidden weekly intent": (Market(weekly_intent=True), None),
    "contact stops at churn": (Market(contact_needs_active=True), None),
    "contact constant": (one(top_fifth=0.0), None),
}


def variations(runs, word):
    print(f"\n{runs} runs of each; mean m is 0.60 unless stated, and the lift is in points")
    header = ("m", "covers", "lift", "truth", "covers", "m without")
    print(f"  {'':<44}{''.join(f'{title:>10}' for title in header)}  what dagkit says")
    for name, (market, alter) in VARIATIONS.items():
        if word not in name:
            continue
        crowd = draw(replace(market, customers=500_000, weeks=1))
        truth = (crowd.chance(np.ones(1)) - crowd.chance(np.zeros(1))).mean()
        found, said = [], Counter()
        for seed in range(runs):
            panel = draw(market, seed).panel
            panel = alter(panel) if alter else panel
            try:
                findings = [*on_contacts(panel, PLAN, "week"), *on_purchases(panel)]
                (joint, simpler), compared = models.fit_both(panel, PLAN)
            except dagkit.DagkitError as refusal:
                said[f"refused: {refusal.findings[0].code}"] += 1
                continue
            said.update(finding.code for finding in [*findings, *compared])
            [(lift, shift)] = effects(models.allowing_for_extrapolation(joint).fit)
            [(_, without)] = effects(simpler.fit)
            found.append(
                [shift.mean, covers(shift, market.channels[0].response), 100 * lift.mean, 100 * truth,
                 covers(lift, truth), without.mean]
            )  # fmt: skip
        means = "".join(f"{mean:10.3f}" for mean in np.mean(found, axis=0)) if found else ""
        print(f"  {name:<44}{means:<60}  {dict(said) or ''}", flush=True)


def small(runs):
    """Whether the normal approximation holds on the smallest tables that are accepted."""
    for market in (Market(200, 20), Market(400, 8)):
        truth = true_lift(market, market.channels[0])
        lifts = [effects(fit_joint(fit_purchases(draw(market, seed).panel)))[0][0] for seed in range(runs)]
        mean, covered = np.mean([[lift.mean, covers(lift, truth)] for lift in lifts], axis=0)
        size = f"{market.customers} customers, {market.weeks} weeks"
        print(f"{size}: lift {mean:.4f} (truth {truth:.4f}), covered in {covered:.0%} of {runs} runs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["base", "channels", "variations", "small"])
    parser.add_argument("--runs", type=int, help="default: 100; 10 for each variation, 150 for `small`")
    parser.add_argument("--only", default="", help="the variations whose name holds this word")
    asked = parser.parse_args()
    if "base" in asked.parts:
        accuracy(Market(), asked.runs or 100)
    if "variations" in asked.parts:
        variations(asked.runs or 10, asked.only)
    if "small" in asked.parts:
        small(asked.runs or 150)
    if "channels" in asked.parts:
        accuracy(TWO, asked.runs or 100)
