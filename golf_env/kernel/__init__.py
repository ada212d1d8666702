"""The rules of Golf as Numba functions over plain arrays. Internal: nothing here checks bounds.

This package compiles nothing from the rest of the project, so that a hash of this folder covers
all that its cached machine code was built from.
"""

from golf_env.kernel.features import MOVER
from golf_env.kernel.jit import SameTypes
from golf_env.kernel.loops import mask_many, observe_many
from golf_env.kernel.odds import ANY, MIXED, SYMBOLS
from golf_env.kernel.scoring import POINTS_PER_REWARD, margin
from golf_env.kernel.state import (
    COLUMNS,
    DRAW,
    FIRST_SLOT,
    FLIP,
    GAME_ENDED,
    HOLD_DISCARD,
    HOLD_STOCK,
    JOKER,
    MARGIN_REWARD,
    MAX_PLAYERS,
    NOBODY,
    OPENING,
    OVER,
    PUBLIC,
    RANKS,
    REFUSED,
    ROUND_ENDED,
)
from golf_env.kernel.successors import list_successors
