"""Draws the README's chart, from the manual's table of public benchmarks. Run it after changing that table."""

import re
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

MANUAL_PAGE = Path("docs/benchmarks.md")
BENCHMARKS = ("TPC-H", "TPC-DS", "ClickBench", "RTABench")
MEASURES = {"geometric mean of the queries": "#2a6fb0", "all queries together": "#8db8e0"}  # The table's first columns.


def draw() -> None:
    page = MANUAL_PAGE.read_text()
    rows = [re.findall(rf"^\| {name} \| ([\d.]+) \| ([\d.]+) \|", page, re.MULTILINE)[0] for name in BENCHMARKS]
    figure = Figure(figsize=(8, 2.8), layout="constrained")
    panel = figure.add_subplot()
    for column, (measure, colour) in enumerate(MEASURES.items()):
        places = [index + 0.38 * (column - 0.5) for index in range(len(rows))]
        bars = panel.barh(places, [float(row[column]) for row in rows], 0.38, color=colour, label=measure)
        panel.bar_label(bars, [row[column] for row in rows], padding=4)
    panel.axvline(1, color="#c09020")
    panel.set_title("Colonnade's time, where DuckDB's is 1. Shorter is better.", loc="left", fontsize=11)
    panel.set_xticks([1], ["DuckDB"])
    panel.set_yticks(range(len(rows)), BENCHMARKS)
    panel.invert_yaxis()
    panel.tick_params(length=0)
    panel.set_frame_on(False)
    figure.legend(loc="outside lower left", ncols=2, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "fixed"}):
        figure.savefig(MANUAL_PAGE.with_suffix(".svg"), metadata={"Date": None})


if __name__ == "__main__":
    draw()
