"""A recorded game, move by move, with a judge's opinion of each move and the luck in it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from golf_agents.play.judges import luck_values
from golf_agents.play.turns import play_actions
from golf_agents.players.built_in.judge import ActionValue, Judge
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
    options: tuple[ActionValue, ...]
    luck: tuple[float, ...]

    @property
    def cost(self) -> tuple[float, float | None]:
        """The margin and the chance to win that the action gave up against the judge's."""
        chosen = next((option for option in self.options if option.action == self.action), None)
        if chosen is None:
            return 0.0, 0.0
        best = self.options[0]
        if best.win_chance is None or chosen.win_chance is None:
            return best.margin - chosen.margin, None
        return best.margin - chosen.margin, best.win_chance - chosen.win_chance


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
        options = tuple(judge.analyse(view)) if judge else ()
        secrets = Secrets.at(game.tables, 0)
        yield Move(view, action, game.view(view.seat), secrets, options, tuple(luck[0].tolist()))
