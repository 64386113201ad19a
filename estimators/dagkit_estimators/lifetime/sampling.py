"""Draws from the posterior: by importance sampling, and by an exact sampler that checks the rest."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from dagkit_estimators.lifetime.chains import convergence
from dagkit_estimators.lifetime.fitting import Fit, Progress, Unreliable, with_exact_curvature
from dagkit_estimators.lifetime.likelihood import moments
from dagkit_estimators.lifetime.panel import Array
from dagkit_estimators.lifetime.purchases import lifetimes
from dagkit_estimators.lifetime.targeting import Belief

FREEDOM = 20  # of the Student t that proposes draws
LEAST_SHARE = 0.3  # of importance draws that must be effective
CHAINS = 4
WARMUP = 60
WORST_R_HAT = 1.05
LEAST_EFFECTIVE = 100


@dataclass(frozen=True)
class Draws:
    vectors: Array  # (draws, parameters)
    weights: Array  # summing to one
    checks: Mapping[str, float]

    def refit(self, fit: Fit) -> Fit:
        """The fit with the draws' mean and covariance."""
        covariance = np.cov(self.vectors.T, aweights=self.weights)
        return replace(fit, centre=self.weights @ self.vectors, covariance=covariance)


def importance(fit: Fit, count: int, rng: np.random.Generator, progress: Progress) -> Draws:
    """Draws from a Student t at the mode, weighted to the posterior."""
    size = len(fit.centre)
    standard = rng.normal(size=(count, size)) / np.sqrt(rng.chisquare(FREEDOM, (count, 1)) / FREEDOM)
    vectors = fit.centre + standard @ with_exact_curvature(fit, progress).steps()
    log = (FREEDOM + size) / 2 * np.log1p((standard**2).sum(axis=1) / FREEDOM)
    for row, vector in enumerate(vectors):
        progress(f"draw {row + 1} of {count}")
        log[row] += fit.likelihood.log_density(vector, fit.rule)
    weights = np.exp(log - log.max())
    weights /= weights.sum()
    effective = float(1 / (weights @ weights))
    if not effective >= max(LEAST_SHARE * count, 2 * size):
        raise Unreliable(
            f"only {effective:.0f} of the {count} importance draws count, where {LEAST_SHARE:.0%} should"
        )
    return Draws(vectors, weights, {"effective_draws": effective, "effective_share": effective / count})


def exact_density(fit: Fit, vector: Array, standard: Array) -> tuple[float, Array, Array]:
    """The joint log density of the parameters and every customer's standard normal e, with both gradients.

    Nothing is approximated: there is no quadrature, and no normal stands in for anything.
    """
    layout = fit.layout
    population = layout.unpack(vector)
    endings = lifetimes(population, fit.likelihood.panel.periods)
    log, by_vector, _ = layout.prior(vector)
    log -= np.vdot(standard, standard) / 2
    by_standard = -standard
    for block in fit.likelihood.blocks:
        own = standard[block.rows]
        latents = population.means(block.traits) + own @ population.root.T
        evidence = block.purchases.evidence(
            latents[:, population.leanings :, None], population.calendar, endings
        )
        sent = [
            contacts.at(latents[:, channel], population.rules[channel])
            for channel, contacts in enumerate(block.contacts)
        ]
        by_own, by_slot = evidence.slopes()
        by_latents = np.column_stack([*(part[1] for part in sent), by_own[:, :, 0]])
        log += evidence.log.sum() + sum(part[0] for part in sent)
        by_standard[block.rows] += by_latents @ population.root
        by_vector += layout.gradient(
            vector,
            np.vstack([by_latents.sum(axis=0), block.traits.T @ by_latents]),
            by_latents.T @ own,
            evidence.by_churn.sum(axis=(0, 2)),
            by_slot.sum(axis=(0, 2)) @ block.purchases.calendar,
            *(part[2] for part in sent),
        )
    return float(log), by_vector, by_standard


