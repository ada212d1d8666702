"""The result of a sweep: the comparison of its settings, with their learning curves."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from golf_agents import GroupComparison
from golf_agents.evaluation import RESULTS, Target, deliver
from golf_agents.models import Checkpoint
from golf_agents.play import choose_judge
from golf_agents.reports.document import Answer
from golf_agents.reports.spreadsheet import rows_to_csv
from golf_agents.run_folders import POLICY_FILE
from golf_env.support import Array
from golf_train.sweeps.no_effect import no_effect_sentence
from golf_train.sweeps.plan import PlannedRun
from golf_train.sweeps.progress import learning_curve

if TYPE_CHECKING:
    from golf_agents.reports.curves import Curve


@dataclass(frozen=True)
class Sweep(GroupComparison):
    """The result of `sweep`: a `GroupComparison`, whose page also has the learning curves.

    A run's name is the path of its folder inside the sweep's.

    Attributes:
        failures: The error of each run that failed, by its name.
        curves: For each group, its runs' curves: rows of steps, margin and share of wins, and
            under solvable rules the exact regret.
        curves_against: The opponent in those curves, which is the config's `eval.against`.
        settings: For each group, its `arm` with that arm's changes, and the varied keys' values.
        no_effect: A sentence for each set of groups that have the same weights for every seed.
            Those have no entry in `differences`. The `notes` begin with these sentences.
    """

    failures: dict[str, str]
    curves: dict[str, list[Array]] = field(repr=False, compare=False)
    curves_against: str = field(compare=False)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    no_effect: tuple[str, ...] = field(default=(), compare=False)

    def _answer(self) -> Answer:
        answer = super()._answer()
        if not self.no_effect:
            return answer
        sentences = [*self.no_effect, answer.sentence] if self.differences else self.no_effect
        remarks = [remark for remark in answer.remarks if remark not in self.no_effect]
        return answer._replace(sentence=" ".join(sentences), remarks=remarks)

    def to_dict(self) -> dict[str, Any]:
        """Return the figures, the failures and the settings as plain values."""
        failures = [{"name": name, "error": error} for name, error in self.failures.items()]
        return super().to_dict() | {"failures": failures}

    def to_csv(self, path: Target = None) -> Any:
        """Give a row for each run that ended: its group, name, seed, settings and figures."""
        keys = dict.fromkeys(key for setting in self.settings.values() for key in setting)
        rows = [
            {"group": group.name, "run": run.name, "seed": int(run.name.rpartition("_")[2])}
            | {key: _cell(self.settings[group.name].get(key)) for key in keys}
            | {key: getattr(run, key) for key in RESULTS}
            | ({} if run.regret is None else {"regret": run.regret})
            for group in self.groups
            for run in group.runs
        ]
        return deliver(rows_to_csv([rows[0], *(row.values() for row in rows)]), path)

    def to_html(self, path: Target = None) -> Any:
        """Give a page with the learning curves and the comparison, which needs no other file."""
        from golf_agents.reports.curves import curve_pictures
        from golf_agents.reports.page import to_html

        pictures = curve_pictures(self.curves_to_draw(), self.curves_against)
        return deliver(to_html(self.document()._replace(pictures=pictures)), path)

    def curves_to_draw(self) -> "dict[str, Curve]":
        """Return each group's mean curve, the best first. It has an interval if the group has."""
        from golf_agents.reports.curves import Curve

        return {
            group.name: Curve.of(self.curves[group.name], bool(np.isfinite(group.margin.low)))
            for group in self._best_first()
            if self.curves[group.name]
        }


def _cell(value: Any) -> Any:
    return value if isinstance(value, str | int | float | None) else json.dumps(value)


def sweep_result(
    comparison: GroupComparison,
    runs: Sequence[PlannedRun],
    errors: dict[str, str],
    notes: Sequence[str],
    identical: Sequence[Sequence[str]],
) -> Sweep:
    """Add to a comparison what the runs' folders hold, and the errors of those that failed."""
    curves: dict[str, list[Array]] = {group.name: [] for group in comparison.groups}
    no_effect = tuple(no_effect_sentence(groups, runs) for groups in identical)
    notes = [*no_effect, *notes, *(f"{name} failed: {error}" for name, error in errors.items())]
    exact = choose_judge(runs[0].config.game_rules).exact
    for run in runs:
        if run.name in errors:
            continue
        if len(curve := learning_curve(run.path, with_regret=exact)):
            curves[run.group].append(curve)
        else:
            notes.append(f"{run.name} is not in the learning curves: its log has no evaluation.")
        steps = Checkpoint.load(run.path / POLICY_FILE).header.steps
        if steps < run.config.steps:
            cause = "its algorithm or a callback" if run.config.is_own else "a callback"
            notes.append(f"{run.name} was ended by {cause}, after {steps:,} steps.")
    parts: dict[str, Any] = vars(comparison) | {"notes": (*notes, *comparison.notes)}
    return Sweep(
        **parts,
        failures=errors,
        no_effect=no_effect,
        curves=curves,
        curves_against=runs[0].config.eval.against,
        settings={run.group: ({"arm": run.arm} if run.arm else {}) | run.setting for run in runs},
    )
