"""Each Python tool's quickest way to each answer in graphs.py, which runs this under the tool's own Python.

    python graph_tools.py TOOL CASES.json

A tool is a function that does its imports and gives, for a case, how to build its graph and how to do each
task on it. A tool that does only a part of a task is left out of that task: DoWhy's instruments are parents
of the treatment that need no controls, and neither pgmpy nor DoWhy lists the minimal sets.
"""

import json
import signal
import sys
import time
from functools import partial
from itertools import islice
from pathlib import Path

LIMIT = 3  # seconds, after which a peer is stopped
MOST_SETS, MOST_CLAIMS, ROWS = 100, 300, 10_000


def with_dagkit():
    import dagkit

    def check(model, case):
        return dagkit.check(model).to_dict()["adjustment"]["chosen"]

    def one_set(model, case):
        found = dagkit.adjustment_set(model, "minimal")
        return None if found is None else list(found)

    def independencies(model, case):
        found = islice(dagkit.implied_independencies(model), len(case["pairs"]))
        return [[each.x, each.y, each.given] for each in found]

    def build(case, task):
        if task == "simulate":
            from dagkit.simulation.defaults import system_of

            system_of.cache_clear()
        return dagkit.parse(case["equations" if task == "simulate" else "text"])

    return build, {
        "d-separation": lambda model, case: [dagkit.d_separated(model, *each) for each in case["queries"]],
        "check": check,
        "one set": one_set,
        "sets": lambda model, case: list(map(list, islice(dagkit.adjustment_sets(model), MOST_SETS))),
        "instruments": lambda model, case: [each.name for each in dagkit.instruments(model)],
        "independencies": independencies,
        "first independencies": independencies,
        "convert": lambda _, case: dagkit.convert(dagkit.parse(case["text"]), "dagitty"),
        "draw": lambda model, case: len(dagkit.draw(model).svg),
        "simulate": lambda model, case: float(dagkit.simulate(model, ROWS)["Y"].std()),
    }


def digraph(case, task):
    import networkx as nx

    graph = nx.DiGraph(case["arrows"])
    graph.add_nodes_from(case["nodes"])
    return graph


def with_networkx():
    import networkx as nx

    def separated(graph, case):
        return [nx.is_d_separator(graph, x, y, set(given)) for x, y, given in case["queries"]]

    return digraph, {"d-separation": separated}


def with_dowhy():
    from dowhy.causal_identifier import auto_identifier as auto

    def observed(case):
        return [node for node in case["nodes"] if node not in case["hidden"]]

    def check(graph, case):
        kind = auto.EstimandType.NONPARAMETRIC_ATE
        found = auto.identify_effect_auto(graph, ["X"], ["Y"], observed(case), kind)
        return found.get_backdoor_variables() if found.estimands["backdoor"] else None

    def one_set(graph, case):
        found = auto.identify_generalized_adjustment_set(graph, ["X"], ["Y"], observed(case))
        return list(found[0].get_adjustment_variables()) if found else None

    return digraph, {"check": check, "one set": one_set}


def with_pgmpy():
    from pgmpy.base import DAG
    from pgmpy.factors.continuous import LinearGaussianCPD
    from pgmpy.identification import Adjustment
    from pgmpy.inference import CausalInference
    from pgmpy.models import LinearGaussianBayesianNetwork

    def build(case, task):
        kind = LinearGaussianBayesianNetwork if task == "simulate" else DAG
        graph = kind(case["arrows"], latents=set(case["hidden"]), exposures={"X"}, outcomes={"Y"})
        graph.add_nodes_from([node for node in case["nodes"] if node not in graph])
        if task == "simulate":
            parents = {node: graph.get_parents(node) for node in graph}
            graph.cpds = [
                LinearGaussianCPD(node, [0] + [case["weight"]] * len(causes), 1, causes)
                for node, causes in parents.items()
            ]
        return graph

    def one_set(graph, case):
        marked, found = Adjustment("minimal").identify(graph)
        return marked.get_role("adjustment") if found else None

    def instruments(graph, case):
        inference = CausalInference(graph)
        return [*inference.get_ivs("X", "Y"), *(name for name, _ in inference.get_conditional_ivs("X", "Y"))]

    def independencies(graph, case):
        # `get_independencies` does this for every pair, and then spends longer on reducing the list.
        found = ((x, y, graph.minimal_dseparator(x, y)) for x, y in case["pairs"])
        return [[x, y, list(given)] for x, y, given in found if given is not None]

    return build, {
        "d-separation": lambda graph, case: [not graph.is_dconnected(*each) for each in case["queries"]],
        "one set": one_set,
        "instruments": instruments,
        "independencies": independencies,
        "first independencies": independencies,
        "convert": lambda _, case: DAG.from_dagitty(case["text"]).to_dagitty(),
        "draw": lambda graph, case: len(graph.to_graphviz().draw(prog="dot", format="svg")),
        "simulate": lambda graph, case: float(graph.simulate(ROWS, seed=0)["Y"].std()),
    }


TOOLS = {"dagkit": with_dagkit, "networkx": with_networkx, "DoWhy": with_dowhy, "pgmpy": with_pgmpy}


class Stopped(BaseException):
    pass


def stop(*_):
    raise Stopped


def timed(build, work, case, limit):
    """The best of a few runs, each on a new graph so that nothing is remembered, and the first run whole."""
    runs, begun = [], time.perf_counter()
    # dagkit, which has no limit, loads its modules in its first run. The peers have loaded theirs.
    while len(runs) < (1 if limit else 2) or (len(runs) < 5 and time.perf_counter() - begun < 0.3):
        start = time.perf_counter()
        graph = build()
        built = time.perf_counter()
        signal.alarm(limit)
        try:
            answer = work(graph, case)
        except Stopped:
            return {"seconds": limit, "once": built - start + limit, "stopped": True}
        except Exception as error:
            return {"failed": f"{type(error).__name__}: {error}"}
        finally:
            signal.alarm(0)
        done = time.perf_counter()
        runs.append({"seconds": done - built, "once": done - start, "answer": answer})
    return runs[0] | {"seconds": min(run["seconds"] for run in runs)}


if __name__ == "__main__":
    tool, file = sys.argv[1:]
    signal.signal(signal.SIGALRM, stop)
    build, tasks = TOOLS[tool]()
    found = {
        f"{task}, {shape}": timed(partial(build, case, task), tasks[task], case, LIMIT * (tool != "dagkit"))
        for shape, cases in json.loads(Path(file).read_text()).items()
        for task, case in cases.items()
        if task in tasks
    }
    print(json.dumps(found))
