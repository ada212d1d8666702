"""Golf players, the one-seat environments that they make possible, and their evaluation."""

import gymnasium

from golf_agents import old_pickles  # noqa: F401 (It makes the names in old pickles known.)
from golf_agents.datasets.collecting import collect
from golf_agents.datasets.dataset import Dataset
from golf_agents.datasets.reading import read_dataset
from golf_agents.datasets.text_form import text_reward
from golf_agents.datasets.writing import write_dataset
from golf_agents.evaluation.comparison import Comparison, compare
from golf_agents.evaluation.match import Match, evaluate
from golf_agents.evaluation.runner import Interrupted
from golf_agents.evaluation.standings import Tournament
from golf_agents.evaluation.tournament import tournament
from golf_agents.grading.grades import Grading, grade
from golf_agents.jax_policy import to_jax
from golf_agents.methods.groups import compare_groups
from golf_agents.methods.result import GroupComparison
from golf_agents.models.checkpoints import CheckpointError
from golf_agents.players.base import Agent, AgentError
from golf_agents.players.built_in.judge import ActionValue
from golf_agents.players.loading.loader import load
from golf_agents.players.loading.pickling import pickle_built_in_agents_by_name
from golf_agents.players.loading.pool import Pool
from golf_agents.players.own.function_policy import from_policy
from golf_agents.players.own.sb3_policy import from_sb3
from golf_agents.players.own.text import from_text
from golf_agents.solver.solving import Solved, solve
from golf_agents.statistics import Estimate

__all__ = [
    "ActionValue",
    "Agent",
    "AgentError",
    "CheckpointError",
    "Comparison",
    "Dataset",
    "Estimate",
    "Grading",
    "GroupComparison",
    "Interrupted",
    "Match",
    "Pool",
    "Solved",
    "Tournament",
    "collect",
    "compare",
    "compare_groups",
    "evaluate",
    "from_policy",
    "from_sb3",
    "from_text",
    "grade",
    "load",
    "read_dataset",
    "solve",
    "text_reward",
    "to_jax",
    "tournament",
    "write_dataset",
]

pickle_built_in_agents_by_name()

# Without the two customary wrappers, `action_masks()` can be called on what `make` returns.
gymnasium.register(
    "Golf-v0",
    entry_point="golf_agents.envs.gymnasium_envs:GolfSeatEnv",
    vector_entry_point="golf_agents.envs.gymnasium_envs:GolfVectorEnv",
    order_enforce=False,
    disable_env_checker=True,
)
gymnasium.register(
    "GolfText-v0",
    entry_point="golf_agents.envs.text_env:GolfTextEnv",
    order_enforce=False,
    disable_env_checker=True,
)
