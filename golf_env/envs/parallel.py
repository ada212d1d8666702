"""PettingZoo's parallel API, as a thin layer over the AEC environment."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from gymnasium.utils import EzPickle
from pettingzoo import ParallelEnv

from golf_env.core.actions import IllegalAction, as_action
from golf_env.core.view import View
from golf_env.envs.aec import GolfEnv
from golf_env.envs.spaces import mark_as_parallel
from golf_env.kernel.state import DRAW_STOCK
from golf_env.recording.records import Record
from golf_env.support import Array, BadValue, Locked, check_type, concerning, locked

Observations: TypeAlias = dict[str, Array]
Infos: TypeAlias = dict[str, dict[str, Any]]


class GolfParallelEnv(EzPickle, Locked, ParallelEnv[str, Array, int]):  # type: ignore[misc]
    """Golf with every agent in every step. It takes the arguments of `env`.

    A step is one decision, and only the action of the agent who is to move counts. An observation
    is the flat vector, and an agent's info has its `action_mask` and whether it is `to_move`.

    A copy or a pickle is built anew from the arguments, and so deals other cards.
    """

    metadata = GolfEnv.metadata | {"is_parallelizable": True}

    def __init__(self, **arguments: Any) -> None:
        EzPickle.__init__(self, **arguments)
        self._aec = aec = GolfEnv(**arguments)
        self.rules, self.settings, self.render_mode = aec.rules, aec.settings, aec.render_mode
        self.possible_agents = aec.possible_agents
        self.agents: list[str] = []
        self._is_over = self._has_stepped = False
        self.observation_spaces = {
            agent: mark_as_parallel(space["observation"])
            for agent, space in aec.observation_spaces.items()
        }
        self.action_spaces = {
            agent: mark_as_parallel(space) for agent, space in aec.action_spaces.items()
        }
        self.state_space = aec.state_space
        self._new_lock()

    def observation_space(self, agent: str) -> spaces.Space[Array]:
        """Return an agent's observation space."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete[np.int64]:
        """Return an agent's action space."""
        return self.action_spaces[agent]

    @locked
    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        """Start the first game of `seed`, or without one the next game.

        After a step, its infos have only `action_mask` and `to_move`, because SuperSuit lays them
        over that step's. Before any step they have every key, as TorchRL learns the keys from them.
        """
        self._aec.reset(seed, options)
        self.agents, self._is_over = self.possible_agents.copy(), False
        observations, infos = self._observe()
        if not self._has_stepped:
            infos = self._with_last_step(infos)
        return observations, infos

    @locked
    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Play the mover's action. The others' are ignored, and may be left out."""
        if not self.agents:
            if self._is_over and actions == {}:
                return {}, {}, {}, {}, self._infos_after_the_end()
            raise RuntimeError("no game is under way; call reset() first")
        check_type("actions", actions, Mapping, "a dict from agents to actions")
        aec, mover = self._aec, self._aec.agent_selection
        if actions.get(mover) is None:
            raise BadValue(
                f"{mover} is to move, but actions has none for it; give one for the agent whose "
                'info has "to_move", or for every agent'
            )
        with concerning(mover):
            action = as_action(actions[mover])
        try:
            aec.step(action)
        except IllegalAction as error:
            raise IllegalAction(
                f'{mover}: {error}. Choose by infos["{mover}"]["action_mask"], or give '
                'parallel_env on_illegal="substitute" for a learner that ignores masks'
            ) from None
        self._has_stepped = True
        if aec.terminations[mover]:
            self.agents, self._is_over = [], True
        observations, infos = self._observe()
        infos = self._with_last_step(infos)
        return observations, dict(aec.rewards), dict(aec.terminations), dict(aec.truncations), infos

    def view(self, agent: str) -> View:
        """Return all that an agent knows."""
        return self._aec.view(agent)

    def state(self) -> Array:
        """Return the state for a centralised critic. It holds hidden cards: never act on it."""
        return self._aec.state()

    def record(self, players: Sequence[str] | None = None) -> Record:
        """Return the record of the game so far, with a name for each seat if they are given."""
        return self._aec.record(players)

    def render(self) -> Any:
        """Draw the table in the render mode. It shows only what is public, unless `reveal`."""
        return self._aec.render()

    def _repr_html_(self) -> str:
        return self._aec._repr_html_()

    def _observe(self) -> tuple[Observations, Infos]:
        """Return the observations, and the infos that describe the next decision."""
        mover = self._aec.agent_selection if self.agents else None
        observations, infos = {}, {}
        for agent in self.possible_agents:
            seen = self._aec.observe(agent)
            if agent != mover:
                # With one action allowed, a masked softmax has no NaN, and gives no gradient.
                seen["action_mask"][DRAW_STOCK] = 1
            observations[agent] = seen["observation"]
            infos[agent] = {"action_mask": seen["action_mask"], "to_move": agent == mover}
        return observations, infos

    def _with_last_step(self, infos: Infos) -> Infos:
        """Add what the last step did, such as the totals that it left."""
        return {agent: info | infos[agent] for agent, info in self._aec.infos.items()}

    def _infos_after_the_end(self) -> Infos:
        """Describe a step that plays nothing. SuperSuit's `black_death` ends a game on one."""
        infos = self._with_last_step(self._observe()[1])
        for info in infos.values():
            no_scores = np.zeros_like(info["round_scores"])
            info.update(illegal=False, round_ended=False, round_scores=no_scores)
        return infos
