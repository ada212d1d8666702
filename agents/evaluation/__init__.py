"""Matches by duplicate deals, and what can be concluded from them."""

from golf_agents.evaluation.arena import Job, Lineup, play_deals
from golf_agents.evaluation.options import Options, Progress, rules_for
from golf_agents.evaluation.result import Result, figures, versions
