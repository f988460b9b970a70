"""The charts of the classifier's reports."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from craniofacial.analysis.training import PenaltyPath
from craniofacial.arrays import Floats, Ints
from craniofacial.landmarks.components import Components

_COLOURS = ("#1466b3", "#ed730d", "#1f8a5b", "#bf1a1f", "#7b52ab", "#8c6d4f", "#d060a8", "#5b6875")


def _chart(x: str, y: str, width: float = 3.6) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, 3.2))
    axes = figure.add_subplot(xlabel=x, ylabel=y)
    axes.set_prop_cycle(color=_COLOURS)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _legend(axes: Axes, handles: Sequence[object], names: Sequence[str]) -> None:
    """Users' names as they are: matplotlib would read $ as mathematics, and hide what starts with _."""
    legend = axes.legend(handles, [" " + name[:30] for name in names], fontsize=8, framealpha=0.7)  # type: ignore[arg-type]
    for text in legend.get_texts():
        text.set_parse_math(False)


def roc_chart(curves: Mapping[str, tuple[Floats, Floats]]) -> Figure:
    figure, axes = _chart("False positive rate", "True positive rate", 3.2)
    axes.plot([0, 1], [0, 1], ":", color="#9aa5b0")
    _legend(axes, [axes.plot(*curve)[0] for curve in curves.values()], list(curves))
    return figure


def path_chart(path: PenaltyPath, chosen: float, unit: str) -> Figure:
    figure, axes = _chart("Penalty, λ + μ", "Held-out loss")
    steps = np.log10(path.totals)
    axes.plot(steps, path.losses, ".-")
    axes.axvline(np.log10(chosen), linestyle=":", color="#5b6875")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.xaxis.set_major_formatter(lambda step, _: f"{10**step:.6g}")
    axes.invert_xaxis()
    axes.yaxis.label.set_color(_COLOURS[0])
    counts = axes.twinx()
    counts.plot(steps, path.counts, color=_COLOURS[1])
    counts.set_ylabel(f"{unit.capitalize()} with weight", color=_COLOURS[1])
    counts.spines["top"].set_visible(False)
    return figure


def scatter_chart(components: Components, codes: Ints, names: Sequence[str]) -> Figure:
    scores = np.pad(components.scores[:, :2], ((0, 0), (0, max(0, 2 - len(components.shares)))))
    shares = [*components.shares, 0.0, 0.0]
    figure, axes = _chart(f"Component 1 ({shares[0]:.0%})", f"Component 2 ({shares[1]:.0%})")
    style = {"marker": "o", "linestyle": "", "markersize": np.clip(70 / np.sqrt(len(codes)), 1.5, 5), "alpha": 0.65}
    dots = [axes.plot(*scores[codes == code].T, markeredgewidth=0, **style)[0] for code in range(len(names))]
    _legend(axes, dots, names)
    return figure


def histogram_chart(values: Floats, x: str, y: str, marked: float | None = None) -> Figure:
    figure, axes = _chart(x, y)
    axes.hist(values, bins=int(np.clip(np.sqrt(len(values)), 5, 40)))
    if marked is not None:
        axes.axvline(marked, color=_COLOURS[3])
    return figure


def line_chart(values: Mapping[int, float], x: str, y: str) -> Figure:
    figure, axes = _chart(x, y)
    axes.plot(list(values), list(values.values()), "o-")
    axes.set_xticks(list(values))
    return figure
