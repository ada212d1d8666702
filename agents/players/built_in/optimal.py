"""The agent that plays the solver's solution."""

import warnings
from typing import Self

import numpy as np

from golf_agents.players.base import Agent, CheckedAgent, _admit
from golf_agents.players.built_in.judge import ActionValue
from golf_agents.solver.limits import FEWEST_TURNS, check_solvable, check_turn_cap
from golf_agents.solver.solving import solution_of, turns_needed
from golf_env import Decisions, Rules, View
from golf_env.kernel import OPENING
from golf_env.rendering import describe_action
from golf_env.support import Array, BadValue

OPTIMAL = "optimal"


class Optimal(CheckedAgent):
    """Plays each round for the highest expected margin against a player who does the same.

    It is a `Judge`.
    """

    name = OPTIMAL
    thread_safe = exact = True

    def check(self, rules: Rules) -> None:
        """Raise with the reason if the rules cannot be solved, and warn of a low turn cap."""
        check_solvable(rules)
        if rules.max_turns < FEWEST_TURNS:
            warnings.warn(
                f"optimal does not see the turn cap coming, so with max_turns={rules.max_turns} "
                "it plays as if there were none, and can be beaten",
                stacklevel=1,
            )

    def prepare_for(self, rules: Rules, threads: int) -> None:
        """Solve the rules here, so that each worker process need not."""
        solution_of(rules, threads)

    def check_can_judge(self, rules: Rules) -> None:
        """Raise with the reason if the rules cannot be solved."""
        check_solvable(rules)

    def turns_needed(self, rules: Rules, threads: int = 1) -> int:
        """Return the lowest `max_turns` under which the solution holds. This solves the rules."""
        return turns_needed(rules, threads)

    def action_values(self, decisions: Decisions) -> Array:
        """Return the mover's exact margin of this round after each action, in points.

        The shape is (tables, actions), with NaN where an action is illegal. A turn cap that would
        change the values is refused.
        """
        rules = _admit(self, decisions).rules
        check_turn_cap(self.name, rules, turns_needed(rules))
        return self._values(decisions)

    def choose_with_values(self, decisions: Decisions) -> tuple[Array, Array]:
        """Return what `choose` and `action_values` do."""
        values = self.action_values(decisions)
        return np.nanargmax(values, axis=1), values

    def analyse(self, view: View) -> list[ActionValue]:
        """Rate every legal action of a view, best first. No chances to win are known."""
        (margins,) = self.action_values(self.on_turn(view)).tolist()
        actions = sorted(view.legal_actions, key=lambda action: -margins[action])
        return [ActionValue(a, describe_action(view, a), margins[a], None, ()) for a in actions]

    def second_look(self, at: Decisions, actions: Array, draws: Array) -> Array:
        """Return the mover's exact margin after each action."""
        return np.asarray(self.action_values(at)[np.arange(len(at)), actions])

    def for_margin(self) -> Self:
        """Return itself, as it always plays for margin."""
        return self

    def plays_as(self, agent: Agent) -> bool:
        """Tell whether an agent is `optimal` too."""
        return type(agent) is Optimal

    def _choose(self, decisions: Decisions) -> Array:
        return np.asarray(np.nanargmax(self._values(decisions), axis=1))

    def _values(self, at: Decisions) -> Array:
        _check_opening_order(at)
        return solution_of(at.rules).action_values(at)


def _check_opening_order(at: Decisions) -> None:
    """Raise for a position that no opening leads to, as the solution has no value for it."""
    flips = at.rules.initial_flips
    shown = at.rules.cards - np.bitwise_count(at.public["face_down"][:, :2])
    opponent_shows = shown[np.arange(len(at)), 1 - at.movers]
    in_order = np.where(
        at.public["phase"] == OPENING,
        np.isin(opponent_shows, (0, flips)),
        shown.min(axis=1) >= flips,
    )
    if not in_order.all():
        raise BadValue(f"this position cannot occur: each player in turn first turns up {flips}")
