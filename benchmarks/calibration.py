"""How often each default 95% interval covers a known effect, beside the bias of other tools' defaults.

    python benchmarks/calibration.py [--runs 500] [--rows 3000] [--estimand ate] [DESIGN ...]

Each run draws a table and calls `dagkit.estimate` with a graph and no options. The truth is the
population's effect, from four million rows. Textbook matching is one-to-one without replacement on
a straight-line score, as in MatchIt's default. With PEER_PYTHON set, DoWhy's default matching is
run on the first of the same tables. With 500 runs a coverage has a standard error of one point.
"""

import argparse
import pickle
import tempfile
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

import dagkit
from timing import PEER_PYTHON, script

METHODS = ["psm", "stratify", "ipw", "regression", "aipw"]
DESIGNS = {}

DOWHY = """
import json, logging, pickle, sys, warnings
import pandas as pd
from dowhy import CausalModel
warnings.simplefilter("ignore"); logging.disable()
effects = []
for columns in pickle.load(open(sys.argv[1], "rb")):
    table = pd.DataFrame(columns).astype({"t": bool})
    causes = [name for name in table if name not in ("t", "y", "store")]
    model = CausalModel(table, "t", "y", common_causes=causes)
    found = model.identify_effect(proceed_when_unidentifiable=True)
    effect = model.estimate_effect(found, "backdoor.propensity_score_matching", target_units=sys.argv[2])
    effects.append(float(effect.value))
print(json.dumps({"seconds": 0, "answer": effects}))
"""


@dataclass
class World:
    columns: dict
    treated: np.ndarray
    untreated: np.ndarray  # each row's outcome without the treatment
    effects: np.ndarray | float = 1.0

    def table(self):
        return pd.DataFrame(
            {**self.columns, "t": self.treated.astype(int), "y": self.untreated + self.effects * self.treated}
        )


def design(draw):
    DESIGNS[draw.__name__] = draw
    return draw


def shaped(rng, n, shape, *, pull=0.7, base=-0.7, first=None):
    """Four covariates. `shape` of the first two drives both the treatment and the outcome."""
    a, b, c, d = rng.normal(size=(4, n))
    a = a if first is None else first
    drive = shape(a, b)
    treated = rng.random(n) < expit(base + pull * drive + 0.3 * c)
    return World({"a": a, "b": b, "c": c, "d": d}, treated, drive + 0.5 * (c + d) + rng.normal(size=n))


@design
def linear(rng, n):
    return shaped(rng, n, lambda a, b: a + b / 2)


@design
def squared(rng, n):
    return shaped(rng, n, lambda a, b: a**2 - 1 + b / 2, pull=0.4)


@design
def product(rng, n):
    return shaped(rng, n, lambda a, b: a * b + a / 2, pull=0.5)


@design
def log_normal(rng, n):
    return shaped(rng, n, lambda a, b: np.log(a) + b / 2, first=rng.lognormal(size=n))


@design
def threshold(rng, n):
    return shaped(rng, n, lambda a, b: 2.0 * (a > 0.6) - 0.5 + b / 2, pull=1.0)


@design
def wave(rng, n):
    return shaped(rng, n, lambda a, b: 1.5 * np.sin(2 * a) + b / 2)


@design
def surface(rng, n):
    return shaped(rng, n, lambda a, b: np.sin(2 * a) * np.cos(b) + np.tanh(a + b))


@design
def two_rules(rng, n):
    return shaped(rng, n, lambda a, b: 2.0 * ((a > 0.3) & (b > 0)) - 0.4, pull=1.0)


@design
def rule_on_few(rng, n):
    """A rule that takes in one row in fifteen: some spend, which most lack, and a high `b`."""
    spend = rng.lognormal(0, 1.5, n) * (rng.random(n) < 0.15)
    return shaped(rng, n, lambda a, b: 3.0 * ((a > 0.2) & (b > 0)), pull=0.6, first=spend)


@design
def rule_by_plan(rng, n):
    plan = rng.integers(0, 3, n)
    world = shaped(rng, n, lambda a, b: 2.0 * (a > np.array([-0.8, 0, 0.9])[plan]) - 1, pull=0.8)
    world.columns["plan"] = np.array(["basic", "plus", "trial"])[plan]
    return world


