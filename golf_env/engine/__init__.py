"""Games in play: the arrays of many tables, and the public side of them that agents get."""

from golf_env.engine.decisions import Origin
from golf_env.engine.game import Game
from golf_env.engine.luck import (
    ValueFunction,
    expected_margins,
    luck_scratch,
    margins,
    play_with_luck,
    successor_buffers,
)
from golf_env.engine.tables import MAX_TABLES, StepResult, Tables
