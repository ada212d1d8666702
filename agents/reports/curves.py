"""Learning curves: of one run with its intervals, or of methods with intervals over their runs."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import CARETDOWN
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from golf_agents.reports.document import Picture
from golf_agents.reports.figures import (
    LABEL_POINTS,
    MISSING_LETTERS,
    data_url,
    drawing,
    label,
    missing_letters,
)
from golf_agents.statistics import Moments, mean_estimate
from golf_env.support import Array

_MARGIN, _WINS, _REGRET = range(3)
_MEASURES = ("margin, points a round", "games won", "regret, points a round")
_RANGES = ((-np.inf, np.inf), (0, 1), (0, np.inf))
_PARTS = ("the whole run", "its second half")  # The first steps' gain would hide how runs end.

_COLOURS = [str(colour) for colour in TABLEAU_COLORS.values()]
# Markers tell the lines apart in grey too. Each has the sign that a page writes for it.
_MARKERS = (("o", "●"), ("s", "■"), ("^", "▲"), ("D", "◆"), ("v", "▼"), ("<", "◄"), (">", "►"))
_FEW_SEEDS = 5  # So many are each drawn. Their interval can be so wide that a band would hide all.
_MOST_MARKS = 6  # markers and bars on one line
_LOG_RATIO = 10  # from the least regret to the greatest, for a log axis
_COLUMN_WIDTH, _PANEL_HEIGHT, _RUN_WIDTH = 3.25, 2.3, 9.0  # inches
_LEGEND_ROW, _LEGEND_INDENT = 0.16, 0.6  # inches


class Curve(NamedTuple):
    """A line with its interval.

    Attributes:
        steps: Those of its evaluations.
        figures: A (measures, steps, 3) array of mean, low and high, for two or all `_MEASURES`.
        runs: The runs to draw beside their mean, as rows of the steps and the measures.
    """

    steps: Array
    figures: Array
    runs: Sequence[Array] = ()

    @classmethod
    def of(cls, runs: Sequence[Array], has_interval: bool = True) -> "Curve":
        """Return the mean of a method's runs."""
        steps, figures = band(runs)
        if not has_interval:
            figures[:, :, 1:] = -np.inf, np.inf
        return cls(steps, figures, runs if 1 < len(runs) <= _FEW_SEEDS else ())

    def has_interval(self, measure: int = _MARGIN) -> bool:
        """Tell whether there is an interval to draw."""
        return bool(np.isfinite(self.figures[measure, -1]).all())

    def second_half(self) -> "Curve":
        """Return the evaluations from half of its steps on."""
        start = self.steps[-1] / 2
        late, runs = self.steps >= start, [run[run[:, 0] >= start] for run in self.runs]
        return Curve(self.steps[late], self.figures[:, late], runs)


def band(runs: Sequence[Array]) -> tuple[Array, Array]:
    """Return steps that all runs span, and a (measures, steps, 3) array of mean, low and high."""
    # Runs may be evaluated at slightly different steps, and one may have ended early.
    end = min(run[-1, 0] for run in runs)
    steps = np.unique(runs[0][:, 0].clip(max(run[0, 0] for run in runs), end))
    values = [[np.interp(steps, run[:, 0], column) for column in run.T[1:]] for run in runs]
    moments = Moments.of(np.array(values))
    measures, points = range(runs[0].shape[1] - 1), range(len(steps))
    return steps, np.array([[mean_estimate(moments[m, p]) for p in points] for m in measures])


def curve_pictures(curves: Mapping[str, Curve], against: str) -> list[Picture]:
    """Draw methods for a page. Each panel is a drawing of its own, as wide as a phone."""
    caption = (
        f"Against {against}, during training. A thick line is the mean of a method's runs. Its "
        "bars or its band are the 95% interval over their seeds, on the few fixed deals of those "
        f"evaluations. With up to {_FEW_SEEDS} seeds, each has a thin line with crosses. "
        "A bar that ends in an arrow goes on below the axis."
    )
    pictures, names = [], list(curves)
    for first in range(0, len(names), len(_COLOURS)):
        shown = {name: curves[name] for name in names[first : first + len(_COLOURS)]}
        legend = [
            (name, _MARKERS[number % len(_MARKERS)][1], _COLOURS[number])
            for number, name in enumerate(_legend_names(shown))
        ]
        pictures.append(Picture("Learning curves", caption, legend, _panels(list(shown.values()))))
    return pictures


