"""Agents: the base class, the built-in ones, adapters for users' own, and `load`."""

from golf_agents.models.own_network import (
    NeedsNetwork,
    NetworkSpec,
    build_network,
    call_network,
    class_of,
    first_states,
    fixed_randomness,
    is_as_saved,
    load_arrays,
    name_of,
    network_from,
    picklable,
    probe_inputs,
    probe_outputs,
    saved_arrays,
)
from golf_agents.players.base import CheckedAgent, check_agents, is_transferred
from golf_agents.players.identity import AgentLike, agent_paths
from golf_agents.players.kinds import from_checkpoint, is_built_in, parse_name
from golf_agents.players.loading import load_all
from golf_agents.players.names import import_attribute
from golf_agents.players.optimal import Optimal
from golf_agents.players.plain import opponent_at
from golf_agents.players.policy import TIE
from golf_agents.players.shipped import (
    best_judge,
    best_player,
    best_value_function,
    training_command,
)
from golf_agents.players.torch_policy import TorchAgent
