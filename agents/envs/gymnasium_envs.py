"""`Golf-v0`: one seat against opponents, as a Gymnasium environment and its native vector form."""

from collections.abc import Sequence
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from golf_agents.envs.forms import OneSeatForm
from golf_agents.envs.one_seat import OneSeatTables, SeatStep
from golf_agents.envs.opponents import Opponents
from golf_env import Record, Rules
from golf_env.core import RuleFields, as_action, as_actions, refusal
from golf_env.envs import marked, refuse_reset_options
from golf_env.recording import required
from golf_env.rendering import RENDER_METADATA, Renderer
from golf_env.support import Array, BadValue, locked, one_of, seed_or_random, whole_number


class _Seeded(OneSeatForm):
    """Keeps Gymnasium's `np_random_seed` the seed that the games really come from."""

    _np_random: np.random.Generator | None
    _np_random_seed: int | None
    _begun = True

    def _set_up(self, core: OneSeatTables) -> OneSeatTables:
        self._core, self._begun = core, False
        self._set_seed(seed_or_random(None))
        self._new_lock()
        return self._core

    def _set_seed(self, seed: int) -> None:
        self._np_random, self._np_random_seed = seeding.np_random(seed)

    def _next_seed(self, seed: Any, options: dict[str, Any] | None) -> int | None:
        """Return the seed that a reset starts the tables from, or `None` to play on."""
        refuse_reset_options(options)
        if seed is not None:
            self._set_seed(seed := seed_or_random(seed))
        elif self._np_random_seed == -1 and self._np_random:  # The user has set `np_random`.
            seed = int(self._np_random.integers(2**63))
        elif not self._begun:
            seed = self._np_random_seed
        self._begun = True
        return None if seed is None else int(seed)


class GolfSeatEnv(_Seeded, gymnasium.Env[Array, Any]):
    """One seat at one table. A step returns when that seat is next to move.

    Args:
        opponents: What `load` takes, a `Pool`, or a list with one for each other seat, clockwise
            from the learner.
        seat: The learner's seat. `None` draws one for each game.
        record: Keep the actions, for `record` and `take_records`.
        remove_luck: Take the luck of each card out of the margin reward, as a control variate.
            The mean stays the same, and most steps then have a reward.

    The other arguments are those of `golf_v0.env`.
    """

    metadata = RENDER_METADATA.copy()

    def __init__(
        self,
        render_mode: str | None = None,
        reveal: bool = False,
        *,
        opponents: Opponents = "greedy-v0",
        seat: int | None = None,
        record: bool = False,
        remove_luck: bool = False,
        reward: str = "margin",
        observation: str = "full",
        on_illegal: str = "raise",
        rules: Rules | None = None,
        **rule_fields: Unpack[RuleFields],
    ) -> None:
        self.render_mode, self._renderer = render_mode, Renderer(render_mode, reveal)
        given = opponents, seat, record, reward, observation, on_illegal, rules, remove_luck
        core = self._set_up(OneSeatTables(1, None, *given, **rule_fields))
        self.rules = core.rules
        self.observation_space, self.action_space = core.observation_space, core.action_space

    @locked
    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start the first game of `seed`, or without one the next game."""
        core, seed = self._core, self._next_seed(seed, options)
        if self.render_mode != "human" and (first := core.reset_one(seed)):
            return first[0], first[4]
        info = self._report(core.reset(seed))
        return core.observe()[0], info

    @locked
    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Play an action, and then the opponents' replies."""
        core, action = self._core, as_action(action)
        if self.render_mode != "human" and (stepped := core.step_one(action)):
            return stepped
        core.require_game()
        if core.tables.public["to_move"][0] < 0:
            raise RuntimeError("the game is over; call reset()")
        if action.bit_length() > 32 and core.settings.on_illegal == "raise":
            raise refusal(self.view(), action)
        step = core.step(np.array([action if action.bit_length() <= 32 else -1]), False)
        reward, terminated = float(step.reward[0]), bool(step.terminated[0])
        return core.observe()[0], reward, terminated, False, self._report(step)

    @locked
    def action_masks(self) -> Array:
        """Return which actions are legal, as bools."""
        mask: Array = self._core.decisions().action_masks()[0]
        return mask

    @locked
    def record(self) -> Record:
        """Return the record of the game so far. Needs `record=True`."""
        self._core.require_game()
        return required(self._core.recorder).current(0).record()

    @locked
    def render(self) -> Any:
        """Draw the table in the render mode. It shows only what is public, unless `reveal`."""
        self._core.require_game()
        return self._renderer.render(self._core.tables)

    def _report(self, step: SeatStep) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        info = {key: rows[0] if rows.ndim > 1 else rows.item() for key, rows in step.info().items()}
        return info | {"action_mask": self.action_masks().view(np.int8)}


