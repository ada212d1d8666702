"""Golf players, the one-seat environments that they make possible, and their evaluation."""

import gymnasium

from golf_agents.adapters import from_policy
from golf_agents.base import Agent, AgentError
from golf_agents.champion import ActionValue
from golf_agents.checkpoints import CheckpointError
from golf_agents.evaluation.comparison import Comparison, compare
from golf_agents.evaluation.match import Match, evaluate
from golf_agents.evaluation.runner import Interrupted
from golf_agents.evaluation.statistics import Estimate
from golf_agents.evaluation.tournament import Tournament, tournament
from golf_agents.loading import load
from golf_agents.pool import Pool
from golf_agents.sb3_models import from_sb3

__all__ = [
    "ActionValue",
    "Agent",
    "AgentError",
    "CheckpointError",
    "Comparison",
    "Estimate",
    "Interrupted",
    "Match",
    "Pool",
    "Tournament",
    "compare",
    "evaluate",
    "from_policy",
    "from_sb3",
    "load",
    "tournament",
]

# Without the two customary wrappers, `action_masks()` can be called on what `make` returns.
gymnasium.register(
    "Golf-v0",
    entry_point="golf_agents.gymnasium_envs:GolfSeatEnv",
    vector_entry_point="golf_agents.gymnasium_envs:GolfVectorEnv",
    order_enforce=False,
    disable_env_checker=True,
)
