"""Whether Markov chains have converged: split R-hat and the effective sample size.

Reference: Gelman and others, Bayesian Data Analysis (third edition), sections 11.4 and 11.5.
"""

import numpy as np

from dagkit_estimators.lifetime.panel import Array


def convergence(chains: Array) -> tuple[Array, Array]:
    """R-hat and the effective number of draws for each parameter of (chains, draws, parameters)."""
    length = chains.shape[1] // 2
    halves = np.concatenate([chains[:, :length], chains[:, -length:]])
    within = halves.var(axis=1, ddof=1).mean(axis=0) + 1e-300
    pooled = within * (length - 1) / length + halves.mean(axis=1).var(axis=0, ddof=1)

    spectrum = np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * length, axis=1)
    covariances = np.fft.irfft(np.abs(spectrum) ** 2, axis=1)[:, :length].mean(axis=0) / length
    correlations = 1 - (covariances[0] - covariances) / pooled
    # Geyer's rule: sums of neighbouring correlations are positive and falling, and the rest is noise.
    pairs = correlations[: length - 1 : 2] + correlations[1::2]
    time = 2 * np.minimum.accumulate(np.maximum(pairs, 0), axis=0).sum(axis=0) - 1
    total = len(halves) * length
    return np.sqrt(pooled / within), total / np.maximum(time, 1 / np.log10(total))
