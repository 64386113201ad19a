"""The two arms of a yes/no treatment, cut down to the rows that can be compared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self

import numpy as np

from dagkit.errors import Refusal
from dagkit.findings import ticked
from dagkit_estimators.design import Design
from dagkit_estimators.glm import Family, Fit, Response, fit
from dagkit_estimators.moments import Moments
from dagkit_estimators.overlap import Overlap, one_armed_levels, separating_names
from dagkit_estimators.rows import Array, Block, Rows, Variable, keep
from dagkit_estimators.selection import Selection, select, select_terms
from dagkit_estimators.weighting import SCORE, Target, Weighting, score_weights

WORDS = ("control", "treated")
HANDFUL = 10
WORKED_EXAMPLE = 30  # a table this short is taken for an exercise, and answered with a warning
_FEWEST = 2
_MAX_TRIMS = 10


@dataclass(frozen=True)
class Arms:
    treatment: str
    outcome: str
    moments: tuple[Moments, Moments]  # of the outcome, among the controls and the treated

    @classmethod
    def of(cls, rows: Rows, treatment: str, outcome: str) -> Self:
        def summarise(block: Block) -> tuple[Moments, Moments]:
            values, treated = block[outcome][:, None], block[treatment]
            return Moments.of(values, 1 - treated), Moments.of(values, treated)

        return cls(treatment, outcome, rows.fold(summarise))

    @property
    def counts(self) -> tuple[int, int]:
        return round(self.moments[0].weight), round(self.moments[1].weight)

    @property
    def pooled(self) -> Moments:
        return self.moments[0] + self.moments[1]

    def require_enough(self, which: str = "") -> None:
        fewest = HANDFUL if sum(self.counts) > WORKED_EXAMPLE else _FEWEST
        for count, word in zip(self.counts, WORDS, strict=True):
            if count < fewest:
                raise Refusal.of(
                    "few-rows",
                    f"`{self.treatment}` has only {count} {which}{word} row{'s' * (count != 1)}, too few for an honest interval",
                    f"each arm needs at least {HANDFUL} rows; for one treated place followed over time, use `synth`",
                    nodes=(self.treatment,),
                )


@dataclass(frozen=True, eq=False)
class Comparison:
    rows: Rows = field(repr=False)  # with the propensity score
    arms: Arms
    left_out: tuple[int, int]  # the control and the treated rows that have no counterpart
    separators: tuple[str, ...]  # the variables that set those rows apart
    target: Literal["att", "ate"]
    score: Fit
    cluster: str | None
    textbook: bool
    _models: dict[Response, Fit] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls,
        rows: Rows,
        everyone: Arms,
        variables: Sequence[Variable],
        target: Literal["att", "ate"],
        cluster: str | None,
        *,
        textbook: bool,
    ) -> Self:
        everyone.require_enough()
        treatment, outcome = everyone.treatment, everyone.outcome
        arms, separators = everyone, dict[str, None]()

        def leave_out(unwanted: Callable[[Block], Array], names: Sequence[str]) -> None:
            nonlocal rows, arms
            rows = keep(rows, lambda block: ~unwanted(block))
            arms = Arms.of(rows, treatment, outcome)
            separators.update(dict.fromkeys(names))
            _require_most(everyone, arms, target, tuple(separators))
            arms.require_enough("comparable ")

        # Counting finds a level that lacks an arm in one pass, where the logit would take twenty.
        if lonely := one_armed_levels(rows, variables, treatment):
            leave_out(
                lambda b: np.any([levels[b[name]] for name, levels in lonely.items()], axis=0), list(lonely)
            )
        design, assignment = Design.of(rows, variables), Response(treatment, "logit")
        outcomes = [Response(outcome, within=(treatment, arm)) for arm in range(1 + (target == "ate"))]
        chosen = Selection(design, {}) if textbook else select(rows, design, [*outcomes, assignment], cluster)
        score = fit(rows, chosen.design, assignment, chosen.fits.get(assignment))
        for _ in range(_MAX_TRIMS):
            if score.drift is None or not rows.fold(_count(score.separated)):
                break
            leave_out(score.separated, separating_names(score))
            score = fit(rows, Design.of(rows, variables, score.design.added), assignment)

        def scored(block: Block) -> Block:
            chance = assignment.curve(score.design.combine(block, score.coefficients))[0]
            return {**block, SCORE: np.clip(chance, 1e-15, 1 - 1e-15)}

        lost = (everyone.counts[0] - arms.counts[0], everyone.counts[1] - arms.counts[1])
        found = cls(rows.transform(scored), arms, lost, tuple(separators), target, score, cluster, textbook)
        found._models.update(
            {r: f for r, f in chosen.fits.items() if r in outcomes and f.design is score.design}
        )
        found._require_overlap()
        return found

    @property
    def design(self) -> Design:
        return self.score.design

    @property
    def seeking(self) -> tuple[int, ...]:
        """The arms in the target, whose outcome under the other arm is to be estimated."""
        return (1,) if self.target == "att" else (1, 0)

    @cached_property
    def overlap(self) -> Overlap:
        return Overlap.of(self.rows, self.arms.treatment)

    def weighted(self, target: Target) -> Rows:
        """The rows, weighted by their score to resemble the target."""
        treatment = self.arms.treatment
        return self.rows.transform(
            lambda block: {**block, **score_weights(block[treatment], block[SCORE], target)}
        )

    def weighting(self, family: Family | None) -> Weighting:
        """The estimator with outcome models of this family, or with none. The ATT needs the controls' only."""
        control, treated = (
            self._model(arm, family) if family and 1 - arm in self.seeking else None for arm in (0, 1)
        )
        return Weighting(
            self.arms.treatment, self.arms.outcome, float(self.arms.pooled.mean[0]), (control, treated)
        )

    def _model(self, arm: int, family: Family) -> Fit:
        response = Response(self.arms.outcome, family, (self.arms.treatment, arm))
        if response not in self._models:
            design, count = self.design, self.arms.counts[arm]
            if family != "linear" and not self.textbook:
                design = select_terms(self.rows, design, [response], self.cluster)
            model = self._models[response] = fit(self.rows, design, response)
            if count <= model.rank:
                raise Refusal.of(
                    "few-rows",
                    f"`{self.arms.treatment}` has {count} {WORDS[arm]} rows, too few to fit {design.width} coefficients",
                    "use more rows, or adjust for a smaller valid set",
                    nodes=(self.arms.treatment,),
                )
        return self._models[response]

    def _require_overlap(self) -> None:
        if sum(self.arms.counts) <= WORKED_EXAMPLE:
            return
        beyond = sum(self.overlap.beyond[arm] for arm in self.seeking)
        if beyond > sum(self.arms.counts[arm] for arm in self.seeking) / 2:
            raise _no_overlap(self.arms, self.target, separating_names(self.score))


def _count(wanted: Callable[[Block], Array]) -> Callable[[Block], int]:
    return lambda block: int(wanted(block).sum())


def _require_most(everyone: Arms, kept: Arms, target: str, names: Sequence[str]) -> None:
    start = target == "att"
    if sum(kept.counts[start:]) < sum(everyone.counts[start:]) / 2:
        raise _no_overlap(everyone, target, names)


def _no_overlap(arms: Arms, target: str, names: Sequence[str]) -> Refusal:
    whom = (
        "treated rows have no comparable control"
        if target == "att"
        else "rows have no counterpart in the other arm"
    )
    advice = "only rows that could have gone either way show an effect: look for an instrument, or run an experiment"
    return Refusal.of(
        "poor-overlap",
        f"most {whom}: {ticked(names)} all but decide{'s' * (len(names) == 1)} `{arms.treatment}`",
        advice if target == "att" else f"ask for the `att`; {advice}",
        nodes=tuple(names),
    )
