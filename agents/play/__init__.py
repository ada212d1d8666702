"""Agents at a table: asking them for moves, playing those, and measuring the luck."""

from golf_agents.play.exhibition import PERSON, Exhibition
from golf_agents.play.luck import (
    ValueFunction,
    best_value_function,
    expected_margins,
    margins,
    play_with_luck,
    value_function_name,
)
from golf_agents.play.review import (
    Analyst,
    Move,
    analyst_for,
    load_analyst,
    review_game,
    warn_of_cap,
)
from golf_agents.play.turns import gather_actions, play_actions
