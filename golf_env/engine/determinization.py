"""Builds a playable game from a view, by drawing the cards that its seat cannot see."""

from golf_env.core.view import View
from golf_env.engine.decisions import Decisions
from golf_env.engine.game import Game
from golf_env.engine.tables import Tables


def determinize(view: View, seed: int) -> Game:
    """Return a game that looks like `view`, drawn uniformly from all that do."""
    at = Decisions.of(view)
    game = Game(view.rules, seed)
    game.tables, game.to_move = Tables.imagined(at, 1, seed), int(at.movers[0])
    return game
