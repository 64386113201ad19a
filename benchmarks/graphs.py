"""From text to answer on random graphs, beside R dagitty; and the whole of `check` on large graphs.

python benchmarks/graphs.py [SIZE ...]
"""

import random
import sys
import tempfile
from pathlib import Path

from timing import DAGKIT, PEER_RSCRIPT, command, row, script

PEER_SECONDS = 60  # dagitty is stopped after this long, and the ratio is then a lower bound

OURS = """
import itertools, json, sys, time
from dagkit.api.queries import adjustment_set, adjustment_sets, instruments
from dagkit.language.reading import parse
text, task = open(sys.argv[1]).read(), sys.argv[2]
work = {
    "one set": lambda model: int(adjustment_set(model, "minimal") is not None),
    "first 100 sets": lambda model: len(list(itertools.islice(adjustment_sets(model), 100))),
    "all instruments": lambda model: sorted(each.name for each in instruments(model)),
}[task]
parse("dag { a -> b }")
seconds = []
for _ in range(3):
    start = time.perf_counter()
    answer = work(parse(text))
    seconds.append(time.perf_counter() - start)
print(json.dumps({"seconds": min(seconds), "answer": answer}))
"""

DAGITTY = """
suppressMessages(library(dagitty))
args <- commandArgs(TRUE)
text <- readChar(args[1], file.size(args[1]))
invisible(adjustmentSets(dagitty("dag { x [exposure] y [outcome] z -> x -> y z -> y }")))
work <- function() {
  g <- dagitty(text)
  switch(args[2],
    "one set" = length(adjustmentSets(g, max.results = 1)),
    "first 100 sets" = length(adjustmentSets(g, max.results = 100)),
    "all instruments" = lapply(instrumentalVariables(g), function(each) each$I))
}
seconds <- c()
while (length(seconds) < 3 && sum(seconds) < 2) seconds <- c(seconds, system.time(answer <- work())[[3]])
cat(jsonlite::toJSON(list(seconds = min(seconds), answer = unname(answer)), auto_unbox = TRUE), "\\n")
"""


def random_graph(size, degree, seed, *, confounded=False, reach=None):
    """dagitty text. Each node has about `degree` parents among the `reach` before it; a tenth are hidden.

    The treatment and outcome come last, each with several causes, so that many back doors lie behind them.
    """
    rng = random.Random(seed)
    names = [f"v{i}" for i in range(size - 2)]
    lines = ["X [exposure]", "Y [outcome]", "X -> Y", *(["X <-> Y"] if confounded else [])]
    late = names[len(names) // 2 :]
    causes = rng.sample(late, min(len(late), 2 * max(degree, size // 30, 4)))
    lines += [f"{name} -> {'XY'[i % 2]}" for i, name in enumerate(causes)]
    for i, name in enumerate(names):
        lines.append(f"{name} [latent]" if name not in causes and rng.random() < 0.1 else name)
        earlier = names[max(0, i - (reach or size)) : i]
        lines += [f"{cause} -> {name}" for cause in rng.sample(earlier, min(len(earlier), degree))]
    return "dag {\n" + "\n".join(lines) + "\n}\n"


def beside_dagitty(file, size):
    for task in ("one set", "first 100 sets", "all instruments"):
        file.write_text(random_graph(size, 2, seed=size, confounded=task == "all instruments"))
        ours = script(sys.executable, OURS, file, task)
        case = f"{task}, {size:,} nodes"
        try:
            peer = script(PEER_RSCRIPT, DAGITTY, file, task, limit=PEER_SECONDS)
        except RuntimeError as error:
            failure = str(error).partition("\n")[2].strip()
            row(f"{case} (dagitty failed: {failure[:60]})", ours)
            continue
        answer = peer and peer.answer
        answer = sorted(set(answer)) if isinstance(answer, list) else answer
        row(case, ours, "dagitty", peer, answer == ours.answer)


def whole_check(file):
    chain = " -> ".join(f"v{i}" for i in range(100_000))
    graphs = {
        "1,000 nodes, 2,000 arrows": random_graph(1000, 2, seed=1),
        "1,000 nodes, 2,000 arrows, deep": random_graph(1000, 2, seed=2, reach=10),
        "1,000 nodes, 5,000 arrows, confounded": random_graph(1000, 5, seed=3, confounded=True),
        "1,000 nodes, 25,000 arrows": random_graph(1000, 25, seed=4),
        "1,000 nodes, 25,000 arrows, confounded": random_graph(1000, 25, seed=5, confounded=True),
        "a chain of 100,000 nodes": f"treatment: v30000\noutcome: v70000\n{chain}\n",
    }
    for name, text in graphs.items():
        file.write_text(text)
        row(
            f"check, {name}", min((command(DAGKIT, "check", file) for _ in range(2)), key=lambda r: r.seconds)
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for size in map(int, sys.argv[1:] or (30, 300, 3000)):
            beside_dagitty(Path(folder) / "graph.dag", size)
        if not sys.argv[1:]:
            whole_check(Path(folder) / "graph.dag")