class GolfVectorEnv(_Seeded, VectorEnv[Array, Any, Array]):
    """`GolfSeatEnv` at many tables, stepped by compiled code.

    Args:
        autoreset_mode: With `"NextStep"`, a finished table resets in the next step, which ignores
            its action. With `"SameStep"` it resets at once, and the info has `final_obs` and
            `final_info`.
        max_episode_steps: Truncate a game after this many of the learner's steps.
    """

    metadata = {  # noqa: RUF012
        **GolfSeatEnv.metadata,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }
    max_episode_steps: int | None = None

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        reveal: bool = False,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        opponents: Opponents = "greedy-v0",
        seat: int | None = None,
        record: bool = False,
        remove_luck: bool = False,
        reward: str = "margin",
        observation: str = "full",
        on_illegal: str = "raise",
        rules: Rules | None = None,
        **rule_fields: Unpack[RuleFields],
    ) -> None:
        self.render_mode, self._renderer = render_mode, Renderer(render_mode, reveal)
        given = opponents, seat, record, reward, observation, on_illegal, rules, remove_luck
        core = self._set_up(OneSeatTables(num_envs, None, *given, **rule_fields))
        if isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = autoreset_mode.value
        mode = AutoresetMode(one_of("autoreset_mode", autoreset_mode, ("NextStep", "SameStep")))
        self.metadata = self.metadata | {"autoreset_mode": mode}
        if max_episode_steps not in (None, -1):  # `gymnasium.make` takes both for no limit.
            self.max_episode_steps = whole_number("max_episode_steps", max_episode_steps, 1, 2**62)
        self._steps = np.zeros(core.count, np.int64)
        self.num_envs, self.rules = core.count, core.rules
        self.single_observation_space = core.observation_space
        self.single_action_space = core.action_space
        self.observation_space, self.action_space = (
            marked(batch_space(space, core.count), core.rules, core.settings)
            for space in (core.observation_space, core.action_space)
        )

    @locked
    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """Start a game at every table. One seed gives each table deals of its own.

        With a list, each table plays as `Golf-v0` does with its seed, or goes on for `None`.
        """
        if options and "reset_mask" in options:
            raise BadValue("options: reset_mask is not supported; finished tables reset themselves")
        if isinstance(seed, list | tuple | range | np.ndarray):
            if len(seed) != self.num_envs:
                raise BadValue(f"seed must have {self.num_envs} entries, not {len(seed)}")
            seeds = {table: seed_or_random(x) for table, x in enumerate(seed) if x is not None}
            self._core.seed_each(seeds, self._next_seed(None, options))
            info = self._report(self._core.reset())
        else:
            info = self._report(self._core.reset(self._next_seed(seed, options)))
        self._steps = np.zeros(self.num_envs, np.int64)
        return self._core.observe(), info

    @locked
    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Play an action at each table. If one is refused, no table changes."""
        core, limit = self._core, self.max_episode_steps
        actions = as_actions(actions, self.num_envs)
        if limit is None:
            step, truncated = core.step(actions, False), np.zeros(self.num_envs, np.bool_)
        else:
            over = (self._steps >= limit) | (core.tables.public["to_move"] < 0)
            step = core.step(actions, False, cut=over)
            self._steps = np.where(over, 0, self._steps + 1)
            truncated = self._steps >= limit
        info, ended = self._report(step), step.terminated | truncated
        if self.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP and ended.any():
            info = self._restart(ended, info)
        return core.observe(), step.reward, step.terminated, truncated, info

    @locked
    def render(self) -> Any:
        """Draw each table in the render mode."""
        self._core.require_game()
        return tuple(self._renderer.render_all(self._core.tables))

    def _restart(self, ended: Array, last: dict[str, Any]) -> dict[str, Any]:
        """Reset the tables that have ended. Return the info, with `last` as their final one."""
        final_observations = self._core.observe()
        info = self._report(self._core.restart(ended.nonzero()[0]))
        self._steps[ended] = 0
        final_info: dict[str, Array] = {}
        for key in [key for key in last if not key.startswith("_")]:
            info[key][~ended] = last[key][~ended]
            final_info |= {key: last[key], f"_{key}": ended.copy()}
        final = {"final_obs": final_observations, "final_info": final_info}
        return info | final | {f"_{key}": ended.copy() for key in final}

    def _report(self, step: SeatStep) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        info = step.info() | {"action_mask": self.action_masks().view(np.int8)}
        # Gymnasium's wrappers expect `_key` to say which tables have each key.
        return info | {f"_{key}": np.ones(self.num_envs, np.bool_) for key in info}
