"""Agents: the base class, the built-in ones, adapters for users' own, and `load`."""

from golf_agents.players.loading import (
    CHECKPOINT_FOLDER,
    POLICY_FILE,
    AgentLike,
    describe,
    from_checkpoint,
    is_built_in,
    load_all,
    run_checkpoints,
)
from golf_agents.players.pool import Opponents
from golf_agents.players.shipped import has_weights
