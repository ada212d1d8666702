"""`train`: runs the trainer that a config names."""

import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from golf_agents import Agent
from golf_agents.players import POLICY_FILE
from golf_env.support import StrPath, require_extra
from golf_train.config import Config, Overrides, config_file, load_config
from golf_train.runs.folder import check_inputs
from golf_train.runs.run import Run

_TRAINERS = {"ppo": "ppo.script", "rllib": "rllib.trainer", "champion": "champion"}


def train(
    config: StrPath | Mapping[str, Any] | Config,
    out: StrPath,
    overrides: Overrides = (),
    *,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    agents: Mapping[str, Agent] | None = None,
) -> Path:
    """Train an agent, and return the path of its `policy.safetensors`.

    Args:
        config: A TOML file, the name of a shipped config, a dict, or a `Config`.
        out: The run's folder.
        overrides: Texts like `"rules.num_players=4"`, or a dict from such keys to values.
        resume: Go on from the state last saved in `out`.
        overwrite: Replace the run in `out`, once the new one reaches its first save.
        progress: Show a progress bar and the evaluations on standard error.
        agents: Agents that the config's `init`, `opponents.bots` and `eval.against` may name,
            beside those that `golf_agents.load` knows.
    """
    settings = load_config(config, overrides)
    require_extra("rllib" if settings.algorithm == "rllib" else "train", "training")
    agents = agents or {}
    names = [settings.init, settings.eval.against, *settings.opponents.bots]
    check_inputs(Path(out), config_file(config), [agents.get(n, n) for n in names], resume)
    with Run(settings, Path(out), resume, overwrite, progress, agents) as run:
        if not run.finished:
            importlib.import_module(f"golf_train.{_TRAINERS[settings.algorithm]}").learn(run)
    return Path(out) / POLICY_FILE
