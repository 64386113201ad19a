"""Estimates from a folder of Parquet files, on two local workers capped at 2 GB each.

Usage: python benchmarks/cluster.py [METHOD ...] [--rows N] [--covariates N] [--terms auto|linear]

The true effect is 2. Each method reads the folder afresh, and its line is printed when it ends.
"""

import argparse
import gc
import shutil
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet
from distributed import LocalCluster

import dagkit

FILE_ROWS = 500_000
CAP = "2GB"


def write(folder, rows, covariates):
    for at, start in enumerate(range(0, rows, FILE_ROWS)):
        rng, count = np.random.default_rng(at), min(FILE_ROWS, rows - start)
        x, slot = (
            rng.standard_normal((len(covariates), count), np.float32),
            rng.integers(0, 2, count, np.int8),
        )
        email = rng.logistic(size=count) < 0.2 * x.sum(0) + slot - 1.5
        spend = np.float32(2) * email + x.sum(0) + rng.standard_normal(count, np.float32)
        columns = dict(zip(covariates, x, strict=True))
        columns |= {"slot": slot, "email": email.astype(np.int8), "spend": spend}
        pyarrow.parquet.write_table(
            pa.table(columns), folder / f"{at:05}.parquet", use_dictionary=False, compression=None
        )


@contextmanager
def peaks(cluster):
    """The most megabytes that this process, which holds the scheduler too, and any one worker have in use."""
    seen, done = {"driver": 0.0, "worker": 0.0}, threading.Event()

    def watch():
        while not done.wait(0.25):
            for role, pid in [
                ("driver", None),
                *(("worker", n.pid) for n in cluster.workers.values() if n.pid),
            ]:
                with suppress(psutil.NoSuchProcess):
                    seen[role] = max(seen[role], psutil.Process(pid).memory_info().rss / 2**20)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield seen
    finally:
        done.set()


def busy(cluster):
    """Processor seconds so far, in this process and the workers."""
    pids = [None, *(nanny.pid for nanny in cluster.workers.values())]
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)


def estimated(folder, covariates, method, **options):
    graph = (
        f"treatment: email; outcome: spend; {', '.join(covariates)} -> email, spend; slot -> email -> spend"
    )
    estimate = dagkit.estimate(dagkit.parse(graph), folder, method, **options)[method]
    return f"{estimate.effect:.4f} ± {1.96 * estimate.se:.4f}"


def main(methods, rows, covariates, terms):
    covariates = [f"x{at}" for at in range(covariates)]
    with tempfile.TemporaryDirectory() as scratch:
        # Four bytes a cell in the files, and eight in what the workers spill, with their working columns.
        if shutil.disk_usage(scratch).free < (needed := rows * (12 * len(covariates) + 80)):
            sys.exit(f"this needs {needed / 1e9:.0f} GB free in {scratch}")
        folder = Path(scratch) / "table"
        folder.mkdir()
        write(folder, rows, covariates)
        print(f"wrote {rows:,} rows with {len(covariates)} covariates; terms are {terms}", flush=True)
        with LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=CAP,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=scratch,
        ) as cluster:
            for method in methods:
                start, workers = time.perf_counter(), {nanny.pid for nanny in cluster.workers.values()}
                before = busy(cluster)
                with peaks(cluster) as peak:
                    answer = estimated(
                        folder, covariates, method, terms=terms, scheduler=cluster.scheduler_address
                    )
                lost = len(workers - {nanny.pid for nanny in cluster.workers.values()})
                print(
                    f"{rows:,} rows, {method:<11}{time.perf_counter() - start:7.1f} s"
                    f"  processor {busy(cluster) - before:6.1f} s"
                    f"  worker {peak['worker']:5.0f} MB  driver {peak['driver']:5.0f} MB"
                    f"  workers lost {lost}  {answer}",
                    flush=True,
                )
                gc.collect()  # the result holds its rows on the workers
                time.sleep(2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=["iv", "aipw", "psm"])
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--covariates", type=int, default=3)
    parser.add_argument("--terms", default="auto")
    main(**vars(parser.parse_args()))
