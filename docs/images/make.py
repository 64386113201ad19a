"""Remake the pictures in the README and the docs: python docs/images/make.py"""

from pathlib import Path

import dagkit
from dagkit.render.plots.inline import svg

HERE = Path(__file__).parent

model, table = dagkit.example("corrib")
dagkit.draw(model).save(HERE / "corrib-graph.svg")
dagkit.draw(model, adjust=["boxes", "newsletter", "review"]).save(HERE / "corrib-controls.svg")

analysis = dagkit.estimate(model, table, assume_no="intent", margin=0.4, cost=30_000)
chart = svg(analysis.plot(), "The effect of the loyalty email on spend, by each method")
(HERE / "corrib-estimates.svg").write_text(chart, encoding="utf-8")
