"""Agents at a table: asking them for moves, playing those, and judging them."""

from golf_agents.play.exhibition import PERSON, Exhibition
from golf_agents.play.judges import (
    AnyChampion,
    Judge,
    judge_for,
    load_judge,
    margin_champion,
    required_judge,
    why_no_judge,
)
from golf_agents.play.review import Move, review_game
from golf_agents.play.turns import gather_actions, play_actions
