"""Trains a best response to a frozen agent, whose margin bounds the agent's weakness from below."""

import json
import math
import os
import shlex
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from golf_agents import Agent, Interrupted, Match, compare, evaluate, load
from golf_agents.evaluation import (
    MatchOptions,
    Progress,
    agent_words,
    check_keywords,
    match_words,
    rule_words,
    rules_for,
    settings_word,
    source_of_rules,
)
from golf_agents.players import (
    AgentLike,
    check_agents,
    network_class,
    parse_name,
    starting_champion,
)
from golf_agents.run_folders import Overrides, parse_overrides, rule_changes
from golf_env import Rules
from golf_env.core import RuleFields, plain_rules
from golf_env.support import BadValue, StrPath, changed_keys, one_of
from golf_train.api import train
from golf_train.best_response.result import Exploitation, Trial
from golf_train.config import Config, changed, load_config, saved_config, shipped_config
from golf_train.runs.folder import check_inputs, conflict
from golf_train.runs.setup import resolve

_CONFIGS = {"ppo": "exploit", "search": "exploit_search"}
_MOST_TRIAL_GAMES = 5000
# A trained policy only needs nudging: the rates for starting afresh would undo it.
_NUDGING = {"learning_rate": 3e-4, "entropy": 0.003}


def exploit(
    agent: AgentLike,
    out: StrPath | None = None,
    overrides: Overrides = (),
    *,
    method: str = "ppo",
    init: AgentLike | None = None,
    games: int | None = None,
    seed: int = 0,
    rules: Rules | None = None,
    resume: bool = False,
    overwrite: bool = False,
    show_training: bool = True,
    precision: float | None = None,
    precision_of: str = "margin",
    luck: bool = True,
    workers: int = 1,
    threads: int = 1,
    record: StrPath | None = None,
    progress: Progress | None = None,
    **rule_fields: Unpack[RuleFields],
) -> Exploitation:
    """Train against a table of the frozen `agent`, and measure the result on deals it never saw.

    Args:
        agent: Anything that `load` takes.
        out: The training run's folder. By default a temporary one, which is removed.
        overrides: Changes to the shipped config `exploit` or `exploit_search`, as for `train`.
        method: `"ppo"` trains a policy. `"search"` trains a champion, which finds more; the
            better of it and the champion that it started from is reported.
        init: What to start from. For `"ppo"` a trained policy, by default none; for `"search"` a
            champion, by default the shipped one.
        seed: For the training and for the final match, which never share deals.
        show_training: Show the training's progress on standard error.

    `resume` and `overwrite` are those of `train`, and the other arguments those of `evaluate`.
    """
    check_keywords(exploit, rule_fields)
    options = MatchOptions(
        games, seed, precision, precision_of, luck, workers, threads, record, progress
    )
    method, changes = one_of("method", method, _CONFIGS), parse_overrides(overrides)
    house = rule_changes({k: changes.pop(k) for k in list(changes) if k.startswith("rules.")})
    if init is not None and "init" in changes:
        raise BadValue("init is given twice: as an option and as a setting; leave one out")
    if method == "search":
        init = changes.pop("init", init)
    if out is not None:  # A loaded agent no longer says which files its options named.
        check_inputs(Path(out), None, [agent, init], resume)
    target, start = load(agent), None if init is None else load(init)
    game_rules = rules_for([target], None, rules, rule_fields | house, [start] if start else [])
    command = ["exploit", *agent_words([agent], [target]), "--method", method]
    if start:
        command += agent_words([init], [start], "--init=")
    for key, value in changes.items():
        command += ["--set", settings_word({key: [value]})]
    command += [*rule_words(game_rules, [target, start or target]), *match_words(options)]
    if method == "search":
        start = starting_champion(start, game_rules)
    config, agents = _training(method, target, start, game_rules, options.seed)
    config = load_config(config, changes)
    resumed = Path(out) if resume and out is not None else None
    config, _ = resolve(config, resumed, agents)
    if resumed and (saved := saved_config(resumed)) and (problem := conflict(saved, config)):
        if not isinstance(agent, str | os.PathLike):  # No command could name it.
            raise BadValue(f"{problem}; give the agent and the settings that the run began with")
        raise BadValue(f"{problem}; to go on as it was, run: {_resuming(saved, resumed)}")

    own = network_class(start) if start else None
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out
        try:
            path = train(
                config,
                folder,
                resume=resume,
                overwrite=overwrite,
                progress=show_training,
                agents=agents,
                network=own,
            )
        except Interrupted:  # Its result is a point of the learning curve, and no bound.
            raise KeyboardInterrupt from None
        response = load(f"torch:{path}", network=own)
    response.name, trial = "best response", None
    if method == "search":
        response, trial = _better_of(response, start, target, game_rules, options)

    about: dict[str, Any] = {"training": config.model_dump(), "trial": trial}
    about["folder"] = None if out is None else os.fspath(out)
    about["load_as"] = _name_to_load(out, init, trial)
    lineup = [response, *[target] * (game_rules.num_players - 1)]

    def concluded(match: Match) -> Exploitation:
        # The response was trained for the rules, and has not brought them.
        setup = replace(match.setup, rules_from=source_of_rules(game_rules, [target]))
        return Exploitation(**vars(replace(match, setup=setup.made_by(command))), **about)

    try:
        match = evaluate(lineup, rules=game_rules, **vars(options))
    except Interrupted as stop:
        if stop.result is not None:
            stop.result = concluded(stop.result)
        raise
    return concluded(match)