@design
def points_tier(rng, n):
    """A threshold on a weighted sum of three numbers."""
    e = rng.normal(size=n)
    world = shaped(rng, n, lambda a, b: 2.0 * (a + 0.6 * b + 0.5 * e > 0.8) - 0.5, pull=0.8)
    world.columns["e"] = e
    return world


@design
def steep_skewed_tier(rng, n):
    """A jump of eight times the noise, on a sum of five numbers of which four are skewed."""
    a, b, c = rng.normal(size=n), rng.lognormal(size=n), rng.poisson(2, n)
    d, e = rng.lognormal(size=(2, n)) * (rng.random((2, n)) < 0.3)
    tier = a + 0.4 * b - 0.5 * c + 0.5 * d + 0.3 * e > 0.5
    treated = rng.random(n) < expit(1.6 * tier - 1.2)
    return World({"a": a, "b": b, "c": c, "d": d, "e": e}, treated, 4.0 * tier + rng.normal(size=n) / 2)


@design
def saturating_sum(rng, n):
    e = rng.normal(size=n)
    world = shaped(rng, n, lambda a, b: 1.5 * np.tanh(1.2 * (a + b + e)))
    world.columns["e"] = e
    return world


@design
def mostly_zero(rng, n):
    spend = rng.lognormal(3, 1, n) * (rng.random(n) < 0.3)
    return shaped(rng, n, lambda a, b: (a > 0) + np.sqrt(a) / 8 - 0.5 + b / 2, first=spend)


@design
def poor_overlap(rng, n):
    return shaped(rng, n, lambda a, b: a + b / 2, pull=1.8)


@design
def rare_treatment(rng, n):
    return shaped(rng, n, lambda a, b: a + b / 2, base=-4.2)


@design
def discrete(rng, n):
    plan, visits, member = rng.integers(0, 3, n), rng.integers(0, 5, n), rng.integers(0, 2, n)
    drive = np.array([0, 1, -0.5])[plan] + (plan == 1) * member + np.array([0, 0.8, 1, 0.6, 0.2])[visits] - 1
    columns = {"plan": np.array(["basic", "plus", "trial"])[plan], "visits": visits, "member": member}
    return World(columns, rng.random(n) < expit(0.7 * drive - 0.5), drive + rng.normal(size=n))


@design
def many_levels(rng, n):
    town = rng.integers(0, 150, n)
    world = shaped(rng, n, lambda a, b: a / 2 + np.sin(town), base=-0.3)
    world.columns["town"] = np.array([f"town {number}" for number in range(150)])[town]
    return world


@design
def binary_outcome(rng, n):
    world, luck = linear(rng, n), rng.random(n)
    drive = world.columns["a"] + world.columns["c"] / 2 - 1.5
    world.untreated = 1.0 * (luck < expit(drive))
    world.effects = (luck < expit(drive + 0.5)) - world.untreated
    return world


@design
def rare_outcome(rng, n):
    world, luck = shaped(rng, n, lambda a, b: a + b / 2, base=-2.5), rng.random(n)
    drive = world.columns["a"] / 2 - 3.8
    world.untreated = 1.0 * (luck < expit(drive))
    world.effects = (luck < expit(drive + 0.5)) - world.untreated
    return world


@design
def skewed_outcome(rng, n):
    world = linear(rng, n)
    world.untreated = np.exp(0.4 * world.columns["a"] + 0.2 * world.columns["c"] + 0.8 * rng.normal(size=n))
    world.effects = 0.3 * world.untreated
    return world


@design
def varying_effects(rng, n):
    world = linear(rng, n)
    world.effects = 1 + world.columns["a"] + (world.columns["b"] > 0) + rng.normal(size=n) / 2
    return world


