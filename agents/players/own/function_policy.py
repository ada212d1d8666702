"""A user's batched function of observations and masks as a policy."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from golf_agents.players.base import Agent
from golf_agents.players.own.fixed_batches import FixedBatches
from golf_agents.players.policy_agent import PolicyAgent, PolicyModel
from golf_env import Rules
from golf_env.core import OBSERVATIONS, as_actions
from golf_env.support import Array, BadType, BadValue, brief, check_type, flag, one_of, whole_number

PolicyFunction: TypeAlias = Callable[..., Any]


class FunctionModel(PolicyModel):
    """A function from observations and masks to actions, which may carry a state along."""

    gives_logits, gives_actions = False, True

    def __init__(
        self,
        function: PolicyFunction,
        name: str,
        observation: str,
        single_round: bool | None,
        first_state: Array | None,
    ) -> None:
        self.function, self.name, self.first_state = function, name, first_state
        self._observation, self._single_round = observation, single_round

    def observation(self, rules: Rules) -> str:
        """Return the kind of observation that the user named."""
        return self._observation

    def is_single_round(self, rules: Rules) -> bool | None:
        """Return what the user said, if anything."""
        return self._single_round

    def how_to_state_single_round(self) -> str:
        """Name the keyword of `from_policy`."""
        return "give from_policy single_round=True if it did, or else single_round=False"

    def forward(self, rules: Rules, observations: Array, masks: Array) -> Array:
        """Call the function once, for all tables."""
        return as_actions(self.function(observations, masks), len(masks))

    def forward_with_states(
        self, rules: Rules, observations: Array, masks: Array, states: list[Any]
    ) -> tuple[Array, list[Any]]:
        """Call the function with a row of state for each table, and check the next states."""
        before = np.stack(states)
        answer = self.function(observations, masks, before)
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise BadType(f"{self.name} must return actions and states, not {brief(answer)}")
        actions, after = as_actions(answer[0], len(masks)), np.asarray(answer[1])
        if after.shape != before.shape or not np.can_cast(after.dtype, before.dtype, "same_kind"):
            raise BadValue(
                f"{self.name} must return states as it got them, {before.dtype} of shape "
                f"{before.shape}, not {after.dtype} of shape {after.shape}"
            )
        return actions, [state.astype(before.dtype) for state in after]  # These are copies.


def from_policy(
    fn: PolicyFunction,
    observation: str = "full",
    *,
    single_round: bool | None = None,
    name: str | None = None,
    state: Any = None,
    batch_size: int | None = None,
) -> Agent:
    """Make an agent of `fn(observations, masks) -> actions`, which is always called in batches.

    Args:
        fn: Takes (N, D) float32 observations and (N, A) bool masks, and returns N integers.
        observation: The kind that `fn` was trained on.
        single_round: Whether `fn` was trained with `num_rounds=1`, so that the totals and the
            rounds left must be hidden from it. It is required for games of several rounds.
        name: How results call it. By default, the function's name.
        state: For a policy with memory, an array: the state of one seat when a game begins, or
            with `single_round` a round. `fn(observations, masks, states)` then gets a row of state
            for each table, and returns `actions, states`.
        batch_size: Always call `fn` with this many rows, some of them repeated, so that a compiled
            function meets one shape. A function that returns a JAX array gets 256 by itself.

    Set `worker_safe = True` on the result to let a match's `workers` play it.
    """
    check_type("fn", fn, Callable, "a function of observations and masks")
    if state is not None and (state := np.array(state)).dtype.kind not in "biufc":
        raise BadType(f"state must be an array of numbers, not {brief(state)}")
    if batch_size is not None:
        batch_size = whole_number("batch_size", batch_size, 1, 2**20)
    if single_round is not None:
        single_round = flag("single_round", single_round)
    observation = one_of("observation", observation, OBSERVATIONS)
    name = str(name or getattr(fn, "__name__", type(fn).__name__))
    model = FunctionModel(FixedBatches(fn, batch_size), name, observation, single_round, state)
    return PolicyAgent(model, name, seed=0)