def _training(
    method: str, target: Agent, start: Agent | None, rules: Rules, seed: int
) -> tuple[Config, dict[str, Agent]]:
    """Return the config that trains a best response, and the agents that it names."""
    agents = {target.name: target}
    settings: dict[str, Any] = {
        "seed": seed,
        "rules": plain_rules(rules),
        "opponents": {"recent": 0.0, "older": 0.0, "bots": {target.name: 1.0}},
        "eval.against": target.name,
        "eval.seed": (seed + 1) % 2**63,
    }
    if method == "search":
        settings["episode_rounds"] = rules.num_rounds  # The target may mind the totals.
    if start is not None:
        name = start.name if start.name != target.name else f"a copy of {start.name}"
        agents[name] = start
        settings |= {"init": name} | _start_settings(start, rules, method)
    return changed(shipped_config(_CONFIGS[method]), settings), agents


def _name_to_load(out: StrPath | None, init: AgentLike | None, trial: Trial | None) -> str | None:
    """Return what `load` takes for the agent whose gain is reported, if it has a name."""
    source = out
    if trial and not trial.improved:
        source = "champion-v0" if init is None else init
    elif out is not None:
        source = Path(out)
    if not isinstance(source, str | os.PathLike):
        return None
    name = parse_name(source)
    if trial is None:
        return name.text
    depth = [option for option in name.options if option.startswith("depth=")]
    return f"{name.text}:{','.join([*depth, 'objective=margin'])}"


def _resuming(saved: Config, out: StrPath) -> str:
    """Return the command that goes on with a run."""
    method = "search" if saved.algorithm == "champion" else "ppo"
    target = next(iter(saved.opponents.bots), saved.eval.against)
    words = ["golf", "exploit", target, "--method", method, "--seed", str(saved.seed)]
    usual = shipped_config(_CONFIGS[method]).model_dump()
    if saved.init:
        words += ["--init", saved.init.removeprefix("a copy of ")]
    if saved.init and method == "ppo":
        usual["ppo"] |= _NUDGING
    for key, (_, value) in changed_keys(usual, saved.model_dump()).items():
        if key not in ("seed", "init") and not key.startswith("opponents.bots."):
            words += ["--set", f"{key}={json.dumps(value)}"]
    return shlex.join([*words, "--out", str(out), "--resume"])


def _start_settings(start: Agent, rules: Rules, method: str) -> dict[str, Any]:
    check_agents([start], rules)
    weights = start.checkpoint_for(rules)
    if weights is None or (method == "ppo" and weights.header.network.is_champion):
        hint = "; a champion is the start of --method search" if weights else ""
        raise BadValue(f"init must be a trained policy, and {start.name} is not one{hint}")
    shape = {
        "observation": weights.header.observation,
        "network": weights.header.network.model_dump(),
    }
    return shape | {f"ppo.{key}": rate for key, rate in _NUDGING.items() if method == "ppo"}


def _better_of(
    response: Agent, start: Agent | None, target: Agent, rules: Rules, options: MatchOptions
) -> tuple[Agent, Trial]:
    """Choose between two champions, on deals that neither training nor the final match has."""
    trained, unchanged = (starting_champion(agent, rules) for agent in (response, start))
    unchanged.name = f"unchanged {unchanged.name}"
    games = min(math.ceil(options.game_limit / 4), _MOST_TRIAL_GAMES)
    seed = (options.seed + 2) % 2**63
    options = replace(options, games=games, seed=seed, precision=None, record=None)
    try:
        match = compare([trained, unchanged], target, rules=rules, **vars(options))
    except Interrupted:  # The deals that choose the better one give no bound.
        raise KeyboardInterrupt from None
    trial = Trial(match.games, seed, *[agent.best_margin for agent in match.agents])
    return trained if trial.improved else unchanged, trial