def hamiltonian(fit: Fit, count: int, rng: np.random.Generator, progress: Progress) -> Draws:
    """Hamiltonian Monte Carlo on the parameters and all latents at once (Neal 2011).

    The fit only rescales the space, linearly, so that the posterior looks nearly standard normal there.
    A wrong fit would slow the chains, and could not change where they go.
    """
    fit = with_exact_curvature(fit, progress)
    steps, size = fit.steps(), len(fit.centre)
    here = _standard_posterior(fit, fit.centre)
    shifts = np.stack(
        [(_standard_posterior(fit, fit.centre + s / 10).mean - here.mean).ravel() for s in steps]
    )
    shifts *= 10
    roots = np.linalg.cholesky(here.covariance + 1e-4 * np.eye(fit.layout.latents))

    def density(point: Array) -> tuple[float, Array]:
        own = np.einsum("nab,nb->na", roots, point[size:].reshape(here.mean.shape))
        standard = here.mean + own + (point[:size] @ shifts).reshape(own.shape)
        log, by_vector, by_standard = exact_density(fit, fit.centre + point[:size] @ steps, standard)
        by_own = np.einsum("nab,na->nb", roots, by_standard)
        return log, np.concatenate([steps @ by_vector + shifts @ by_standard.ravel(), by_own.ravel()])

    length, accepted = -(-count // CHAINS), 0.0
    chains = np.empty((CHAINS, length, size))
    for chain in range(CHAINS):
        point = rng.normal(size=size + here.mean.size)
        point[:size] *= 1.5  # wider than the posterior, so that R-hat has something to find
        (log, gradient), stride = density(point), 0.5 / len(point) ** 0.25
        for turn in range(-WARMUP, length):
            progress(f"chain {chain + 1} of {CHAINS}, draw {turn + WARMUP + 1} of {length + WARMUP}")
            push = rng.normal(size=len(point))
            energy, there, slope, height = push @ push / 2 - log, point, gradient, log
            jittered = stride * rng.uniform(0.7, 1.2)
            for _ in range(min(int(rng.uniform(1.5, 3.0) / jittered) + 1, 100)):
                push = push + jittered / 2 * slope
                there = there + jittered * push
                if not np.abs(there).max() < 50:  # the path has flown off
                    height = -np.inf
                    break
                height, slope = density(there)
                push = push + jittered / 2 * slope
            gain = float(energy - push @ push / 2 + height)
            chance = math.exp(min(gain, 0.0)) if math.isfinite(gain) else 0.0
            if rng.random() < chance:
                point, log, gradient = there, height, slope
            if turn < 0:
                stride *= np.exp((chance - 0.8) * 1.5 / np.sqrt(turn + WARMUP + 2))
            else:
                chains[chain, turn], accepted = point[:size], accepted + chance

    vectors = fit.centre + chains @ steps
    r_hat, effective = convergence(vectors)
    if not (r_hat.max() <= WORST_R_HAT and effective.min() >= LEAST_EFFECTIVE):
        raise Unreliable(
            f"the chains have not converged: R-hat is {r_hat.max():.3f} (at most {WORST_R_HAT} passes) and "
            f"{effective.min():.0f} draws are effective (at least {LEAST_EFFECTIVE} pass)"
        )
    total = CHAINS * length
    checks = {"r_hat": r_hat.max(), "effective_draws": effective.min(), "accepted": accepted / total}
    return Draws(vectors.reshape(total, size), np.full(total, 1 / total), checks)


def _standard_posterior(fit: Fit, vector: Array) -> Belief:
    """The approximate posterior of each customer's e."""
    population = fit.layout.unpack(vector)
    customers, size, own = len(fit.likelihood.panel), fit.layout.latents, slice(population.leanings, None)
    mean, covariance = np.empty((customers, size)), np.empty((customers, size, size))
    inverse = np.linalg.inv(population.root)
    for part in fit.likelihood.weigh(population, fit.rule):
        rows, after = part.block.rows, moments(part.standard, part.weights)
        # Purchases speak of the leanings only through λ and m.
        gain = np.linalg.solve(part.root, part.belief.covariance[:, own]).transpose(0, 2, 1)
        moved = part.belief.mean + np.einsum("nab,nb->na", gain, after.mean)
        change = gain @ (after.covariance - np.eye(gain.shape[2])) @ gain.transpose(0, 2, 1)
        mean[rows] = (moved - population.means(part.block.traits)) @ inverse.T
        covariance[rows] = inverse @ (part.belief.covariance + change) @ inverse.T
    return Belief(mean, covariance)
