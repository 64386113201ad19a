"""A graph with no back door: the test of its randomisation, and the methods that it then calls for."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from dagkit.data.sample import Sample
from dagkit.designs.protocol import Request
from dagkit.designs.rows.independence import Tested, examine_all
from dagkit.designs.rows.jobs import Job
from dagkit.designs.rows.options import TermOptions
from dagkit.designs.rows.study import Study
from dagkit.findings import Finding, ticked
from dagkit.graph.names import spell, spell_list
from dagkit.identify.randomised import Randomised
from dagkit.identify.strategies import Adjustment
from dagkit.options import declared
from dagkit.results.diagnostic import Diagnostic
from dagkit.results.estimand import Estimand

# Failing changes the headline, so a true experiment should do so only once in a thousand.
_LEVEL = 0.001


@dataclass(frozen=True)
class Randomisation(Diagnostic):
    """Whether the treatment is as independent of the baseline variables as the graph says."""

    tests: tuple[Tested, ...]  # the worst first

    @classmethod
    def of(cls, sample: Sample, treatment: str, baseline: Iterable[str]) -> Self:
        claims = [(treatment, node, ()) for node in baseline if sample.variables.get(node)]
        tests = [test for test in examine_all(sample, claims) if test.p is not None]
        tests.sort(key=lambda test: (test.p, -(test.size or 0)))
        # However slight a link is, it shows that something other than chance assigned the treatment.
        return cls(tuple(replace(test, failed=(test.p_adjusted or 0) < _LEVEL) for test in tests))

    @property
    def holds(self) -> bool:
        return not any(test.failed for test in self.tests)

    @property
    def p_value(self) -> float | None:
        """The chance that a random assignment would leave some variable as uneven as the worst (Šidák)."""
        return 1 - (1 - (self.tests[0].p or 0)) ** len(self.tests) if self.tests else None

    def view(self) -> dict[str, object]:
        return {"randomisation": {"holds": self.holds, "p_value": self.p_value, "tests": self.tests}}

    def findings(self) -> Iterator[Finding]:
        if self.holds:
            return
        worst, nodes = self.tests[0], [test.y for test in self.tests if test.failed]
        yield Finding(
            "contradicted-by-data",
            "warning",
            f"the graph says that `{worst.x}` is as good as random, but it goes with {ticked(nodes)} "
            f"(`{worst.y}`: {worst.evidence}), so the plain comparison is not causal",
            f"if it was not randomised, add `{spell_list(nodes)} -> {spell(worst.x)}` and its other causes; "
            "if it was, look for lost rows, unequal chances, a `cluster:`, or a variable measured afterwards",
            (worst.x, *nodes),
        )


def suited(jobs: Sequence[Job], found: Randomisation, asked: bool, attrition: bool) -> list[Job]:
    """The jobs once the randomisation is tested. If it fails, they are those of an observational study.

    `attrition` says that which rows are complete may depend on more than the treatment. The plain comparison
    is of those rows, and so is not causal then.
    """
    plain, *others = jobs
    if not asked:
        others = [
            job
            for job in others
            if not isinstance(job.strategy, Randomised) or (found.holds and (job.controls or attrition))
        ]
    return [replace(plain, strategy=Randomised(())) if found.holds and not attrition else plain, *others]


def needless(jobs: Sequence[Job], request: Request) -> list[Job]:
    """Matching and weighting, which in an experiment have nothing to undo, unless an option is for them."""
    if request.methods or not any(isinstance(job.strategy, Randomised) for job in jobs):
        return []
    given = request.options.given.keys() - declared(TermOptions).keys()
    return [
        job
        for job in jobs
        if job.method.strategy is Adjustment
        and job.method.default != "continuous"
        and not any(given & declared(group).keys() for group in job.method.options)
    ]


def whom(study: Study) -> Estimand:
    """The treated are a random part of everyone, so one figure serves for both."""
    return Estimand("treated" if study.estimand == "att" else "everyone")


def premise(study: Study) -> str:
    return f"`{study.treatment}` was assigned at random, with the same chances for every row"
