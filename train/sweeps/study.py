"""`sweep`: trains every run that is not done yet, and compares the groups."""

import json
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from golf_agents import Agent, GroupComparison, Interrupted, compare_groups, load
from golf_agents.evaluation import (
    RESULTS,
    Options,
    Progress,
    Target,
    deliver,
    opponents_and_rules,
    sendable,
)
from golf_agents.models import Checkpoint
from golf_agents.players import POLICY_FILE, AgentLike, check_agents
from golf_agents.reports.spreadsheet import rows_to_csv
from golf_agents.solver import is_solvable, solution_of
from golf_env.support import (
    MAX_THREADS,
    Array,
    BadValue,
    StrPath,
    brief,
    flag,
    printable,
    require_extra,
    whole_number,
    write_atomically,
)
from golf_train.config import Config
from golf_train.config_tables import RLlibSettings
from golf_train.overrides import Overrides, parse_overrides
from golf_train.runs.folder import STATE_FILE, lock
from golf_train.runs.own_code import OwnCode, code_settings, own_class
from golf_train.shaping import Potential
from golf_train.sweeps.local import train_locally
from golf_train.sweeps.plan import PlannedRun, Variations, check_folders, plan, side_effects
from golf_train.sweeps.progress import following, learning_curve

REPORT_FILE = "report.html"
RESULT_FILE = "results.json"