def _panels(curves: Sequence[Curve]) -> dict[str, str]:
    def draw(part: str, shown: Sequence[Curve], measure: int, figure: Figure) -> None:
        _plot(axes := figure.subplots(), shown, measure)
        axes.set_title(part)

    parts = {_PARTS[0]: curves}
    if any(len(curve.steps) > 2 for curve in curves):
        parts[_PARTS[1]] = [curve.second_half() for curve in curves]
    return {
        f"{_MEASURES[measure]}: {part}": data_url(
            drawing(_COLUMN_WIDTH, _PANEL_HEIGHT, partial(draw, part, shown, measure), "svg")
        )
        for measure in range(len(curves[0].figures))
        for part, shown in parts.items()
    }


def run_picture(curve: Curve, against: str) -> bytes:
    """Return a PNG of one run's curve, with all its measures."""
    legend = _Legend.of([f"against {against}, with the 95% interval over deals"], [], _RUN_WIDTH)
    measures = len(curve.figures)

    def draw(figure: Figure) -> None:
        panels = figure.subplots(measures, len(_PARTS))
        for axes, part in zip(panels[0], _PARTS, strict=True):
            axes.set_title(part)
        if curve.steps.size:
            for measure, (whole, half) in enumerate(panels):
                _plot(whole, [curve], measure)
                _plot(half, [curve.second_half()], measure)
        legend.add_to(figure)

    return drawing(_RUN_WIDTH, 2.8 * measures + legend.height, draw, "png")


def paper_figure(curves: Mapping[str, Curve], against: str) -> bytes:
    """Return a PDF as wide as a paper's column: the exact regret if it is known, or the margin."""
    is_exact = any(len(curve.figures) > _REGRET for curve in curves.values())
    notes = [] if is_exact else [f"Margins are against {against}."]
    if any(curve.has_interval() for curve in curves.values()):
        notes.append("Intervals are 95%, over seeds.")
    if any(curve.runs for curve in curves.values()):
        notes.append("Crosses are single seeds.")
    legend = _Legend.of(_legend_names(curves), notes, _COLUMN_WIDTH)

    def draw(figure: Figure) -> None:
        _plot(figure.subplots(), list(curves.values()), _REGRET if is_exact else _MARGIN)
        legend.add_to(figure)

    return drawing(_COLUMN_WIDTH, _PANEL_HEIGHT + legend.height, draw, "pdf")


def _legend_names(curves: Mapping[str, Curve]) -> list[str]:
    return [name if x.has_interval() else f"{name} (no interval)" for name, x in curves.items()]


class _Legend(NamedTuple):
    """The label of each curve and then any notes, in lines that fit a figure."""

    labels: Sequence[str]
    notes: Sequence[str]

    @classmethod
    def of(cls, names: Sequence[str], notes: Sequence[str], width: float) -> "_Legend":
        if any(missing_letters(text) for text in (*names, *notes)):
            notes = [*notes, MISSING_LETTERS]
        room = width - _LEGEND_INDENT
        return cls([label(name, room) for name in names], [label(note, room) for note in notes])

    @property
    def height(self) -> float:
        return _LEGEND_ROW * sum(text.count("\n") + 1 for text in (*self.labels, *self.notes))

    def add_to(self, figure: Figure) -> None:
        handles = [Line2D([], [], **_style(number)) for number in range(len(self.labels))]
        handles += [Line2D([], [], linestyle="none") for _ in self.notes]
        texts = [*self.labels, *self.notes]
        # The texts are set afterwards, as a legend would drop one that begins with "_".
        legend = figure.legend(
            handles,
            ["-"] * len(texts),
            loc="outside lower left",
            frameon=False,
            fontsize=LABEL_POINTS,
            labelspacing=0.4,
        )
        for entry, text in zip(legend.get_texts(), texts, strict=True):
            entry.set_text(text)


