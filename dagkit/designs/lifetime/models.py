"""Fitting both models, withholding a fit that fails its checks, and reading the effect from each."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from dagkit.designs.lifetime.gates import FEWEST_BUYERS, MOST_NEVER_SWITCHING, Prepared
from dagkit.designs.lifetime.options import FitOptions
from dagkit.designs.lifetime.scenarios import with_interval
from dagkit.errors import Refusal
from dagkit.findings import Finding, Severity, ticked
from dagkit.identify.lifetime import LifetimePlan
from dagkit.progress import working
from dagkit_estimators.lifetime import checks, sampling
from dagkit_estimators.lifetime.fitting import Fit, Progress, Unreliable, fit_joint, fit_purchases
from dagkit_estimators.lifetime.panel import Array, Panel, Recent
from dagkit_estimators.lifetime.value import effects

COLLAPSED = 0.45  # of the baseline's sd, what the firm's leaning should leave unexplained
_UNSEEN = 0.5  # of the response's sd: how far the mean of those who never switch may be from the model's
_AVERAGED = 50_000  # customers over whose traits an effect's uncertainty is averaged


@dataclass(frozen=True)
class Fitted:
    name: str  # "joint", "no-targeting" or "conventional"
    fit: Fit
    draws: sampling.Draws | None = None

    def effects(self) -> list[dict[str, Any]]:
        """For each channel: the lift, the probit shift and the chance without a contact, with intervals."""
        panel = self.fit.likelihood.panel
        some = panel.take(panel.sample(_AVERAGED))
        means, sds = effects(panel, self.fit.population), self.fit.sd(lambda p: effects(some, p))
        found = []
        for channel in range(panel.channels):
            lift, shift, baseline = (
                with_interval(*pair) for pair in zip(means[:, channel], sds[:, channel], strict=True)
            )
            found.append(
                {"lift": lift, "se": float(sds[0, channel]), "probit_shift": shift, "baseline": baseline}
            )
        return found

    def parameters(self, prepared: Prepared, channels: Sequence[str]) -> list[str]:
        """The names of the parameters, in the vector's order."""
        layout, panel = self.fit.layout, self.fit.likelihood.panel
        aimed = channels[: len(layout.rules)]
        latents = [
            *(f"leaning to {c}" for c in aimed),
            "baseline",
            *(f"response to {c}" for c in channels[: layout.channels]),
        ]
        names = [f"{latent}: {trait}" for trait in ("mean", *prepared.traits) for latent in latents]
        names += [
            f"{latents[a]}: {'own sd' if a == b else f'with {latents[b]}'}"
            for a, b in zip(*layout.lower, strict=True)
        ]
        names += [
            "churn: logit of mean",
            "churn: log of a + b",
            *(f"buying: {term}" for term in prepared.calendar),
        ]
        for channel, features in zip(aimed, panel.history, strict=False):
            history = [
                f"any {f.window}" if f.most == 1 else f"count {f.window} max {f.most}" for f in features
            ]
            names += [f"sending {channel}: {term}" for term in (*history, *prepared.calendar)]
        return names

    def parameter_table(self, names: list[str]) -> pd.DataFrame:
        flatten = self.fit.layout.flatten
        return pd.DataFrame(
            {"parameter": names, "mean": flatten(self.fit.population), "sd": self.fit.sd(flatten)}
        )

    def draw_table(self, names: list[str], channels: Sequence[str]) -> pd.DataFrame:
        assert self.draws is not None
        layout, panel = self.fit.layout, self.fit.likelihood.panel
        some = panel.take(panel.sample(_AVERAGED))
        populations = map(layout.unpack, self.draws.vectors)
        rows: Array = np.array([[*effects(some, p)[0], *layout.flatten(p)] for p in populations])
        lifts = [f"lift from {name}" for name in channels[: layout.channels]]
        return pd.DataFrame(np.column_stack([self.draws.weights, rows]), columns=["weight", *lifts, *names])


@contextmanager
def checked(task: str, advice: str = "") -> Iterator[Progress]:
    """Show the task's progress, and withhold its result when it fails a check."""
    try:
        with working(task) as progress:
            yield progress
    except (Unreliable, np.linalg.LinAlgError) as failure:
        cause = failure if isinstance(failure, Unreliable) else "the data do not settle the model"
        advice = (
            advice
            or "try fewer traits or a longer period, and check that `history` says how the firm targets"
        )
        raise Refusal.of("fit-withheld", f"the result is withheld: {cause}", advice) from None


def fit_conventional(panel: Panel) -> Fitted:
    with checked("Fitting purchases and churn") as progress:
        return Fitted("conventional", fit_purchases(panel.without_marketing(), progress))


