"""Every way in which the graph answers the question, and why. Each part is worked out when first read."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from dagkit.findings import Finding, ticked
from dagkit.graph.model import Model
from dagkit.graph.separation import connected
from dagkit.identify import verdicts
from dagkit.identify.adjustment import AdjustmentSets
from dagkit.identify.assumptions import Hidden, named, without, worth_measuring
from dagkit.identify.controls import Controls, LeftOut
from dagkit.identify.direct import find_direct
from dagkit.identify.frontdoor import front_doors
from dagkit.identify.instruments import choose_instruments, find_instruments, together, with_controls
from dagkit.identify.node_roles import Role, find_roles
from dagkit.identify.options import CheckOptions, Effect, Kind
from dagkit.identify.question import Question
from dagkit.identify.routes import Routes
from dagkit.identify.strategies import Adjustment, Direct, FrontDoor, Instrument, Instruments
from dagkit.options import choose, names

if TYPE_CHECKING:
    from dagkit.identify.general import Formula

MOST_SETS = 20
_ALTERNATIVES = 3


@dataclass(frozen=True)
class Plan:
    model: Model
    question: Question
    kind: Kind = "optimal"
    include: tuple[str, ...] = ()
    allow: tuple[str, ...] | None = None
    assumed: "Plan | None" = None  # the plan for the graph without what `assume_no` names
    assumes: tuple[str, ...] = ()  # ("no intent",), on this plan and on `assumed` alike

    @property
    def estimable(self) -> bool:
        """Whether dagkit has an estimator that this graph justifies."""
        return bool(self.adjustment or self.instruments or self.front_door)

    @property
    def identified(self) -> bool:
        """Whether any method gives the effect. An instrument counts, though it needs more than the graph."""
        return self.estimable or self.adjustable or self.formula is not None

    @cached_property
    def sets(self) -> AdjustmentSets:
        allow = None if self.allow is None else frozenset(self.allow)
        return AdjustmentSets(self.question, frozenset(self.include), allow)

    @cached_property
    def adjustable(self) -> bool:
        """Whether any valid set exists, whatever `include` and `allow` say."""
        return self.sets.exist or AdjustmentSets(self.question).exist

    @cached_property
    def keeps_own_controls(self) -> bool:
        return self.model.adjust is not None and self.sets.valid(self.model.adjust)

    @cached_property
    def adjustment(self) -> Adjustment | None:
        """The analyst's own controls when they are valid, else the derived set."""
        nodes = self.model.adjust if self.keeps_own_controls else self.sets.find(self.kind, self.cost)
        return None if nodes is None else self.sets.strategy(nodes)

    def cost(self, node: str) -> float:
        price = self.model.about(node).cost
        return 1 if price is None else price

    @cached_property
    def minimal_sets(self) -> tuple[tuple[str, ...], ...]:
        """The first few, and one more than MOST_SETS when the list goes on."""
        return tuple(map(self.model.graph.sorted, islice(self.sets.all_minimal(), MOST_SETS + 1)))

    @cached_property
    def alternatives(self) -> tuple[Adjustment, ...]:
        """A few other valid sets, which should give the same effect if the graph is right."""
        if self.adjustment is None:
            return ()
        found = [self.sets.find(), *islice(self.sets.all_minimal(), _ALTERNATIVES + 1)]
        used = frozenset(self.adjustment.nodes)
        others = [nodes for nodes in dict.fromkeys(found) if nodes is not None and nodes != used]
        return tuple(map(self.sets.strategy, others[:_ALTERNATIVES]))

    @cached_property
    def all_instruments(self) -> tuple[Instrument, ...]:
        return find_instruments(self.question)

    @cached_property
    def instruments(self) -> Instruments | None:
        """Those to use together."""
        return choose_instruments(self.question, self.all_instruments)

    def instrumented(self, names: Iterable[str] = ()) -> Instruments | None:
        """These instruments, or else the chosen ones, with the controls to estimate by."""
        found = together(self.question, self.model.known(names)) if names else self.instruments
        own = (
            found and self.model.adjust is not None and with_controls(self.question, found, self.model.adjust)
        )
        return own or (found and with_controls(self.question, found, None))

    @cached_property
    def controls_serve_instruments(self) -> bool:
        """Whether the analyst's controls are for an instrument, where no set could do without one."""
        own, found = self.model.adjust, self.instruments
        return bool(
            own is not None and found and not self.adjustable and with_controls(self.question, found, own)
        )

    @cached_property
    def front_door(self) -> FrontDoor | None:
        return next(front_doors(self.question), None)

    @cached_property
    def direct(self) -> Direct | None:
        return find_direct(self.question)

    @cached_property
    def formula(self) -> "Formula | None":
        """The total effect in terms of what is observed. With a filter, only adjustment gives one."""
        from dagkit.identify.general import adjustment_formula, general_formula  # most checks need none

        q = self.question
        if q.effect == "direct":
            return None
        if self.adjustment:
            return adjustment_formula(q, self.adjustment.nodes)
        return None if q.filters else general_formula(q)

    @cached_property
    def routes(self) -> Routes:
        return Routes(self.question)

    @cached_property
    def roles(self) -> Mapping[str, tuple[Role, ...]]:
        return find_roles(self.routes, self.all_instruments)

    @cached_property
    def controls(self) -> Controls:
        return Controls(self.routes, self._roles_of, self.adjustment)

    def _roles_of(self, node: str) -> tuple[Role, ...]:
        return self.roles[node]

    @cached_property
    def left_out(self) -> Mapping[str, str]:
        return LeftOut(self.controls, self.routes, self.adjustment)

    @cached_property
    def placebos(self) -> tuple[tuple[str, tuple[str, ...]], ...]:
        """Observed nodes on which the treatment must seem to have no effect, each with its controls."""
        q = self.question
        parents = q.earlier.intersection(node for x in q.treatments for node in q.graph.parents[x])
        found: dict[str, tuple[str, ...]] = {}
        for given in (self.adjustment.nodes if self.adjustment else (), q.graph.sorted(parents)):
            tied = connected(q.graph, q.treatments, given, q.filters).nodes()
            for node in q.graph.sorted(q.earlier.difference(tied, given, q.filters)):
                found.setdefault(node, given)
        return tuple(found.items())

    @cached_property
    def worth_measuring(self) -> Hidden:
        """The hidden causes that keep adjustment from working."""
        return Hidden() if self.adjustable else worth_measuring(self.question)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """An error among them means that no estimate may be made."""
        if self.assumed is None:
            return (*self._on_controls(), *self._on_question())
        if not self.estimable and not self.assumed.estimable:
            return self.assumed.findings
        doubts = list(self._on_question())
        if self.adjustable and self.assumed.keeps_own_controls and not self.keeps_own_controls:
            doubts += self._on_controls()
        softened = (verdicts.softened(finding, self.assumes) for finding in doubts)
        return (*self.assumed._on_controls(), *softened)

    def to_dict(self, show: Iterable[str] = ()) -> dict[str, Any]:
        """The plan as JSON values. `show` adds the parts that `dagkit.identify.options.DETAILS` names."""
        from dagkit.identify.record import record

        return record(self, show)

    @cached_property
    def control_faults(self) -> tuple[Finding, ...]:
        """Why the analyst's controls are no adjustment set."""
        return tuple(verdicts.judge_controls(self.model, self.routes, self._instead_of_controls()))

    def _on_controls(self) -> Iterator[Finding]:
        model = self.model
        if self.keeps_own_controls:
            assert self.adjustment is not None
            spare = self.adjustment.nodes[:MOST_SETS]
            if wasted := [node for node in spare if self.controls[node].kind == "loses-precision"]:
                yield verdicts.wasted_controls(model, self.question, wasted)
        elif self.controls_serve_instruments:
            assert self.instruments is not None
            advice = (
                f"these controls are valid for the instrument {ticked(self.instruments.names)}, "
                "and serve only that"
            )
            yield from (replace(fault, severity="note", help=advice) for fault in self.control_faults)
        elif model.adjust is not None:
            yield from self.control_faults
        elif self.adjustable and not self.sets.exist:
            yield from verdicts.judge_limits(model, self.routes, self.sets)

    def _instead_of_controls(self) -> str:
        advice = "no set of controls is enough here"
        if self.adjustable:
            return advice
        if self.instruments:
            advice += f", so name no controls and use the instrument {ticked(self.instruments.names)}"
        elif self.front_door:
            advice += f", so name no controls and use the front door {ticked(self.front_door.mediators)}"
        if options := verdicts.assuming(self.model, self.question, self.worth_measuring):
            advice += f", {'or' if self.estimable else 'unless you'} run with {options}"
        return advice

    def _on_question(self) -> Iterator[Finding]:
        model, q = self.model, self.question
        yield from verdicts.similar_names(model)
        yield from verdicts.no_causal_path(model, self.routes)
        if not q.forbidden.isdisjoint(q.filters):
            yield from verdicts.judge_filters(model, self.routes)
        elif self.estimable or self.adjustable:
            yield from verdicts.filter_narrows_answer(
                model, q, self.adjustment.nodes if self.adjustment else ()
            )
        elif q.filters and Plan(model, replace(q, filters=())).identified:
            yield verdicts.filter_blocks_answer(model, q)
        elif self.formula is None:
            yield verdicts.not_identified(model, q)
        elif q.steps:
            yield verdicts.no_estimator(model, q)


def make_plan(
    model: Model,
    assume_no: str | Iterable[str] = (),
    *,
    effect: Effect = "total",
    kind: Kind = "optimal",
    include: str | Iterable[str] = (),
    allow: str | Iterable[str] | None = None,
) -> Plan:
    """An answer of no is a finding. Only a question that cannot be understood raises an error."""
    choose(CheckOptions, {"effect": effect, "kind": kind})
    limits = model.known(include), None if allow is None else model.known(allow)
    plan = Plan(model, Question.of(model, effect), kind, *limits)
    hidden = named(model, names(assume_no))
    if not hidden:
        return plan
    assumes = tuple(f"no {name}" for name in hidden.names)
    simpler = without(model, hidden)
    kept = tuple(node for node in plan.include if node in simpler.graph)
    assumed = replace(
        plan, model=simpler, question=Question.of(simpler, effect), include=kept, assumes=assumes
    )
    return replace(plan, assumed=assumed, assumes=assumes)
