"""Figures keep whole labels, always draw an interval, and show each seed if there are few."""

import numpy as np
import pytest
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.markers import CARETDOWN
from players import HOSTILE_NAME
from scipy import stats

from golf_agents.reports.curves import Curve, curve_pictures, paper_figure
from golf_agents.reports.figures import MISSING_LETTERS


def runs(seeds, evaluations=4, spread=0.05):
    """Make up runs whose regret falls to a fifth from each evaluation to the next."""
    steps, regret = 1000.0 * np.arange(1, evaluations + 1), 5 * 0.2 ** np.arange(evaluations)
    return [
        np.column_stack([steps, 6 - regret * factor, np.full(evaluations, 0.5), regret * factor])
        for factor in 1 + spread * np.arange(seeds)
    ]


@pytest.fixture
def drawn(monkeypatch):
    """Return a function that gives the figure behind a paper's PDF."""
    figures, save = [], Figure.savefig

    def keep(figure, *arguments, **options):
        figures.append(figure)
        save(figure, *arguments, **options)

    def draw(curves, against="greedy"):
        assert paper_figure(curves, against).startswith(b"%PDF")
        return figures[-1]

    monkeypatch.setattr(Figure, "savefig", keep)
    return draw


def labels(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def bars(axes):
    lines = [each for each in axes.collections if isinstance(each, LineCollection)]
    return [tuple(segment[:, 1]) for each in lines for segment in each.get_segments()]


def has_band(axes):
    return any(isinstance(each, PolyCollection) for each in axes.collections)


def seeds_shown(axes):
    return [line.get_ydata().tolist() for line in axes.lines if line.get_marker() == "x"]


def test_labels_are_whole_and_inside_the_figure(drawn):
    names = [f"ppo.learning_rate=0.0003 ppo.minibatch=4096 ppo.entropy={x}" for x in (0.005, 0.02)]
    names += ["W" * 90, "_hidden $x^$"]
    rival = "runs/" + "long/" * 20
    figure = drawn({name: Curve.of([run[:, :3] for run in runs(2)]) for name in names}, rival)
    found = labels(figure)
    assert "ppo.entropy=0.005" in found[0] and "ppo.entropy=0.02" in found[1]
    assert ["".join(x.split()) for x in found[:4]] == ["".join(x.split()) for x in names]
    assert rival in found[4].replace("\n", "")
    legend, page = figure.legends[0].get_window_extent(), figure.bbox
    assert page.x0 <= legend.x0 and legend.x1 <= page.x1 and page.y0 <= legend.y0
    assert legend.y1 <= figure.axes[0].get_window_extent().y0


def test_a_figure_says_so_if_its_font_lacks_letters_and_keeps_the_names_apart(drawn):
    curve = Curve.of(runs(2))
    found = labels(drawn({"模型甲": curve, "模型乙": curve}))
    assert found[0].endswith("[U+7532]") and found[1].endswith("[U+4E59]")
    assert found[-1].replace("\n", " ") == MISSING_LETTERS
    assert not any("font" in text for text in labels(drawn({"модель é": curve})))


@pytest.mark.parametrize("seeds", [3, 10])
def test_a_single_evaluation_has_its_interval(drawn, seeds):
    given = runs(seeds, evaluations=1)
    (axes,) = drawn({"a": Curve.of(given)}).axes
    interval = stats.ttest_1samp([run[0, 3] for run in given], 0).confidence_interval()
    assert bars(axes) == [pytest.approx(tuple(interval))]


def test_few_seeds_are_each_drawn_and_no_band_fills_a_log_axis(drawn):
    given = runs(3, spread=2)
    (axes,) = drawn({"a": Curve.of(given)}).axes
    assert axes.get_yscale() == "log" and not has_band(axes)
    assert seeds_shown(axes) == [run[:, 3].tolist() for run in given]
    floor, top = axes.get_ylim()
    assert floor < given[0][-1, 3] and len(bars(axes)) == 4
    assert all(low == floor and high < top for low, high in bars(axes))
    assert sum(line.get_marker() == CARETDOWN for line in axes.lines) == 4


def test_many_seeds_get_a_band_and_one_gets_no_interval(drawn):
    (axes,) = drawn({"a": Curve.of(runs(10))}).axes
    assert has_band(axes) and not seeds_shown(axes)
    figure = drawn({"a": Curve.of(runs(1)), "lost a run": Curve.of(runs(2), has_interval=False)})
    assert labels(figure)[:2] == ["a (no interval)", "lost a run (no interval)"]
    assert not bars(figure.axes[0]) and not has_band(figure.axes[0])


def test_a_regret_that_hardly_falls_has_a_linear_axis(drawn):
    assert drawn({"a": Curve.of(runs(3, evaluations=2))}).axes[0].get_yscale() == "linear"


def test_a_page_gets_the_names_as_text_and_ten_colours_at_a_time():
    names = [HOSTILE_NAME, "_hidden", *map(str, range(9))]
    curve = Curve.of([run[:, :3] for run in runs(2, evaluations=1)])
    first, second = curve_pictures(dict.fromkeys(names, curve), "greedy")
    assert [name for name, _, _ in (*first.legend, *second.legend)] == names
    assert len({colour for _, _, colour in first.legend}) == 10