def fit_both(panel: Panel, plan: LifetimePlan) -> tuple[Fitted, Fitted | None, list[Finding]]:
    """The model that graph and data call for, the other if it can be had, and what comparing them shows."""
    with checked("Fitting the model without targeting") as progress:
        simpler = Fitted("no-targeting", fit_purchases(panel, progress))
    if checks.switchers(panel).sum(axis=0).min() < FEWEST_BUYERS:
        return simpler, None, []  # only a randomised assignment comes this far
    try:
        with checked("Fitting the model with targeting") as progress:
            [usual] = replace(plan, history=(None,)).features(panel.weeks)
            spare = [Recent(feature.window, feature.most) for feature in usual]
            joint = Fitted("joint", fit_joint(simpler.fit, progress, spare))
    except Refusal as refusal:
        if plan.backdoor:
            raise
        message = (
            f"for the model with targeting, which is only a comparison here, {refusal.findings[0].message}"
        )
        return simpler, None, [Finding("fit-withheld", "note", message)]
    contradicted = list(_on_disagreement(joint, simpler, plan))
    findings = [*_on_history(joint.fit, panel, plan), *contradicted]
    return (joint, simpler, findings) if plan.backdoor or contradicted else (simpler, joint, findings)


def sampled(model: Fitted, options: FitOptions) -> Fitted:
    if options.posterior == "laplace":
        return model
    exact = options.posterior == "mcmc"
    advice = f"take more draws, as in `--draws {options.draws * 4}`" if exact else "use `--posterior mcmc`"
    with checked("Drawing from the posterior", advice) as progress:
        sampler = sampling.hamiltonian if exact else sampling.importance
        draws = sampler(model.fit, options.draws, np.random.default_rng(0), progress)
    return Fitted(model.name, draws.refit(model.fit), draws)


def allowing_for_extrapolation(model: Fitted) -> Fitted:
    """Widen the mean response to a channel in which many customers never switch.

    The firm chose them on hidden grounds, so only the normal distribution says how they would respond,
    and no table can check it.
    """
    fit = model.fit
    if model.name != "joint":
        return model
    never = 1 - checks.switchers(fit.likelihood.panel).mean(axis=0)
    means = fit.population.leanings + 1 + np.arange(len(never))  # where the vector has them
    doubt = (
        _UNSEEN * never * (never > MOST_NEVER_SWITCHING) * np.linalg.norm(fit.population.root[means], axis=1)
    )
    covariance = fit.covariance.copy()
    covariance[means, means] += doubt**2
    return replace(model, fit=replace(fit, covariance=covariance))


def _collapsed(fit: Fit) -> bool:
    population = fit.population
    baseline = population.root[population.leanings]
    return bool(baseline[population.leanings] < COLLAPSED * np.linalg.norm(baseline))


def _on_history(joint: Fit, stated: Panel, plan: LifetimePlan) -> Iterator[Finding]:
    if _collapsed(joint):
        message = (
            "by the model with targeting, the firm knows each customer's baseline almost exactly; more often "
            "that means it follows past purchases in a way that `history` misses, and the lift is too low"
        )
        advice = (
            "say in `history` how it does; if the firm uses only what is in the table, "
            "take the hidden cause out of the graph"
        )
    elif joint.likelihood.panel.history != stated.history:
        message = (
            "contacts seem to follow past purchases in a way that `history` misses,"
            " so the model with targeting allows for a range of other ways too"
        )
        advice = "correct `history`, or leave it out"
    else:
        return
    severity: Severity = "warning" if plan.backdoor else "note"
    yield Finding("targeting-misread", severity, message, advice, plan.model.treatments)


def _on_disagreement(joint: Fitted, simpler: Fitted, plan: LifetimePlan) -> Iterator[Finding]:
    """The graph says that nothing hidden guides the firm. If so, both models give the same lift."""
    if plan.backdoor or _collapsed(joint.fit):
        return
    pairs = zip(plan.model.treatments, joint.effects(), simpler.effects(), strict=True)
    apart = [name for name, a, b in pairs if abs(a["lift"]["mean"] - b["lift"]["mean"]) > 3 * a["se"]]
    if apart:
        yield Finding(
            "hidden-targeting",
            "warning",
            f"the graph has no hidden cause of {ticked(apart)}, "
            "yet modelling the targeting changes the lift: "
            "the firm seems to know more about its customers than the graph says",
            f"add `{apart[0]} <-> {plan.model.outcomes[0]}` to say so; the model with targeting leads",
            tuple(apart),
        )
