"""The environments in which every seat is the caller's: PettingZoo's two forms, and the batch."""

from golf_env.envs.batch import BatchEnv
from golf_env.envs.reset_options import refuse_reset_options
from golf_env.envs.settings import REWARDS, Settings
from golf_env.envs.spaces import is_parallel, marked, marked_like, marked_rules
from golf_env.envs.transitions import GAME_OVER, OPEN, Credit
from golf_env.envs.true_observations import are_true
