"""`train`: resolves the config, opens the run, and calls its algorithm."""

import importlib
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from golf_agents import Agent, load
from golf_agents.players import PROGRAM
from golf_agents.run_folders import POLICY_FILE, Overrides, parse_overrides
from golf_env.support import StrPath, require_extra
from golf_train.config import (
    Config,
    config_file,
    load_config,
    resumed_config,
    saved_config,
    shipped_name,
)
from golf_train.rollouts.shaping import Potential
from golf_train.runs.folder import check_inputs
from golf_train.runs.interrupts import LostInterrupts
from golf_train.runs.own_algorithm import Algorithm
from golf_train.runs.own_code import Callback, code_settings
from golf_train.runs.setup import resolve, set_up


def train(
    config: StrPath | Mapping[str, Any] | Config,
    out: StrPath,
    overrides: Overrides = (),
    *,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    agents: Mapping[str, Agent] | None = None,
    network: Any = None,
    callbacks: Sequence[Callback] = (),
    shaping: Potential | str | None = None,
    algorithm: Algorithm | str | None = None,
) -> Path:
    """Train an agent, and return the path of its `policy.safetensors`.

    Args:
        config: A TOML file, the name of a shipped config, a dict, or a `Config`.
        out: The run's folder.
        overrides: Texts like `"rules.num_players=4"`, or a dict from such keys to values.
        resume: Go on from the state last saved in `out`. The name of the shipped config that the
            run began with stands for its stored settings.
        overwrite: Replace the run in `out`, once the new one has written its first save.
        progress: Show a progress bar and the evaluations on standard error.
        agents: Agents that the config's `init`, `opponents.bots` and `eval.against` may name,
            beside those that `golf_agents.load` knows.
        network: Your own `torch.nn.Module` class, in place of the config's `network.kind`. It is
            built with a `NetworkSpec` and `network.options`, and returns logits and values.
        callbacks: Functions that get each row of `progress.csv` as a dict, once it is saved. If
            one returns `False`, the run ends there. What one raises reaches the caller as it is.
        shaping: A potential, `fn(observations) -> (N,)`, in place of the config's `shaping`.
        algorithm: Your own `learn(run)`, in place of the config's. It gets a
            `golf_train.algorithms.Run`, and the config's `[options]` as keywords.
    """
    path, agents = Path(out), agents or {}
    saved = saved_config(path) if resume else None
    changes = parse_overrides(overrides) | code_settings(network, shaping, algorithm, saved)
    agents = {**_programs_in(changes), **agents}
    settings = resumed_config(config, changes, path) if resume else load_config(config, changes)
    require_extra("rllib" if settings.algorithm == "rllib" else "train", "training")
    names = [settings.init, settings.eval.against, *settings.opponents.bots]
    check_inputs(path, config_file(config), [agents.get(name, name) for name in names], resume)
    if settings.threads > 1:
        _import_torch_without_spinning()

    settings, start = resolve(settings, path if resume else None, agents, algorithm)
    setup = set_up(
        settings.with_based_on(shipped_name(config)),
        path,
        start,
        resume=resume,
        overwrite=overwrite,
        progress=progress,
        agents=agents,
        network=network,
        shaping=shaping,
        callbacks=callbacks,
        algorithm=algorithm,
    )
    _warn_of_rewards(settings)

    from golf_train.runs.calling import call_algorithm  # These import torch.
    from golf_train.runs.saves import Saves

    with LostInterrupts() as interrupts, Saves(setup) as saves:
        if saves.state.steps < settings.steps:
            learn = setup.own_code.algorithm if settings.is_own else _built_in(settings)
            call_algorithm(learn, setup, saves, interrupts)
        saves.mark_ended()
    return path / POLICY_FILE


def _programs_in(changes: Mapping[str, Any]) -> dict[str, Agent]:
    """Load the programs that the caller has named. One that only a file names is never started."""
    bots = [key.removeprefix("opponents.bots.") for key in changes]
    names = [str(changes.get("eval.against")), *bots]
    return {name: load(name) for name in names if name.startswith(PROGRAM)}


def _built_in(config: Config) -> Any:
    """Import the `learn(run)` of a built-in algorithm."""
    module = {"ppo": "ppo.script", "champion": "champion.script", "rllib": "rllib.script"}
    stock = config.algorithm == "ppo" and config.ppo.implementation == "stock"
    name = "ppo.stock" if stock else module[config.algorithm]
    return importlib.import_module(f"golf_train.{name}").learn


def _import_torch_without_spinning() -> None:
    """Have torch's threads sleep as they wait. Spinning, they starve each other on a busy core."""
    if "torch" not in sys.modules and "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # OpenMP reads it once, as it is loaded.
        try:
            importlib.import_module("torch")
        finally:
            del os.environ["OMP_WAIT_POLICY"]


def _warn_of_rewards(config: Config) -> None:
    if config.algorithm == "champion":
        return
    if config.reward == "win" and not config.shaping:
        warnings.warn(
            'reward = "win" without shaping is too sparse to learn from; '
            'add shaping = "win_chance", as the config whole_game does',
            stacklevel=3,
        )
    if config.reward == "score":
        warnings.warn(
            'with reward = "score", self-play learns never to end a round; use "margin"',
            stacklevel=3,
        )
