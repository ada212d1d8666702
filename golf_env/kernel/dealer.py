"""All that touches hidden cards: shuffling, dealing, handing cards out, and the final reveal.

Random numbers are SplitMix64 streams, whose whole state is one word in the table's state.
"""

import numpy as np

from golf_env.kernel.deck import could_show, needs_reshuffle, recycle_discards
from golf_env.kernel.jit import compiled, inlined
from golf_env.kernel.moves import (
    begin_round,
    count_bits,
    first_out,
    legal_actions,
    move,
    nth_bit,
    score_round,
    turn_up,
)
from golf_env.kernel.state import (
    DOWN,
    DRAW_STOCK,
    FIRST_SLOT,
    GAME_ENDED,
    HOLD_STOCK,
    RANKS,
    RESHUFFLED,
    ROUND_ENDED,
    STOCK_DEPTH,
    Array,
    Struct,
    widen,
)

Word = np.uint64

# A game has a stream for each round, numbered from 0, and these two.
DEALER_STREAM, SUBSTITUTE_STREAM = 1 << 32, 2 << 32

_STRIDE = Word(0x9E3779B97F4A7C15)


@inlined
def _mix(word: Word) -> Word:
    word = (word ^ (word >> Word(30))) * Word(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> Word(27))) * Word(0x94D049BB133111EB)
    return word ^ (word >> Word(31))


@compiled
def _open_stream(hidden: Struct, number: int) -> Word:
    """Hash the seed, the table, the game and a stream's number into that stream's first state."""
    word = _mix(hidden.seed + _STRIDE)
    word = _mix((word ^ hidden.stream) + _STRIDE)
    word = _mix((word ^ hidden.game) + _STRIDE)
    return _mix((word ^ Word(number)) + _STRIDE)


@inlined
def _below(stream: Word, limit: int) -> tuple[Word, np.int64]:
    """Return the stream's next state and a draw from `range(limit)`, for a limit up to 2,048."""
    stream = stream + _STRIDE
    return stream, np.int64(((_mix(stream) >> Word(11)) * Word(limit)) >> Word(53))


@compiled
def _shuffle(stream: Word, cards: Array, start: int, stop: int) -> Word:
    """Shuffle `cards[start:stop]` in place, and return the stream's next state."""
    for last in range(stop - 1, start, -1):
        stream, offset = _below(stream, last - start + 1)
        cards[last], cards[start + offset] = cards[start + offset], cards[last]
    return stream


@compiled
def begin_game(rules: Struct, public: Struct, hidden: Struct) -> None:
    """Start the table's next game, which its seed, its number and the game's number decide."""
    hidden.game += Word(1)
    _, public.dealer = _below(_open_stream(hidden, DEALER_STREAM), rules.players)
    hidden.substitute_stream = _open_stream(hidden, SUBSTITUTE_STREAM)
    public.round = 0
    for seat in range(rules.players):
        public.totals[seat] = 0
    _shuffle_deck(rules, public, hidden)
    deal(rules, public, hidden)


@compiled
def _shuffle_deck(rules: Struct, public: Struct, hidden: Struct) -> None:
    hidden.shuffle_stream, position = _open_stream(hidden, widen(public.round)), 0
    if rules.endless:
        for place in range(rules.laid_out):
            hidden.deck[place] = _endless_card(rules, hidden)
        return
    for rank in range(RANKS):
        for _ in range(rules.copies[rank]):
            hidden.deck[position] = rank
            position += 1
    hidden.shuffle_stream = _shuffle(hidden.shuffle_stream, hidden.deck, 0, position)


@compiled
def _endless_card(rules: Struct, hidden: Struct) -> int:
    """Draw any card of the whole deck."""
    hidden.shuffle_stream, place = _below(hidden.shuffle_stream, rules.deck_size)
    rank = 0
    while place >= rules.copies[rank]:
        place, rank = place - rules.copies[rank], rank + 1
    return rank


@compiled
def _move_stock_up(rules: Struct, hidden: Struct) -> None:
    for place in range(rules.dealt, rules.dealt + STOCK_DEPTH):
        hidden.deck[place] = hidden.deck[place + 1]
    hidden.deck[rules.dealt + STOCK_DEPTH] = _endless_card(rules, hidden)


