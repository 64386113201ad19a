"""The dose-response curve of a continuous treatment."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from dagkit.render.plots import style
from dagkit.render.plots.style import BLUE, GREY, PALE
from dagkit.results.scale import interval_name

if TYPE_CHECKING:
    import pandas as pd


def dose_response(
    table: Callable[[], "pd.DataFrame"], slope: float, treatment: str, outcome: str, level: float = 0.95
) -> Figure:
    """The curve with its band, and the straight line of the headline's `slope` through its middle."""
    curve, fig = table(), style.figure(7.2, 3.2)
    dose, mean = curve["dose"].to_numpy(), curve["mean"].to_numpy()
    title = f"Mean {style.label(outcome)} if every row had the same {style.label(treatment)}"
    ax = style.axes(fig, title=title, x=style.label(treatment), y=style.label(outcome))
    ax.fill_between(dose, curve["low"], curve["high"], color=PALE, linewidth=0, label=interval_name(level))
    ax.plot(dose, mean, color=BLUE, linewidth=2, label="fitted curve")
    line = mean.mean() + slope * (dose - dose.mean())
    ax.plot(dose, line, color=GREY, linewidth=1.2, linestyle="dashed", label="best straight line")
    style.amounts(ax)
    style.legend(fig)
    return fig
