"""The two arms of a yes/no treatment, cut down to the rows that can be compared."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal, Self

import numpy as np

from dagkit.errors import Refusal
from dagkit.findings import ticked
from dagkit_estimators.core.design import Design
from dagkit_estimators.core.glm import Family, Fit, Response, fit
from dagkit_estimators.core.moments import Moments
from dagkit_estimators.core.rows import Array, Block, Rows, Variable, keep
from dagkit_estimators.effects.overlap import Overlap, Strays, separating_names
from dagkit_estimators.effects.weighting import SCORE, Target, Weighting, score_weights
from dagkit_estimators.nuisance.selection import Selection, select

WORDS = ("control", "treated")
HANDFUL = 10
WORKED_EXAMPLE = 30  # a table this short is taken for an exercise, and answered with a warning
_FEWEST = 2
_MAX_TRIMS = 10
_EVENTS_PER_COEFFICIENT = 10
_SEEKING = {"att": (1,), "ate": (1, 0)}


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

        arms = cls(treatment, outcome, rows.fold(summarise))
        arms.pooled.require_computable([outcome])
        return arms

    @property
    def counts(self) -> tuple[int, int]:
        return round(self.moments[0].weight), round(self.moments[1].weight)

    @property
    def pooled(self) -> Moments:
        return self.moments[0] + self.moments[1]

    def fewest_events(self, arms: Sequence[int]) -> int:
        """For a yes/no outcome, the count of the rarest answer in any of these arms."""
        shares = [(self.moments[arm].weight, float(self.moments[arm].mean[0])) for arm in arms]
        return round(min(count * min(share, 1 - share) for count, share in shares))

    def require_enough(self, which: str = "") -> None:
        fewest = HANDFUL if sum(self.counts) > WORKED_EXAMPLE else _FEWEST
        for count, word in zip(self.counts, WORDS, strict=True):
            if count < fewest:
                rows = f"{count} {which}{word} row{'s' * (count != 1)}"
                raise Refusal.of(
                    "few-rows",
                    f"`{self.treatment}` has only {rows}, too few for an honest interval",
                    f"each arm needs {HANDFUL} rows or more; for one place followed over time, use `synth`",
                    nodes=(self.treatment,),
                )


@dataclass(frozen=True)
class _Kept:
    """The rows that remain, and the variables that set the others apart."""

    rows: Rows
    arms: Arms
    everyone: Arms
    target: str
    separators: tuple[str, ...] = ()

    def without(self, unwanted: Callable[[Block], Array], names: Sequence[str]) -> Self:
        rows = keep(self.rows, lambda block: ~unwanted(block))
        arms = Arms.of(rows, self.arms.treatment, self.arms.outcome)
        separators = tuple(dict.fromkeys([*self.separators, *names]))
        if sum(2 * arms.counts[arm] - self.everyone.counts[arm] for arm in _SEEKING[self.target]) < 0:
            raise _no_overlap(arms, self.target, separators)
        arms.require_enough("comparable ")
        return replace(self, rows=rows, arms=arms, separators=separators)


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
    family: Family  # of the outcome models that the terms were chosen for
    _starts: Mapping[Response, Fit] = field(repr=False)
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
        binary: bool,
    ) -> Self:
        everyone.require_enough()
        treatment, kept = everyone.treatment, _Kept(rows, everyone, everyone, target)
        strays = Strays.of(rows, variables, treatment, far=not textbook)
        if strays.names:
            kept = kept.without(strays.among, strays.names)

        assignment = Response(treatment, "logit")
        chosen, modelled = (
            Selection(Design.of(kept.rows, variables), {}),
            [1 - arm for arm in _SEEKING[target]],
        )
        plenty = binary and kept.arms.fewest_events(modelled) >= _EVENTS_PER_COEFFICIENT * chosen.design.width
        family: Family = "logit" if plenty and not textbook else "linear"
        outcomes = [Response(everyone.outcome, family, (treatment, arm)) for arm in modelled]
        if not textbook:
            chosen = select(kept.rows, chosen.design, [*outcomes, assignment], cluster)
        score = fit(kept.rows, chosen.design, assignment, chosen.fits.get(assignment))
        for _ in range(_MAX_TRIMS):
            if score.drift is None or not kept.rows.fold(partial(_separated, score)):
                break
            kept = kept.without(score.separated, separating_names(score))
            score = fit(kept.rows, Design.of(kept.rows, variables, score.design.added), assignment)

        found = cls(
            kept.rows.transform(partial(_scored, score)),
            kept.arms,
            (everyone.counts[0] - kept.arms.counts[0], everyone.counts[1] - kept.arms.counts[1]),
            kept.separators,
            target,
            score,
            cluster,
            textbook,
            family,
            chosen.fits,
        )
        found._require_overlap()
        return found

    @property
    def design(self) -> Design:
        return self.score.design

    @property
    def seeking(self) -> tuple[int, ...]:
        """The arms in the target, whose outcome under the other arm is to be estimated."""
        return _SEEKING[self.target]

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
        """The estimator with outcome models of this family, or none. The ATT needs only the controls'."""
        models = {1 - arm: self._model(1 - arm, family) for arm in self.seeking} if family else {}
        origin = float(self.arms.pooled.mean[0])
        return Weighting(self.arms.treatment, self.arms.outcome, origin, (models.get(0), models.get(1)))

    def _model(self, arm: int, family: Family) -> Fit:
        treatment, count = self.arms.treatment, self.arms.counts[arm]
        response = Response(self.arms.outcome, family, (treatment, arm))
        if response not in self._models:
            design = self.design
            # Another link needs other terms.
            if family not in (self.family, "linear") and not self.textbook:
                plain = Design.of(self.rows, design.variables)
                design = select(self.rows, plain, [response, self.score.response], self.cluster).design
            self._models[response] = fit(self.rows, design, response, self._starts.get(response))
        if count <= self._models[response].rank:
            message = (
                f"`{treatment}` has {count} {WORDS[arm]} rows, too few for {self.score.rank} coefficients"
            )
            advice = "use more rows, or adjust for a smaller valid set"
            raise Refusal.of("few-rows", message, advice, nodes=(treatment,))
        return self._models[response]

    def _require_overlap(self) -> None:
        counts = self.arms.counts
        most_beyond = sum(2 * self.overlap.beyond[arm] - counts[arm] for arm in self.seeking) > 0
        if most_beyond and sum(counts) > WORKED_EXAMPLE:
            raise _no_overlap(self.arms, self.target, separating_names(self.score))


def _separated(score: Fit, block: Block) -> int:
    return int(score.separated(block).sum())


def _scored(score: Fit, block: Block) -> Block:
    chance, _ = score.response.curve(score.design.combine(block, score.coefficients))
    return {**block, SCORE: np.clip(chance, 1e-15, 1 - 1e-15)}


def _no_overlap(arms: Arms, target: str, names: Sequence[str]) -> Refusal:
    whom = (
        "treated rows have no comparable control"
        if target == "att"
        else "rows have none like them in the other arm"
    )
    advice = (
        "only rows that could have gone either way show an effect: find an instrument, or run an experiment"
    )
    return Refusal.of(
        "poor-overlap",
        f"most {whom}: {ticked(names)} all but decide{'s' * (len(names) == 1)} `{arms.treatment}`",
        advice if target == "att" else f"try the `att`; {advice}",
        nodes=tuple(names),
    )