@design
def clusters(rng, n):
    """Whole stores are treated. They differ in size, and in a measured and an unmeasured trait."""
    stores = n // 60
    sizes = rng.uniform(0.3, 1.7, stores)
    store = rng.choice(stores, n, p=sizes / sizes.sum())
    wealth, mood = rng.normal(size=(2, stores))
    treated = (rng.random(stores) < expit(0.6 * wealth - 0.2))[store]
    a = rng.normal(size=n) + wealth[store] / 2
    outcome = a + wealth[store] + 0.5 * mood[store] + rng.normal(size=n)
    return World({"a": a, "wealth": wealth[store], "store": store}, treated, outcome)


@design
def weak_instrument(rng, n):
    z, hidden, a = rng.normal(size=(3, n))
    treated = 0.08 * z + hidden + a / 2 + rng.normal(size=n) > 0
    return World({"z": z, "a": a}, treated, hidden + a + rng.normal(size=n))


def graph(columns):
    lines = ["treatment: t", "outcome: y", "t -> y"]
    lines += [f"{name} -> t, y" for name in columns if name not in ("z", "store")]
    lines += ["z -> t", "t <-> y"] * ("z" in columns) + ["cluster: store"] * ("store" in columns)
    return dagkit.parse("\n".join(lines))


def dowhy(tables, estimand):
    with tempfile.NamedTemporaryFile() as file:
        pickle.dump([table.to_dict("list") for table in tables], file)
        file.flush()
        found = script(PEER_PYTHON, DOWHY, file.name, estimand)
    return np.mean(found.answer) if found else np.nan


def calibrate(name, runs, rows, estimand, peer_runs, seed):
    """One line of the table."""
    draw = DESIGNS[name]
    everyone = draw(np.random.default_rng(0), 4_000_000)
    effects = np.broadcast_to(everyone.effects, everyone.treated.shape)
    truth = effects[everyone.treated].mean() if estimand == "att" else effects.mean()
    model, instrumented = graph(everyone.columns), "z" in everyone.columns
    straight = {"method": "psm", "terms": "linear"}
    calls = {"": {"method": "iv"} if instrumented else {"method": METHODS, "estimand": estimand}}
    if estimand == "att" and not instrumented and peer_runs:
        calls["textbook "] = straight | {"replace": False, "residualise": False}

    found, tables, refused = defaultdict(list), [], 0
    for run in range(runs):
        table = draw(np.random.default_rng([seed, run]), rows).table()
        tables += [table] * (run < peer_runs and not instrumented)
        for prefix, options in calls.items():
            if prefix == "textbook " and run >= peer_runs:
                continue
            try:
                analysis = dagkit.estimate(model, table, **options)
            except dagkit.DagkitError:
                refused += not prefix
                continue
            for estimate in analysis:
                covered = any(low <= truth <= high for low, high in estimate.intervals)
                found[prefix + estimate.method].append(
                    (covered, estimate.effect, estimate.high - estimate.low)
                )

    def mean(method, column):
        return np.mean([result[column] for result in found[method]]) if method in found else np.nan

    coverage = [100 * mean(method, 0) for method in [*METHODS, "iv"]]
    others = [mean("aipw", 1), mean("textbook psm", 1), dowhy(tables, estimand) if tables else np.nan]
    cells = [f"{value:.1f}" for value in coverage] + [f"{100 * (value / truth - 1):+.1f}" for value in others]
    print(
        f"| {name.replace('_', ' ')} | " + " | ".join(cells).replace("+nan", "").replace("nan", "") + " |",
        flush=True,
    )
    return [f"{name}: {refused} runs were refused"] * bool(refused)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("designs", nargs="*", default=list(DESIGNS), help=", ".join(DESIGNS))
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--rows", type=int, default=3_000)
    parser.add_argument("--peer-runs", type=int, default=40)
    parser.add_argument("--estimand", choices=["att", "ate"], default="att")
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    heads = ["Design", *METHODS, "iv", "Bias of aipw, %", "textbook", "DoWhy"]
    print("| " + " | ".join(heads) + " |\n" + "|---" * len(heads) + "|")
    notes = [
        calibrate(name, asked.runs, asked.rows, asked.estimand, asked.peer_runs, asked.seed)
        for name in asked.designs
    ]
    print("", *(note for some in notes for note in some), sep="\n")


if __name__ == "__main__":
    main()
