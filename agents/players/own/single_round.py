"""Policies that trained on single rounds, and so never saw the totals or the rounds left change.

A function or an ONNX file does not say how it was trained. That matters only if its moves depend
on those features, and trying it on some positions shows whether they do.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from golf_agents.players.built_in.bots import GreedyBot
from golf_env import Decisions, Rules
from golf_env.core import game_features
from golf_env.envs import BatchEnv
from golf_env.kernel import PUBLIC
from golf_env.support import Array, BadValue

_TABLES, _MOMENTS, _MOST_STEPS = 64, 16, 2000
# Where hiding changed 7% of a small network's moves, it changed its margin by under 0.1 a round.
_SHARE_OF_MOVES = 0.02
# For a policy that samples: draws for each position and side, and the least distance that counts.
_DRAWS, _DISTANCE, _STANDARD_ERRORS = 16, 0.002, 5

Policy = Callable[[Array, Array], Array]


def policy_inputs(decisions: Decisions, observation: str, single_round: bool | None) -> Array:
    """Return the observations. For a policy that knows only single rounds, each looks like one."""
    observations = decisions.observe(observation)
    if single_round and decisions.rules.num_rounds > 1:
        observations[:, game_features(decisions.rules, observation)] = 0
    return observations


def refuse_if_totals_matter(
    name: str, policy: Policy, rules: Rules, observation: str, how_to_say: str
) -> None:
    """Raise if a policy moves otherwise once the totals and the rounds left are hidden.

    Args:
        policy: Gives an action for each row of observations and masks.
        how_to_say: Ends the message, with the spelling of `single_round` for this policy.
    """
    if rules.num_rounds > 1 and _totals_matter(policy, _positions(rules), observation):
        raise BadValue(
            f"{name} moves otherwise when the totals and the rounds left are hidden, as they must "
            f"be if it trained with num_rounds=1; {how_to_say}"
        )


def _totals_matter(policy: Policy, positions: Decisions, observation: str) -> bool:
    shown, hidden = _moves(policy, positions, observation, 2)
    if (shown[0] == shown[1]).all() and (hidden[0] == hidden[1]).all():
        return bool((shown[0] != hidden[0]).mean() > _SHARE_OF_MOVES)
    # It samples, or has a state. Do moves differ more between the two sides than within each?
    shown, hidden = _moves(policy, positions, observation, _DRAWS)
    pairs = _DRAWS * (_DRAWS - 1)
    within = (_differing(shown, shown) + _differing(hidden, hidden)) / (2 * pairs)
    distances = _differing(shown, hidden) / _DRAWS**2 - within
    doubt = _STANDARD_ERRORS * distances.std() / np.sqrt(distances.size)
    return bool(distances.mean() > max(doubt, _DISTANCE))


def _moves(policy: Policy, positions: Decisions, observation: str, draws: int) -> list[Array]:
    """Return (draws, positions) actions with the totals shown, and as many with them hidden.

    Each position gets the two in an order of its own, so that a policy which changes from call to
    call does not seem to depend on them.
    """
    shown, hidden = (policy_inputs(positions, observation, hide) for hide in (False, True))
    in_order = np.arange(2 * draws)[:, None].repeat(len(positions), axis=1)
    places = np.random.default_rng(0).permuted(in_order, axis=0)
    actions = np.empty_like(places)
    for place in places:
        seen = np.where((place < draws)[:, None], shown, hidden)
        actions[place, np.arange(len(positions))] = policy(seen, positions.action_masks())
    return np.split(actions, 2)


def _differing(some: Array, others: Array) -> Array:
    """Count, for each position, the pairs of one action from each array that differ."""
    return np.asarray((some[:, None] != others[None]).sum(axis=(0, 1)))


@lru_cache(maxsize=16)
def _positions(rules: Rules) -> Decisions:
    """Return positions from all stages of games that `greedy` plays against itself."""
    batch, greedy = BatchEnv(_TABLES, 0, rules=rules, copy=False), GreedyBot(0)
    batch.reset()
    moments: list[Decisions] = []
    while len(moments) < _MOST_STEPS:
        moments.append(batch.decisions())
        if batch.step(greedy.choose(moments[-1])).terminated.any():
            break
    kept = [moments[n] for n in np.linspace(0, len(moments), _MOMENTS + 2, dtype=int)[1:-1]]
    public = np.concatenate([moment.public for moment in kept], dtype=PUBLIC)
    return Decisions(rules, public, np.concatenate([moment.hands for moment in kept]))
