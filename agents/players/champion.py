"""The champion: expectimax search over a learned value of positions."""

import copy
from dataclasses import dataclass

import numpy as np

from golf_agents.compiled.values import SCORE, VALUE_SIZE, WIN
from golf_agents.models.checkpoints import Checkpoint, check_fit, check_shapes
from golf_agents.models.successors import successors_of
from golf_agents.models.value_network import (
    ValueNetwork,
    largest_outputs,
    margins_of,
    value_layer_sizes,
)
from golf_agents.players.base import CheckedAgent, _admit, refuse_unless_finite
from golf_env import Decisions, Rules, View
from golf_env.kernel import DRAW, FLIP, HOLD_DISCARD, HOLD_STOCK, OVER
from golf_env.rendering import describe_action
from golf_env.support import Array, one_of, whole_number

# Playing to win, a point of margin is worth 0.1% of the game: enough to break near-ties.
POINTS_PER_WIN = {"win": 1000.0, "margin": 0.0}
_DEEPER_WITHIN = 0.5  # points of margin behind the best action
_TEMPERATURE = 0.25  # points of margin, when asked to sample


@dataclass(frozen=True)
class ActionValue:
    """What a legal action is worth to the mover, with the champion's play from there on.

    Attributes:
        action: Its number.
        description: The action in words.
        margin: The expected margin of this round, in points.
        win_chance: The chance to win the game, against equally strong players.
        win_chances: That chance for every seat.
    """

    action: int
    description: str
    margin: float
    win_chance: float
    win_chances: tuple[float, ...]


