"""R's dagitty reads the dagitty text that dagkit writes, where it is installed."""

import json
import shutil
import subprocess

import pytest

import dagkit
from dagkit.language import gallery

AWKWARD = """treatment: "e-mail (sent)"; outcome: "año 2"; unobserved: dag; adjust: β
β, dag -> "e-mail (sent)" -> "año 2" <- β
β <-> x.1 -- 2nd
β [pos="-1.5,20"]
"""
READ = """
for (path in commandArgs(TRUE)) {
  g <- dagitty::dagitty(paste(readLines(path, encoding = "UTF-8"), collapse = "\\n"))
  found <- list(
    nodes = names(g), edges = dagitty::edges(g)[c("v", "e", "w")],
    treatments = dagitty::exposures(g), outcomes = dagitty::outcomes(g),
    unobserved = dagitty::latents(g), adjust = dagitty::adjustedNodes(g)
  )
  writeLines(jsonlite::toJSON(found), useBytes = TRUE)
}
"""


def test_dagitty_finds_the_same_nodes_edges_and_roles(tmp_path):
    probe = ["Rscript", "-e", 'quit(status = system.file(package = "dagitty") == "")']
    if not shutil.which("Rscript") or subprocess.run(probe, check=False).returncode:
        pytest.skip("no R with dagitty on PATH")
    models = [dagkit.parse(AWKWARD), *map(gallery.model, gallery.names())]
    paths = [tmp_path / f"{at}.txt" for at in range(len(models))]
    for model, path in zip(models, paths, strict=True):
        path.write_text(dagkit.convert(model, "dagitty"), encoding="utf-8")
    (script := tmp_path / "read.R").write_text(READ)
    lines = subprocess.check_output(["Rscript", script, *paths], encoding="utf-8").splitlines()

    for model, read in zip(models, map(json.loads, lines), strict=True):
        ours = {"->": model.graph.arrows, "<->": model.graph.links, "--": model.graph.undirected}
        for sign, edges in ours.items():
            ends = tuple if sign == "->" else frozenset
            assert {ends((e["v"], e["w"])) for e in read["edges"] if e["e"] == sign} == set(map(ends, edges))
        assert set(read["nodes"]) == set(model.graph.nodes)
        for role in ("treatments", "outcomes", "unobserved", "adjust"):
            assert set(read[role]) == set(getattr(model, role) or ())
