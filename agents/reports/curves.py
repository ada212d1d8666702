"""Learning curves: of one run with its intervals, or of methods with bands over their runs."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, PercentFormatter

from golf_agents.reports.document import Picture
from golf_agents.reports.page import data_url, drawing
from golf_agents.statistics import Moments, mean_estimate
from golf_env.support import Array, printable

_COLOURS = 10  # as many as matplotlib's cycle has
_MARKERS = "os^Dv<>"
_LONGEST_LABEL, _LONGEST_IN_A_COLUMN, _LONGEST_RIVAL = 120, 38, 16  # characters
_COLUMN_WIDTH, _PANEL_HEIGHT, _LEGEND_ROW = 3.25, 2.3, 0.2  # inches
_MEASURES = ("margin, points a round", "games won", "regret, points a round")
_RANGES = ((-np.inf, np.inf), (0, 1), (0, np.inf))


def curve_pictures(curves: Mapping[str, Sequence[Array]], against: str) -> list[Picture]:
    """Draw each method's runs. A run's curve has rows of steps, and of two or all `_MEASURES`."""
    caption = (
        f"Against {against}, during training. A line is the mean of a method's runs, and its band "
        "the 95% interval over their seeds, on the few fixed deals of those evaluations. "
        "A method with one run has no band."
    )
    bands = [(name, band(runs)) for name, runs in curves.items() if runs]
    parts = [dict(bands[first : first + _COLOURS]) for first in range(0, len(bands), _COLOURS)]
    return [Picture("Learning curves", caption, data_url(draw_curves(part))) for part in parts]


def band(runs: Sequence[Array]) -> tuple[Array, Array]:
    """Return steps that all runs span, and a (measures, steps, 3) array of mean, low and high."""
    # Runs may be evaluated at slightly different steps, and one may have ended early.
    end = min(run[-1, 0] for run in runs)
    steps = np.unique(runs[0][:, 0].clip(max(run[0, 0] for run in runs), end))
    values = [[np.interp(steps, run[:, 0], column) for column in run.T[1:]] for run in runs]
    moments = Moments.of(np.array(values))
    measures, points = range(runs[0].shape[1] - 1), range(len(steps))
    return steps, np.array([[mean_estimate(moments[m, p]) for p in points] for m in measures])


def draw_curves(bands: Mapping[str, tuple[Array, Array]], form: str = "svg") -> bytes:
    """Return the file of a drawing of curves, each as `band` gives it."""
    measures = max((len(figures) for _, figures in bands.values()), default=2)
    return drawing(2.8 * measures + 0.2 * len(bands), partial(_draw, bands, measures), form)


def _draw(bands: Mapping[str, tuple[Array, Array]], measures: int, figure: Figure) -> None:
    panels, lines = figure.subplots(measures, 2, sharex="col"), {}
    for number, (name, (steps, figures)) in enumerate(bands.items()):
        # The first steps gain so much that they would hide how the methods end.
        for column, shown in enumerate((steps >= 0, steps >= steps[-1] / 2)):
            for measure, axes in enumerate(panels[:, column]):
                x, (mean, low, high), colour = steps[shown], figures[measure, shown].T, f"C{number}"
                (lines[name],) = axes.plot(x, mean, "o-", color=colour, markersize=2.5)
                if np.isfinite(low).all():
                    low, high = (end.clip(*_RANGES[measure]) for end in (low, high))
                    axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
                    axes.vlines(x[-1], low[-1], high[-1], color=colour, linewidth=1)
    for column, title in enumerate(("the whole run", "its second half")):
        panels[0, column].set_title(title)
        panels[-1, column].set_xlabel("steps")
        panels[-1, column].xaxis.set_major_formatter(EngFormatter(sep=""))
        panels[1, column].yaxis.set_major_formatter(PercentFormatter(1))
    panels[0, 0].axhline(0, color="#888888", linewidth=0.8)
    for axes, heading in zip(panels[:, 0], _MEASURES, strict=False):
        axes.set_ylabel(heading)
    _add_legend(figure, lines, _LONGEST_LABEL)


def paper_figure(curves: Mapping[str, Sequence[Array]], against: str) -> bytes:
    """Return a PDF as wide as a paper's column: the exact regret if it is known, or the margin."""
    bands = {name: band(runs) for name, runs in curves.items() if runs}
    draw = partial(_draw_for_paper, bands, against)
    return drawing(_PANEL_HEIGHT + _LEGEND_ROW * len(bands), draw, "pdf", _COLUMN_WIDTH)


def _draw_for_paper(bands: Mapping[str, tuple[Array, Array]], against: str, figure: Figure) -> None:
    axes, lines = figure.subplots(), {}
    axes.set_axisbelow(True)
    exact = any(len(figures) == len(_MEASURES) for _, figures in bands.values())
    measure = len(_MEASURES) - 1 if exact else 0
    for number, (name, (steps, figures)) in enumerate(bands.items()):
        mean, low, high = figures[measure].T
        # The markers tell the lines apart in grey too.
        style: dict[str, Any] = {"color": f"C{number}", "marker": _MARKERS[number % len(_MARKERS)]}
        (lines[name],) = axes.plot(steps, mean, linewidth=1.2, markersize=3, **style)
        if np.isfinite(low).all():
            axes.fill_between(steps, low, high, color=f"C{number}", alpha=0.18, linewidth=0)
    means = np.concatenate([[], *(figures[measure, :, 0] for _, figures in bands.values())])
    if exact and means.min() > 0:  # Regrets fall by orders of magnitude.
        axes.set_yscale("log")
        axes.set_ylim(means.min() / 1.5, means.max() * 1.5)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
    rival = _shortened(against, _LONGEST_RIVAL)
    axes.set_ylabel(_MEASURES[measure] if exact else f"margin over {rival},\npoints a round")
    axes.set_xlabel("steps")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    _add_legend(figure, lines, _LONGEST_IN_A_COLUMN)


def _add_legend(figure: Figure, lines: Mapping[str, Any], longest: int) -> None:
    legend = figure.legend(
        list(lines.values()), ["-"] * len(lines), loc="outside lower left", frameon=False
    )
    for text, name in zip(legend.get_texts(), lines, strict=True):  # It would drop one with a "_".
        text.set_text(_shortened(name, longest))


def _shortened(name: str, longest: int) -> str:
    """Cut the middle out of a long name: it may begin with an arm, and end in a varied value."""
    label = printable(name)
    if len(label) <= longest:
        return label
    return f"{label[: longest // 3]}...{label[-2 * longest // 3 :]}"
