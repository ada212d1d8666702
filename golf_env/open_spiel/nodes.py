"""The kernel's moves as a game tree, in which chance names each card at the moment it is seen.

There is no deck, so a search that is handed a node has nothing to peek at.
"""

from golf_env.kernel.jit import compiled, entry
from golf_env.kernel.moves import (
    begin_round,
    left_of,
    legal_actions,
    move,
    nth_bit,
    recycle_discards,
    turn_up,
    turns_up_a_card,
)
from golf_env.kernel.odds import drawable, privately_seen
from golf_env.kernel.scoring import round_reward, score_grid
from golf_env.kernel.state import (
    DRAW,
    HOLD_STOCK,
    NO_CARD,
    NOBODY,
    OVER,
    RANKS,
    Array,
    Struct,
    widen,
)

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
        turn_up(table, seat, nth_bit(widen(table.face_down[seat]), 0), choice)
    elif kind == DECISION and turns_up_a_card(table, choice):
        kind = UNCOVER
    else:
        action = pending if kind == UNCOVER else choice
        kind = _play(game, table, action, hand, choice)
        hand = widen(table.held)
    if kind == REVEAL and _first_with_a_card_down(game, table) == NOBODY:
        kind, hand = _score_round(game, table, score_cards[0]), NO_CARD
    return kind, hand, widen(table.to_move), widen(legal_actions(game, table))


@entry
def count_cards(public: Array, kind: int, hand: int, counts: Array) -> None:
    """Write how many cards of each rank the card at a STOCK, UNCOVER or REVEAL node could be."""
    table = public[0]
    for rank in range(RANKS):
        if kind == STOCK:
            counts[rank] = drawable(table, rank)
        else:
            counts[rank] = table.unseen[rank] - (rank == privately_seen(table, hand))


@entry
def game_reward(rules: Array, public: Array, reward_kind: int, seat: int) -> float:
    """Return the sum of a seat's rewards in a finished game, which its totals decide."""
    return round_reward(rules[0], reward_kind, public[0], public[0].totals, seat)


@compiled
def _play(rules: Struct, public: Struct, action: int, hand: int, uncovered: int) -> int:
    if move(rules, public, action, hand, uncovered):
        return REVEAL
    if public.stock_size == 0 and public.phase == DRAW:
        recycle_discards(public)
    return STOCK if public.phase == HOLD_STOCK else DECISION


@compiled
def _first_with_a_card_down(rules: Struct, public: Struct) -> int:
    for seat in range(rules.players):
        if public.face_down[seat]:
            return seat
    return NOBODY


@compiled
def _score_round(rules: Struct, public: Struct, score_card: Array) -> int:
    for seat in range(rules.players):
        for slot in range(rules.slots):
            public.last_grids[seat, slot] = public.grids[seat, slot]
        score_card[public.round, seat] = score_grid(rules, public.grids[seat])
        public.totals[seat] += score_card[public.round, seat]
    public.round += 1
    if public.round == rules.rounds:
        public.phase, public.to_move = OVER, NOBODY
        return TERMINAL
    public.dealer = left_of(rules, public.dealer)
    return UPCARD
