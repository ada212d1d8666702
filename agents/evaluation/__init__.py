"""Matches by duplicate deals, and what can be concluded from them."""

from golf_agents.evaluation.arena import RESULTS, Job, Lineup, play_deals
from golf_agents.evaluation.command import (
    PythonObject,
    Word,
    agent_words,
    match_words,
    rule_words,
    settings_word,
)
from golf_agents.evaluation.comparison import against_words, opponents_and_rules
from golf_agents.evaluation.options import MatchOptions, Progress, check_keywords, rules_for
from golf_agents.evaluation.result import (
    Result,
    Setup,
    Target,
    bounds,
    deliver,
    plain_fields,
    source_of_rules,
    versions,
)
from golf_agents.evaluation.workers import WORKERS_NEED, open_workers, sendable
