"""Questions that only the user can answer.

The graph file is the whole specification, so dagkit never guesses what a column means. When the values
show that the answer would be materially wrong under one reading, it stops and asks. Each question is a
finding that names the evidence, with the lines that settle it in `answers`. None looks at a header.
"""

from collections.abc import Sequence

from dagkit.data.questions import clusters, codes, labels
from dagkit.data.questions.evidence import Evidence, Relation
from dagkit.data.refusals import refusing
from dagkit.data.sample import Sample
from dagkit.errors import Refusal
from dagkit.findings import Finding
from dagkit.graph.model import Model
from dagkit.tables.table import Table
from dagkit_estimators.core.threads import taking_over


@refusing()
@taking_over()
def questions(model: Model, table: Table, sample: Sample, relations: Sequence[Relation]) -> list[Finding]:
    """Every question about the table that bears on these relations."""
    evidence = Evidence.of(model, table, sample, relations)
    if not evidence.relations:
        return []
    # Each later search reads the table as if the earlier doubts were true, so that none hides another.
    about_codes, evidence = codes.ask(evidence)
    about_labels, evidence = labels.ask(evidence)
    return [*clusters.ask(evidence), *about_codes, *about_labels]


class Unanswered(Refusal):
    """The table raises questions that the graph file does not answer."""


def ask(findings: Sequence[Finding]) -> None:
    """Stop with all the questions at once, if there are any. Of two about one thing, the later stands."""
    about = {(each.code, each.code == "dependent-rows" or each.nodes): each for each in findings}
    if about:
        raise Unanswered(*sorted(about.values(), key=lambda each: each.code != "dependent-rows"))