@dataclass(frozen=True)
class Sweep(GroupComparison):
    """The result of `sweep`: a `GroupComparison`, whose page also has the learning curves.

    A run's name is the path of its folder inside the sweep's.

    Attributes:
        failures: The error of each run that failed, by its name.
        curves: For each group, its runs' curves: rows of steps, margin and share of wins, and
            under solvable rules the exact regret.
        curves_against: The opponent in those curves, which is the config's `eval.against`.
        settings: For each group, the value of each varied key.
    """

    failures: dict[str, str]
    curves: dict[str, list[Array]] = field(repr=False, compare=False)
    curves_against: str = field(compare=False)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"settings": {}} | state)  # 0.2.0 kept none.

    def to_dict(self) -> dict[str, Any]:
        """Return the figures, the failures and the settings as plain values."""
        failures = [{"name": name, "error": error} for name, error in self.failures.items()]
        return super().to_dict() | {"failures": failures}

    def to_csv(self, path: Target = None) -> Any:
        """Give a row for each run that ended: its group, name, seed, varied keys and figures."""
        rows = [
            {"group": group.name, "run": run.name, "seed": int(run.name.rpartition("_")[2])}
            | {
                key: value if isinstance(value, str | int | float) else json.dumps(value)
                for key, value in self.settings.get(group.name, {}).items()
            }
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

        pictures = curve_pictures(self.curves, self.curves_against)
        return deliver(to_html(self.document()._replace(pictures=pictures)), path)


def sweep(
    config: StrPath | Mapping[str, Any] | Config,
    out: StrPath,
    overrides: Overrides = (),
    *,
    seeds: int = 5,
    vary: Variations = (),
    workers: int | None = None,
    ray: str | None = None,
    resume: bool = False,
    against: AgentLike | Sequence[AgentLike] | None = None,
    games: int | None = None,
    deal_seed: int = 0,
    luck: bool = True,
    progress: bool | Progress = True,
    network: Any = None,
    shaping: Potential | str | None = None,
    algorithm: Any = None,
) -> Sweep:
    """Train several seeds of each setting, up to 1,000 runs, and compare the settings.

    A run that fails is in the result's `failures`, and the others go on. The result is also
    written to `report.html` and `results.json` in `out`.

    Args:
        config: A TOML file, the name of a shipped config, a dict, or a `Config`.
        out: The sweep's folder. Each run gets a folder `SETTING/seed_N` in it.
        overrides: Changes for all runs, as `train` takes them.
        seeds: How many runs each setting gets. Their seeds count up from the config's `seed`.
        vary: A dict from keys to lists of values, or texts like `"ppo.entropy=0.005,0.02"`.
            Every combination of the values is a setting.
        workers: How many runs train at a time. By default one, in this process; on Ray, all that
            fit. With more, a script needs `if __name__ == "__main__":`.
        ray: Train on the Ray cluster at this address, `"host:port"` or `"auto"`.
        resume: Go on with the sweep in `out`, if there is one. It may gain seeds and values.
        against: The opponents in the comparison. By default, the config's `eval.against`.
        games: How many each run plays in the comparison; 2,000 by default.
        deal_seed: It decides the deals of the comparison.
        luck: Also measure the luck-adjusted margin.
        progress: Show a bar on standard error. A function is also called during the comparison,
            with the deals finished and the deals planned.
        network: Your own network's class, as `train` takes it.
        shaping: Your own potential, as `train` takes it.
        algorithm: Your own `learn(run)`, as `train` takes it.
    """
    folder, keywords = Path(out), {"network": network, "shaping": shaping, "algorithm": algorithm}
    fixed = parse_overrides(overrides) | code_settings(**keywords)
    runs = plan(config, folder, fixed, seeds, vary)
    first = runs[0].config
    workers = None if workers is None else whole_number("workers", workers, 1, MAX_THREADS)
    _check_means(runs, keywords, workers, ray)
    counter = progress if callable(progress) else None
    options = Options(games, deal_seed, luck=luck, threads=1 if ray else workers or 1)
    against = first.eval.against if against is None else against
    check_agents(opponents_and_rules([], against, first.game_rules, {})[0], first.game_rules)
    check_folders(runs, flag("resume", resume))
    for name in (REPORT_FILE, RESULT_FILE):
        if not resume and (folder / name).exists():
            raise BadValue(f"{folder} already has {name}; use --resume, or another folder")
    for run in runs:  # If the user's code has changed since a save, a group would mix two kinds.
        trained, state = run.as_trained, run.path / STATE_FILE
        if (trained.network.is_own or trained.shaping) and state.exists():
            code = OwnCode.of(trained, network, shaping, (), algorithm)
            code.check_unchanged(Checkpoint.load(state), state)
    for note in side_effects(runs, config, fixed):
        warnings.warn(printable(note), stacklevel=2)

    with ExitStack() as stack:
        stack.callback(lock(folder).release)
        if is_solvable(first.game_rules):  # once, and not in each worker
            solution_of(first.game_rules, options.threads, bool(progress))
        failures = _train_all(runs, keywords, workers, ray, bool(progress))
        finished = [run for run in runs if run.name not in failures]
        if not finished:
            raise BadValue(f"every run failed; {runs[0].name}: {failures[runs[0].name]}")
        notes = side_effects(finished, config, fixed)
        groups: dict[str, list[Agent]] = {run.group: [] for run in runs}
        for run in finished:
            groups[run.group].append(_agent(run, network))
        try:
            comparison = compare_groups(
                {name: agents for name, agents in groups.items() if agents},
                against,
                games,
                deal_seed,
                first.game_rules,
                luck=luck,
                threads=options.threads,
                progress=counter,
            )
        except Interrupted as stop:
            stop.result = stop.result and _result(stop.result, runs, failures, notes)
            raise
        result = _result(comparison, runs, failures, notes)
        result.to_json(folder / RESULT_FILE)
        result.to_html(folder / REPORT_FILE)
    return result


def _check_means(
    runs: Sequence[PlannedRun], keywords: Mapping[str, Any], workers: int | None, ray: str | None
) -> None:
    """Raise unless the runs can be trained in the way that was asked for."""
    with_rllib = any(run.config.algorithm == "rllib" for run in runs)
    if ray is None and (workers or 1) > 1:
        for name, thing in keywords.items():
            sendable(name, thing)
    if ray is not None:
        try:
            RLlibSettings(address=ray or "none")
        except ValueError:
            raise BadValue(
                f'ray must be "host:port" of a cluster\'s head, or "auto", not {brief(ray)}'
            ) from None
        if with_rllib:
            raise BadValue(
                'runs with algorithm = "rllib" spread over a cluster themselves; '
                "set rllib.address instead of --ray"
            )
    require_extra("rllib" if ray or with_rllib else "train", "this sweep")


def _train_all(
    runs: Sequence[PlannedRun],
    keywords: Mapping[str, Any],
    workers: int | None,
    ray: str | None,
    shown: bool,
) -> dict[str, str]:
    """Train the runs that are not done, and return the errors of those that failed."""
    left, errors = [run for run in runs if not run.done], {}
    warned = set[str]()
    if ray and left:
        from golf_train.sweeps.on_ray import train_on_ray

        ends = train_on_ray(left, keywords, workers, ray)
    else:
        ends = train_locally(left, keywords, workers or 1)
    with following(runs, left, shown) as ended, closing(ends):
        for run, ending in ends:
            if ending.error is None:
                run.mark_done()
            else:
                errors[run.name] = ending.error
            if ending.details:
                run.path.mkdir(parents=True, exist_ok=True)
                write_atomically(
                    run.path / "traceback.txt", ending.details.encode(errors="replace")
                )
                errors[run.name] += "; its folder has the traceback.txt"
            ended(run, errors.get(run.name))
            for message in ending.warnings:
                if message not in warned:  # What holds of the config would come from every run.
                    warned.add(message)
                    warnings.warn(printable(f"{run.name}: {message}"), stacklevel=3)
    if errors and not shown and len(errors) < len(runs):
        message = f"{len(errors)} of {len(runs)} runs failed: {', '.join(errors)}"
        warnings.warn(printable(message), stacklevel=3)
    return {run.name: errors[run.name] for run in runs if run.name in errors}


def _agent(run: PlannedRun, network: Any) -> Agent:
    agent = load(run.path, network=own_class(run.as_trained, network))
    agent.name = run.name
    return agent


def _result(
    comparison: GroupComparison,
    runs: Sequence[PlannedRun],
    errors: dict[str, str],
    notes: list[str],
) -> Sweep:
    curves: dict[str, list[Array]] = {group.name: [] for group in comparison.groups}
    notes = [*notes, *(f"{name} failed: {error}" for name, error in errors.items())]
    if errors:
        notes.append("The figures leave out the runs that failed, which may flatter their methods.")
    for run in (run for run in runs if run.name not in errors):
        if len(curve := learning_curve(run.path, is_solvable(run.config.game_rules))):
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
        curves=curves,
        curves_against=runs[0].config.eval.against,
        settings={run.group: run.setting for run in runs},
    )
