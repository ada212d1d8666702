"""The champion: expectimax search over a learned value of positions."""

import copy
from typing import Self

import numpy as np

from golf_agents.compiled.values import SCORE, VALUE_SIZE, WIN
from golf_agents.models.checkpoints import SHARED, Checkpoint, check_shapes
from golf_agents.models.folding import folded
from golf_agents.models.successors import successors_of
from golf_agents.models.value_network import (
    ValueNetwork,
    largest_outputs,
    margins_of,
    movers_margins,
    value_layer_sizes,
)
from golf_agents.players.base import Agent, CheckpointAgent, _admit, refuse_unless_finite
from golf_agents.players.built_in.judge import ActionValue
from golf_agents.players.built_in.second_look import deeper_values
from golf_agents.solver.limits import check_turn_cap
from golf_env import Decisions, Rules, View
from golf_env.kernel import DRAW, FLIP, HOLD_DISCARD, HOLD_STOCK, OVER
from golf_env.rendering import describe_action
from golf_env.support import Array, one_of, whole_number

# Playing to win, a point of margin is worth 0.1% of the game: enough to break near-ties.
POINTS_PER_WIN = {"win": 1000.0, "margin": 0.0}
_DEEPER_WITHIN = 0.5  # points of margin behind the best action
_TEMPERATURE = 0.25  # points of margin, when asked to sample
# With this many more turns than cards, the cap ends about 1% of good players' rounds.
_SPARE_TURNS = 4


def fewest_turns(rules: Rules) -> int:
    """Return the lowest `max_turns` under which the values of a champion, who ignores it, hold."""
    return rules.cards + _SPARE_TURNS


