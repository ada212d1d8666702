"""Games in play: the arrays of many tables, and the public side of them that agents get."""

from golf_env.engine.game import Game
from golf_env.engine.tables import MAX_TABLES, StepResult, Tables, require_capacity
