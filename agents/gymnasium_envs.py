"""`Golf-v0`: one seat against opponents, as a Gymnasium environment and its native vector form."""

import warnings
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from golf_agents.one_seat import OneSeatTables, SeatStep
from golf_agents.pool import Opponents
from golf_env import Record, View
from golf_env.actions import as_action, as_actions, refusal
from golf_env.arguments import brief, seed_or_random
from golf_env.kernel.state import Array
from golf_env.recorder import required
from golf_env.rendering.modes import RENDER_METADATA, Renderer


def _checked_seed(seed: int | None, options: dict[str, Any] | None) -> int | None:
    if options:
        warnings.warn(f"Golf-v0 has no reset options; ignoring {brief(options)}", stacklevel=3)
    return None if seed is None else seed_or_random(seed)


class GolfSeatEnv(gymnasium.Env[Array, Any]):
    """One seat at one table. A step returns when that seat is next to move.

    Args:
        opponents: What `load` takes, a `Pool`, or a list with one for each other seat, clockwise
            from the learner.
        seat: The learner's seat. `None` draws one for each game.
        record: Keep the actions, for `record` and `take_records`.

    It takes the rules, the settings, `render_mode` and `reveal` of `golf_v0.env` too.
    """

    metadata = RENDER_METADATA.copy()

    def __init__(
        self, render_mode: str | None = None, reveal: bool = False, **arguments: Any
    ) -> None:
        self.render_mode, self._renderer = render_mode, Renderer(render_mode, reveal)
        self._core = core = OneSeatTables(1, None, **arguments)
        self.rules = core.rules
        self.observation_space, self.action_space = core.observation_space, core.action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start the first game of `seed`, or without one the next game."""
        seed = _checked_seed(seed, options)
        super().reset(seed=seed)
        info = self._report(self._core.reset(seed))
        return self._core.observe()[0], info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Play an action, and then the opponents' replies."""
        core, action = self._core, as_action(action)
        core.require_game()
        if core.tables.public["to_move"][0] < 0:
            raise RuntimeError("the game is over; call reset()")
        if action.bit_length() > 32 and core.settings.on_illegal == "raise":
            raise refusal(self.view(), action)
        step = core.step(np.array([action if action.bit_length() <= 32 else -1]), False)
        reward, terminated = float(step.reward[0]), bool(step.terminated[0])
        return core.observe()[0], reward, terminated, False, self._report(step)

    def action_masks(self) -> Array:
        """Return which actions are legal, as bools."""
        mask: Array = self._core.decisions().action_masks()[0]
        return mask

    def set_opponents(self, opponents: Opponents) -> None:
        """Seat these opponents from the next game on."""
        self._core.set_opponents(opponents)

    def view(self) -> View:
        """Return all that the learner knows."""
        return self._core.view(0)

    def record(self) -> Record:
        """Return the record of the game so far. Needs `record=True`."""
        self._core.require_game()
        return required(self._core.recorder).current(0).record()

    def take_records(self) -> list[Record]:
        """Return the games finished since the last call. Needs `record=True`."""
        return required(self._core.recorder).take()

    def render(self) -> Any:
        """Draw the table in the render mode. It shows only what is public, unless `reveal`."""
        self._core.require_game()
        return self._renderer.render(self._core.tables)

    def _report(self, step: SeatStep) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        info = {key: rows[0] if rows.ndim > 1 else rows.item() for key, rows in step.info().items()}
        return info | {"action_mask": self.action_masks().view(np.int8)}


class GolfVectorEnv(VectorEnv[Array, Any, Array]):
    """`GolfSeatEnv` at many tables, stepped by compiled code.

    A finished table resets in the next step, which ignores its action.
    """

    metadata = {  # noqa: RUF012
        **GolfSeatEnv.metadata,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        reveal: bool = False,
        **arguments: Any,
    ) -> None:
        self.render_mode, self._renderer = render_mode, Renderer(render_mode, reveal)
        self._core = core = OneSeatTables(num_envs, None, **arguments)
        self.num_envs, self.rules = core.count, core.rules
        self.single_observation_space = core.observation_space
        self.single_action_space = core.action_space
        self.observation_space = batch_space(core.observation_space, core.count)
        self.action_space = batch_space(core.action_space, core.count)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start a game at every table. One seed gives each table deals of its own."""
        if options and "reset_mask" in options:
            raise ValueError(
                "options: reset_mask is not supported; finished tables reset themselves"
            )
        seed = _checked_seed(seed, options)
        super().reset(seed=seed)
        info = self._report(self._core.reset(seed))
        return self._core.observe(), info

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Play an action at each table. If one is refused, no table changes."""
        step = self._core.step(as_actions(actions, self.num_envs), False)
        truncated = np.zeros(self.num_envs, np.bool_)
        return self._core.observe(), step.reward, step.terminated, truncated, self._report(step)

    def action_masks(self) -> Array:
        """Return which actions are legal at each table, as bools. None are at a finished one."""
        return self._core.decisions().action_masks()

    def set_opponents(self, opponents: Opponents) -> None:
        """Seat these opponents from each table's next game on."""
        self._core.set_opponents(opponents)

    def view(self, table: int) -> View:
        """Return all that the learner knows at one table."""
        return self._core.view(table)

    def take_records(self) -> list[Record]:
        """Return the games finished since the last call. Needs `record=True`."""
        return required(self._core.recorder).take()

    def render(self) -> Any:
        """Draw each table in the render mode."""
        self._core.require_game()
        tables = self._core.tables
        return tuple(self._renderer.render(tables, table) for table in range(self.num_envs))

    def _report(self, step: SeatStep) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        info = step.info() | {"action_mask": self.action_masks().view(np.int8)}
        # Gymnasium's wrappers expect `_key` to say which tables have each key.
        return info | {f"_{key}": np.ones(self.num_envs, np.bool_) for key in info}
