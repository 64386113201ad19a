"""Reading a large graph, and how soon text past a limit is refused. graphs.py has the peers."""

import random
import sys
import tempfile

import dagkit
from timing import row, script

PARSE = """
import contextlib, json, sys, time
from dagkit import InputError, parse
text, start = open(sys.argv[1]).read(), time.perf_counter()
with contextlib.suppress(InputError):
    parse(text)
print(json.dumps({"seconds": time.perf_counter() - start}))
"""


def texts():
    rng = random.Random(0)
    for nodes in (3_000, 30_000):
        text = "\n".join(f"v{rng.randrange(i)} -> v{i}" for i in range(1, nodes) for _ in range(2))
        yield f"{nodes:,} nodes", text
        yield f"{nodes:,} nodes in dagitty text", dagkit.convert(dagkit.parse(text), "dagitty")
    yield "a chain of 100,000 nodes", "\n".join(f"n{i} -> n{i + 1}" for i in range(99_999))
    names = ",".join(f"a{i}" for i in range(5_000))
    yield "refused: 25 million arrows", f"{names} -> {names}"
    yield "refused: a table of 7 MB", "1,0,23.5\n" * 800_000
    yield "refused: a million brackets", "y = " + "(" * 1_000_000


if __name__ == "__main__":
    for case, text in texts():
        with tempfile.NamedTemporaryFile("w") as file:
            print(text, file=file, flush=True)
            row(case, script(sys.executable, PARSE, file.name))
