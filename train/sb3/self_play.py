"""`SelfPlay`: a callback that makes a model its own opponent."""

from collections import deque

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from golf_agents import Agent, Pool, from_sb3
from golf_env.support import BadValue, whole_number

_MOST_COPIES = 1000


class SelfPlay(BaseCallback):
    """Seats frozen copies of the model in the other seats of `Golf-v0` or a `GolfVecEnv`.

    A new copy is made before a rollout. Each game draws its opponents from the latest copies, and
    a game that is under way keeps those that it began with.

    Args:
        keep: How many copies to draw from.
        every: The fewest steps between two copies. It matters where rollouts are short, as in DQN.
    """

    def __init__(self, keep: int = 3, every: int = 2048) -> None:
        super().__init__()
        self.copies: deque[Agent] = deque(maxlen=whole_number("keep", keep, 1, _MOST_COPIES))
        self.every = whole_number("every", every, 1, 2**62)
        self._next_copy = 0

    def _on_training_start(self) -> None:
        if not _takes_opponents(self.training_env):
            raise BadValue(
                "SelfPlay needs Golf-v0 or a GolfVecEnv, which have opponents. In parallel_env the "
                "model plays every seat already, so leave the callback out"
            )
        self._next_copy = self.model.num_timesteps

    def _on_rollout_start(self) -> None:
        steps = self.model.num_timesteps
        if steps >= self._next_copy:
            self._next_copy = steps + self.every
            self.copies.append(self._frozen_copy(f"self at step {steps}"))
            self.training_env.env_method("set_opponents", Pool(list(self.copies)))

    def _on_step(self) -> bool:
        return True

    def _frozen_copy(self, name: str) -> Agent:
        try:
            return from_sb3(self.model, name)
        except BadValue as error:
            raise BadValue(
                "SelfPlay's copies would not see and act as the model does; of the wrappers that "
                "change observations or actions, use only VecNormalize and VecFrameStack"
            ) from error


def _takes_opponents(env: VecEnv) -> bool:
    try:
        return env.has_attr("set_opponents")
    except AttributeError:  # SuperSuit's environments lack `has_attr` itself.
        return False
