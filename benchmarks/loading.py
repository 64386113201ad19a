"""Reading a table and binding it to a graph, against pandas' readers, which check nothing.

Usage: python benchmarks/loading.py [WORD]    only the cases whose name holds WORD

"Command" is the whole of `dagkit estimate --method naive`, against a process that only reads the file.
Leave OMP_NUM_THREADS unset: Arrow takes its number of threads from it.
"""

import json
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from timing import DAGKIT, command, quickest, row, script

# Each side has its libraries imported before the clock starts.
IMPORTS = "import json, sys, time, charset_normalizer, pandas, pyarrow.parquet, python_calamine"
OURS = f"""{IMPORTS}
from dagkit import read
from dagkit.data.binding import bind
model = read(sys.argv[2])
start = time.perf_counter()
sample = bind(model, sys.argv[1], model.graph.nodes)
seconds = time.perf_counter() - start
total = sample.rows.fold(lambda block: block["spend"].sum())
print(json.dumps(dict(seconds=seconds, answer=float(total))))
"""
READ = "frame = getattr(pandas, sys.argv[2])(sys.argv[1], **json.loads(sys.argv[3]))"
PANDAS = f"""{IMPORTS}
start = time.perf_counter()
{READ}
seconds = time.perf_counter() - start
print(json.dumps(dict(seconds=seconds, answer=float(frame.spend.sum()))))
"""
MILLION = 1_000_000
# Each case: the table, its rows, and how it is saved.
CASES = {
    "CSV, 1M rows, ten covariates at full precision": ("precise", MILLION, "csv"),
    "CSV, 1M rows, semicolons and decimal commas": ("rounded", MILLION, "semicolons"),
    "CSV, 1M rows, two of ten covariates needed": ("two needed", MILLION, "csv"),
    "CSV, 1M rows, keys, labels, dates and yes/no": ("crm", MILLION, "csv"),
    "CSV, 1M rows, the same with text quoted": ("crm", MILLION, "quoted"),
    "CSV, 1M rows, six short columns": ("short", MILLION, "csv"),
    "CSV, 30,000 rows by 100": ("wide", 30_000, "csv"),
    "CSV, 2,000 rows with labels and dates": ("crm", 2_000, "csv"),
    "Parquet, 1M rows, ten covariates": ("precise", MILLION, "parquet"),
    "Parquet, 1M rows with labels and dates": ("crm", MILLION, "parquet"),
    "Excel, 50,000 rows with labels and dates": ("crm", 50_000, "xlsx"),
    "Excel, 2,000 rows, ten covariates": ("rounded", 2_000, "xlsx"),
}
READERS = {
    "csv": ("read_csv", {}),
    "quoted": ("read_csv", {}),
    "semicolons": ("read_csv", {"sep": ";", "decimal": ","}),
    "parquet": ("read_parquet", {}),
    "xlsx": ("read_excel", {"engine": "calamine"}),  # several times as fast as its default
}


def table(kind, rows):
    """The columns, and the confounders among them."""
    rng = np.random.default_rng(0)
    question = {"email": rng.integers(0, 2, rows), "spend": rng.gamma(2, 30, rows).round(2)}
    if kind == "crm":
        columns = {
            "customer": np.char.add("C", np.arange(rows).astype(str)),
            "plan": rng.choice(["basic", "family", "pro"], rows),
            "city": rng.choice([f"City {at}" for at in range(300)], rows),
            "signup": np.datetime64("2020-01-01") + rng.integers(0, 1500, rows),
            "boxes": rng.poisson(4, rows),
        }
        return columns | question | {"email": rng.choice(["yes", "no"], rows)}, list(columns)[1:]
    values = (
        rng.integers(0, 9, (4, rows))
        if kind == "short"
        else rng.normal(size=(100 if kind == "wide" else 10, rows))
    )
    columns = {f"x{at}": x if kind == "precise" else x.round(3) for at, x in enumerate(values)}
    return columns | question, ["x3", "x4"] if kind == "two needed" else list(columns)


def write(path, graph, kind, rows, saved):
    import polars as pl  # it writes many times faster than pandas

    columns, confounders = table(kind, rows)
    graph.write_text(
        f"treatment: email; outcome: spend; {', '.join(confounders)} -> email, spend; email -> spend"
    )
    frame = pl.DataFrame(columns)
    if saved == "parquet":
        frame.write_parquet(path, compression="snappy")
    elif saved == "xlsx":
        frame.write_excel(path)
    elif saved == "semicolons":
        frame.write_csv(path, separator=";", decimal_comma=True)
    else:
        frame.write_csv(path, quote_style="non_numeric" if saved == "quoted" else "necessary")


def main(word=""):
    for name, (kind, rows, saved) in CASES.items():
        if word not in name:
            continue
        with tempfile.TemporaryDirectory() as folder:
            path, graph = Path(folder, f"table.{saved}"), Path(folder, "graph.dag")
            # In another process, because a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write, path, graph, kind, rows, saved).result()
            reader, options = READERS[saved]
            given = (path, reader, json.dumps(options))
            ours = quickest(script, sys.executable, OURS, path, graph)
            peer = quickest(script, sys.executable, PANDAS, *given)
            row(name, ours, reader, peer, bool(np.isclose(ours.answer, peer.answer)))
            ours = command(DAGKIT, "estimate", graph, path, "--method", "naive")
            row(
                "  command",
                ours,
                reader,
                command(sys.executable, "-c", f"import json, sys, pandas; {READ}", *given),
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
