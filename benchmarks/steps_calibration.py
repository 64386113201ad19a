"""Coverage with treatments in steps and with lost rows, where the truth is known.

python benchmarks/steps_calibration.py [RUNS] [WORD]    only the designs whose name holds WORD
"""

import sys

import numpy as np

import dagkit


def feedback(steps, *, amounts=False, pull=0.6, outcome="{} + normal(0, 1)"):
    """Each treatment moves a marker that decides the next. A hidden cause ties the markers to the outcome."""
    treatments, markers = ([f"{letter}{at}" for at in range(steps)] for letter in "am")
    lines = [f"treatment: {', '.join(treatments)}; outcome: y; unobserved: u; u = normal(0, 1)"]
    for at, (a, m) in enumerate(zip(treatments, markers, strict=True)):
        before, last = (f" + 0.6*a{at - 1} + 0.3*m{at - 1}", f" + 0.5*a{at - 1}") if at else ("", "")
        odds = f"{pull}*{m} - 0.4{last}"
        lines += [f"u -> {m} -> {a} -> y; {m} -> y", f"{m} = 0.7*u{before} + normal(0, 0.7)"]
        lines += [f"a{at - 1} -> {m}, {a}; m{at - 1} -> {m}"] * bool(at)
        lines.append(f"{a} = {odds} + normal(0, 1)" if amounts else f"{a} = bernoulli(logistic({odds}))")
    index = " + ".join(
        ["u + 0.2*m0*m0", *(f"0.4*{a} + 0.3*{m}" for a, m in zip(treatments, markers, strict=True))]
    )
    index += f" + 0.4*{treatments[-1]}*{markers[-1]}" * (not amounts)
    return "\n".join([*lines, "u -> y", f"y = {outcome.format(index)}"])


def lost(node, causes, odds, outcome="{} + normal(0, 1)"):
    return f"""treatment: a; outcome: y; x, z -> a, y; a -> m -> y; a -> y; x -> m
        {causes} -> r; r [hides={node}]; r = bernoulli(logistic({odds}))
        x = normal(0, 1); z = normal(0, 1); a = bernoulli(logistic(0.6*x + 0.4*z))
        m = a + 0.5*x + normal(0, 1); y = {outcome.format("a*(1 + 0.5*x) + m + x + 0.3*x*x + z")}"""


YES_NO = "bernoulli(logistic(0.5*({}) - 1))"
# The graph, the rows, and whether the analyst leaves the node with `hides=` out.
DESIGNS = {
    "feedback, 2 steps": (feedback(2), 2_000, False),
    "feedback, 2 steps, 300 rows": (feedback(2), 300, False),
    "feedback, 2 steps, yes/no outcome": (feedback(2, outcome=YES_NO), 2_000, False),
    "feedback, 4 steps": (feedback(4), 2_000, False),
    "feedback, 4 steps, heavy weights": (feedback(4, pull=1.2), 2_000, False),
    "feedback, 3 steps of amounts": (feedback(3, amounts=True), 2_000, False),
    "loss follows a mediator": (lost("y", "m", "0.8*m - 1.3"), 2_000, False),
    "loss follows a mediator, 300 rows": (lost("y", "m", "0.8*m - 1.3"), 300, False),
    "loss follows a mediator, yes/no outcome": (lost("y", "m", "0.8*m - 1.3", YES_NO), 2_000, False),
    "unexplained loss of the outcome": (lost("y", "a, x", "x + 0.5*a - 1.5"), 2_000, True),
    "unexplained loss of a control": (lost("z", "a, x", "x + 0.5*a - 1.5"), 2_000, True),
    "unexplained loss of a control that hides itself": (lost("z", "a, z", "z + 0.5*a - 1.5"), 2_000, True),
}


def main(runs="1000", word=""):
    print(f"{'design':<50}{'covers':>8}{'bias/sd':>9}{'se/sd':>7}{'refused':>9}")
    for name, (text, rows, unexplained) in DESIGNS.items():
        if word not in name:
            continue
        world = model = dagkit.parse(f"{text}\ncluster:")
        if unexplained:
            model = world.without_nodes("r").with_attributes(world.indicators["r"], blank="missing")
        truth, found = dagkit.true_effect(world), []
        for seed in range(int(runs)):
            try:
                table = dagkit.simulate(world, rows, seed)
                found.append(
                    dagkit.estimate(model, table, "aipw" if world.indicators else None, "ate").headline
                )
            except dagkit.Refusal:
                continue
        effects, errors = np.array([(each.effect, each.se) for each in found]).T
        covers, sd = np.mean([each.low <= truth <= each.high for each in found]), effects.std()
        figures = f"{covers:8.1%}{(effects.mean() - truth) / sd:9.2f}{errors.mean() / sd:7.2f}"
        print(f"{name:<50}{figures}{int(runs) - len(found):9}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
