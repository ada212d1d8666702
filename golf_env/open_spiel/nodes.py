"""The kernel's moves as a game tree, in which chance names each card at the moment it is seen.

There is no deck, so a search that is handed a node has nothing to peek at.
"""

from golf_env.kernel.deck import could_show
from golf_env.kernel.jit import compiled, entry
from golf_env.kernel.moves import (
    begin_round,
    legal_actions,
    nth_bit,
    score_round,
    turn_up,
    turns_up_a_card,
)
from golf_env.kernel.scoring import round_reward
from golf_env.kernel.state import HOLD_STOCK, NO_CARD, NOBODY, RANKS, Array, Struct, widen
from golf_env.kernel.successors import move_openly

# At all kinds of node but the first two, chance moves. UNCOVER is a flip or a blind replacement.
DECISION, TERMINAL, DEALER, UPCARD, STOCK, UNCOVER, REVEAL = range(7)


@entry
def advance(
    rules: Array, public: Array, score_cards: Array, kind: int, hand: int, pending: int, choice: int
) -> tuple[int, int, int, int]:
    """Follow a legal choice. Return the next node's kind, held card, mover and legal actions.

    `pending` is the choice before this one: at UNCOVER, the action that waits for its card.
    """
    game, table = rules[0], public[0]
    if kind == DEALER:
        table.dealer, kind = choice, UPCARD
    elif kind == UPCARD:
        begin_round(game, table, choice)
        kind = DECISION
    elif kind == STOCK:
        hand, kind = choice, DECISION
    elif kind == REVEAL:
        seat = _first_with_a_card_down(game, table)
        turn_up(game, table, seat, nth_bit(widen(table.face_down[seat]), 0), choice)
    elif kind == DECISION and turns_up_a_card(table, choice):
        kind = UNCOVER
    else:
        ended = move_openly(game, table, pending if kind == UNCOVER else choice, hand, choice)
        kind = REVEAL if ended else STOCK if table.phase == HOLD_STOCK else DECISION
        hand = widen(table.held)
    if kind == REVEAL and _first_with_a_card_down(game, table) == NOBODY:
        kind, hand = TERMINAL if score_round(game, table, score_cards[0]) else UPCARD, NO_CARD
    return kind, hand, widen(table.to_move), widen(legal_actions(game, table))


@entry
def count_cards(rules: Array, public: Array, kind: int, hand: int, counts: Array) -> None:
    """Write how many cards of each rank the card at a STOCK, UNCOVER or REVEAL node could be."""
    for rank in range(RANKS):
        counts[rank] = could_show(rules[0], public[0], kind == STOCK, hand, rank)


@entry
def game_reward(rules: Array, public: Array, reward_kind: int, seat: int) -> float:
    """Return the sum of a seat's rewards in a finished game, which its totals decide."""
    return round_reward(rules[0], reward_kind, public[0], public[0].totals, seat)


@compiled
def _first_with_a_card_down(rules: Struct, public: Struct) -> int:
    for seat in range(rules.players):
        if public.face_down[seat]:
            return seat
    return NOBODY