class Champion(CheckedAgent):
    """Plays by search over a checkpoint's value network.

    Args:
        depth: 1 searches the mover's turn. 2 also searches the next turn, after close choices.
        objective: `"win"` plays for the game, from the totals and the rounds left. `"margin"`
            plays each round for its expected margin.
    """

    rules: Rules
    thread_safe = True

    def __init__(
        self,
        checkpoint: Checkpoint,
        name: str,
        sample: bool = False,
        seed: int | None = None,
        depth: int = 1,
        objective: str = "win",
    ) -> None:
        super().__init__(seed)
        self.checkpoint, self.name, self.sample = checkpoint, name, sample
        self.rules, self.sha256 = checkpoint.rules, checkpoint.sha256
        self.depth = whole_number("depth", depth, 1, 2)
        self._points_per_win = POINTS_PER_WIN[one_of("objective", objective, POINTS_PER_WIN)]
        network = checkpoint.header.network
        check_shapes(name, checkpoint.tensors, value_layer_sizes(network, self.rules))
        # The compiled ReLU takes a NaN for 0, so none may be able to arise in a hidden layer.
        refuse_unless_finite(name, largest_outputs(network, self.rules, checkpoint.tensors))
        self.network = ValueNetwork(network, self.rules, checkpoint.tensors)

    def check(self, rules: Rules) -> None:
        """Raise unless the checkpoint was trained for this kind of table."""
        check_fit(self.name, self.rules, rules)

    def checkpoint_for(self, rules: Rules) -> Checkpoint:
        """Return the checkpoint."""
        self.check(rules)
        return self.checkpoint

    def _choose(self, decisions: Decisions) -> Array:
        """Return the best action at each table."""
        return self._pick(decisions, *self._search(decisions))

    def choose_with_values(self, decisions: Decisions) -> tuple[Array, Array]:
        """Return what `choose` does, and the `action_values` of play for margin."""
        values, appeal = self._search(_admit(self, decisions))
        actions, margins = (
            self._pick(decisions, values, appeal),
            self._movers_margins(values, decisions),
        )
        if self._points_per_win:  # The aim matters only where a later choice is searched.
            twin, again = copy.copy(self), copy.copy(decisions)
            rows = (decisions.public["phase"][decisions.index] == DRAW) | (self.depth == 2)
            twin._points_per_win, again.index, again.seats = (
                0.0,
                again.index[rows],
                again.seats[rows],
            )
            margins[rows] = twin.action_values(again)
        return actions, margins

    def _pick(self, decisions: Decisions, values: Array, appeal: Array) -> Array:
        if self.sample:
            appeal = np.nan_to_num(self._movers_margins(values, decisions), nan=-np.inf)
            appeal += self.rng.gumbel(scale=_TEMPERATURE, size=appeal.shape)
        return np.asarray(appeal.argmax(axis=1))

    def action_values(self, decisions: Decisions) -> Array:
        """Return the mover's expected margin of this round after each action, in points.

        The shape is (tables, actions), with NaN where an action is illegal. These are the margins
        of `analyse`, so the highest is the champion's own move if its objective is `"margin"`.
        """
        return self._movers_margins(self._search(_admit(self, decisions))[0], decisions)

    def for_margin(self, rules: Rules) -> "Champion":
        """Return this champion as it plays each round for its margin under these rules."""
        return Champion(self.checkpoint_for(rules), self.name, depth=self.depth, objective="margin")

    def analyse(self, view: View) -> list[ActionValue]:
        """Rate every legal action of a view whose seat is to move, best first."""
        (values,), (appeal,) = self._search(self.on_turn(view))
        players, seat = self.rules.num_players, view.seat
        margins = margins_of(values, players)[:, seat].tolist()
        chances = [tuple(row) for row in values[:, WIN : WIN + players].clip(0, 1).tolist()]
        return [
            ActionValue(a, describe_action(view, a), margins[a], chances[a][seat], chances[a])
            for a in sorted(view.legal_actions, key=lambda action: -appeal[action])
        ]

    def _movers_margins(self, values: Array, decisions: Decisions) -> Array:
        seats = decisions.public["to_move"][decisions.index]
        return margins_of(values, self.rules.num_players)[np.arange(len(seats)), :, seats]

    def _search(self, decisions: Decisions) -> tuple[Array, Array]:
        """Return each action's value, and how much the mover likes it."""
        rules = decisions.rules
        positions, hands = decisions.public[decisions.index], decisions.hands[decisions.index]
        values = self._evaluate(rules, positions, hands)
        appeal = self._appeal(values, positions)
        if self.depth == 2:
            everyone = np.arange(len(positions))
            margins = margins_of(values, rules.num_players)[everyone, :, positions["to_move"]]
            best = margins[everyone, appeal.argmax(axis=1), None]
            close = margins >= best - _DEEPER_WITHIN
            # Symmetric slots tie exactly: they are one choice, which needs no second look.
            close &= (close & (margins != best)).any(axis=1, keepdims=True)
            rows, actions = close.nonzero()
            values[rows, actions] = self._look_deeper(rules, positions[rows], hands[rows], actions)
            appeal = self._appeal(values, positions)
        return values, appeal

    def _evaluate(self, rules: Rules, positions: Array, hands: Array) -> Array:
        values = self.network.evaluate_actions(rules, positions, hands, self._points_per_win)
        rows = np.arange(len(positions))
        legal = Decisions(rules, positions, hands, np.empty(0), rows).action_masks()
        # NaN marks an illegal action, so a legal one that has it would just be passed over.
        refuse_unless_finite(self.name, values[:, :, SCORE][legal])
        return values

    def _appeal(self, values: Array, positions: Array) -> Array:
        rows, seats = np.arange(len(positions)), positions["to_move"]
        margins = margins_of(values, self.rules.num_players)[rows, :, seats]
        appeal = margins + self._points_per_win * values[rows, :, WIN + seats]
        return np.asarray(np.where(np.isnan(appeal), -np.inf, appeal))

    def _look_deeper(self, rules: Rules, positions: Array, hands: Array, actions: Array) -> Array:
        """Value each action by finishing the turn as depth 1 would, and searching the next one."""
        after = successors_of(
            rules, positions, hands, np.arange(len(actions)), actions.copy(), True
        )
        phases = after.positions["phase"]
        options = self._evaluate(rules, after.positions, after.hands)
        best = self._appeal(options, after.positions).argmax(axis=1)
        values = options[np.arange(len(best)), best]
        over, same_turn = phases == OVER, np.isin(phases, (HOLD_STOCK, HOLD_DISCARD, FLIP))
        ended = after.positions[over], after.hands[over]
        values[over] = self.network.evaluate_positions(rules, *ended, self._points_per_win)
        if same_turn.any():
            state = after.positions[same_turn], after.hands[same_turn], best[same_turn]
            values[same_turn] = self._look_deeper(rules, *state)
        expected = np.zeros((len(actions), VALUE_SIZE))
        np.add.at(expected, after.rows, values * after.chances[:, None])
        return expected
