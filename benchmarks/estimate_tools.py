"""What each tool runs in estimates.py: a few lines that turn `table` into an estimate."""

import json
import sys
import time
from dataclasses import dataclass, replace
from textwrap import indent

from timing import PEER_PYTHON, PEER_RSCRIPT, Run, script

LIMIT = 40  # seconds, after which a peer is stopped

# Each program does its work once from cold, which times the whole process, and then again when warm.
PYTHON = """
import json, logging, sys, time, warnings
{imports}
warnings.simplefilter("ignore"); logging.disable()
path, held, controls = sys.argv[1], sys.argv[2] == "held", sys.argv[3:]
def load():
    return {load}
def work(table):
{work}
def timed(table):
    start = time.perf_counter()
    answer = work(table if held else load())
    return time.perf_counter() - start, float(answer)
table = load() if held else None
seconds, answer = timed(table)
ended = time.time()
for _ in range(0 if seconds > 8 else 1 if seconds > 1.5 else 4):
    seconds = min(seconds, timed(table)[0])
print(json.dumps({{"seconds": seconds, "answer": [answer, ended]}}))
"""
R = """
suppressMessages({{ {imports} }})
words <- commandArgs(TRUE); held <- words[2] == "held"; controls <- paste(words[-(1:2)], collapse = " + ")
model <- function(text) as.formula(sprintf(text, controls))
load <- function() {load}
work <- function(table) {{
{work}
}}
timed <- function() {{
  start <- Sys.time()
  answer <- suppressWarnings(work(if (held) table else load()))
  c(as.numeric(Sys.time() - start, units = "secs"), answer)
}}
table <- if (held) load()
found <- timed(); seconds <- found[1]; ended <- as.numeric(Sys.time())
for (run in seq_len(if (seconds > 8) 0 else if (seconds > 1.5) 1 else 4)) seconds <- min(seconds, timed()[1])
cat(sprintf('\\n{{"seconds": %f, "answer": [%.12f, %f]}}\\n', seconds, found[2], ended))
"""


@dataclass(frozen=True)
class Tool:
    name: str
    imports: str
    work: str
    program: str | None = PEER_PYTHON
    template: str = PYTHON
    load: str = "pd.read_csv(path)"
    within: float | None = None  # how near dagkit's answer it should be, where it is the same estimator

    def run(self, path, controls, held):
        """The warm call and the whole process, or None for both when the tool is not installed."""
        code = self.template.format(imports=self.imports, load=self.load, work=indent(self.work, "    "))
        start = time.time()
        warm = script(self.program, code, path, "held" if held else "read", *controls, limit=LIMIT)
        if warm is None or warm.stopped:
            return warm, warm
        answer, ended = warm.answer
        return replace(warm, answer=answer), Run(ended - start, warm.megabytes, answer)


def ours(graph, work, held):
    imports = f"import dagkit\nmodel = dagkit.parse({json.dumps(graph)})" + "\nimport pandas as pd" * held
    return Tool("dagkit", imports, work, sys.executable, load="pd.read_csv(path)" if held else "path")


def in_r(name, libraries, work, within=None):
    imports = "; ".join(f"library({library})" for library in [*libraries, "data.table"])
    load = "fread(words[1], stringsAsFactors = TRUE, data.table = FALSE)"
    return Tool(name, imports, work, PEER_RSCRIPT, R, load, within)


_MATCH = 'found <- matchit(model("x ~ %s"), data = table, {})\n'
_GAP = """mean_of <- function(arm) weighted.mean(table$y[table$x == arm], found$weights[table$x == arm])
mean_of(1) - mean_of(0)"""
# MatchIt's manual goes on to check the balance, and to regress on the matched rows for an interval.
# It suggests marginaleffects for that; fixest is the quickest way to the same number.
_ANALYSE = """balance <- summary(found)
fit <- feols(model("y ~ x + %s"), table, weights = found$weights, vcov = "hetero", notes = FALSE)
"""
_REPORT = r"""page <- tempfile(fileext = ".Rmd")
chunks <- c("balance", "plot(balance)", "plot(found, type = 'histogram')", "summary(fit)")
writeLines(c("---", "title: Report", "---", sprintf("```{r}\n%s\n```", chunks)), page)
Sys.setenv(RSTUDIO_PANDOC = file.path(R.home(), "..", "..", "bin"))
plain <- rmarkdown::html_document(theme = NULL, highlight = NULL, mathjax = NULL)
rmarkdown::render(page, plain, quiet = TRUE)
"""


def matchit_alone(options="replace = TRUE", within=None, name="MatchIt point"):
    return in_r(name, ["MatchIt"], _MATCH.format(options) + _GAP, within)


def matchit(options="replace = TRUE", within=None, report=False):
    work = _MATCH.format(options) + _ANALYSE + _REPORT * report + _GAP
    return in_r("MatchIt" + " report" * report, ["MatchIt", "fixest"], work, within)


def dowhy(method, graph=None, estimand="nonparametric-ate", within=None):
    """Its point estimate alone. Its interval is 399 more of these, by bootstrap.

    A `graph` is its arrows as pairs of letters, with c for every control.
    """
    roles = "common_causes=controls"
    if graph:
        arrows = f"[(c, e) for cause, e in {graph.split()} for c in (controls if cause == 'c' else cause)]"
        roles = f"graph=nx.DiGraph({arrows})"
    work = f"""model = CausalModel(table.astype({{"x": bool}}), "x", "y", {roles}, estimand_type="{estimand}")
found = model.identify_effect(method_name="maximal-adjustment", proceed_when_unidentifiable=True)
return model.estimate_effect(found, "{method}", target_units="att").value"""
    imports = "import networkx as nx, pandas as pd\nfrom dowhy import CausalModel"
    return Tool("DoWhy point", imports, work, within=within)


def fixest(formula, within=None):
    tests = "fitstat(fit, ~ ivwald + wh)\n" * ("|" in formula)
    work = f'fit <- feols(model("{formula}"), table, vcov = "hetero")\n{tests}coef(fit)[[2]]'
    return in_r("fixest", ["fixest"], work, within)


def pyfixest(formula, within=None):
    tests = "fit.IV_Diag()\n" * ("|" in formula)
    work = f'fit = pyfixest.feols("{formula}" % " + ".join(controls), table, vcov="HC1")\n{tests}'
    return Tool("pyfixest", "import pandas as pd, pyfixest", work + 'return fit.coef()["x"]', within=within)


def doubleml(module, regressor, classifier):
    work = f"""data = doubleml.DoubleMLData(pd.get_dummies(table, drop_first=True, dtype=float), "y", "x")
return doubleml.DoubleMLIRM(data, {regressor}(), {classifier}(), score="ATTE").fit().coef[0]"""
    imports = f"import doubleml, pandas as pd\nfrom sklearn.{module} import {regressor}, {classifier}"
    return Tool("DoubleML", imports, work)


def dagitty(arrows):
    """Its test that allows for curves, with the fewest bootstrap draws that give an interval.

    The answer is the number of tests: it tries every smallest separating set of a pair, and dagkit one.
    """
    work = f'nrow(localTests(dagitty("dag {{ {arrows} }}"), table, type = "cis.loess", R = 40))'
    return in_r("dagitty", ["dagitty"], work)