@compiled
def deal(rules: Struct, public: Struct, hidden: Struct) -> None:
    """Begin a round with the deck as it lies."""
    begin_round(rules, public, hidden.deck[rules.dealt])


@compiled
def imagine(rules: Struct, public: Struct, hidden: Struct, held: int) -> None:
    """Deal the hidden cards of a round under way afresh, for a seat that knows this `held` card."""
    hidden.substitute_stream = _open_stream(hidden, SUBSTITUTE_STREAM)
    if rules.endless:
        _shuffle_deck(rules, public, hidden)
    else:
        # The stock lies at the end, and the cards for the face-down slots come before it.
        hidden.shuffle_stream, place = _open_stream(hidden, widen(public.round)), rules.deck_size
        for pool in range(1 + public.reshuffled):
            recycled, stop = pool < public.reshuffled, place
            for rank in range(RANKS):
                in_hand = recycled and public.phase == HOLD_STOCK and rank == held
                for _ in range(could_show(rules, public, recycled, held, rank) - in_hand):
                    place -= 1
                    hidden.deck[place] = rank
            hidden.shuffle_stream = _shuffle(hidden.shuffle_stream, hidden.deck, place, stop)
        for dealt in range(rules.dealt):
            if public.grids[dealt // rules.slots, dealt % rules.slots] == DOWN:
                hidden.deck[dealt], place = hidden.deck[place], place + 1
    if public.phase == HOLD_STOCK and held != DOWN:
        hidden.deck[_last_drawn(rules, public)] = held


@inlined
def _last_drawn(rules: Struct, public: Struct) -> int:
    return widen(rules.dealt if rules.endless else rules.deck_size - public.stock_size - 1)


@inlined
def held_card(rules: Struct, public: Struct, hidden: Struct) -> int:
    """Return the card in the mover's hand, or NO_CARD."""
    drawn = hidden.deck[_last_drawn(rules, public)]
    held: int = drawn if public.phase == HOLD_STOCK else public.held
    return held


@inlined
def _dealt_to(rules: Struct, hidden: Struct, seat: int, slot: int) -> int:
    card: int = hidden.deck[seat * rules.slots + slot]
    return card


@inlined
def play(rules: Struct, public: Struct, hidden: Struct, score_card: Array, action: int) -> int:
    """Play a legal action and all that follows from it. Return the events, as bits."""
    covered = _dealt_to(rules, hidden, widen(public.to_move), max(action - FIRST_SLOT, 0))
    if move(rules, public, action, held_card(rules, public, hidden), covered):
        return _end_round(rules, public, hidden, score_card)
    if needs_reshuffle(public):
        _reshuffle(rules, public, hidden)
        return RESHUFFLED
    if rules.endless and action == DRAW_STOCK:
        _move_stock_up(rules, hidden)
    return 0


@compiled
def substitute_action(rules: Struct, public: Struct, hidden: Struct) -> int:
    """Draw a legal action uniformly, from a stream of its own so that no shuffle changes."""
    legal = legal_actions(rules, public)
    hidden.substitute_stream, choice = _below(hidden.substitute_stream, count_bits(legal))
    return nth_bit(legal, int(choice))


@compiled
def _reshuffle(rules: Struct, public: Struct, hidden: Struct) -> None:
    top = rules.deck_size - (public.pile_size - 1)
    for position in range(public.pile_size - 1):
        hidden.deck[top + position] = public.pile[position]
    hidden.shuffle_stream = _shuffle(hidden.shuffle_stream, hidden.deck, top, rules.deck_size)
    recycle_discards(public)


@compiled
def _end_round(rules: Struct, public: Struct, hidden: Struct, score_card: Array) -> int:
    public.last_turns, public.last_out = public.turns, first_out(rules, public)
    for seat in range(rules.players):
        for slot in range(rules.slots):
            if public.grids[seat, slot] == DOWN:
                turn_up(rules, public, seat, slot, _dealt_to(rules, hidden, seat, slot))
    if score_round(rules, public, score_card):
        return ROUND_ENDED | GAME_ENDED
    _shuffle_deck(rules, public, hidden)
    deal(rules, public, hidden)
    return ROUND_ENDED
