"""The few tail areas and critical values that a usual run needs.

SciPy takes as long to load as the rest of a small run, so it is left to the cases that need it.
"""

import math

import numpy as np

_Z = 1.959963984540054
# Student's quantile over the normal's, in falling powers of the degrees of freedom (Fisher and Cornish 1960).
_SERIES = (
    (1, [1]),
    (4, [1, 1]),
    (96, [5, 16, 3]),
    (384, [3, 19, 17, -15]),
    (92160, [79, 776, 1482, -1920, -945]),
    (368640, [27, 339, 930, -1782, -765, 17955]),
)
_SERIES_FROM = 20  # degrees of freedom, from which it is good to eight digits
_NEAR_NORMAL = 200


def critical_t(dof: float) -> float:
    """For a two-sided test at 5%."""
    if dof < _SERIES_FROM:
        from scipy.special import stdtrit

        return float(stdtrit(dof, 0.975))
    return float(
        _Z * sum(np.polyval(term, _Z**2) / over / dof**at for at, (over, term) in enumerate(_SERIES))
    )


def critical_wald(count: int, dof: float = math.inf) -> float:
    """For a test at 5% of so many coefficients: `count` times the F, which in the limit is chi-squared."""
    if count == 1:
        return critical_t(dof) ** 2
    from scipy.special import chdtri, fdtri

    return float(chdtri(count, 0.05) if math.isinf(dof) else count * fdtri(count, dof, 0.95))


def chi_squared_p(statistic: float, dof: int) -> float:
    """The upper tail, which is a finite sum (Abramowitz and Stegun 1964, 26.4.4 and 26.4.5)."""
    if not 0 < (half := statistic / 2) < math.inf:
        return float(statistic <= 0)
    powers = np.arange(dof / 2 - 1, -0.25, -1).tolist()
    terms = (math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return min(1.0, sum(terms) + dof % 2 * math.erfc(math.sqrt(half)))


def f_p(statistic: float, count: int, dof: float) -> float:
    """The upper tail of F. With one coefficient it is Student's, made normal as in Hill (1970)."""
    if count > 1 or dof < _NEAR_NORMAL or not statistic < dof:
        from scipy.special import fdtrc

        return float(fdtrc(count, dof, statistic))
    y, b = (dof - 0.5) * math.log1p(statistic / dof), 48 * (dof - 0.5) ** 2
    stretch = 1 + (y + 3 - np.polyval([0.4, 3.3, 24, 85.5], y) / (0.8 * y * y + 100 + b)) / b
    return chi_squared_p(float(y * stretch**2), 1)
