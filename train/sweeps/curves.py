"""A sweep's learning curves as files: a table of all evaluations, and a figure for a paper."""

from collections.abc import Sequence
from pathlib import Path

from golf_agents.play import choose_judge
from golf_agents.reports.spreadsheet import rows_to_csv
from golf_env.support import write_atomically
from golf_train.sweeps.plan import PlannedRun
from golf_train.sweeps.progress import learning_curve
from golf_train.sweeps.result import Sweep

CURVES_TABLE = "curves.csv"
CURVES_FIGURE = "curves.pdf"


def write_curves(folder: Path, finished: Sequence[PlannedRun], result: Sweep) -> None:
    """Write both files into a sweep's folder."""
    from golf_agents.reports.curves import paper_figure

    exact = choose_judge(result.setup.rules).exact
    rows: list[list[object]] = [["group", "run", "seed", "steps", "margin", "win_rate"]]
    if exact:
        rows[0].append("regret")
    for run in sorted(finished, key=lambda run: list(result.curves).index(run.group)):
        for steps, *figures in learning_curve(run.path, with_regret=exact).tolist():
            rows.append([run.group, run.name, run.config.seed, int(steps), *figures])
    write_atomically(folder / CURVES_TABLE, rows_to_csv(rows).encode())
    figure = paper_figure(result.curves_to_draw(), result.curves_against)
    write_atomically(folder / CURVES_FIGURE, figure)
