"""Makes agents of users' objects, policy functions and language models."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from golf_agents.players.base import Agent, CheckedAgent
from golf_agents.players.memory import RememberingAgent, generators_in
from golf_env import Decisions, Rules, View, parse_reply, prompt
from golf_env.core import OBSERVATIONS, as_action, as_actions, game_features
from golf_env.support import Array, BadType, BadValue, brief, check_type, failing_as, flag, one_of

PolicyFunction: TypeAlias = Callable[..., Any]


class ViewAgent(RememberingAgent):
    """Any object with `act(view) -> int`, asked about one table at a time.

    One that says `remembers = True` is copied afresh for each seat of each game.
    """

    def __init__(self, player: Any, name: str) -> None:
        super().__init__(0)
        self.player, self.name = player, name
        self.remembers = flag(f"{name}.remembers", getattr(player, "remembers", False))
        if isinstance(player, Agent):
            self.rules, self.sha256 = player.rules, player.sha256
        problem = f"{name} remembers, so each game needs a copy of it, but copy.deepcopy failed:"
        with failing_as(problem, "; give it a __deepcopy__ method"):
            self._generators = generators_in(player) if self.remembers else []

    def check(self, rules: Rules) -> None:
        """Let a player that is an `Agent` refuse the rules."""
        if isinstance(self.player, Agent):
            self.player.check(rules)

    def seeded(self, seed: int) -> Self:
        """Return a twin, around the twin of a player that is an `Agent`."""
        if isinstance(self.player, Agent):
            return type(self)(self.player.seeded(seed), self.name)
        return super().seeded(seed)

    def act(self, view: View) -> int:
        """Ask the user's object."""
        return super().act(view) if self.remembers else as_action(self.player.act(view))

    def _choose(self, decisions: Decisions) -> Array:
        """Ask the user's object about each table in turn."""
        players = [self.player] * len(decisions)
        if self.remembers:
            self._keep(decisions, players := self._recall(decisions, self._copy))
        actions = np.empty(len(decisions), np.int64)
        for row, player in enumerate(players):
            try:
                actions[row] = as_action(player.act(decisions.view(row)))
            except (Exception, SystemExit) as error:
                error.__dict__["golf_row"] = row  # so that the failure's report finds the table
                raise
        return actions

    def _copy(self) -> Any:
        return copy.deepcopy(self.player, {id(shared): shared for shared in self._generators})


class FunctionAgent(RememberingAgent):
    """A function from observations and masks to actions, which may carry a state along."""

    state: Array | None = None

    def __init__(
        self,
        policy: PolicyFunction,
        observation: str,
        single_round: bool,
        name: str,
        state: Array | None = None,
    ) -> None:
        super().__init__(0)
        self.policy, self.name = policy, name
        self.observation, self.single_round = observation, single_round
        self.state, self.remembers = state, state is not None

    def _choose(self, decisions: Decisions) -> Array:
        """Call the function once, for all tables."""
        observations = policy_inputs(decisions, self.observation, self.single_round)
        if not self.remembers:
            return as_actions(self.policy(observations, decisions.action_masks()), len(decisions))
        before = np.stack(self._recall(decisions, lambda: self.state, self.single_round))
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


class TextAgent(CheckedAgent):
    """A function from prompts to replies.

    Attributes:
        replies: How many it has given since it was seeded, and how many had no legal move.
    """

    def __init__(self, answer: Callable[[list[str]], Any], name: str) -> None:
        super().__init__(0)
        self.answer, self.name, self.replies = answer, name, (0, 0)

    def seeded(self, seed: int) -> Self:
        """Return a twin that has not replied yet."""
        twin = super().seeded(seed)
        twin.replies = 0, 0
        return twin

    def _choose(self, decisions: Decisions) -> Array:
        """Ask for all replies at once. Where one has no legal move, play a random one."""
        views = [decisions.view(row) for row in range(len(decisions))]
        replies = self.answer([prompt(view) for view in views])
        listed = isinstance(replies, Sequence | np.ndarray) and not isinstance(replies, str)
        if not listed or len(replies) != len(views) or not all(isinstance(x, str) for x in replies):
            raise BadValue(
                f"{self.name} must return a list of {len(views)} strings, one for each prompt, "
                f"but returned {f'{len(replies)}: ' if listed else ''}{brief(replies)}"
            )
        moves = list(map(parse_reply, replies, views))
        self.replies = self.replies[0] + len(moves), self.replies[1] + moves.count(None)
        pairs = zip(moves, views, strict=True)
        return np.array([self.rng.choice(v.legal_actions) if x is None else x for x, v in pairs])


def from_text(fn: Callable[[list[str]], Sequence[str]], *, name: str | None = None) -> Agent:
    """Make an agent of `fn(prompts) -> replies`, which gets and returns a list of strings.

    For a reply with no legal move a random one is played, and results give the `illegal_rate`.
    `name` is how they call it; by default, the function's name.
    """
    check_type("fn", fn, Callable, "a function from prompts to replies")
    return TextAgent(fn, str(name or getattr(fn, "__name__", type(fn).__name__)))


def policy_inputs(decisions: Decisions, observation: str, single_round: bool) -> Array:
    """Return the observations. For a policy that knows only single rounds, each looks like one."""
    observations = decisions.observe(observation)
    if single_round and decisions.rules.num_rounds > 1:
        observations[:, game_features(decisions.rules, observation)] = 0
    return observations


def from_policy(
    fn: PolicyFunction,
    observation: str = "full",
    *,
    single_round: bool = False,
    name: str | None = None,
    state: Any = None,
) -> Agent:
    """Make an agent of `fn(observations, masks) -> actions`, which is always called in batches.

    Args:
        fn: Takes (N, D) float32 observations and (N, A) bool masks, and returns N integers.
        observation: The kind that `fn` was trained on.
        single_round: `fn` was trained with `num_rounds=1`: hide the totals and the rounds left.
        name: How results call it. By default, the function's name.
        state: For a policy with memory, an array: the state of one seat when a game begins, or
            with `single_round` a round. `fn(observations, masks, states)` then gets a row of state
            for each table, and returns `actions, states`.
    """
    check_type("fn", fn, Callable, "a function of observations and masks")
    if state is not None and (state := np.array(state)).dtype.kind not in "biufc":
        raise BadType(f"state must be an array of numbers, not {brief(state)}")
    return FunctionAgent(
        fn,
        one_of("observation", observation, OBSERVATIONS),
        flag("single_round", single_round),
        str(name or getattr(fn, "__name__", type(fn).__name__)),
        state,
    )
