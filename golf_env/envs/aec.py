"""The PettingZoo AEC environment. It makes its own checks, so it needs no wrappers."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from golf_env.core.actions import as_action
from golf_env.core.observation import new_odds, observation_bounds, pack_layout
from golf_env.core.rules import RuleFields, Rules, resolve_rules
from golf_env.core.view import View
from golf_env.engine.game import Game
from golf_env.engine.luck import play_with_luck
from golf_env.engine.tables import StepResult, Tables
from golf_env.envs.global_state import global_state, state_bounds
from golf_env.envs.reset_options import dealer_and_deals
from golf_env.envs.settings import REWARDS, Settings
from golf_env.envs.spaces import ActionSpace, marked
from golf_env.kernel import POINTS_PER_REWARD, loops
from golf_env.kernel.state import GAME_ENDED, MARGIN_REWARD, REFUSED, ROUND_ENDED
from golf_env.recording.records import Record, record_game
from golf_env.rendering.modes import RENDER_METADATA, Renderer
from golf_env.rendering.notebook import tables_html
from golf_env.support import (
    Array,
    BadValue,
    Locked,
    brief,
    locked,
    one_of,
    seed_or_random,
)

_FLOAT32, _INT8 = np.dtype(np.float32), np.dtype(np.int8)  # NumPy takes these in faster.


class GolfEnv(Locked, AECEnv[str, dict[str, Array], int | None]):  # type: ignore[misc]
    """A game of Golf. `player_k` sits in seat `k`, and an episode is a whole game.

    Args:
        render_mode: `None`, `"ansi"`, `"rgb_array"`, or `"human"` to print each position.
        reveal: Let renderings show the hidden cards.
        reward: `"margin"`, `"score"` or `"win"`.
        observation: `"full"`, `"raw"` to leave the relation features out, or `"glimpse"`.
        on_illegal: `"raise"`, or `"substitute"` to play a random legal action instead.
        remove_luck: Take the luck of each card out of the margin reward, as `BatchEnv` can.
        rules: A `Rules`; or give its fields as keywords.
    """

    metadata = {"name": "golf_v0", "is_parallelizable": False, **RENDER_METADATA}  # noqa: RUF012

    def __init__(
        self,
        *,
        render_mode: str | None = None,
        reveal: bool = False,
        reward: str = "margin",
        observation: str = "full",
        on_illegal: str = "raise",
        remove_luck: bool = False,
        rules: Rules | None = None,
        max_cycles: None = None,
        **rule_fields: Unpack[RuleFields],
    ) -> None:
        if max_cycles is not None:  # `pettingzoo.make` may forward it.
            raise BadValue("max_cycles does not apply to Golf; limit num_rounds or max_turns")
        super().__init__()
        self.rules = resolve_rules(rules, rule_fields)
        self.settings = Settings(reward, observation, on_illegal, remove_luck)
        self.render_mode, self._renderer = render_mode, Renderer(render_mode, reveal)
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.num_players)]
        self.agents: list[str] = []
        actions, bounds = self.rules.num_actions, observation_bounds(self.rules, observation)
        mark = partial(marked, rules=self.rules, settings=self.settings)
        self.observation_spaces = {
            agent: mark(
                spaces.Dict(
                    observation=mark(spaces.Box(*bounds)),
                    action_mask=spaces.Box(0, 1, (actions,), np.int8),
                )
            )
            for agent in self.possible_agents
        }
        self.action_spaces = {agent: mark(ActionSpace(actions)) for agent in self.possible_agents}
        self.state_space = spaces.Box(*state_bounds(self.rules, observation))
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._offsets, self._size = pack_layout(self.rules, observation)
        self._actions = actions
        self._infos: dict[str, dict[str, Any]] = {}
        self._offender: str | None = None
        self._odds = new_odds(self.rules)
        self._game: Game | None = None
        self._new_lock()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._odds = new_odds(self.rules)  # Another release lays this scratch space out otherwise.

    def observation_space(self, agent: str) -> spaces.Dict:
        """Return an agent's observation space."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete[np.int64]:
        """Return an agent's action space."""
        return self.action_spaces[agent]

    @locked
    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start the first game of `seed`, or without one the next game.

        `options` may fix the first `"dealer"`, and stack the first rounds with `"deals"`.
        """
        dealer, deals = dealer_and_deals(self.rules, options)
        game = self._game
        if game is None or seed is not None:
            game = Game(self.rules, seed_or_random(seed))
        game.begin(dealer, deals)
        self.take_over(game)
        if self.render_mode == "human":
            self.render()

    def take_over(self, game: Game) -> None:
        """Seat the agents at a game, wherever it stands. Internal."""
        self._game, over = game, game.to_move < 0
        self.agents = self.possible_agents.copy()
        self.agent_selection = self.agents[max(game.to_move, 0)]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, over)
        self.truncations = dict.fromkeys(self.agents, False)
        self._totals = game.tables.public["totals"][0, : len(self.agents)].copy()
        self._scores = self._no_scores = np.zeros_like(self._totals)
        self._infos, self._offender = {}, None

    def step(self, action: int | None) -> None:
        """Play the selected agent's action. Once the game is over, each agent steps with `None`."""
        self._lock.acquire()  # by hand here, as `locked` would add a tenth to a move
        try:
            game = self._game or self._playing()
            if game.to_move < 0:
                self._leave(action)
                return
            agent = self.agent_selection
            if type(action) is not int:
                action = as_action(action)
            before = game.tables.snapshot() if self.settings.remove_luck else None
            events = game.play(action)
            illegal = events == REFUSED
            if illegal:
                if self.settings.on_illegal == "raise":
                    raise game.refusal(action)
                events = game.play(action := game.substitute())

            self._cumulative_rewards[agent] = 0.0
            self.agent_selection = self.possible_agents[game.to_move if game.to_move > 0 else 0]
            if events & ROUND_ENDED:
                self._pay(game, over=bool(events & GAME_ENDED))
            else:
                self.rewards = dict.fromkeys(self.agents, 0.0)
                self._scores = self._no_scores
            if before is not None:
                self._take_out_luck(before, action)
            self._infos, self._offender = {}, agent if illegal else None
            if self.render_mode == "human":
                self.render()
        finally:
            self._lock.release()

    def observe(self, agent: str) -> dict[str, Array]:
        """Return an agent's observation and action mask. Off turn the mask is all zeros."""
        self._lock.acquire()
        try:
            t = (self._game or self._playing()).tables
            seat = self._seats.get(agent)
            if seat is None:
                seat = self._seat(agent)
            vector, mask = np.empty(self._size, _FLOAT32), np.empty(self._actions, _INT8)
            loops.show_one(
                t.packed_rules, self._offsets, t.public, t.hands, seat, self._odds, vector, mask
            )
            return {"observation": vector, "action_mask": mask}
        finally:
            self._lock.release()

    @property
    @locked
    def infos(self) -> dict[str, dict[str, Any]]:
        """What the last step did, for each agent. It is built only if someone asks."""
        if len(self._infos) < len(self.agents):
            self._infos = {a: self._infos.get(a) or self._info(a) for a in self.agents}
        return self._infos

    @infos.setter
    def infos(self, infos: dict[str, dict[str, Any]]) -> None:
        self._infos = infos

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Return the selected agent's observation, reward since its last action, ends and info."""
        self._lock.acquire()
        try:
            if not self.agents:
                self._playing()
                raise RuntimeError("the game is over and every agent has left; call reset()")
            agent = self.agent_selection
            return (
                self.observe(agent) if observe else None,
                self._cumulative_rewards[agent],
                self.terminations[agent],
                False,
                self._infos.get(agent) or self._infos.setdefault(agent, self._info(agent)),
            )
        finally:
            self._lock.release()

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """Yield the selected agent until every agent has left."""
        self._playing()
        return super().agent_iter(max_iter)

    @locked
    def view(self, agent: str) -> View:
        """Return all that an agent knows."""
        return self._playing().view(self._seat(agent))

    @locked
    def state(self) -> Array:
        """Return the state for a centralised critic. It holds hidden cards: never act on it."""
        state: Array = global_state(self._playing().tables, self.settings.observation)[0]
        return state

    @locked
    def record(self, players: Sequence[str] | None = None) -> Record:
        """Return the record of the game so far, with a name for each seat if they are given."""
        return record_game(self._playing(), players)

    @locked
    def render(self) -> Any:
        """Draw the table in the render mode. It shows only what is public, unless `reveal`."""
        return self._renderer.render(self._playing().tables)

    def close(self) -> None:
        """Do nothing: the environment holds no resources."""

    @locked
    def _repr_html_(self) -> str:
        return tables_html(self._game.tables if self._game else None)

    def _playing(self) -> Game:
        if self._game is None:
            raise RuntimeError("no game has begun; call reset() first")
        return self._game

    def _seat(self, agent: str) -> int:
        return self._seats[one_of("agent", agent, self.possible_agents)]

    def _pay(self, game: Game, over: bool) -> None:
        t, kind = game.tables, REWARDS[self.settings.reward]
        self.rewards = {
            agent: loops.reward_one(t.packed_rules, t.public, t.score_cards, kind, seat)
            for seat, agent in enumerate(self.agents)
        }
        self._accumulate_rewards()
        self.terminations = dict.fromkeys(self.agents, over)
        self._scores = game.round_scores[-1].astype(np.int32)
        self._totals = self._totals + self._scores

    def _take_out_luck(self, before: Tables, action: int) -> None:
        result = StepResult.empty(1, len(self.agents))
        move = before.everyone, np.array([action]), MARGIN_REWARD, result
        for agent, luck in zip(self.agents, play_with_luck(before, *move)[0].tolist(), strict=True):
            self.rewards[agent] -= luck / POINTS_PER_REWARD
            self._cumulative_rewards[agent] -= luck / POINTS_PER_REWARD

    def _info(self, agent: str) -> dict[str, Any]:
        return {
            "illegal": agent == self._offender,
            "round_ended": self._scores is not self._no_scores,
            "round_scores": self._scores.copy(),
            "totals": self._totals.copy(),
        }

    def _leave(self, action: object) -> None:
        if not self.agents:
            raise RuntimeError("the game is over and every agent has left; call reset()")
        if action is not None:
            raise BadValue(f"the game is over, so action must be None, not {brief(action)}")
        self._was_dead_step(None)
