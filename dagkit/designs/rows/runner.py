"""Running jobs on one sample, so that methods with the same strategy share their work."""

from dataclasses import dataclass, field, replace

from dagkit.data.refusals import refusing
from dagkit.data.sample import Sample
from dagkit.designs.rows.jobs import Job
from dagkit.designs.rows.study import Study
from dagkit.errors import Refusal
from dagkit.findings import Finding
from dagkit.identify.strategies import Adjustment, Strategy
from dagkit.keywords import flag
from dagkit.options import Options
from dagkit.progress import working
from dagkit.results.estimand import Estimand
from dagkit.results.estimate import Estimate


@dataclass(frozen=True, eq=False)
class Runner:
    sample: Sample
    treatment: str
    outcome: str
    estimand: str | None
    options: Options
    contrast: str | None = None
    _studies: dict[Strategy | None, Study] = field(default_factory=dict, init=False)

    def study(self, strategy: Strategy | None) -> Study:
        if strategy not in self._studies:
            question = self.sample, self.treatment, self.outcome
            self._studies[strategy] = Study(*question, strategy, self.estimand, self.options)
        return self._studies[strategy]

    def estimate(self, job: Job) -> Estimate:
        # Keeping two labels of many filters on the treatment, which ties an instrument to the hidden causes.
        if self.contrast and job.method.strategy not in (None, Adjustment):
            raise Refusal.of(
                "graded-treatment",
                f"`{self.treatment}` has many labels, and only methods that adjust can compare them",
                f"recode `{self.treatment}` as yes or no, or as a number",
                nodes=(self.treatment,),
            )
        study = replace(self.study(job.strategy), method=job.method.name)
        if study.partitioned and not job.method.partitions:
            message = f"`{job.method.name}` needs all the rows in one place, and this table is in partitions"
            raise Refusal.of(
                "too-large", message, f"leave out {flag('method')}, or pass a sample of the rows as one table"
            )
        try:
            with working(job.method.title), refusing():
                found = job.method(study)
        except Refusal as refusal:
            raise Refusal(*map(self._placed, refusal.findings)) from None
        both = self.contrast and found.target == Estimand("everyone")
        return replace(
            found,
            # Whatever a method computes with, users and views get Python's own numbers.
            effect=float(found.effect),
            low=float(found.low),
            high=float(found.high),
            target=replace(found.target, restriction="rows with either label") if both else found.target,
            identified=found.identified and not job.assumes,
            assumes=(*job.assumes, *found.assumes),
            findings=tuple(map(self._placed, found.findings)),
            contrast=self.contrast,
        )

    def _placed(self, finding: Finding) -> Finding:
        return (
            replace(finding, message=f"for {self.contrast}, {finding.message}") if self.contrast else finding
        )
