"""`GolfVecEnv`: one seat at many tables, as a Stable-Baselines3 `VecEnv`."""

from typing import Any, Self, Unpack

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from golf_agents.envs import OneSeatForm, OneSeatTables, Opponents, SeatStep
from golf_env import Rules
from golf_env.core import RuleFields, as_actions
from golf_env.envs import refuse_reset_options
from golf_env.rendering import RENDER_METADATA, Renderer
from golf_env.support import Array, BadValue, locked, seed_or_random

_USUAL_INFO: dict[str, Any] = {
    "illegal": False,
    "round_ended": False,
    **dict.fromkeys(("round_scores", "totals", "seat", "opponents", "action_mask")),
    "TimeLimit.truncated": False,
}


class GolfVecEnv(OneSeatForm, VecEnv):
    """Many tables in one process, stepped by compiled code. A finished one resets at once.

    Args:
        num_envs: How many tables.
        seed: Decides every deal. `None` takes one from the operating system.

    The other arguments are those of `Golf-v0`.
    """

    render_mode: str | None = None
    _renderer = Renderer(None)
    _core = property(lambda self: self.core)

    def __init__(
        self,
        num_envs: int,
        seed: int | None = None,
        *,
        render_mode: str | None = None,
        reveal: bool = False,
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
        self._attach(OneSeatTables(num_envs, seed, *given, **rule_fields))

    @classmethod
    def _around(cls, core: OneSeatTables) -> Self:
        """Return an environment of tables that the trainer has set up."""
        env = cls.__new__(cls)
        env.render_mode, env._renderer = None, Renderer(None)
        env._attach(core)
        return env

    def _attach(self, core: OneSeatTables) -> None:
        self.core = core
        self._new_lock()
        self.rules = core.rules
        self._next_seed: int | None = None
        self._actions = np.empty(0, np.int64)
        super().__init__(core.count, core.observation_space, core.action_space)
        self.metadata["render_fps"] = RENDER_METADATA["render_fps"]

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Make the next `reset` start from this seed. Each table has deals of its own."""
        self._next_seed = seed_or_random(seed)
        return [self._next_seed] * self.num_envs

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        """Refuse any options for the next `reset`, as `Golf-v0` does."""
        for each in options if isinstance(options, list) else [options]:
            refuse_reset_options(each)

    @locked
    def reset(self) -> Array:
        """Start a game at every table."""
        self.reset_infos = self._infos(self.core.reset(self._next_seed))
        self._next_seed = None
        return self.core.observe()

    @locked
    def step(self, actions: Array) -> VecEnvStepReturn:
        """Do `step_async` and `step_wait`, with no other thread's actions between them."""
        return super().step(actions)

    @locked
    def step_async(self, actions: Array) -> None:
        """Note the actions for `step_wait`."""
        self._actions = as_actions(actions, self.num_envs)

    @locked
    def step_wait(self) -> VecEnvStepReturn:
        """Play the actions and the opponents' replies. If one is refused, no table changes."""
        step = self.core.step(self._actions, restart_at_once=True)
        infos = self._infos(step)
        for table, observation in self.core.last_observations.items():
            infos[table]["terminal_observation"] = observation
        return self.core.observe(), step.reward.astype(np.float32), step.terminated, infos

    @locked
    def get_images(self) -> list[Any]:
        """Draw each table in the render mode. `render` lays these pictures side by side."""
        self.core.require_game()
        return self._renderer.render_all(self.core.tables)

    @locked
    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call `action_masks`, `view`, `render` or `set_opponents`, as if for each table."""
        if method_name == "action_masks" and indices is None:  # MaskablePPO asks at every step.
            return list(self.action_masks())
        tables = list(self._get_indices(indices))
        if method_name == "action_masks":
            return list(self.action_masks()[tables])
        if method_name == "view":
            return [self.view(table) for table in tables]
        if method_name == "render":
            self.core.require_game()
            checked = self.core.tables.everyone[tables]
            return [self._renderer.render(self.core.tables, table) for table in checked]
        if method_name != "set_opponents":
            raise AttributeError(f"the tables of a GolfVecEnv have no method {method_name!r}")
        if len(set(tables)) != self.num_envs:
            raise BadValue("indices: set_opponents applies to all tables; use a Pool to mix them")
        self.set_opponents(*args, **kwargs)
        return [None] * len(tables)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return an attribute that all tables share, once for each."""
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Refuse, because no attribute would reach the tables."""
        raise AttributeError(f"cannot set {attr_name!r}; to change opponents, call set_opponents")

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        """Say that no table has a wrapper."""
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """Do nothing: the environment holds no resources."""

    def _infos(self, step: SeatStep) -> list[dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        # These dicts are much of a step's time, and copying one is quicker than building it.
        by_seat = [_USUAL_INFO | {"seat": seat} for seat in range(self.rules.num_players)]
        infos = list(map(dict.copy, map(by_seat.__getitem__, step.seat.tolist())))
        masks = self.action_masks().view(np.int8)
        columns = step.round_scores, step.totals, step.opponents, masks
        for info, round_scores, totals, opponents, mask in zip(infos, *columns, strict=True):
            info["round_scores"], info["totals"] = round_scores, totals
            info["opponents"], info["action_mask"] = opponents, mask
        for key, flags in ("illegal", step.illegal), ("round_ended", step.round_ended):
            for table in flags.nonzero()[0].tolist():
                infos[table][key] = True
        return infos
