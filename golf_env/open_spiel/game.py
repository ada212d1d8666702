"""The game and its states, as OpenSpiel's classes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np
import pyspiel

from golf_env.core import BASE_RULES, Rules, matched_scores, resolve_rules
from golf_env.core.cards import NAMES
from golf_env.core.deck_rules import CardValues
from golf_env.core.view import View
from golf_env.envs.settings import REWARDS, Settings
from golf_env.kernel.scoring import POINTS_PER_REWARD
from golf_env.kernel.state import COLUMNS, DECLINE_FLIP, FIRST_SLOT, FLIP, MAX_PLAYERS
from golf_env.open_spiel import nodes
from golf_env.open_spiel.nodes import DEALER, DECISION, TERMINAL, UNCOVER
from golf_env.open_spiel.observer import GolfObserver
from golf_env.open_spiel.position import Position
from golf_env.support import BadValue, flag, whole_number

NAME = "python_six_card_golf"

# A parameter cannot be `None`, so this stands for a default that follows from other parameters.
_DERIVED = -1
_UNSET = ("decks", "initial_flips", "num_players", "players")
_SETTINGS = {"reward": Settings.reward, "observation": Settings.observation}
_ACTIONS = ("draw from the stock", "take the discard", "discard the card")
_CHANCE, _NOBODY = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)


def _parameters(rules: Rules) -> dict[str, Any]:
    """Return the rules as OpenSpiel can write them in a game's name, which holds no table."""
    ranks = str(rules.ranks)
    if ranks.isdigit():  # OpenSpiel would read a single rank back as an integer.
        ranks += " "
    return asdict(rules) | {
        "ranks": ranks,
        "card_values": CardValues(rules.card_values).text,
        # A parameter has one type, so it cannot be a bool or else the text "optional".
        "flip_on_discard": rules.flip_on_discard is True,
        "optional_flip_on_discard": rules.flip_on_discard == "optional",
    }


def _rules_of(given: dict[str, Any]) -> Rules:
    """Return the rules that a game's parameters name. `players` is OpenSpiel's usual spelling."""
    fields = {k: x for k, x in given.items() if k not in _UNSET or x != _DERIVED}
    if "players" in fields:
        players = fields.pop("players")
        if fields.setdefault("num_players", players) != players:
            raise BadValue(
                f"players is {players}, but num_players is {fields['num_players']}; give only one"
            )
    if flag("optional_flip_on_discard", fields.pop("optional_flip_on_discard", False)):
        if fields.get("flip_on_discard") is True:
            raise BadValue(
                "flip_on_discard forces the flip that optional_flip_on_discard leaves to the "
                "player; give only one"
            )
        fields["flip_on_discard"] = "optional"
    return resolve_rules(None, fields)


def _game_type(zero_sum: bool = True) -> Any:
    kind, defaults = pyspiel.GameType, dict.fromkeys(_UNSET, _DERIVED) | _SETTINGS
    return kind(
        short_name=NAME,
        long_name="Python Six-Card Golf",
        dynamics=kind.Dynamics.SEQUENTIAL,
        chance_mode=kind.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kind.Information.IMPERFECT_INFORMATION,
        utility=kind.Utility.ZERO_SUM if zero_sum else kind.Utility.GENERAL_SUM,
        reward_model=kind.RewardModel.TERMINAL,  # OpenSpiel's MCTS takes no other.
        max_num_players=MAX_PLAYERS,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_parameters(BASE_RULES) | defaults,
    )


class GolfGame(pyspiel.Game):  # type: ignore[misc]
    """Golf under some rules. Its parameters are the fields of `Rules`, `reward` and `observation`.

    `players` is another name for `num_players`. `optional_flip_on_discard=True` stands for
    `flip_on_discard="optional"`.

    Attributes:
        rules: The rules.
        settings: The reward and the observation.
    """

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        given = dict(params or {})
        chosen = {name: given.pop(name, default) for name, default in _SETTINGS.items()}
        rules, settings = _rules_of(given), Settings(**chosen)
        zero_sum, (lowest, highest) = settings.reward != "score", _returns(rules, settings.reward)
        per_seat = rules.initial_flips + rules.max_turns * (3 if rules.flip_on_discard else 2)
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.num_actions,
            max_chance_outcomes=rules.num_ranks,
            num_players=rules.num_players,
            min_utility=lowest,
            max_utility=highest,
            utility_sum=0.0 if zero_sum else None,
            max_game_length=rules.num_rounds * rules.num_players * per_seat,
        )
        super().__init__(_game_type(zero_sum), info, _parameters(rules) | chosen)
        self.rules, self.settings, self._root = rules, settings, Position.start(rules)

    def __reduce__(self) -> tuple[Any, ...]:
        return GolfGame, (self.get_parameters(),)  # OpenSpiel's own would lose the attributes.

    def new_initial_state(self) -> GolfState:
        """Return the state in which chance picks the first dealer."""
        return GolfState(self, self._root)

    def max_chance_nodes_in_history(self) -> int:
        """Count the dealer, and in each round the upcard, every grid's cards and a draw a turn."""
        rules = self.rules
        return 1 + rules.num_rounds * (1 + rules.num_players * (rules.cards + rules.max_turns))

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> GolfObserver:
        """Return an observer of this kind, by default of a player's observation."""
        if isinstance(iig_obs_type, dict):  # Without a kind, OpenSpiel passes the parameters first.
            iig_obs_type, params = None, iig_obs_type
        if params:
            raise BadValue(f"an observer of {NAME} takes no parameters, but got {params}")
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        return GolfObserver(self.rules, self.settings.observation, kind)


