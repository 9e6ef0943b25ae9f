"""The suites' headline figures as one picture."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from harness.report import format_figure

COLOURS = {"heap": "#9aa0a6", "DuckDB": "#e0b040", "colonnade": "#2a6fb0"}


def draw(headlines: dict[str, dict[str, float]], path: Path) -> None:
    """A panel of bars for each headline, two to a row."""
    rows = (len(headlines) + 1) // 2
    figure = Figure(figsize=(9, 1.6 * rows + 0.3), layout="constrained")
    figure.supxlabel("Shorter is better.", fontsize=9)
    for index, (title, figures) in enumerate(headlines.items(), start=1):
        panel = figure.add_subplot(rows, 2, index)
        bars = panel.barh(list(figures), list(figures.values()), color=[COLOURS.get(name, "grey") for name in figures])
        panel.bar_label(bars, [format_figure(value) for value in figures.values()], padding=4)
        panel.set_title(title, loc="left", fontsize=11)
        panel.set_xlim(0, 1.2 * max(figures.values()))
        panel.set_ylim(len(COLOURS) - 0.5, -0.5)
        panel.set_xticks([])
        panel.tick_params(length=0)
        panel.set_frame_on(False)
    path.parent.mkdir(parents=True, exist_ok=True)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
