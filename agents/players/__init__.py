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
from golf_agents.players.built_in.shipped import (
    first_shared_weights,
    first_weights,
    is_shipped_champion,
    starting_champion,
)
from golf_agents.players.loading.identity import AgentLike, agent_files
from golf_agents.players.loading.kinds import from_checkpoint, is_built_in, parse_name
from golf_agents.players.loading.loader import load_all
from golf_agents.players.loading.names import PROGRAM, import_attribute
from golf_agents.players.policy_agent import TIE, network_class, own_module
