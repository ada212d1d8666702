"""Builds a playable game from a view, by drawing the cards that its seat cannot see.

`Tables.imagined` does so for a batch. This one stays, as `golf_v0` promises a seed its cards.
"""

import numpy as np

from golf_env.core.view import View
from golf_env.core.view_packing import pack_view
from golf_env.engine.game import Game
from golf_env.engine.tables import IMAGINED_STREAM
from golf_env.kernel.state import DOWN, RANKS


def determinize(view: View, seed: int) -> Game:
    """Return a game that looks like `view`, drawn uniformly from all that do."""
    public, hands, score_cards = pack_view(view)
    game = Game(view.rules, seed, IMAGINED_STREAM)
    tables, rng = game.tables, np.random.default_rng(seed)
    tables.public, tables.hands, tables.score_cards = public, hands, score_cards
    streams = rng.integers(2**64, size=2, dtype=np.uint64)
    tables.hidden["shuffle_stream"], tables.hidden["substitute_stream"] = streams
    tables.hidden["game"] = 1
    game.to_move = int(public["to_move"][0])

    # After a reshuffle there are two pools: the face-down cards are the unseen ones, and the
    # stock is the old discards. Before it, the unseen cards are spread over both.
    recycled = public["recycled"][0].copy()
    drawn = view.held if public["held"][0] == DOWN else None
    if drawn is not None and drawn != DOWN and public["reshuffled"][0]:
        recycled[drawn] -= 1
    pools = [rng.permutation(np.repeat(np.arange(RANKS), n)) for n in (view.unseen, recycled)]
    cards = np.concatenate(pools)
    if view.rules.endless:
        cards = rng.choice(cards, game.deck.size)

    face_down = np.flatnonzero(np.ravel(view.grids) == DOWN)
    game.deck[face_down] = cards[: face_down.size]
    game.stock[:] = cards[cards.size - game.stock.size :]
    if drawn is not None:
        hands[0] = cards[face_down.size] if drawn == DOWN else drawn
        game.deck[-game.stock.size - 1] = hands[0]
    return game
