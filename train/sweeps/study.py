"""`sweep`: trains every run that is not done yet, and compares the groups."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from golf_agents import Agent, Interrupted, load
from golf_agents.evaluation import (
    MatchOptions,
    Progress,
    Setup,
    against_words,
    opponents_and_rules,
    sendable,
)
from golf_agents.methods import compare_members, members_of
from golf_agents.players import AgentLike, check_agents
from golf_agents.run_folders import Overrides, parse_overrides
from golf_agents.solver import solution_of, solves_quickly
from golf_env.support import (
    MAX_THREADS,
    BadValue,
    StrPath,
    brief,
    flag,
    printable,
    require_extra,
    whole_number,
    write_atomically,
)
from golf_train.config import Config, RLlibSettings, is_among
from golf_train.rollouts.shaping import Potential
from golf_train.runs.folder import lock, mark_ended
from golf_train.runs.own_code import code_settings, own_class
from golf_train.runs.setup import name_to_load
from golf_train.sweeps.arms import Arms, read_arms
from golf_train.sweeps.command import config_command, sweep_words
from golf_train.sweeps.curves import CURVES_FIGURE, CURVES_TABLE, write_curves
from golf_train.sweeps.edits import check_after_training, check_before_training
from golf_train.sweeps.local import train_locally
from golf_train.sweeps.no_effect import identical_settings
from golf_train.sweeps.plan import PlannedRun, check_folders, plan, side_effects, values_kept
from golf_train.sweeps.progress import following
from golf_train.sweeps.result import Sweep, sweep_result
from golf_train.sweeps.variations import Variations, read_variations

REPORT_FILE = "report.html"
RESULT_FILE = "results.json"
_OUTPUTS = (REPORT_FILE, RESULT_FILE, CURVES_TABLE, CURVES_FIGURE)


def sweep(
    config: StrPath | Mapping[str, Any] | Config,
    out: StrPath,
    overrides: Overrides = (),
    *,
    seeds: int = 5,
    vary: Variations = (),
    arms: Arms = (),
    workers: int | None = None,
    ray: str | None = None,
    resume: bool = False,
    accept_edits: bool = False,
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

    A run that fails is in the result's `failures`, and its setting gets no interval. The other
    runs go on. Settings that end with the same weights for every seed are not set against each
    other: the answer says which key had no effect.

    The result is also written to `report.html` and `results.json` in `out`, and the learning
    curves to `curves.csv` and `curves.pdf`.

    Args:
        config: A TOML file, the name of a shipped config, a dict, or a `Config`.
        out: The sweep's folder. Each run gets a folder `SETTING/seed_N` in it.
        overrides: Changes for all runs, as `train` takes them.
        seeds: How many runs each setting gets. Their seeds count up from the config's `seed`.
        vary: A dict from keys to lists of values, or texts like `"ppo.entropy=0.005,0.02"`.
            Every combination of the values is a setting.
        arms: Named settings, each with its changes: `{"base": {}, "mine": {"algorithm": learn}}`,
            or texts like `"mine:algorithm=mine:learn,steps=9"`. Each is crossed with `vary`.
        workers: How many runs train at a time. By default one, in this process; on Ray, all that
            fit. With more, a script needs `if __name__ == "__main__":`.
        ray: Train on the Ray cluster at this address, `"host:port"` or `"auto"`.
        resume: Go on with the sweep in `out`, if there is one. It may gain seeds and values.
            An unfinished run of an algorithm that is not `@resumable` is trained from its start.
        accept_edits: Go on although your source files have been edited since a run trained.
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
    named, varied = read_arms(arms), read_variations(vary)
    _check_arms(named, keywords)
    runs = plan(config, folder, fixed, seeds, varied, named, algorithm)
    rules = runs[0].config.game_rules
    workers = None if workers is None else whole_number("workers", workers, 1, MAX_THREADS)
    _check_means(runs, keywords, workers, ray)
    options = MatchOptions(
        games,
        deal_seed,
        luck=luck,
        threads=1 if ray else workers or 1,
        progress=progress if callable(progress) else None,
    )
    if against is None:
        against = name_to_load("eval.against", runs[0].config.eval.against, runs[0].config)
    others = opponents_and_rules([], against, rules, {})[0]
    check_agents(others, rules)
    check_folders(runs, flag("resume", resume))
    for name in _OUTPUTS:
        if not resume and (folder / name).exists():
            raise BadValue(f"{folder} already has {name}; use --resume, or another folder")
    check_before_training(runs, keywords, flag("accept_edits", accept_edits))
    for note in side_effects(runs, config, fixed):
        warnings.warn(printable(note), stacklevel=2)

    changes = values_kept(runs, config, fixed) | fixed
    words = sweep_words(config, changes, seeds, varied, named, keywords, options)
    command = partial(
        Setup.made_by,
        words=[*words, *against_words(against, others)],
        before=config_command(config),
    )

    with ExitStack() as stack:
        stack.callback(lock(folder).release)
        if solves_quickly(rules):  # once, and not in each worker
            solution_of(rules, options.threads, bool(progress))
        failures = _train_all(runs, keywords, workers, ray, bool(progress))
        finished = [run for run in runs if run.name not in failures]
        if not finished:
            raise BadValue(f"every run failed; {runs[0].name}: {failures[runs[0].name]}")
        # Workers import the user's code as they start, so it may have been edited on the way.
        notes = side_effects(finished, config, fixed) + check_after_training(finished, accept_edits)

        groups: dict[str, list[Agent]] = {run.group: [] for run in runs}
        for run in finished:
            groups[run.group].append(_agent(run, network))
        members = members_of({name: agents for name, agents in groups.items() if agents})
        incomplete = {run.group for run in runs if run.name in failures}
        identical = identical_settings([run for run in runs if run.group not in incomplete])
        conclude = partial(
            sweep_result, runs=runs, errors=failures, notes=notes, identical=identical
        )
        try:
            result = conclude(
                compare_members(
                    members, against, rules, options, command, (), incomplete, identical
                )
            )
        except Interrupted as stop:
            stop.result = stop.result and conclude(stop.result)
            raise
        result.to_json(folder / RESULT_FILE)
        result.to_html(folder / REPORT_FILE)
        write_curves(folder, finished, result)
    return result


def _check_arms(arms: Mapping[str, Mapping[str, Any]], keywords: Mapping[str, Any]) -> None:
    """Raise if an arm would take a file's name, or name other code than all runs are given."""
    for name, changes in arms.items():
        if name.lower() in _OUTPUTS:
            raise BadValue(f"the sweep writes a file {name}; give the arm another name")
        for key in code_settings(**keywords):
            if is_among(key, changes):
                raise BadValue(
                    f"the arm {name} sets {key}, which a keyword gives to all runs; "
                    "move that into the arms that are to have it"
                )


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
                mark_ended(run.path)  # A run on Ray has noted that only on its node.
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
    agent = load(run.path, network=own_class(run.config, network))
    agent.name = run.name
    return agent
