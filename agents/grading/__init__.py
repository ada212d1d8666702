"""Grading: the margin that an agent's decisions give up, in the eyes of a judge."""

from golf_agents.grading.grades import regret_of
