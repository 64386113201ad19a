"""How long the lifetime-value model takes, beside NUTS on the same model.

    python benchmarks/lifetime.py [fit] [nuts] [million]

`nuts` needs PEER_PYTHON to have numpyro, and takes over five minutes.
`million` writes a 52-million-row table.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import dagkit
from dagkit.language import gallery
from dagkit.simulation.examples.lifetime_value import Market, draw
from dagkit_estimators.lifetime.fitting import fit_joint, fit_purchases
from timing import DAGKIT, PEER_PYTHON, Run, command, row, script

# The same likelihood and priors, with every customer's latents sampled and the churn summed out.
NUTS = """
import json, sys, time
import jax, jax.numpy as jnp, numpy as np, numpyro
from jax.scipy.special import betaln, log_ndtr, logsumexp
from numpyro import distributions as dist, sample
from numpyro.diagnostics import effective_sample_size

data = np.load(sys.argv[1])
y, z, h, x = data["y"], data["z"], data["h"], data["x"]
n, periods = y.shape
sends = np.stack([((z == a) & (h == b)).sum(1) for a in (0, 1) for b in (0, 1)], 1)
kinds = np.stack([(z == a) & (y == b) for a in (0, 1) for b in (0, 1)], 2)
counts = np.pad(kinds.cumsum(1), ((0, 0), (1, 0), (0, 0))).astype("f4")
possible = np.arange(periods + 1) >= (y * np.arange(1, periods + 1)).max(1)[:, None]

def model():
    means = sample("means", dist.Normal(jnp.array([0.0, -1.0, 0.0]), jnp.array([2.0, 2.0, 1.0])))
    slopes = sample("slopes", dist.Normal(0, jnp.array([1.0, 1.0, 0.5])))
    sds = sample("sds", dist.HalfNormal(jnp.array([2.0, 1.0, 0.5])))
    loads = sample("loads", dist.Normal(0, jnp.array([1.0, 0.5, 0.5])))
    churn = sample("churn", dist.Normal(jnp.array([-3.5, 3.5]), 1.5))
    kappa = sample("kappa", dist.Normal(0, 1))
    root = jnp.diag(sds).at[jnp.tril_indices(3, -1)].set(loads)
    u, base, m = (means + x * slopes + sample("e", dist.Normal(0, 1).expand([n, 3])) @ root.T).T
    sent = log_ndtr(jnp.stack([-u, -u - kappa, u, u + kappa], 1))
    bought = log_ndtr(jnp.stack([-base, base, -base - m, base + m], 1))
    a, b = jnp.exp(churn[1]) * jax.nn.sigmoid(jnp.array([churn[0], -churn[0]]))
    t = jnp.arange(periods + 1)
    ending = betaln(a + (t < periods), b + t) - betaln(a, b)
    each = jnp.where(possible, ending + jnp.einsum("ntk,nk->nt", counts, bought), -1e30)
    numpyro.factor("data", (sends * sent).sum() + logsumexp(each, 1).sum())

start = time.process_time()
chains = numpyro.infer.MCMC(
    numpyro.infer.NUTS(model), num_warmup=200, num_samples=200, num_chains=2,
    chain_method="sequential", progress_bar=False,
)
chains.run(jax.random.PRNGKey(0))
m = np.asarray(chains.get_samples(group_by_chain=True)["means"])[:, :, 2]
answer = [float(m.mean()), float(m.std()), float(effective_sample_size(m))]
print(json.dumps({"seconds": time.process_time() - start, "answer": answer}))
"""


def cpu(work):
    """The least CPU time of three calls, and what the last returned."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        answer = work()
        seconds.append(time.process_time() - start)
    return Run(min(seconds), 0, answer)


def fits(folder, nuts):
    world = draw(Market())
    panel, ours = world.panel, cpu(lambda: fit_joint(fit_purchases(world.panel)))
    shift, sd = ours.answer.centre[2], ours.answer.covariance[2, 2] ** 0.5
    peer = None
    if nuts:
        recent = panel.history[0][0].of(panel.bought)
        np.savez(folder / "panel.npz", y=panel.bought, z=panel.contacted[0], h=recent, x=panel.traits)
        peer = script(PEER_PYTHON, NUTS, folder / "panel.npz")
    agree = peer and bool(abs(peer.answer[0] - shift) < sd / 2)
    row("Both models, 5,000 x 52 (CPU time)", ours, "NUTS" if nuts else "", peer, agree)
    print(f"  mean m {shift:.4f}, sd {sd:.4f}")
    if peer:
        print("  NUTS: mean m {:.4f}, sd {:.4f}, {:.0f} effective draws".format(*peer.answer))
    model, table = dagkit.parse(gallery.text("lifetime-value")), world.table()
    row("dagkit.estimate with scenarios (CPU time)", cpu(lambda: dagkit.estimate(model, table, "clv")))


def whole_command(folder, customers, ending):
    graph, table = folder / "graph.dag", folder / f"panel.{ending}"
    graph.write_text(gallery.text("lifetime-value"))
    writing = f"draw(Market({customers})).table().to_{ending}({str(table)!r}, index=False)"
    command(sys.executable, "-c", f"from {draw.__module__} import Market, draw; {writing}")
    before = sum(os.times()[2:4])
    run = command(DAGKIT, "estimate", graph, table, "--method", "clv", "--json")
    row(f"dagkit estimate, {customers:,} x 52, {ending}", run)
    shift = json.loads(run.answer)["estimates"][0]["details"]["probit_shift"]["mean"]
    print(f"  mean m {shift:.4f}; {sum(os.times()[2:4]) - before:.1f} CPU seconds")


if __name__ == "__main__":
    parts = sys.argv[1:] or ["fit"]
    with tempfile.TemporaryDirectory() as scratch:
        if "fit" in parts or "nuts" in parts:
            fits(Path(scratch), "nuts" in parts)
        if "fit" in parts:
            whole_command(Path(scratch), 5_000, "csv")
        if "million" in parts:
            whole_command(Path(scratch), 1_000_000, "parquet")
