"""Grading: the margin that an agent's decisions give up, in the eyes of a champion."""

from golf_agents.grading.grades import quick_regret
from golf_agents.grading.judges import load_judge, ready_judge