def _style(number: int) -> dict[str, Any]:
    marker, _ = _MARKERS[number % len(_MARKERS)]
    colour = _COLOURS[number % len(_COLOURS)]
    return {"color": colour, "marker": marker, "markersize": 3.5, "linewidth": 1.5}


def _plot(axes: Axes, curves: Sequence[Curve], measure: int) -> None:
    """Draw one measure of several curves, with their intervals and the runs that they hold."""
    axes.set_xlabel("steps")
    axes.set_ylabel(_MEASURES[measure])
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if not curves:
        return
    floor = _use_log_axis(axes, curves) if measure == _REGRET else None

    # Curves stand a little apart, so that no bar hides another.
    steps = np.unique(np.concatenate([curve.steps for curve in curves]))
    apart = np.ptp(steps) * min(0.012, 0.04 / len(curves))
    if len(steps) == 1:
        apart = steps[0] / (len(curves) + 1)
        axes.set_xlim(steps[0] / 2, steps[0] * 1.5)
        axes.set_xticks(steps)
    for number, curve in enumerate(curves):
        shift = apart * (number - (len(curves) - 1) / 2)
        _plot_curve(axes, curve, measure, shift, floor, _style(number))
    if measure == _WINS:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        low, high = axes.get_ylim()
        axes.set_yticks([x for x in axes.get_yticks() if max(low, 0) <= x <= min(high, 1)])


def _plot_curve(
    axes: Axes, curve: Curve, measure: int, shift: float, floor: float | None, style: dict[str, Any]
) -> None:
    """Draw one curve. `floor` is the lower end of the axis, if that is a log axis."""
    x, colour = curve.steps + shift, style["color"]
    mean, low, high = curve.figures[measure].T
    marked = _marked(len(x))
    thin: dict[str, Any] = {"linewidth": 0.5, "marker": "x", "markersize": 3.5, "mew": 0.6}
    for run in curve.runs:
        points = run[:, 0] + shift, run[:, measure + 1]
        axes.plot(*points, color=colour, alpha=0.7, markevery=_marked(len(run)), **thin)
    axes.plot(x, mean, markevery=marked, zorder=3, **style)
    if not curve.has_interval(measure):
        return

    low, high = (end.clip(*_RANGES[measure]) for end in (low, high))
    lowest = -np.inf if floor is None else floor
    leaves_axis, low = low < lowest, np.maximum(low, lowest)
    if not curve.runs and not leaves_axis.any():
        axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
        marked = marked[-1:]  # A band over one evaluation has no width, so a bar ends it.
    end: dict[str, Any] = {"color": colour, "markersize": 4, "linestyle": "none"}
    axes.vlines(x[marked], low[marked], high[marked], color=colour, linewidth=0.8, alpha=0.7)
    for point in marked:
        axes.plot(x[point], high[point], marker="_", **end)
        axes.plot(x[point], low[point], marker=CARETDOWN if leaves_axis[point] else "_", **end)


def _marked(count: int) -> list[int]:
    """Choose a few evaluations, evenly spaced, of which one is the last."""
    gap = max(math.ceil(count / _MOST_MARKS), 1)
    return sorted(range(count - 1, -1, -gap))


def _use_log_axis(axes: Axes, curves: Sequence[Curve]) -> float | None:
    """Give regrets that fall by an order of magnitude a log axis, and return its lower end.

    An interval that reaches 0 has no end on such an axis, so the lines decide where it stops.
    """
    lines = [curve.figures[_REGRET, :, 0] for curve in curves]
    lines += [run[:, _REGRET + 1] for curve in curves for run in curve.runs]
    values = np.concatenate(lines)
    if not (values.min() > 0 and values.max() >= _LOG_RATIO * values.min()):
        return None
    bounds = np.concatenate([curve.figures[_REGRET].ravel() for curve in curves])
    floor = float(values.min() / 2)
    top = 1.2 * max(values.max(), bounds[np.isfinite(bounds)].max())
    axes.set_yscale("log")
    axes.set_ylim(floor, top)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if top < 1000 * floor else (1,)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    return floor
