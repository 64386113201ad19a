"""Reading a graph, beside R dagitty, and how soon text past a limit is refused. In CPU seconds."""

import random
import tempfile
import time
import timeit
from contextlib import suppress

import dagkit
from timing import PEER_RSCRIPT, script

DAGITTY = """
library(dagitty)
text <- paste(readLines(commandArgs(TRUE)[1]), collapse = "\\n")
invisible(dagitty("dag { a -> b }"))
cat(sprintf('{"seconds": %f}', sum(system.time(dagitty(text))[1:2])))
"""


def seconds(text):
    def work():
        with suppress(dagkit.InputError):
            dagkit.parse(text)

    return min(timeit.repeat(work, "import gc; gc.enable()", timer=time.process_time, repeat=3, number=1))


def main():
    rng = random.Random(0)
    for nodes in (300, 3_000, 30_000):
        own = "\n".join(f"v{rng.randrange(i)} -> v{i}" for i in range(1, nodes) for _ in range(2))
        foreign = dagkit.convert(dagkit.parse(own), "dagitty")
        ours = seconds(foreign)
        line = f"{nodes:>7,} nodes: .dag {seconds(own):.4f} s, dagitty text {ours:.4f} s"
        with tempfile.NamedTemporaryFile("w") as file:
            print(foreign, file=file, flush=True)
            if peer := script(PEER_RSCRIPT if nodes <= 3_000 else None, DAGITTY, file.name):
                line += f", R dagitty {peer.seconds:.3f} s ({peer.seconds / ours:.0f}x)"
        print(line, flush=True)
    names = ",".join(f"a{i}" for i in range(5_000))
    for case, text in {
        "a chain of 100,000 nodes": "\n".join(f"n{i} -> n{i + 1}" for i in range(99_999)),
        "refused: 25 million arrows": f"{names} -> {names}",
        "refused: a table of 7 MB": "1,0,23.5\n" * 800_000,
        "refused: a million brackets": "y = " + "(" * 1_000_000,
    }.items():
        print(f"{case}: {seconds(text):.2f} s", flush=True)


if __name__ == "__main__":
    main()
