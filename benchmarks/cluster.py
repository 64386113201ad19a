"""Estimates from a folder of Parquet files, on two local workers capped at 2 GB each.

Usage: python benchmarks/cluster.py [ROWS] [METHOD ...]

The table has ten covariates and a true effect of 2. Fifty million rows take 4.5 GB of temporary
space, and about twice that again for what the workers spill.
"""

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

FILE_ROWS = 250_000
METHODS = ("psm", "iv")
CAP = "2GB"
COVARIATES = [f"x{at}" for at in range(10)]
MODEL = f"treatment: email; outcome: spend; {', '.join(COVARIATES)} -> email, spend; slot -> email -> spend"


def write(folder, rows):
    for at, start in enumerate(range(0, rows, FILE_ROWS)):
        rng, count = np.random.default_rng(at), min(FILE_ROWS, rows - start)
        x, slot = rng.normal(size=(len(COVARIATES), count)), rng.integers(0, 2, count)
        email = rng.logistic(size=count) < 0.2 * x.sum(0) + 0.2 * x[0] ** 2 + slot - 1.5
        spend = 2 * email + x.sum(0) + x[0] ** 2 + rng.normal(size=count)
        columns = dict(zip(COVARIATES, x, strict=True)) | {"slot": slot, "email": email, "spend": spend}
        pyarrow.parquet.write_table(pa.table(columns), folder / f"{at:05}.parquet", use_dictionary=False)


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


def estimated(folder, method, scheduler):
    estimate = dagkit.estimate(dagkit.parse(MODEL), folder, method, scheduler=scheduler)[method]
    return f"{estimate.effect:.4f} ± {1.96 * estimate.se:.4f}"


def main(rows, methods):
    with tempfile.TemporaryDirectory() as scratch:
        if shutil.disk_usage(scratch).free < 300 * rows:
            sys.exit(f"this needs {300 * rows / 1e9:.0f} GB free in {scratch}")
        folder = Path(scratch) / "table"
        folder.mkdir()
        write(folder, rows)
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
                with peaks(cluster) as peak:
                    answer = estimated(folder, method, cluster.scheduler_address)
                lost = len(workers - {nanny.pid for nanny in cluster.workers.values()})
                print(
                    f"{rows:,} rows, {method:<11}{time.perf_counter() - start:7.1f} s"
                    f"  worker {peak['worker']:5.0f} MB  driver {peak['driver']:5.0f} MB"
                    f"  workers lost {lost}  {answer}",
                    flush=True,
                )
                gc.collect()  # the result holds its rows on the workers
                time.sleep(2)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50_000_000, sys.argv[2:] or METHODS)
