"""`SelfPlay`: a callback that makes a model its own opponent."""

from collections import deque
from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from golf_agents import Agent, Pool, from_sb3
from golf_env.envs import marked_like
from golf_env.support import BadValue, flag, whole_number

_MOST_COPIES = 1000
_NAME_OF_A_COPY = "self at step "


class SelfPlay(BaseCallback):
    """Seats frozen copies of the model in the other seats of `Golf-v0` or a `GolfVecEnv`.

    A new copy is made before a rollout. Each game draws its opponents from the latest copies, and
    a game that is under way keeps those that it began with. A model never meets another's copies,
    even if the callback or the environment has served that one before.

    Args:
        keep: How many copies to draw from.
        every: The fewest steps between two copies. It matters where rollouts are short, as in DQN.
        ignore_wrappers: Let the copies play without a wrapper that changes the model's
            observations or actions, as in `from_sb3`.
    """

    def __init__(self, keep: int = 3, every: int = 2048, *, ignore_wrappers: bool = False) -> None:
        super().__init__()
        self.copies: deque[Agent] = deque(maxlen=whole_number("keep", keep, 1, _MOST_COPIES))
        self.every = whole_number("every", every, 1, 2**62)
        self.ignore_wrappers = flag("ignore_wrappers", ignore_wrappers)
        self._copied_model: BaseAlgorithm | None = None
        self._next_copy = 0

    def _on_training_start(self) -> None:
        if not _takes_opponents(self.training_env):
            raise BadValue(
                "SelfPlay needs Golf-v0 or a GolfVecEnv, which have opponents. In parallel_env the "
                "model plays every seat already, so leave the callback out"
            )
        self._next_copy = self.model.num_timesteps
        self._record_rules()
        if self.model is not self._copied_model:
            self.copies.clear()
            self._copied_model = self.model
            if self._games_began_against_older_copies():
                self._seat_new_copy()
                self._restart_games()

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps >= self._next_copy:
            self._seat_new_copy()

    def _on_step(self) -> bool:
        return True

    def _seat_new_copy(self) -> None:
        steps = self.model.num_timesteps
        self._next_copy = steps + self.every
        self.copies.append(self._frozen_copy(f"{_NAME_OF_A_COPY}{steps}"))
        self.training_env.env_method("set_opponents", Pool(list(self.copies)))

    def _games_began_against_older_copies(self) -> bool:
        """Tell whether `learn` has just reset an environment that `SelfPlay` has served before."""
        names = self.training_env.get_attr("opponent_names", 0)[0]
        was_served = any(name.startswith(_NAME_OF_A_COPY) for name in names)
        return was_served and bool(np.all(self.model._last_episode_starts))

    def _restart_games(self) -> None:
        """Reset the environment as `learn` does, for which SB3 has no public method."""
        model: Any = self.model
        model._last_obs = self.training_env.reset()
        if vec_normalize := model.get_vec_normalize_env():
            model._last_original_obs = vec_normalize.get_original_obs()

    def _record_rules(self) -> None:
        """Put the environment's rules into the model's spaces, which SB3 keeps from its first."""
        model, env = self.model, self.training_env
        model.observation_space = marked_like(model.observation_space, env.observation_space)
        model.action_space = marked_like(model.action_space, env.action_space)

    def _frozen_copy(self, name: str) -> Agent:
        try:
            return from_sb3(self.model, name, ignore_wrappers=self.ignore_wrappers)
        except BadValue as error:
            if self.ignore_wrappers:
                raise
            raise BadValue(
                "SelfPlay's copies would not see and act as the model does; of the wrappers that "
                "change observations or actions, use only VecNormalize and VecFrameStack, or give "
                "SelfPlay(ignore_wrappers=True) if the copies can do without the others"
            ) from error


def _takes_opponents(env: VecEnv) -> bool:
    try:
        return env.has_attr("set_opponents")
    except AttributeError:  # SuperSuit's environments lack `has_attr` itself.
        return False
