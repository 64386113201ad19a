"""Reading a table with missing values, and making up for them, one node after another.

A node with `hides=` says why its values are missing. Any other loss is taken to depend on the treatment and
the controls alone. The outcome gets a stand-in in every row. For other nodes the complete rows are weighted.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dagkit.data.gaps import FEW_LOST, FEWEST_MODELLED, Purpose
from dagkit.data.parts import part_of, with_rows
from dagkit.data.questions.blanks import MOST_DROPPED
from dagkit.data.refusals import refusing
from dagkit.data.sample import CLUSTER, Losses, Sample
from dagkit.designs.rows.options import TermOptions
from dagkit.errors import Refusal
from dagkit.findings import Finding, listing, ticked
from dagkit.graph.model import Model
from dagkit.graph.names import spell
from dagkit.identify.losses import Recovery, find_recovery, holds, not_recoverable
from dagkit.options import Options
from dagkit.progress import working
from dagkit_estimators.core.rows import Array, Block, size
from dagkit_estimators.core.threads import taking_over
from dagkit_estimators.effects.missing import Loss, has_all
from dagkit_estimators.nuisance.modeller import Modeller

_MOST_UNSUPPORTED = 0.02  # of the rows, with no counterpart that has the value


def bind(
    read: Callable[..., Sample],
    model: Model,
    needed: Sequence[str],
    purposes: Mapping[str, Purpose],
    options: Options,
) -> Sample:
    """The sample, with the rows that lack a value put to use.

    `read` is `data.binding.bind` with all but its nodes given. `purposes` has the optional nodes.
    """
    recovery = find_recovery(model, needed) if model.indicators else Recovery(tuple(dict.fromkeys(needed)))
    if recovery.path:
        raise Refusal(not_recoverable(model, recovery.path))
    held = [*recovery.needed, *recovery.helpers]
    filtered = [hidden for node, hidden in model.indicators.items() if node in model.selected]
    optional = [node for node in purposes if node not in (*held, *filtered)]
    sample = read([*held, *filtered], optional=optional, keep_gaps=True)
    if not sample.incomplete:
        return sample
    # A control for precision also sharpens the stand-in. Any other node must not bear on the loss.
    for node in (node for node in optional if node in sample.variables):
        if purposes[node].precision and holds(model, recovery.order, [*held, node]):
            held.append(node)
        elif not holds(model, recovery.order, held, [node]):
            rest = {name: columns for name, columns in sample.variables.items() if name != node}
            sample = replace(sample, variables=rest, left_out=(*sample.left_out, node))
    models = Modeller(options[TermOptions].conventions.learn_terms, CLUSTER if sample.clusters else None)
    with taking_over(), working("Making up for missing values"), refusing():
        return _recovered(model, sample, recovery, held, models)


def _recovered(
    model: Model, sample: Sample, recovery: Recovery, held: Sequence[str], models: Modeller
) -> Sample:
    (outcome,), whole = model.outcomes, sample.used
    lost = {node: count for node in held if (count := _lacking(sample, node))}
    declared = [node for node in map(model.indicators.__getitem__, recovery.order) if node in lost]
    # With the fewest gaps first, a row that leaves a study is lost at the step at which it left.
    undeclared = [
        node for node in (*recovery.needed, *recovery.helpers) if node in lost and node not in declared
    ]
    order = [*sorted(undeclared, key=lambda node: (node == outcome, lost[node])), *declared]
    _require_causes(model, sample, recovery, undeclared)
    given, findings, dropped = dict[str, tuple[str, ...]](), list[Finding](), 0
    sharpening = dict[str, Loss]()
    for at, node in enumerate(order):
        if not (count := _lacking(sample, node)):
            continue
        # What every remaining row has. Only the graph can say that a loss depends on the outcome.
        known = [n for n in held if n not in order[at:] and (n != outcome or node in declared)]
        known = [n for n in known if n not in lost or not _lacking(sample, n)]
        # A few gaps cannot show what they depend on.
        causes = known if node in declared or count >= FEWEST_MODELLED else []
        loss = Loss.of(sample.rows, _keys(sample, node), sample.of(causes), models)
        if (share := loss.unsupported) > _MOST_UNSUPPORTED:
            if node in declared:
                raise Refusal(_unsupported(node, known, share))
            findings.append(_dropped(node, count, _unsupported(node, known, share)))
            sample, dropped = part_of(sample, partial(has_all, loss.keys)), dropped + count
            del lost[node]
            continue
        given[node] = tuple(known)
        if node == outcome == order[-1]:
            loss, binary = replace(loss, variables=sample.of(known)), sample.codings[outcome].kind == "binary"
            sample = replace(sample, rows=loss.stood_in(model.treatments[-1], models, binary=binary))
        else:
            if node != outcome and node not in declared and model.treatments[0] in causes:
                sharpening[node] = loss
            sample = with_rows(replace(sample, stands_for=sample.stands_for or 1.0), loss.weighted())
    losses = Losses(
        whole - dropped,
        {node: lost[node] for node in order if node in lost},
        tuple(declared),
        model.graph.sorted({node for nodes in given.values() for node in nodes}),
        sharpening=sharpening if sample.codings[model.treatments[0]].kind == "binary" else {},
        kept=sample.used,
        surveyed=model.weight is not None,
        stand_in=order[-1:] == [outcome] and outcome in given,
        weighted=tuple(node for node in given if node != outcome or node != order[-1]),
    )
    findings += [_finding(model, losses, sample.read)] if given else []
    return replace(
        sample, losses=losses if given else None, incomplete=(), findings=(*sample.findings, *findings)
    )


def _keys(sample: Sample, node: str) -> list[str]:
    return [variable.name for variable in sample.variables[node]]


def _lacking(sample: Sample, node: str) -> int:
    keys = [key for key in _keys(sample, node) if key in sample.incomplete]
    return sample.rows.fold(lambda block: size(block) - int(has_all(keys, block).sum())) if keys else 0


def _require_causes(model: Model, sample: Sample, recovery: Recovery, undeclared: Iterable[str]) -> None:
    """What explains a loss is of no use if it was lost too, as when both were measured at the end."""
    for cause in undeclared:
        rest = [node for node in (*recovery.needed, *recovery.helpers) if node != cause]
        if holds(model, recovery.order, rest, [cause]):
            continue
        for node in (model.indicators[indicator] for indicator in recovery.order):
            cells = sample.rows.fold(partial(_cross_table, _keys(sample, node), _keys(sample, cause)))
            where_lost, elsewhere = cells[:, 0] / np.maximum(cells.sum(axis=1), 1)
            if where_lost - elsewhere > MOST_DROPPED:
                raise Refusal.of(
                    "not-recoverable",
                    f"`{cause}` explains why `{node}` is missing, "
                    f"but is itself missing in {where_lost:.0%} of those rows",
                    f"find `{cause}` for them, or write `unobserved: {spell(cause)}` "
                    "to see what can still be said",
                    nodes=(cause, node),
                )


def _cross_table(down: Sequence[str], across: Sequence[str], block: Block) -> Array:
    """Counts of the rows that lack, and that have, each set of keys."""
    return np.bincount(2 * has_all(down, block) + has_all(across, block), minlength=4).reshape(2, 2)


def _unsupported(node: str, known: Sequence[str], share: float) -> Finding:
    message = f"for {share:.0%} of the rows, no row that is like them in {ticked(known)} has `{node}`"
    advice = (
        f"nothing can stand for those rows: find `{node}` for some of them, "
        "or leave their kind out of the table"
    )
    return Finding("poor-overlap", "error", message, advice, (node,))


def _dropped(node: str, count: int, reason: Finding) -> Finding:
    message = f"dropped {count:,} rows with no `{node}`, since {reason.message}"
    return Finding(
        "gaps", "warning", f"{message}. The result assumes that those rows are like the others", nodes=(node,)
    )


def _finding(model: Model, losses: Losses, read: int) -> Finding:
    counts = listing(f"`{node}` in {count:,}" for node, count in losses.lost.items())
    message = (
        f"of {read:,} rows, values are missing for {counts}. "
        f"Rows like them in {ticked(losses.given)} stand in for them"
    )
    if not (assumed := losses.assumed):
        return Finding(
            "gaps", "note", f"{message}, as the graph's account of the loss allows", nodes=tuple(losses.lost)
        )
    node = max(assumed, key=lambda node: (node in model.outcomes, losses.lost[node]))
    return Finding(
        "gaps",
        "warning" if max(map(losses.lost.__getitem__, assumed)) > FEW_LOST * read else "note",
        f"{message}. That assumes that the loss of {ticked(assumed)} depends on the treatment and the "
        "controls alone",
        f"if it depends on more, add a node `dropout [hides={spell(node)}]`, with arrows from its causes",
        tuple(losses.lost),
    )
