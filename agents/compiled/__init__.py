"""The agents' Numba code. It imports only the kernel, and is given no hidden cards."""

from golf_agents.compiled.afterstates import most_features
from golf_agents.compiled.values import POINTS_PER_OUTPUT, SCORE, USUAL_VARIANCE, VALUE_SIZE
