"""Gets a run ready, and refuses what can be refused, before its folder is touched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from golf_agents import Agent, load
from golf_agents.models import ORDINARY, SHARED, Checkpoint, check_fit, folded, unfolded
from golf_agents.players import (
    PROGRAM,
    NeedsNetwork,
    check_agents,
    first_shared_weights,
    first_weights,
    from_checkpoint,
    is_built_in,
    is_shipped_champion,
    network_class,
    parse_name,
)
from golf_agents.run_folders import POLICY_FILE, STATE_FILE
from golf_agents.solver import solution_of, solves_quickly
from golf_env.support import Array, BadValue, brief
from golf_train.config import (
    Config,
    as_resumed,
    refuse_never_read,
    saved_config,
    with_network_of_init,
)
from golf_train.runs import folder
from golf_train.runs.own_algorithm import Algorithm, with_options
from golf_train.runs.own_code import Callback, OwnCode, own_algorithm
from golf_train.runs.sizes import check_sizes


class Start(NamedTuple):
    """The checkpoint of `init`, and its class if that is a user's and came with it."""

    checkpoint: Checkpoint
    network: Any = None


@dataclass(frozen=True)
class Setup:
    """A run that may begin or go on.

    Attributes:
        config: Its settings, with every key resolved.
        path: Its folder.
        own_code: The user's algorithm, network, potential and callbacks.
        agents: Those that the config names, by their names there.
        initial_weights: Those of `init`, unless the run has a save to go on from.
        device: `"cpu"` or `"cuda"`.
    """

    config: Config
    path: Path
    resume: bool
    overwrite: bool
    progress: bool
    own_code: OwnCode
    agents: Mapping[str, Agent]
    initial_weights: dict[str, Array]
    device: str

    def player(self, policy: Checkpoint, name: str, sample: bool = False) -> Agent:
        """Return the agent that plays a checkpoint of this run."""
        return from_checkpoint(policy, name, sample, network=self.own_code.network)


def resolve(
    config: Config,
    resumed: Path | None,
    agents: Mapping[str, Agent],
    algorithm: Algorithm | str | None = None,
) -> tuple[Config, Start | None]:
    """Return a config with every key settled, and what the run is to start from.

    Args:
        resumed: The run's folder, if the run is to go on from what is there.
        agents: As `train` takes them.
        algorithm: As `train` takes it.
    """
    saved = saved_config(resumed) if resumed else None
    if (learn := own_algorithm(config, algorithm)) is not None:
        is_the_runs = saved is not None and saved.algorithm == config.algorithm
        config = with_options(config, learn, saved if is_the_runs else None)
    if resumed and saved:
        config = as_resumed(config, saved)
        if (resumed / STATE_FILE).exists():  # A run that has trained goes on as it began.
            return config.with_chosen_keys(frozenset()), None
    if not config.init:
        return config, None
    start = _start(config, agents)
    return with_network_of_init(config, start.checkpoint.header), start


def set_up(
    config: Config,
    path: Path,
    start: Start | None,
    *,
    resume: bool,
    overwrite: bool,
    progress: bool,
    agents: Mapping[str, Agent],
    network: Any,
    shaping: Any,
    callbacks: Sequence[Callback],
    algorithm: Algorithm | str | None,
) -> Setup:
    """Check a resolved config, and load what it names. The keywords are those of `train`."""
    folder.check(path, config, resume, overwrite)
    refuse_never_read(config)
    check_sizes(config)
    if network is None and start is not None:
        network = start.network
    own_code = OwnCode.of(config, network, shaping, callbacks, algorithm)

    names = {f"opponents.bots.{name}": name for name in config.opponents.bots}
    names["eval.against"] = config.eval.against
    if config.responds_to:
        names["init"] = config.init
    named = {
        name: _opponent(key, name, config, agents, own_code.network) for key, name in names.items()
    }
    weights = {}
    if start is not None:
        weights = {k: x for k, x in start.checkpoint.tensors.items() if "/" not in k}
    setup = Setup(
        config, path, resume, overwrite, progress, own_code, named, weights, _device(config)
    )

    if own_code.network is not None:
        from golf_train.runs.own_network import try_network

        try_network(own_code.network, config)
        if weights:
            setup.player(Checkpoint(config.header(), weights), f"init {config.init}")
    if solves_quickly(config.game_rules):  # for `eval/regret`
        solution_of(config.game_rules, config.threads, progress)
    return setup


def name_to_load(key: str, name: str, config: Config) -> str:
    """Spell the agent that a key names. A default or a stored name never means a folder."""
    if name.startswith(PROGRAM):
        raise BadValue(
            f"{key} names the program {brief(name)}, and a config never starts one. If you trust "
            "it, name it again with golf train --set, or from Python give it in agents="
        )
    if is_built_in(name) and key not in config.chosen_keys:
        return "builtin:" + name.removeprefix("builtin:")
    return name


def _load(key: str, name: str, config: Config, agents: Mapping[str, Agent]) -> Agent:
    return load(agents[name] if name in agents else name_to_load(key, name, config))


def _is_runs_class(refusal: NeedsNetwork, config: Config) -> bool:
    """Tell whether a checkpoint needs the class that the run trains. Then it needs no `torch:`."""
    return refusal.kind.partition(":")[2] == config.network.kind.partition(":")[2]


def _opponent(
    key: str, name: str, config: Config, agents: Mapping[str, Agent], network: Any
) -> Agent:
    try:
        agent = _load(key, name, config, agents)
    except NeedsNetwork as refusal:
        if not _is_runs_class(refusal, config):
            raise
        agent = load(name, network=network)
    check_agents([agent], config.game_rules)
    return agent


def _start(config: Config, agents: Mapping[str, Agent]) -> Start:
    try:
        agent = _load("init", config.init, config, agents)
    except NeedsNetwork as refusal:
        if not _is_runs_class(refusal, config):
            raise
        # Only the weights matter, so the class may have been edited since.
        path = parse_name(config.init).path
        checkpoint = Checkpoint.load(path / POLICY_FILE if path.is_dir() else path)
        check_fit(config.init, checkpoint.rules, config.game_rules)
        return Start(checkpoint)
    if is_shipped_champion(agent) and config.algorithm == "champion" and not config.responds_to:
        first = first_shared_weights if config.network.kind == SHARED else first_weights
        return Start(first(config.game_rules))
    check_agents([agent], config.game_rules)
    weights = agent.checkpoint_for(config.game_rules)
    if weights is None:
        raise BadValue(f"init must be a trained agent, but {config.init} has no weights")
    return Start(_in_the_runs_form(weights, config), network_class(agent))


def _in_the_runs_form(weights: Checkpoint, config: Config) -> Checkpoint:
    """Fold or unfold a champion's weights, if the run trains the other kind."""
    kinds = weights.header.network.kind, config.network.kind
    if kinds == (ORDINARY, SHARED):
        return unfolded(weights)
    if kinds == (SHARED, ORDINARY):
        return folded(weights, config.game_rules)
    return weights


def _device(config: Config) -> str:
    # Remote learners use the cluster's GPUs, and this machine only holds a copy of the weights.
    if config.device == "cpu" or (config.algorithm == "rllib" and config.rllib.learners):
        return "cpu"
    import torch

    if config.device == "cuda" and not torch.cuda.is_available():
        raise BadValue('device is "cuda", but torch finds no CUDA GPU; use "cpu" or "auto"')
    return "cuda" if torch.cuda.is_available() else "cpu"
