"""A learner's action and the greedy bot's replies, in one compiled call.

These loops stand in for the environment, and so they hold the hidden cards. The bot is given the
public state and its held card, as everywhere.
"""

from typing import Any

import numpy as np

from golf_agents.compiled.bots import greedy_action
from golf_env.kernel.dealer import held_card, play
from golf_env.kernel.estimates import estimate, play_for_luck
from golf_env.kernel.features import observe, write_mask
from golf_env.kernel.jit import compiled, entry
from golf_env.kernel.moves import is_legal
from golf_env.kernel.scoring import POINTS_PER_REWARD, round_reward
from golf_env.kernel.state import GAME_ENDED, NOBODY, REFUSED, ROUND_ENDED, Array, Struct, widen

NO_ACTION = -1  # for a game that has just begun: the bots only play up to the learner's turn


@compiled
def _waits(public: Struct, seat: int) -> bool:
    return bool(public.to_move != seat and public.to_move != NOBODY)


@compiled
def _play_until_turn(
    rules: Struct,
    public: Struct,
    hidden: Struct,
    score_card: Array,
    seat: int,
    action: int,
    greedy: bool,
    reward_kind: int,
    odds: Struct,
    scratch: Any,
    round_scores: Array,
) -> tuple[int, float, int]:
    """Play a legal action and any `greedy` replies. Return the events, reward and moves made.

    Given a `luck_scratch` and not `None`, it takes the luck of each move out of the reward.
    """
    all_events, reward, played = 0, 0.0, 0
    while action != NO_ACTION or (greedy and _waits(public, seat)):
        held = widen(held_card(rules, public, hidden))
        if action == NO_ACTION:
            action = greedy_action(rules, public, held, odds)
        if scratch is None:
            events = play(rules, public, hidden, score_card, action)
        else:
            work, chances, values, luck = scratch
            estimate(rules, public, held, action, work, chances, values)
            events = play_for_luck(rules, public, hidden, score_card, action, chances, values, luck)
            reward -= luck[seat] / POINTS_PER_REWARD
        all_events, played, action = all_events | events, played + 1, NO_ACTION
        # The learner has a decision in every round, so no table ends two rounds in one step.
        if events & ROUND_ENDED:
            scores = score_card[public.round - 1]
            reward += np.float32(round_reward(rules, reward_kind, public, scores, seat)).item()
            for other in range(rules.players):
                round_scores[other] = scores[other]
    return all_events, reward, played


@entry
def reply_many(
    rules: Array,
    public: Array,
    hidden: Array,
    hands: Array,
    score_cards: Array,
    seats: Array,
    index: Array,
    actions: Array,
    reward_kind: int,
    odds: Array,
    scratch: Any,
    played: Array,
    rewards: Array,
    terminated: Array,
    round_ended: Array,
    round_scores: Array,
    totals: Array,
) -> None:
    """Step each table in `index`. The last five arrays are by table, and get what the step did."""
    game, kind = rules[0], reward_kind
    for row in range(index.size):
        table = index[row]
        position, cards, scores = public[table], hidden[table], round_scores[table]
        score_card, seat, action = score_cards[table], seats[table], actions[row]
        events, reward, played[row] = _play_until_turn(
            game, position, cards, score_card, seat, action, True, kind, odds[0], scratch, scores
        )
        hands[table] = held_card(game, position, cards)
        if action != NO_ACTION:  # Luck before its first action is not the learner's.
            rewards[table] = reward
        if events & ROUND_ENDED:
            round_ended[table], terminated[table] = True, events & GAME_ENDED
            for other in range(game.players):
                totals[table, other] = position.totals[other]


@entry
def reply_one(
    rules: Array,
    public: Array,
    hidden: Array,
    hands: Array,
    score_cards: Array,
    offsets: Array,
    seat: int,
    greedy: bool,
    reward_kind: int,
    odds: Array,
    scratch: Any,
    observation: Array,
    mask: Array,
    scores: Array,
    totals: Array,
    action: int,
) -> tuple[int, float, bool]:
    """Step table 0, and write all that the learner is shown.

    Return the events, the reward, and whether an opponent is to move. An illegal action changes
    nothing, and its one event is REFUSED.
    """
    game, position, cards = rules[0], public[0], hidden[0]
    if action != NO_ACTION and not is_legal(game, position, action):
        return REFUSED, 0.0, False
    score_card, kind = score_cards[0], reward_kind
    events, reward, _ = _play_until_turn(
        game, position, cards, score_card, seat, action, greedy, kind, odds[0], scratch, scores
    )
    hands[0] = hand = widen(held_card(game, position, cards))
    observe(game, offsets[0], position, hand, seat, odds[0], observation)
    write_mask(game, position, seat, mask)
    for other in range(game.players):
        totals[other] = position.totals[other]
    return events, reward, _waits(position, seat)
