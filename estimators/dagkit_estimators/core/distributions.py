"""Tail areas and critical values. Those of a default run need NumPy alone, as the browser build does."""

import math
from statistics import NormalDist

import numpy as np

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(64)
_LARGE = 1e5  # degrees of freedom, from which one term of the expansion about the normal is exact enough


def critical_t(dof: float, level: float = 0.95) -> float:
    """The half-width of Student's t interval, in standard errors.

    With t = √dof tan(a), the angle a has a density proportional to cos(a)^(dof - 1). That is integrated by
    Gauss-Legendre quadrature, and solved for the level by Newton's method, from the normal's value upwards.
    """
    normal = NormalDist().inv_cdf((1 + level) / 2)
    if dof > _LARGE:
        return normal + (normal**3 + normal) / (4 * dof)
    half = math.sqrt(math.pi) / 2 * math.exp(math.lgamma(dof / 2) - math.lgamma((dof + 1) / 2))
    angle = math.atan(normal / math.sqrt(dof))
    for _ in range(50):
        area = angle / 2 * float(_WEIGHTS @ np.cos(angle * (_NODES + 1) / 2) ** (dof - 1))
        angle += (step := (level * half - area) / math.cos(angle) ** (dof - 1))
        if abs(step) < 1e-9 * angle:
            break
    return math.sqrt(dof) * math.tan(angle)


def critical_wald(count: int, dof: float = math.inf, level: float = 0.95) -> float:
    """For a test of `count` coefficients at once: `count` times the F, which in the limit is chi-squared."""
    if count == 1:
        return critical_t(dof, level) ** 2
    from scipy.special import chdtri, fdtri

    return float(chdtri(count, 1 - level) if math.isinf(dof) else count * fdtri(count, dof, level))


def chi_squared_p(statistic: float, dof: int) -> float:
    """The upper tail, which is a finite sum (Abramowitz and Stegun 1964, 26.4.4 and 26.4.5)."""
    if not 0 < (half := statistic / 2) < math.inf:
        return float(statistic <= 0)
    powers = np.arange(dof / 2 - 1, -0.25, -1).tolist()
    terms = (math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return min(1.0, sum(terms) + dof % 2 * math.erfc(math.sqrt(half)))


def f_p(statistic: float, count: int, dof: float) -> float:
    """The upper tail of the F distribution."""
    from scipy.special import fdtrc

    return float(fdtrc(count, dof, statistic))
