"""What each model is, and whose, for the report's methods paragraph."""

from dagkit.designs.lifetime.diagnostics import ModelName
from dagkit.results.estimate import Procedure, Reference

_TARGETING = Reference(
    "Schweidel and Knox",
    2013,
    "Incorporating direct marketing activity into latent attrition models. Marketing Science 32(3), 471–487.",
)
_CHURN = Reference(
    "Fader, Hardie and Shang",
    2010,
    "Customer-base analysis in a discrete-time noncontractual setting. Marketing Science 29(6), 1086–1108.",
)
_HOW = {
    "joint": "a joint model of purchases, silent churn and targeting",
    "no-targeting": "a model of purchases and silent churn, with no equation for targeting",
    "conventional": "a model of purchases and silent churn that ignores marketing",
}
_OWN = "The probit equations with normal random effects, and their priors, are dagkit's own specification."
_WIDENED = "Many customers were always or never contacted, so dagkit widened the interval by its own rule."


def procedure(model: ModelName, *, sampled: bool = False, widened: bool = False) -> Procedure:
    if model == "naive":
        return Procedure("comparing periods with and without a contact, clustered by customer")
    posterior = "importance sampling" if sampled else "a Laplace approximation"
    own = [_OWN, f"The random effects are integrated out by quadrature, and intervals come from {posterior}."]
    references = (_TARGETING, _CHURN) if model == "joint" else (_CHURN,)
    return Procedure(_HOW[model], references, (*own, _WIDENED) if widened else tuple(own))