class Champion(CheckpointAgent):
    """Plays by search over a checkpoint's value network. It is a `Judge`.

    Args:
        depth: 1 searches the mover's turn. 2 also searches the next turn, after close choices.
        objective: `"win"` plays for the game, from the totals and the rounds left. `"margin"`
            plays each round for its expected margin.
    """

    exact = False

    def __init__(
        self,
        checkpoint: Checkpoint,
        name: str,
        sample: bool = False,
        seed: int | None = None,
        depth: int = 1,
        objective: str = "win",
    ) -> None:
        super().__init__(checkpoint, name, sample, seed)
        self.depth = whole_number("depth", depth, 1, 2)
        self._points_per_win = POINTS_PER_WIN[one_of("objective", objective, POINTS_PER_WIN)]
        sizes = value_layer_sizes(checkpoint.header.network, self.rules)
        check_shapes(name, checkpoint.tensors, sizes)
        if checkpoint.header.network.kind == SHARED:
            checkpoint = folded(checkpoint, self.rules)
        network = checkpoint.header.network
        # The compiled ReLU takes a NaN for 0, so none may be able to arise in a hidden layer.
        refuse_unless_finite(name, largest_outputs(network, self.rules, checkpoint.tensors))
        self.network = ValueNetwork(network, self.rules, checkpoint.tensors)

    def _choose(self, decisions: Decisions) -> Array:
        """Return the best action at each table."""
        return self._pick(decisions, *self._search(decisions))

    def choose_with_values(self, decisions: Decisions) -> tuple[Array, Array]:
        """Return what `choose` does, and the `action_values` of play for margin."""
        values, appeal = self._rate(_admit(self, decisions))
        actions = self._pick(decisions, values, appeal)
        margins = movers_margins(values, decisions)
        if self._points_per_win:  # The aim matters only where a later choice is searched.
            rows = ((decisions.public["phase"] == DRAW) | (self.depth == 2)).nonzero()[0]
            margins[rows] = self.for_margin().action_values(decisions.take(rows))
        return actions, margins

    def _pick(self, decisions: Decisions, values: Array, appeal: Array) -> Array:
        if self.sample:
            appeal = np.nan_to_num(movers_margins(values, decisions), nan=-np.inf)
            appeal += self.rng.gumbel(scale=_TEMPERATURE, size=appeal.shape)
        return np.asarray(appeal.argmax(axis=1))

    def action_values(self, decisions: Decisions) -> Array:
        """Return the mover's expected margin of this round after each action, in points.

        The shape is (tables, actions), with NaN where an action is illegal. These are the margins
        of `analyse`, so the highest is the champion's own move if its objective is `"margin"`.
        A turn cap that is low enough to make them wrong is refused.
        """
        return movers_margins(self._rate(_admit(self, decisions))[0], decisions)

    def check_can_judge(self, rules: Rules) -> None:
        """Raise unless the checkpoint was trained for this kind of table."""
        self.check(rules)

    def turns_needed(self, rules: Rules, threads: int = 1) -> int:
        """Return the lowest `max_turns` under which its values hold."""
        return fewest_turns(rules)

    def second_look(self, at: Decisions, actions: Array, draws: Array) -> Array:
        """Return the mover's margin after each action, from a search of the next decision."""
        return deeper_values(self.network, at, actions, draws)

    def for_margin(self) -> Self:
        """Return a copy that plays its best for the margin of each round."""
        champion = copy.copy(self)
        champion._points_per_win, champion.sample = POINTS_PER_WIN["margin"], False
        return champion

    def plays_as(self, agent: Agent) -> bool:
        """Tell whether an agent has the same weights and search, and neither of them samples."""
        if type(agent) is not Champion:
            return False
        same_weights = self.sha256 is not None and self.sha256 == agent.sha256
        same_search = (self.depth, self._points_per_win) == (agent.depth, agent._points_per_win)
        return same_weights and same_search and not (self.sample or agent.sample)

    def analyse(self, view: View) -> list[ActionValue]:
        """Rate every legal action of a view whose seat is to move, best first."""
        (values,), (appeal,) = self._rate(self.on_turn(view))
        players, seat = self.rules.num_players, view.seat
        margins = margins_of(values, players)[:, seat].tolist()
        chances = [tuple(row) for row in values[:, WIN : WIN + players].clip(0, 1).tolist()]
        return [
            ActionValue(a, describe_action(view, a), margins[a], chances[a][seat], chances[a])
            for a in sorted(view.legal_actions, key=lambda action: -appeal[action])
        ]

    def _rate(self, at: Decisions) -> tuple[Array, Array]:
        """Search, for values that the user will see. A turn cap that spoils them is refused."""
        check_turn_cap(self.name, at.rules, fewest_turns(at.rules))
        return self._search(at)

    def _search(self, at: Decisions) -> tuple[Array, Array]:
        """Return each action's value, and how much the mover likes it."""
        values = self._evaluate(at)
        if self.depth == 2:
            margins = movers_margins(values, at)
            best = margins[np.arange(len(at)), self._appeal(values, at).argmax(axis=1), None]
            close = margins >= best - _DEEPER_WITHIN
            # Symmetric slots tie exactly: they are one choice, which needs no second look.
            close &= (close & (margins != best)).any(axis=1, keepdims=True)
            rows, actions = close.nonzero()
            values[rows, actions] = self._look_deeper(at.take(rows), actions.copy())
        return values, self._appeal(values, at)

    def _evaluate(self, at: Decisions) -> Array:
        values = self.network.evaluate_actions(at, self._points_per_win)
        # NaN marks an illegal action, so a legal one that has it would just be passed over.
        refuse_unless_finite(self.name, values[:, :, SCORE][at.action_masks()])
        return values

    def _appeal(self, values: Array, at: Decisions) -> Array:
        wins = values[np.arange(len(at)), :, WIN + at.movers]
        appeal = movers_margins(values, at) + self._points_per_win * wins
        return np.asarray(np.where(np.isnan(appeal), -np.inf, appeal))

    def _look_deeper(self, at: Decisions, actions: Array) -> Array:
        """Value each action by finishing the turn as depth 1 would, and searching the next one."""
        rows, _, chances, after = successors_of(at, actions)
        options, phases = self._evaluate(after), after.public["phase"]
        best = self._appeal(options, after).argmax(axis=1)
        values = options[np.arange(len(best)), best]
        over = (phases == OVER).nonzero()[0]
        values[over] = self.network.evaluate_positions(after.take(over), self._points_per_win)
        same_turn = np.isin(phases, (HOLD_STOCK, HOLD_DISCARD, FLIP)).nonzero()[0]
        if same_turn.size:
            values[same_turn] = self._look_deeper(after.take(same_turn), best[same_turn])
        expected = np.zeros((len(actions), VALUE_SIZE))
        np.add.at(expected, rows, values * chances[:, None])
        return expected
