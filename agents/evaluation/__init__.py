"""Matches by duplicate deals, and what can be concluded from them."""

from golf_agents.evaluation.arena import Job, Lineup, play_deals
from golf_agents.evaluation.options import rules_for, split_keywords
from golf_agents.evaluation.result import Result, figures, versions