class GolfState(pyspiel.State):  # type: ignore[misc]
    """A node of a game. Actions are those of `golf_v0`; chance picks a seat to deal, or a rank."""

    def __init__(self, game: GolfGame, position: Position) -> None:
        super().__init__(game)
        self.position = self._origin = position

    def __reduce__(self) -> tuple[Any, ...]:
        return _replay, (self.get_game(), self._origin, self.history())

    def __deepcopy__(self, memo: object) -> Any:
        return self.clone()

    def __str__(self) -> str:
        secret = self.position.secret
        return self.position.table() + ("" if secret is None else f"\nstock card: {NAMES[secret]}")

    def view(self, player: int | None = None) -> View:
        """Return what a player knows, by default the mover. An agent's `act` takes it."""
        position = self.position
        if position.kind not in (DECISION, TERMINAL):
            raise BadValue("a chance node has no view; apply one of its chance_outcomes() first")
        seat = max(position.mover, 0) if player is None else player
        seat = whole_number("player", seat, 0, position.rules.num_players - 1)
        return position.decisions(seat).view(0)

    def current_player(self) -> int:
        """Return the mover's seat, or OpenSpiel's number for chance or for the end."""
        kind = self.position.kind
        return self.position.mover if kind == DECISION else _NOBODY if kind == TERMINAL else _CHANCE

    def is_terminal(self) -> bool:
        """Tell whether the last round has been scored."""
        return self.position.kind == TERMINAL

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """Return each possible seat or rank, with its true chance."""
        return self.position.outcomes()

    def returns(self) -> list[float]:
        """Return the sum of each seat's rewards in `golf_v0` once the game is over, else zeros."""
        position, seats = self.position, range(self.position.rules.num_players)
        if position.kind != TERMINAL:
            return [0.0 for _ in seats]
        kind = REWARDS[self.get_game().settings.reward]
        return [nodes.game_reward(position.packed_rules, position.public, kind, s) for s in seats]

    def resample_from_infostate(self, player_id: int, sampler: Callable[[], float]) -> Any:
        """Return a state that looks the same to a player: another's stock card is drawn anew."""
        position, history = self.position, self.history()
        seat = whole_number("player_id", player_id, 0, position.rules.num_players - 1)
        if position.secret is None or seat == position.mover:
            return self.clone()
        drawn = len(history) - 1 - (position.kind == UNCOVER)
        if drawn < 0:
            raise BadValue("this state began with the card in hand; use that player's view")
        state = _replay(self.get_game(), self._origin, history[:drawn])
        cards, odds = zip(*state.chance_outcomes(), strict=True)
        card = cards[int(np.searchsorted(np.cumsum(odds)[:-1], sampler(), side="right"))]
        for action in (card, *history[drawn + 1 :]):
            state.apply_action(action)
        return state

    def _legal_actions(self, player: int) -> tuple[int, ...]:
        return self.position.actions()

    def _apply_action(self, action: int) -> None:
        self.position = self.position.after(action)

    def _action_to_string(self, player: int, action: int) -> str:
        if player != _CHANCE:
            whole_number("action", action, 0, self.position.rules.num_actions - 1)
            if action == DECLINE_FLIP and self.position.public["phase"][0] == FLIP:
                return "turn up no card"
            return _ACTIONS[action] if action < FIRST_SLOT else f"slot {action - FIRST_SLOT}"
        whole_number("outcome", action, 0, len(NAMES) - 1)
        return f"seat {action} deals" if self.position.kind == DEALER else f"card {NAMES[action]}"


def state_from_view(view: View, game: GolfGame | None = None) -> GolfState:
    """Return the state that a view shows, so that OpenSpiel's bots can be agents.

    Its history begins here. `game` must have the view's rules; by default it pays the margin.
    """
    position = Position.of(view)
    if game is None:
        game = _game_of(view.rules)
    elif not isinstance(game, GolfGame) or game.rules != view.rules:
        raise BadValue(f"game must have the view's rules, as {_game_of(view.rules)} has")
    return GolfState(game, position)


@lru_cache(maxsize=16)
def _game_of(rules: Rules) -> GolfGame:
    return GolfGame(asdict(rules))


def _replay(game: GolfGame, origin: Position, history: list[int]) -> GolfState:
    state = GolfState(game, origin)
    for action in history:
        state.apply_action(action)
    return state


def _returns(rules: Rules, reward: str) -> tuple[float, float]:
    """Bound a seat's return, by grids whose every column is the best or the worst there is."""
    if reward == "win":
        return -1 / (rules.num_players - 1), 1.0
    columns = [points * rules.num_rows for points in rules.points[: rules.num_ranks]]
    columns += matched_scores(rules)[: rules.num_ranks]
    low, high = (pick(columns) * COLUMNS * rules.num_rounds for pick in (min, max))
    bounds = (-high, -low) if reward == "score" else (low - high, high - low)
    return bounds[0] / POINTS_PER_REWARD, bounds[1] / POINTS_PER_REWARD


pyspiel.register_game(_game_type(), GolfGame)
