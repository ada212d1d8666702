"""`sweep`: trains every run that is not done yet, and compares the groups."""

import json
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from golf_agents import Agent, GroupComparison, Interrupted, compare_groups, load
from golf_agents.evaluation import Options, Progress, Target, deliver, opponents_and_rules
from golf_agents.models import Checkpoint
from golf_agents.players import POLICY_FILE, AgentLike, name_of
from golf_agents.reports.spreadsheet import rows_to_csv
from golf_env.support import (
    MAX_THREADS,
    Array,
    StrPath,
    brief,
    flag,
    printable,
    require_extra,
    whole_number,
)
from golf_train.config import Config
from golf_train.overrides import Overrides, parse_overrides
from golf_train.rllib_settings import RLlibSettings
from golf_train.runs.folder import STATE_FILE, lock
from golf_train.runs.own_code import OwnCode
from golf_train.shaping import Potential
from golf_train.sweeps.local import check_sendable, own_network, train_locally
from golf_train.sweeps.plan import Trial, Variations, check_folders, plan, side_effects
from golf_train.sweeps.progress import Bar, learning_curve

REPORT_FILE = "report.html"
RESULT_FILE = "results.json"


@dataclass(frozen=True)
class Sweep(GroupComparison):
    """The result of `sweep`: a `GroupComparison`, whose page also has the learning curves.

    A run's name is the path of its folder inside the sweep's.

    Attributes:
        failures: The error of each run that failed, by its name.
        curves: For each group, its runs' curves: rows of steps, margin and share of wins.
        curves_against: The opponent in those curves, which is the config's `eval.against`.
        settings: For each group, the value of each varied key.
    """

    failures: dict[str, str]
    curves: dict[str, list[Array]] = field(repr=False, compare=False)
    curves_against: str
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"settings": {}} | state)  # 0.2.0 kept none.

    def _fields(self) -> dict[str, Any]:
        failures = [{"name": name, "error": error} for name, error in self.failures.items()]
        return super()._fields() | {"failures": failures, "settings": self.settings}

    def to_csv(self, path: Target = None) -> Any:
        """Give a row for each run that ended: its group, name, seed, varied keys and figures."""
        rows = [
            {"group": group.name, "run": run.name, "seed": int(run.name.rpartition("_")[2])}
            | {
                key: value if isinstance(value, str | int | float) else json.dumps(value)
                for key, value in self.settings.get(group.name, {}).items()
            }
            | {key: value for key, value in vars(run).items() if key != "name"}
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
    """
    folder, keywords = Path(out), {"network": network, "shaping": shaping}
    fixed = parse_overrides(overrides) | _named(keywords)
    trials = plan(config, folder, fixed, seeds, vary)
    first = trials[0].config
    workers = None if workers is None else whole_number("workers", workers, 1, MAX_THREADS)
    _check_means(trials, keywords, workers, ray)
    counter = progress if callable(progress) else None
    options = Options(games, deal_seed, luck=luck, threads=1 if ray else workers or 1)
    against = first.eval.against if against is None else against
    for opponent in opponents_and_rules([], against, first.game_rules, {})[0]:
        opponent.check(first.game_rules)
    check_folders(trials, flag("resume", resume))
    for name in (REPORT_FILE, RESULT_FILE):
        if not resume and (folder / name).exists():
            raise ValueError(f"{folder} already has {name}; use --resume, or another folder")
    _check_own_code(trials, keywords)
    for note in side_effects(trials, config, fixed):
        warnings.warn(printable(note), stacklevel=2)

    with ExitStack() as stack:
        stack.callback(lock(folder).release)
        failures = _train_all(trials, keywords, workers, ray, bool(progress))
        finished = [trial for trial in trials if trial.name not in failures]
        if not finished:
            raise ValueError(f"every run failed; {trials[0].name}: {failures[trials[0].name]}")
        notes = side_effects(finished, config, fixed)
        groups: dict[str, list[Agent]] = {trial.group: [] for trial in trials}
        for trial in finished:
            groups[trial.group].append(_agent(trial, network))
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
            stop.result = stop.result and _result(stop.result, trials, failures, notes)
            raise
        result = _result(comparison, trials, failures, notes)
        result.to_json(folder / RESULT_FILE)
        result.to_html(folder / REPORT_FILE)
    return result


def _named(keywords: Mapping[str, Any]) -> dict[str, str]:
    """Return the config's keys for the user's code, by the names that `train` will give it."""
    if not isinstance(keywords["network"], type | str | None):
        raise TypeError(f"network must be a class, not {brief(keywords['network'])}")
    given = {"network.kind": keywords["network"], "shaping": keywords["shaping"]}
    return {k: x if isinstance(x, str) else name_of(x) for k, x in given.items() if x is not None}


def _check_means(
    trials: Sequence[Trial], keywords: Mapping[str, Any], workers: int | None, ray: str | None
) -> None:
    """Raise unless the runs can be trained in the way that was asked for."""
    with_rllib = any(trial.config.algorithm == "rllib" for trial in trials)
    if ray is None and (workers or 1) > 1:
        check_sendable(keywords)
    if ray is not None:
        try:
            RLlibSettings(address=ray or "none")
        except ValueError:
            raise ValueError(
                f'ray must be "host:port" of a cluster\'s head, or "auto", not {brief(ray)}'
            ) from None
        if with_rllib:
            raise ValueError(
                'runs with algorithm = "rllib" spread over a cluster themselves; '
                "set rllib.address instead of --ray"
            )
    require_extra("rllib" if ray or with_rllib else "train", "this sweep")


def _check_own_code(trials: Sequence[Trial], keywords: Mapping[str, Any]) -> None:
    """Raise if the user's code has changed since any run was saved: a group would mix two kinds."""
    given = [None if isinstance(thing, str) else thing for thing in keywords.values()]
    for trial in trials:
        config, path = trial.config, trial.path / STATE_FILE
        if (config.network.is_own or config.shaping) and path.exists():
            OwnCode.of(config, given[0], given[1], ()).check_unchanged(Checkpoint.load(path), path)


def _train_all(
    trials: Sequence[Trial],
    keywords: Mapping[str, Any],
    workers: int | None,
    ray: str | None,
    shown: bool,
) -> dict[str, str]:
    """Train the runs that are not done, and return the errors of those that failed."""
    left, errors = [trial for trial in trials if not trial.done], {}
    bar, warned = Bar(trials, left, shown), set[str]()
    if ray and left:
        from golf_train.sweeps.on_ray import train_on_ray

        ends = train_on_ray(left, keywords, bar.begun, workers, ray)
    else:
        ends = train_locally(left, keywords, bar.begun, workers or 1)
    with bar, closing(ends):
        for trial, outcome in ends:
            if outcome.error is None:
                trial.mark_done()
            else:
                errors[trial.name] = outcome.error
            bar.ended(trial, outcome.error)
            for message in outcome.warnings:
                if message not in warned:  # What holds of the config would come from every run.
                    warned.add(message)
                    warnings.warn(printable(f"{trial.name}: {message}"), stacklevel=3)
    if errors and not shown and len(errors) < len(trials):
        message = f"{len(errors)} of {len(trials)} runs failed: {', '.join(errors)}"
        warnings.warn(printable(message), stacklevel=3)
    return {trial.name: errors[trial.name] for trial in trials if trial.name in errors}


def _agent(trial: Trial, network: Any) -> Agent:
    agent = load(trial.path, network=own_network(trial.config, network))
    agent.name = trial.name
    return agent


def _result(
    comparison: GroupComparison, trials: Sequence[Trial], errors: dict[str, str], notes: list[str]
) -> Sweep:
    curves: dict[str, list[Array]] = {group.name: [] for group in comparison.groups}
    notes = [*notes, *(f"{name} failed: {error}" for name, error in errors.items())]
    if errors:
        notes.append("The figures leave out the runs that failed, which may flatter their methods.")
    for trial in (trial for trial in trials if trial.name not in errors):
        if len(curve := learning_curve(trial.path)):
            curves[trial.group].append(curve)
        else:
            notes.append(f"{trial.name} is not in the learning curves: its log has no evaluation.")
        steps = Checkpoint.load(trial.path / POLICY_FILE).header.steps
        if steps < trial.config.steps:
            notes.append(f"{trial.name} was ended by a callback, after {steps:,} steps.")
    parts: dict[str, Any] = vars(comparison) | {"notes": (*notes, *comparison.notes)}
    return Sweep(
        **parts,
        failures=errors,
        curves=curves,
        curves_against=trials[0].config.eval.against,
        settings={trial.group: trial.setting for trial in trials},
    )
