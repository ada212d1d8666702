"""The structs that hold a table, and the constants that give their numbers a meaning."""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# One element of a structured array. Compiled code reads its fields as attributes.
Struct: TypeAlias = Any

# Widens a struct's small integer, so that a function is compiled for one type only.
widen = cast(Callable[[Any], int], np.int64)
# Unsigned, an index needs no test for counting from the end, and nearby ones share an address.
Index = np.uint64

RANKS = 14
JOKER = 13
DOWN = -1
NO_CARD = -2
COLUMNS = 3

MAX_PLAYERS = 4
MAX_SLOTS = 9
MAX_DECKS = 4
MAX_JOKERS = 8
SUITS = 4
MAX_CARDS = JOKER * SUITS * MAX_DECKS + MAX_JOKERS
STOCK_DEPTH = 8  # how many cards of an endless stock lie ready

OPENING, DRAW, HOLD_STOCK, HOLD_DISCARD, FLIP, OVER = range(6)
DRAW_STOCK, TAKE_DISCARD, DISCARD_HELD, FIRST_SLOT = range(4)
DECLINE_FLIP = DISCARD_HELD  # the same action in the phase FLIP, where nothing is held
MARGIN_REWARD, SCORE_REWARD, WIN_REWARD = range(3)
NOBODY = -1

# What a step did, as bits.
ROUND_ENDED, GAME_ENDED, RESHUFFLED, REFUSED = 1, 2, 4, 8

# What every player knows. The fields that each step reads come first, to share cache lines.
PUBLIC = np.dtype(
    [
        ("totals", "i4", (MAX_PLAYERS,)),
        ("turns", "i4"),
        ("round", "i2"),  # how many rounds are finished
        ("stock_size", "i2"),
        ("pile_size", "i2"),
        ("face_down", "u2", (MAX_PLAYERS,)),  # a bit for each slot that is DOWN in `grids`
        ("phase", "i1"),
        ("to_move", "i1"),
        ("dealer", "i1"),
        ("held", "i1"),  # a taken discard's rank, DOWN for a stock card, or NO_CARD
        ("reshuffled", "?"),
        ("unseen", "i1", (RANKS,)),  # cards that have not been face up in this round
        ("recycled", "i1", (RANKS,)),  # the reshuffled stock, with a card held from it
        ("grids", "i1", (MAX_PLAYERS, MAX_SLOTS)),
        ("pile", "i1", (MAX_CARDS,)),  # the discards, bottom first
        ("last_grids", "i1", (MAX_PLAYERS, MAX_SLOTS)),
        ("last_turns", "i4"),
        ("last_out", "i1"),  # who went out in the last round; NOBODY if `max_turns` ended it
        ("fresh", "u2", (MAX_PLAYERS,)),  # a bit for each slot that a seat's latest turn showed
    ],
    align=True,
)

# What no player knows.
HIDDEN = np.dtype(
    [
        ("seed", "u8"),
        ("stream", "u8"),
        ("game", "u8"),  # counted from 1
        ("shuffle_stream", "u8"),
        ("substitute_stream", "u8"),
        # The cards as dealt, slot by slot. The stock is the last `stock_size` of the deck.
        # An endless one has `STOCK_DEPTH` cards, which move up through the upcard's place.
        ("deck", "i1", (MAX_CARDS,)),
    ],
    align=True,
)


def converted(structs: Array, kind: np.dtype[Any]) -> Array:
    """Copy unpickled structs into this release's own kind. Newer fields, which come last, are 0."""
    copy = np.zeros(structs.shape, kind)
    for name, old_name in zip(kind.names or (), structs.dtype.names or (), strict=False):
        copy[name] = structs[old_name]
    return copy
