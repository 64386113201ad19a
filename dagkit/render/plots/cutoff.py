"""The pictures of a cutoff: the jump, the rows on each side, and the estimate across bandwidths."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dagkit.designs.cutoff.diagnostics import Discontinuity
from dagkit.graph.rule import Rule
from dagkit.render.phrases import Scale
from dagkit.render.plots import style
from dagkit.render.plots.style import BLUE, GREY, INK, PALE

if TYPE_CHECKING:
    import pandas as pd


def jump(bins: "pd.DataFrame", facts: Discontinuity, rule: Rule, names: tuple[str, str]) -> Figure:
    """`names` are the outcome's and the treatment's. The treatment has a panel in a fuzzy design."""
    count = len(facts.lines)
    fig = style.figure(7.2, 1.2 + 2.1 * count)
    for at, (column, name, lines) in enumerate(
        zip(("outcome", "treatment"), names, facts.lines, strict=False)
    ):
        ax = _axes(fig, rule, f"Mean {style.label(name)} either side of the cutoff", count, 1, at + 1)
        ends = rule.cutoff - facts.bandwidth, rule.cutoff + facts.bandwidth
        ax.axvspan(*ends, color=PALE, alpha=0.5, linewidth=0, label=None if at else "bandwidth")
        for sign, line in zip((-1, 1), lines, strict=True):
            holds = (sign > 0) == rule.above
            colour, part = BLUE if holds else GREY, bins[rule.holds(bins["running"]) == holds]
            label = None if at else style.label(str(rule)) if holds else "the others"
            ax.scatter(part["running"], part[column], 14, color=colour, label=label)
            ax.plot([rule.cutoff, ends[sign > 0]], line, color=colour, linewidth=2)
    style.legend(fig)
    return fig


def density(bins: "pd.DataFrame", rule: Rule) -> Figure:
    fig = style.figure(7.2, 2.6)
    ax = _axes(fig, rule, "The number of rows either side of the cutoff")
    colours = np.where(rule.holds(bins["running"]), BLUE, GREY).tolist()
    ax.vlines(bins["running"], 0, bins["rows"], colors=colours, linewidth=6)
    ax.set_ylim(bottom=0)
    return fig


def bandwidths(facts: Discontinuity, rule: Rule, scale: Scale) -> Figure:
    fig, unit = style.figure(7.2, 2.6), "days" if rule.dated else style.label(rule.running)
    ax = style.axes(fig, title="The estimate across bandwidths", x=f"bandwidth, in {unit}", y=scale.heading)
    ax.axhline(0, color=INK, linewidth=0.8)
    for each in facts.bandwidths:
        colour = BLUE if each.bandwidth == facts.bandwidth else GREY
        if bounded := bool(np.isfinite(each.high - each.low)):
            ax.vlines(
                each.bandwidth, scale.value(each.low), scale.value(each.high), color=colour, linewidth=2
            )
        ax.scatter(
            each.bandwidth,
            scale.value(each.effect),
            30,
            edgecolor=colour,
            color=colour if bounded else "none",
        )
    style.amounts(ax)
    ax.yaxis.set_major_formatter(style.thousands)
    return fig


def _axes(fig: Figure, rule: Rule, title: str, *where: int) -> Axes:
    ax = style.axes(fig, *where, title=title, x=style.label(rule.running))
    ax.axvline(rule.cutoff, color=INK, linewidth=0.8)
    ax.yaxis.set_major_formatter(style.thousands)
    style.amounts(ax)
    if rule.dated:
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.xaxis.set_major_formatter(lambda days, _: rule.spell(days))
    return ax
