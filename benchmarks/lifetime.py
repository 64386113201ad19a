"""How long the lifetime-value model takes, beside NUTS on the same model.

    PEER_PYTHON=... python benchmarks/lifetime.py [fit] [nuts] [million]

The peer needs numpyro. `fit` stops it after 40 seconds, which gives a lower bound. `nuts` lets it finish on
a small table, in about two minutes, and compares the answers. `million` writes a 52-million-row table.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from dagkit.language import gallery
from dagkit.simulation.examples.lifetime_value import Market, draw
from timing import DAGKIT, PEER_PYTHON, command, row, script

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

start = time.perf_counter()
chains = numpyro.infer.MCMC(
    numpyro.infer.NUTS(model, init_strategy=numpyro.infer.init_to_median),  # a random start can stick
    num_warmup=200, num_samples=300, num_chains=2, chain_method="sequential", progress_bar=False,
)
chains.run(jax.random.PRNGKey(0))
m = np.asarray(chains.get_samples(group_by_chain=True)["means"])[:, :, 2]
answer = [float(m.mean()), float(m.std()), float(effective_sample_size(m)), *m.mean(1).tolist()]
print(json.dumps({"seconds": time.perf_counter() - start, "answer": answer}))
"""


OURS = """
import json, sys, time, dagkit, dagkit.designs.lifetime.run
start = time.perf_counter()
shift = dagkit.estimate(dagkit.read(sys.argv[1]), sys.argv[2], "clv").headline.details["probit_shift"]
print(json.dumps({"seconds": time.perf_counter() - start, "answer": [shift["mean"], shift["high"]]}))
"""


def files(folder, customers, weeks, ending):
    """Another process writes the table, because a child's peak memory starts from its parent's."""
    graph, table = folder / "graph.dag", folder / f"panel.{ending}"
    graph.write_text(gallery.text("lifetime-value"))
    writing = f"draw(Market({customers}, {weeks})).table().to_{ending}({str(table)!r}, index=False)"
    command(sys.executable, "-c", f"from {draw.__module__} import Market, draw; {writing}")
    return graph, table


def beside_nuts(folder, customers, weeks, limit=None):
    """dagkit reads the file, fits three models and values policies. NUTS samples one model, from arrays."""
    ours = script(sys.executable, OURS, *files(folder, customers, weeks, "csv"))
    shift, sd = ours.answer[0], (ours.answer[1] - ours.answer[0]) / 1.96
    panel = draw(Market(customers, weeks)).panel
    recent, trait = panel.history[0][0].of(panel.bought), panel.traits - panel.traits.mean()
    np.savez(folder / "panel.npz", y=panel.bought, z=panel.contacted[0], h=recent, x=trait / trait.std())
    peer = script(PEER_PYTHON, NUTS, folder / "panel.npz", limit=limit)
    finished = peer and not peer.stopped
    agree = bool(abs(peer.answer[0] - shift) < sd / 2) if finished else None
    row(f"clv, {customers:,} customers × {weeks} weeks, Python", ours, "NUTS", peer, agree)
    if finished:
        theirs = "{:.4f}, sd {:.4f}, from {:.0f} effective draws (chains: {:.3f}, {:.3f})".format(
            *peer.answer
        )
        print(f"  mean probit shift {shift:.4f}, sd {sd:.4f}; by NUTS {theirs}")


def whole_command(folder, customers, ending):
    arguments = *files(folder, customers, 52, ending), "--method", "clv", "--report", folder / "report.html"
    row(
        f"clv, {customers:,} customers × 52 weeks, command, {ending}", command(DAGKIT, "estimate", *arguments)
    )


if __name__ == "__main__":
    parts = sys.argv[1:] or ["fit"]
    with tempfile.TemporaryDirectory() as scratch:
        if "fit" in parts:
            beside_nuts(Path(scratch), 5_000, 52, limit=40)
            whole_command(Path(scratch), 5_000, "csv")
            whole_command(Path(scratch), 50_000, "parquet")
        if "nuts" in parts:
            beside_nuts(Path(scratch), 600, 30)
        if "million" in parts:
            whole_command(Path(scratch), 1_000_000, "parquet")
