"""A user's batched policy function as an agent."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from golf_agents.players.base import Agent
from golf_agents.players.memory import RememberingAgent
from golf_agents.players.own.fixed_batches import FixedBatches
from golf_agents.players.own.single_round import policy_inputs, refuse_if_totals_matter
from golf_env import Decisions, Rules
from golf_env.core import OBSERVATIONS, as_actions
from golf_env.support import Array, BadType, BadValue, brief, check_type, flag, one_of, whole_number

PolicyFunction: TypeAlias = Callable[..., Any]


class _TrialFailed(Exception):
    """A function gave no actions for the trial positions."""


class FunctionAgent(RememberingAgent):
    """A function from observations and masks to actions, which may carry a state along."""

    state: Array | None = None

    def __init__(
        self,
        policy: PolicyFunction,
        observation: str,
        single_round: bool | None,
        name: str,
        state: Array | None = None,
    ) -> None:
        super().__init__(0)
        self.policy, self.name = policy, name
        self.observation, self.single_round = observation, single_round
        self.state, self.remembers = state, state is not None
        self._tried: set[Rules] = set()

    def check_before_play(self, rules: Rules) -> None:
        """Raise if it matters whether the function trained on single rounds, unless told."""
        if self.single_round is not None or rules in self._tried:
            return
        how = "give from_policy single_round=True if it did, or else single_round=False"
        with suppress(_TrialFailed):  # It fails in play too, where the error can show the game.
            refuse_if_totals_matter(self.name, self._first_moves, rules, self.observation, how)
        self._tried.add(rules)

    def _first_moves(self, observations: Array, masks: Array) -> Array:
        """Return the actions of seats that remember nothing yet."""
        try:
            if self.state is None:
                return as_actions(self.policy(observations, masks), len(masks))
            states = np.stack([self.state] * len(masks))
            return as_actions(self.policy(observations, masks, states)[0], len(masks))
        except (Exception, SystemExit) as error:
            raise _TrialFailed from error

    def _choose(self, decisions: Decisions) -> Array:
        """Call the function once, for all tables."""
        observations = policy_inputs(decisions, self.observation, self.single_round)
        if not self.remembers:
            return as_actions(self.policy(observations, decisions.action_masks()), len(decisions))
        before = np.stack(self._recall(decisions, lambda: self.state, bool(self.single_round)))
        answer = self.policy(observations, decisions.action_masks(), before)
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise BadType(f"{self.name} must return actions and states, not {brief(answer)}")
        actions, states = as_actions(answer[0], len(decisions)), np.asarray(answer[1])
        if states.shape != before.shape or not np.can_cast(states.dtype, before.dtype, "same_kind"):
            raise BadValue(
                f"{self.name} must return states as it got them, {before.dtype} of shape "
                f"{before.shape}, not {states.dtype} of shape {states.shape}"
            )
        self._keep(decisions, [state.astype(before.dtype) for state in states])  # These are copies.
        return actions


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
        single_round: `fn` was trained with `num_rounds=1`: hide the totals and the rounds left.
            Unless this is given, `fn` is called on 1,024 trial positions before games of several
            rounds, 4 times or 36 if it samples, and is refused if hiding them changes its moves.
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
    return FunctionAgent(
        FixedBatches(fn, batch_size),
        one_of("observation", observation, OBSERVATIONS),
        None if single_round is None else flag("single_round", single_round),
        str(name or getattr(fn, "__name__", type(fn).__name__)),
        state,
    )
