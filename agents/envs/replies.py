"""The former home of `fast_steps`, until its caller has moved."""

from golf_agents.envs.fast_steps import NO_ACTION as NO_ACTION
from golf_agents.envs.fast_steps import FastSteps
from golf_agents.envs.fast_steps import GymnasiumStep as GymnasiumStep

Replies = FastSteps
