"""Exact optimal play, for the rules under which Golf is small enough. See docs/solving.md."""

from golf_agents.solver.limits import is_solvable, solves_quickly
from golf_agents.solver.solving import solution_of
