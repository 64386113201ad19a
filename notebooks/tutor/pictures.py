"""The workshop's own charts, in dagkit's style. Every figure on them comes from the table passed in."""

import pandas as pd
from matplotlib.figure import Figure

import dagkit
from dagkit.render.plots.style import BLUE, GREY, INK, ORANGE, SIZE, SKY, axes, figure, label, legend
from tutor.two_worlds import gaps_of_every_draw


def plot_two_worlds(six: pd.DataFrame) -> Figure:
    """Each customer's spend with the email and without. Only the filled mark is ever seen."""
    fig = figure(7.2, 3)
    ax = axes(
        fig, title="Two possible spends each. Real data show only the filled mark", x="Spend (€)", grid="x"
    )
    rows = [f"{name}, {'emailed' if sent else 'not emailed'}" for name, sent in six["email"].items()]
    ax.hlines(rows, six["spend_without"], six["spend_with"], color=GREY, zorder=1)
    for world, column, colour, marker in ((0, "spend_without", GREY, "s"), (1, "spend_with", BLUE, "o")):
        fills = [colour if sent == world else "white" for sent in six["email"]]
        ax.scatter(
            six[column], rows, s=70, marker=marker, facecolors=fills, edgecolors=colour, linewidths=1.6
        )
        ax.plot([], [], marker, color=colour, label="With the email" if world else "Without the email")
    ax.set_xlim(left=0)
    ax.set_ylim(len(six) - 0.5, -0.5)
    legend(fig)
    return fig


def plot_draws(six: pd.DataFrame) -> Figure:
    """The plain gap under every possible random draw."""
    gaps = pd.Series(gaps_of_every_draw()).sort_values()
    picked = "".join(six.index[six["email"] == 1])
    fig = figure(7.2, 3)
    ax = axes(fig, title="Every way to draw three of the six", x="Who gets the email", y="Plain gap (€)")
    ax.bar(gaps.index, gaps, color=[ORANGE if draw == picked else SKY for draw in gaps.index])
    ax.axhline(gaps.mean(), color=INK, linestyle="--", linewidth=1)
    ax.text(-0.4, gaps.mean() + 1, f"Average of all draws: €{gaps.mean():.0f}", fontsize=SIZE, color=INK)
    ax.text(
        gaps.index.get_loc(picked) - 0.6, gaps[picked], "The keenest three", ha="right", va="top", size=SIZE
    )
    ax.tick_params(axis="x", labelsize=SIZE - 1.5)
    return fig


def plot_bands(customers: pd.DataFrame) -> Figure:
    """Who was emailed, and what they spent, among customers with the same past."""
    fig = figure(7.2, 3.1)
    shares = 100 * customers.groupby("boxes")["email"].mean()
    bands = [str(boxes) for boxes in shares.index]
    left = axes(fig, 1, 2, 1, title="Who got the email", x="Boxes bought before", y="Emailed (%)")
    left.bar_label(left.bar(bands, shares, 0.6, color=BLUE), fmt="{:.0f}%", fontsize=SIZE)
    right = axes(fig, 1, 2, 2, title="What they spent", x="Boxes bought before", y="Average spend (€)")
    spend = customers.groupby(["boxes", "email"])["spend"].mean().unstack()
    for sent, name, colour in ((0, "Not emailed", GREY), (1, "Emailed", BLUE)):
        places = [band + 0.38 * (sent - 0.5) for band in range(len(bands))]
        bars = right.bar(places, spend[sent], 0.38, color=colour, label=name)
        right.bar_label(bars, fmt="€{:.0f}", fontsize=SIZE)
    right.set_xticks(range(len(bands)), bands)
    legend(fig)
    return fig


def plot_controls(experiment: dagkit.Experiment) -> Figure:
    """Each choice of controls beside the true effect."""
    tried = experiment.to_frame()
    truth = tried["truth"].iloc[0]
    fig = figure(7.2, 1.2 + 0.5 * len(tried))
    question = f"Estimated effect of {experiment.model.treatments[0]} on {experiment.model.outcomes[0]}"
    ax = axes(fig, x=label(f"{question}, with its 95% interval", 100), grid="x")
    ax.axvline(truth, color=INK, linestyle="--", linewidth=1)
    ax.text(truth, 1.03, f"Truth: {truth:.1f}", transform=ax.get_xaxis_transform(), ha="center", size=SIZE)
    for place, row in enumerate(tried.itertuples()):
        colour, marker, verdict = (BLUE, "o", "fair") if row.valid else (ORANGE, "X", "biased")
        ax.plot([row.low, row.high], [place, place], color=colour, linewidth=2.5)
        ax.plot(row.effect, place, marker, color=colour, markersize=7)
        words = f"{row.effect:z.1f}, {verdict}"
        ax.annotate(words, (row.high, place), (9, 0), textcoords="offset points", va="center", size=SIZE)
    held = [
        f"Holding {', '.join(controls)} fixed" if controls else "No controls"
        for controls in tried["controls"]
    ]
    ax.set_yticks(range(len(tried)), [label(words, 30, lines=3) for words in held])
    ax.set_ylim(len(tried) - 0.5, -0.5)
    low, high = min(0, tried["low"].min()), max(truth, tried["high"].max())
    ax.set_xlim(low - 0.05 * (high - low), high + 0.22 * (high - low))
    return fig


def plot_slots(customers: pd.DataFrame) -> Figure:
    """What the random slot leaves alone, and what it moves."""
    fig = figure(7.2, 2.4)
    titles = {"boxes": "Boxes bought before", "email": "Share emailed", "spend": "Average spend (€)"}
    for place, (column, title) in enumerate(titles.items(), start=1):
        ax = axes(fig, 1, 3, place, title=title, grid=None, yticks=[])
        bars = ax.bar(["Late", "Early"], customers.groupby("slot")[column].mean(), 0.6, color=[GREY, BLUE])
        ax.bar_label(bars, fmt="{:.2f}", fontsize=SIZE)
        ax.margins(x=0.25, y=0.12)
    return fig


def plot_break_even(analysis: dagkit.Analysis) -> Figure:
    """Each method's effect beside the effect that would cover the cost."""
    if analysis.decision is None or analysis.decision.break_even is None:
        raise dagkit.InputError.of("bad-option", "there is no break-even to plot", "give `estimate` a `cost`")
    needed = analysis.decision.break_even
    names = {"naive": "Plain gap", "psm": "Matching", "iv": "Instrument"}
    shown = [estimate for estimate in analysis if estimate.method in names]
    fig = figure(7.2, 2.5)
    ax = axes(fig, x="Extra spend for each email (€), with its 95% interval", grid="x")
    for place, estimate in enumerate(shown):
        colour = GREY if estimate.method == "naive" else BLUE
        ax.plot([estimate.low, estimate.high], [place, place], color=colour, linewidth=2.5)
        ax.plot(estimate.effect, place, "o", color=colour, markersize=7)
        ax.text(estimate.effect, place - 0.2, f"€{estimate.effect:.0f}", ha="center", size=SIZE)
    ax.axvline(needed, color=ORANGE, linestyle="--")
    ax.text(
        needed, 1.03, f"Break-even: €{needed:.2f}", transform=ax.get_xaxis_transform(), ha="center", size=SIZE
    )
    ax.set_yticks(range(len(shown)), [names[estimate.method] for estimate in shown])
    ax.set_ylim(len(shown) - 0.5, -0.6)
    ax.set_xlim(left=min(0, *(estimate.low for estimate in shown)))
    return fig
