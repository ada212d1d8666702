"""Agents at a table: asking them for moves, playing those, and judging them."""

from golf_agents.play.costs import RatedMove, measure_of, rate_moves
from golf_agents.play.exhibition import Exhibition
from golf_agents.play.judges import NoJudge, choose_judge, luck_values
from golf_agents.play.review import Move, review_game
from golf_agents.play.turns import gather_actions, play_actions
from golf_agents.players.built_in.judge import Judge
