"""The methods paragraph, with the works that the table of methods cites."""

from dagkit.designs.registry import METHODS
from dagkit.findings import ticked
from dagkit.identify.strategies import Adjustment
from dagkit.render.document import Bullets, Section, Text
from dagkit.results.analysis import Analysis
from dagkit.results.estimate import Estimate

_CRITERION = "Shpitser, VanderWeele and Robins 2010"
_SENSITIVITY = "Cinelli and Hazlett 2020"

# Each completes "The effect was estimated by ...".
HOW = {
    "psm": "matching on the propensity score",
    "stratify": "comparing within bands of the propensity score",
    "ipw": "weighting by the propensity score",
    "regression": "regression on the controls",
    "aipw": "augmented inverse probability weighting, which is doubly robust",
    "dml": "double machine learning with cross-fitting",
    "iv": "instrumental variables",
    "frontdoor": "the front-door formula",
    "direct": "holding the mediators fixed, which gives the direct effect only",
    "synth": "a synthetic control",
    "sdid": "synthetic difference in differences",
    "impact": "a Bayesian structural time-series forecast",
    "clv": "a joint model of purchases, silent churn and targeting",
}

WORKS = {
    "Abadie and Imbens 2006": "Large sample properties of matching estimators for average treatment effects. "
    "Econometrica 74(1), 235–267.",
    "Abadie and Imbens 2011": "Bias-corrected matching estimators for average treatment effects. "
    "Journal of Business & Economic Statistics 29(1), 1–11.",
    "Abadie, Diamond and Hainmueller 2010": "Synthetic control methods for comparative case studies. "
    "Journal of the American Statistical Association 105(490), 493–505.",
    "Anderson and Rubin 1949": "Estimation of the parameters of a single equation in a complete system of "
    "stochastic equations. Annals of Mathematical Statistics 20(1), 46–63.",
    "Arkhangelsky and others 2021": "Synthetic difference-in-differences. "
    "American Economic Review 111(12), 4088–4118.",
    "Brodersen and others 2015": "Inferring causal impact using Bayesian structural time-series models. "
    "Annals of Applied Statistics 9(1), 247–274.",
    "Chernozhukov and others 2018": "Double/debiased machine learning for treatment and structural "
    "parameters. Econometrics Journal 21(1), C1–C68.",
    "Chernozhukov, Wüthrich and Zhu 2018": "A t-test for synthetic controls. arXiv:1812.10820.",
    "Chernozhukov, Wüthrich and Zhu 2021": "An exact and robust conformal inference method for "
    "counterfactual and synthetic controls. "
    "Journal of the American Statistical Association 116(536), 1849–1864.",
    _SENSITIVITY: "Making sense of sensitivity: extending omitted variable bias. "
    "Journal of the Royal Statistical Society B 82(1), 39–67.",
    "Hájek 1971": "Comment on a paper by D. Basu. In Foundations of Statistical Inference, 236.",
    "Imbens and Angrist 1994": "Identification and estimation of local average treatment effects. "
    "Econometrica 62(2), 467–475.",
    "Li, Morgan and Zaslavsky 2018": "Balancing covariates via propensity score weighting. "
    "Journal of the American Statistical Association 113(521), 390–400.",
    "Pearl 1995": "Causal diagrams for empirical research. Biometrika 82(4), 669–688.",
    "Pearl 2001": "Direct and indirect effects. Uncertainty in Artificial Intelligence 17, 411–420.",
    "Robins 1986": "A new approach to causal inference in mortality studies with a sustained exposure "
    "period. Mathematical Modelling 7, 1393–1512.",
    "Robins, Rotnitzky and Zhao 1994": "Estimation of regression coefficients when some regressors are not "
    "always observed. Journal of the American Statistical Association 89(427), 846–866.",
    "Rosenbaum and Rubin 1984": "Reducing bias in observational studies using subclassification on the "
    "propensity score. Journal of the American Statistical Association 79(387), 516–524.",
    "Schweidel and Knox 2013": "Incorporating direct marketing activity into latent attrition models. "
    "Marketing Science 32(3), 471–487.",
    _CRITERION: "On the validity of covariate adjustment for estimating causal effects. "
    "Uncertainty in Artificial Intelligence 26.",
}


def section(analysis: Analysis) -> Section:
    model = analysis.model
    # The headline first, and one estimate for each method.
    used = {e.method: e for e in (analysis.headline, *analysis.estimates) if e.method in METHODS}
    used.pop("naive", None)
    cited = [key for estimate in used.values() for key in _cited(estimate)]
    question = f"the effect of {ticked(model.treatments)} on {ticked(model.outcomes)}"
    ways = [_how(estimate) for estimate in used.values()]
    sentences = [f"dagkit estimated {question} by {way}." for way in ways[:1]]
    if ways[1:]:
        sentences.append(f"It was also estimated by {'; and by '.join(ways[1:])}.")
    if any(METHODS[method].strategy is Adjustment for method in used):
        sentences.append(f"The controls meet the adjustment criterion in the graph ({_CRITERION})")
        assumed = any(not e.identified for e in used.values() if METHODS[e.method].strategy is Adjustment)
        sentences[-1] += ", once the stated hidden causes are assumed away." if assumed else "."
        cited.append(_CRITERION)
    if analysis.details.get("sensitivity"):
        sentences.append(
            f"Sensitivity to hidden confounding follows the partial R² approach ({_SENSITIVITY})."
        )
        cited.append(_SENSITIVITY)
    if "naive" in analysis:
        sentences.append("The plain comparison adjusts for nothing, and is shown only for contrast.")
    sentences.append("Intervals are at 95%. They cover chance, and not a mistake in the graph.")
    works = tuple(f"{key[:-5]} ({key[-4:]}). {WORKS.get(key, '')}".strip() for key in sorted(set(cited)))
    return Section("Methods and references", (Text(" ".join(sentences)), Bullets(works)))


def _how(estimate: Estimate) -> str:
    method = METHODS[estimate.method]
    words = HOW.get(method.name, method.title.lower())
    if instruments := estimate.details.get("instruments"):
        words += f", using {ticked(instruments)}"
    if estimate.adjusted:
        words += f", adjusting for {ticked(estimate.adjusted)}"
    return f"{words} ({'; '.join(_cited(estimate))})" if _cited(estimate) else words


def _cited(estimate: Estimate) -> tuple[str, ...]:
    """A method whose options change its sources names them itself."""
    return tuple(estimate.details.get("citations", METHODS[estimate.method].citations))
