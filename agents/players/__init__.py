"""Agents: the base class, the built-in ones, adapters for users' own, and `load`."""

from golf_agents.players.base import CheckedAgent
from golf_agents.players.loading import (
    CHECKPOINT_FOLDER,
    POLICY_FILE,
    AgentLike,
    describe,
    from_checkpoint,
    import_attribute,
    is_built_in,
    load_all,
    run_checkpoints,
)
from golf_agents.players.policy import TIE
from golf_agents.players.pool import Opponents
from golf_agents.players.shipped import has_weights
from golf_agents.players.torch_policy import (
    NeedsNetwork,
    NetworkSpec,
    TorchAgent,
    build_network,
    call_network,
    class_of,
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
