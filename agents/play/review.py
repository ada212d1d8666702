"""A recorded game, move by move, with a judge's opinion of each move and the luck in it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from golf_agents.play.costs import RatedMove, rate_moves
from golf_agents.play.judges import luck_values
from golf_agents.play.turns import play_actions
from golf_agents.players.built_in.judge import Judge
from golf_env import Record, View
from golf_env.recording import walk
from golf_env.rendering import Secrets


@dataclass(frozen=True)
class Move:
    """One action of a game.

    Attributes:
        view: What the mover knew.
        action: What it did.
        after: What it knew afterwards.
        secrets: The cards that were hidden afterwards.
        options: The judge's rating of each legal action, best first; empty without a judge.
        luck: By seat, what the card that came was worth beyond expectation, in points of margin.
    """

    view: View
    action: int
    after: View
    secrets: Secrets
    options: tuple[RatedMove, ...]
    luck: tuple[float, ...]

    @property
    def chosen(self) -> RatedMove | None:
        """The judge's rating of the action that was played."""
        return next((option for option in self.options if option.action == self.action), None)

    @property
    def cost(self) -> float:
        """What the action gave up against the best one, by the judge's measure."""
        return self.chosen.cost if self.chosen else 0.0

    @property
    def ended_round(self) -> bool:
        """Whether the round was scored after this action."""
        return self.after.round_scores != self.view.round_scores


def review_game(record: Record, judge: Judge | None) -> Iterator[Move]:
    """Go through a record's moves in order."""
    _, value = luck_values(record.rules)
    games = walk(record)
    game = next(games)
    for action in record.actions:
        view, tables = game.view(game.to_move), game.tables.snapshot()
        _, luck = play_actions(tables, tables.everyone, np.array([action]), value=value)
        assert luck is not None
        game = next(games)
        options = tuple(rate_moves(judge, view)) if judge else ()
        secrets = Secrets.at(game.tables, 0)
        yield Move(view, action, game.view(view.seat), secrets, options, tuple(luck[0].tolist()))
