"""What each campaign method really did, for the methods paragraph: its sources, and what is dagkit's own."""

from dagkit.designs.series.results import ForecastModel, SyntheticControl
from dagkit.findings import listing, ticked
from dagkit.results.estimate import Procedure, Reference

ABADIE = Reference(
    "Abadie, Diamond and Hainmueller",
    2010,
    "Synthetic control methods for comparative case studies. "
    "Journal of the American Statistical Association 105(490), 493–505.",
)
ARKHANGELSKY = Reference(
    "Arkhangelsky and others",
    2021,
    "Synthetic difference-in-differences. American Economic Review 111(12), 4088–4118.",
)
_T_TEST = Reference(
    "Chernozhukov, Wüthrich and Zhu", 2018, "A t-test for synthetic controls. arXiv:1812.10820."
)
_CONFORMAL = Reference(
    "Chernozhukov, Wüthrich and Zhu",
    2021,
    "An exact and robust conformal inference method for counterfactual and synthetic controls. "
    "Journal of the American Statistical Association 116(536), 1849–1864.",
)
_BRODERSEN = Reference(
    "Brodersen and others",
    2015,
    "Inferring causal impact using Bayesian structural time-series models. "
    "Annals of Applied Statistics 9(1), 247–274.",
)

SCALES = {"mean": "divided by its mean before launch", "z": "turned into z-scores", "none": "left unscaled"}
INTERVALS = {
    "backtest": "the errors at false launches and in placebo units",
    "ttest": "a cross-fitted t-test, which also corrects the estimate",
    "placebo": "the rank of the mean gap among placebo units",
    "conformal": "conformal inference with moving blocks",
}
_SOURCES = {"ttest": (_T_TEST,), "conformal": (_CONFORMAL,)}
_OWN_INTERVALS = {
    "backtest": "The interval is dagkit's own, and is not a published method.",
    "placebo": "Ranking the mean gap over the RMSPE before launch, to get an interval, is dagkit's choice.",
}


def synthetic(
    how: str, source: Reference, control: SyntheticControl, confounders: tuple[str, ...], launches: int
) -> Procedure:
    own, scale, inference = [], control.scale, control.inference
    if control.limits:
        own.append("Limits on the weights and on their sum were chosen by the error on held-out history.")
    if scale != "none":
        own.append(f"Each series was first {SCALES[scale]}, which the published method does not do.")
    if confounders:
        own.append(f"dagkit first removed the effect of {ticked(confounders)} by a panel regression.")
    if launches > 1:
        own.append(f"dagkit fitted each of the {launches} launches separately, and added their effects.")
    if inference in _OWN_INTERVALS:
        own.append(_OWN_INTERVALS[inference])
    how += f", with an interval from {INTERVALS[inference]}"
    return Procedure(how, (source, *_SOURCES.get(inference, ())), tuple(own))


def forecast(model: ForecastModel, controls: tuple[str, ...], donors: int) -> Procedure:
    terms = ["a random-walk level", *["a linear trend"] * model.trend, *model.seasons]
    terms += [f"`{node}`" for node in controls] + ["the untreated units"] * bool(donors)
    how = f"a Bayesian structural time-series forecast{' of the logarithm' * model.log}"
    own = [
        "Unlike the published model, dagkit's has AR(1) noise and flat priors on the coefficients,"
        " and is solved on a grid without sampling."
    ]
    if model.condensed:
        own.append("Five principal components stood in for the control series.")
    if model.widening >= 1.05:
        own.append(f"dagkit's own checks made the interval {model.widening:.1f} times as wide.")
    return Procedure(f"{how}, from {listing(terms, most=len(terms))}", (_BRODERSEN,), tuple(own))
