"""Reading a table and binding it to a graph, against plain `pandas.read_csv`, which checks nothing.

Usage: python benchmarks/loading.py [ROWS]

Leave OMP_NUM_THREADS unset: Arrow takes its number of threads from it.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from timing import row, script

# Each side has its libraries imported before the clock starts.
OURS = """
import json, sys, time
import charset_normalizer, pandas, pyarrow.pandas_compat, python_calamine
from dagkit.data.binding import bind
from dagkit.language.reading import parse
model = parse(f"treatment: email; outcome: spend; {sys.argv[2]} -> email, spend; email -> spend")
start = time.perf_counter()
sample = bind(model, sys.argv[1], model.graph.nodes)
seconds = time.perf_counter() - start
print(json.dumps({"seconds": seconds, "answer": float(sample.rows.fold(lambda block: block["spend"].sum()))}))
"""
PANDAS = """
import json, sys, time
import pandas
start = time.perf_counter()
frame = pandas.read_csv(sys.argv[1], sep=sys.argv[2], decimal=sys.argv[3])
seconds = time.perf_counter() - start
print(json.dumps({"seconds": seconds, "answer": float(frame.spend.sum())}))
"""


def tables(rows):
    """Each case: its name, the table, the confounders, the separator and the decimal mark."""
    rng = np.random.default_rng(0)
    question = {"email": rng.integers(0, 2, rows), "spend": rng.gamma(2, 30, rows).round(2)}
    numbers = pd.DataFrame({f"x{at}": rng.normal(size=rows) for at in range(10)} | question)
    yield "ten covariates at full precision", numbers, list(numbers)[:10], ",", "."
    yield "semicolons and decimal commas", numbers.round(3), list(numbers)[:10], ";", ","
    yield "two of the ten covariates needed", numbers.round(3), ["x3", "x4"], ",", "."
    crm = pd.DataFrame(
        {
            "customer": np.char.add("C", np.arange(rows).astype(str)),
            "plan": rng.choice(["basic", "family", "pro"], rows),
            "city": rng.choice([f"City {at}" for at in range(300)], rows),
            "signup": np.datetime64("2020-01-01") + rng.integers(0, 1500, rows),
            "boxes": rng.poisson(4, rows),
            "email": rng.choice(["yes", "no"], rows),
            "spend": question["spend"],
        }
    )
    yield "keys, labels, dates and yes/no", crm, ["plan", "city", "signup", "boxes"], ",", "."
    small = pd.DataFrame({f"x{at}": rng.integers(0, 9, rows) for at in range(4)} | question)
    yield "six short columns", small, list(small)[:4], ",", "."


def fastest(code, *arguments):
    return min((script(sys.executable, code, *arguments) for _ in range(3)), key=lambda run: run.seconds)


def write(folder, rows):
    import polars as pl

    cases = []
    for at, (name, frame, confounders, separator, decimal) in enumerate(tables(rows)):
        written = pl.from_pandas(frame).cast({pl.Datetime: pl.Date})  # Polars writes many times faster
        written.write_csv(path := folder / f"{at}.csv", separator=separator, decimal_comma=decimal == ",")
        cases.append((name, path, ", ".join(confounders), separator, decimal))
    return cases


def main(rows):
    with tempfile.TemporaryDirectory() as folder:
        # In another process, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            cases = pool.submit(write, Path(folder), rows).result()
        for name, path, confounders, separator, decimal in cases:
            ours, peer = fastest(OURS, path, confounders), fastest(PANDAS, path, separator, decimal)
            row(f"{rows:,} rows, {name}", ours, "read_csv", peer, bool(np.isclose(ours.answer, peer.answer)))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
