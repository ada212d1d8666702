"""Grading: the margin that an agent's decisions give up, in the eyes of a champion."""
