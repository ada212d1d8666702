"""The latest turns of a round, which the page keeps in view."""

from collections.abc import Sequence
from typing import NamedTuple

from golf_env import Record, View
from golf_env.recording import walk
from golf_env.rendering import describe_move, explain_round_end, sentence


class Turn(NamedTuple):
    """What one seat did in a row, as actions and in words."""

    seat: int
    actions: list[int]
    deeds: list[str]


class TurnLog:
    """The turns of the round in which the latest move was made.

    Attributes:
        ending: Why that move ended the round, or `None` if it did not.
    """

    def __init__(self, record: Record, names: Sequence[str]) -> None:
        self._names = names
        self._turns: list[Turn] = []
        self.ending: str | None = None
        games = walk(record)
        game = next(games)
        for action in record.actions:
            before = game.view(game.to_move)
            self.add(before, action, next(games).view(before.seat))

    def add(self, before: View, action: int, after: View) -> None:
        """Note a move, given its mover's views."""
        if self.ending is not None:
            self._turns, self.ending = [], None
        if self.last_mover != before.seat:
            self._turns.append(Turn(before.seat, [], []))
        self._turns[-1].actions.append(action)
        self._turns[-1].deeds.append(describe_move(before, action, after))
        if after.round_scores != before.round_scores:
            self.ending = explain_round_end(before, action, self._names)

    @property
    def last_mover(self) -> int | None:
        """The seat that made the latest move."""
        return self._turns[-1].seat if self._turns else None

    def latest(self, view: View) -> list[Turn]:
        """Return as many turns as there are opponents: on the seat's turn, those since its last."""
        in_own_turn = self.ending is None and self.last_mover == view.to_move == view.seat
        turns = self._turns[:-1] if in_own_turn else self._turns
        return turns[1 - len(self._names) :]

    def in_words(self, turn: Turn) -> str:
        """Tell a turn in one sentence."""
        return sentence(self._names[turn.seat], *turn.deeds)
