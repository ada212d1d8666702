"""What a judge is: an agent that also says what each legal action is worth."""

from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

from golf_agents.players.base import Agent
from golf_env import Decisions, Rules, View
from golf_env.support import Array, BadValue


@dataclass(frozen=True)
class ActionValue:
    """What a legal action is worth to the mover, with the judge's play from there on.

    Attributes:
        action: Its number.
        description: The action in words.
        margin: The expected margin of this round, in points.
        win_chance: The chance to win the game, against equally strong players; `None` from
            `optimal`.
        win_chances: That chance for every seat, if it is known.
    """

    action: int
    description: str
    margin: float
    win_chance: float | None
    win_chances: tuple[float, ...]


@runtime_checkable
class Judge(Protocol):
    """An `Agent` that rates moves, for grades, datasets, hints and replays.

    Attributes:
        name: How results call it.
        exact: Whether its values are those of optimal play, and no estimates.
        sample: Whether it samples its own moves.
    """

    name: str
    exact: bool
    sample: bool

    def check_can_judge(self, rules: Rules) -> None:
        """Raise a `ValueError` unless it has values for these rules, whatever their turn cap."""

    def turns_needed(self, rules: Rules, threads: int = 1) -> int:
        """Return the lowest `max_turns` under which its values hold. They ignore that cap."""

    def action_values(self, decisions: Decisions) -> Array:
        """Return the mover's margin after each action, as (N, A), with NaN where it is illegal."""

    def analyse(self, view: View) -> list[ActionValue]:
        """Rate every legal action of a view whose seat is to move, best first."""

    def choose_with_values(self, decisions: Decisions) -> tuple[Array, Array]:
        """Return its own moves, and the `action_values` of play for margin."""

    def second_look(self, at: Decisions, actions: Array, draws: Array) -> Array:
        """Return the mover's margin after each action that places or discards a card.

        These values do not share the errors of `action_values`. Any sampling uses `draws`, which
        has a number from [0, 1) for each table.
        """

    def for_margin(self) -> Self:
        """Return this judge as it plays its best for the margin of each round."""

    def plays_as(self, agent: Agent) -> bool:
        """Tell whether an agent is sure to make the judge's own move in every position."""


def cannot_rate(agent: Agent) -> BadValue:
    """Return the refusal for an agent that is asked for a judge's values, and has none."""
    return BadValue(f"{agent.name} cannot rate moves; only a champion can, or optimal")


def refuse_sampling(judge: Judge) -> None:
    """Raise if a judge, who is to play its best, was loaded to sample its moves."""
    if judge.sample:
        raise BadValue(f"{judge.name} samples its moves, and must play its best; leave that out")
