"""Makes agents of users' objects and policy functions."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from golf_agents.players.base import Agent, CheckedAgent
from golf_env import Decisions, View
from golf_env.core import OBSERVATIONS, as_action, as_actions, game_features
from golf_env.support import Array, brief, flag, one_of

PolicyFunction: TypeAlias = Callable[[Array, Array], Any]


class ViewAgent(CheckedAgent):
    """Any object with `act(view) -> int`, asked about one table at a time."""

    def __init__(self, player: Any, name: str) -> None:
        super().__init__(0)
        self.player, self.name = player, name

    def act(self, view: View) -> int:
        """Ask the user's object."""
        return as_action(self.player.act(view))

    def _choose(self, decisions: Decisions) -> Array:
        """Ask the user's object about each table in turn."""
        actions = np.empty(len(decisions), np.int64)
        for row in range(len(decisions)):
            try:
                actions[row] = self.act(decisions.view(row))
            except (Exception, SystemExit) as error:
                error.__dict__["golf_row"] = row  # so that the failure's report finds the table
                raise
        return actions


class FunctionAgent(CheckedAgent):
    """A function from observations and masks to actions."""

    def __init__(self, policy: PolicyFunction, observation: str, single_round: bool, name: str):
        super().__init__(0)
        self.policy, self.name = policy, name
        self.observation, self.single_round = observation, single_round

    def _choose(self, decisions: Decisions) -> Array:
        """Call the function once, for all tables."""
        observations = policy_inputs(decisions, self.observation, self.single_round)
        return as_actions(self.policy(observations, decisions.action_masks()), len(decisions))


def policy_inputs(decisions: Decisions, observation: str, single_round: bool) -> Array:
    """Return the observations. For a policy that knows only single rounds, each looks like one."""
    observations = decisions.observe(observation)
    if single_round and decisions.rules.num_rounds > 1:
        observations[:, game_features(decisions.rules)] = 0
    return observations


def from_policy(
    fn: PolicyFunction,
    observation: str = "full",
    *,
    single_round: bool = False,
    name: str | None = None,
) -> Agent:
    """Make an agent of `fn(observations, masks) -> actions`, which is always called in batches.

    Args:
        fn: Takes (N, D) float32 observations and (N, A) bool masks, and returns N integers.
        observation: The kind that `fn` was trained on.
        single_round: `fn` was trained with `num_rounds=1`: hide the totals and the rounds left.
        name: How results call it. By default, the function's name.
    """
    if not callable(fn):
        raise TypeError(f"fn must be a function of observations and masks, not {brief(fn)}")
    return FunctionAgent(
        fn,
        one_of("observation", observation, OBSERVATIONS),
        flag("single_round", single_round),
        str(name or getattr(fn, "__name__", type(fn).__name__)),
    )
