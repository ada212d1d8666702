"""All that touches hidden cards: shuffling, dealing, handing cards out, and the final reveal."""

from golf_env.kernel.chance import (
    DEALER_STREAM,
    SUBSTITUTE_STREAM,
    Word,
    below,
    open_stream,
    shuffle,
)
from golf_env.kernel.jit import compiled, inlined
from golf_env.kernel.lanes import count_bits, store, zeros
from golf_env.kernel.moves import (
    begin_round,
    first_out,
    left_of,
    legal_actions,
    move,
    nth_bit,
    recycle_discards,
    turn_up,
)
from golf_env.kernel.scoring import score_grid
from golf_env.kernel.state import (
    DOWN,
    DRAW,
    FIRST_SLOT,
    GAME_ENDED,
    HOLD_STOCK,
    MAX_COPIES,
    NOBODY,
    OVER,
    RANKS,
    RESHUFFLED,
    ROUND_ENDED,
    Array,
    Struct,
)


@compiled
def begin_game(rules: Struct, public: Struct, hidden: Struct) -> None:
    """Start the table's next game, which its seed, its number and the game's number decide."""
    hidden.game += Word(1)
    _, public.dealer = below(open_stream(hidden, DEALER_STREAM), rules.players)
    hidden.substitute_stream = open_stream(hidden, SUBSTITUTE_STREAM)
    public.round = 0
    for seat in range(rules.players):
        public.totals[seat] = 0
    _shuffle_deck(rules, public, hidden)
    deal(rules, public, hidden)


@compiled
def _shuffle_deck(rules: Struct, public: Struct, hidden: Struct) -> None:
    position = 0
    for rank in range(RANKS):
        store(hidden.deck, position, zeros(hidden.deck, MAX_COPIES) + rank, rules.copies[rank])
        position += rules.copies[rank]
    hidden.shuffle_stream = shuffle(open_stream(hidden, public.round), hidden.deck, 0, position)


@compiled
def deal(rules: Struct, public: Struct, hidden: Struct) -> None:
    """Begin a round with the deck as it lies."""
    begin_round(rules, public, hidden.deck[rules.players * rules.slots])


@inlined
def held_card(rules: Struct, public: Struct, hidden: Struct) -> int:
    """Return the card in the mover's hand, or NO_CARD."""
    drawn = hidden.deck[rules.deck_size - public.stock_size - 1]
    held: int = drawn if public.phase == HOLD_STOCK else public.held
    return held


@inlined
def play(rules: Struct, public: Struct, hidden: Struct, score_card: Array, action: int) -> int:
    """Play a legal action and all that follows from it. Return the events, as bits."""
    position = public.to_move * rules.slots + max(action - FIRST_SLOT, 0)
    if move(rules, public, action, held_card(rules, public, hidden), hidden.deck[position]):
        return _end_round(rules, public, hidden, score_card)
    if public.stock_size == 0 and public.phase == DRAW:
        _reshuffle(rules, public, hidden)
        return RESHUFFLED
    return 0


@compiled
def substitute_action(rules: Struct, public: Struct, hidden: Struct) -> int:
    """Draw a legal action uniformly, from a stream of its own so that no shuffle changes."""
    legal = legal_actions(rules, public)
    hidden.substitute_stream, choice = below(hidden.substitute_stream, count_bits(legal))
    return nth_bit(legal, int(choice))


@compiled
def _reshuffle(rules: Struct, public: Struct, hidden: Struct) -> None:
    top = rules.deck_size - (public.pile_size - 1)
    for position in range(public.pile_size - 1):
        hidden.deck[top + position] = public.pile[position]
    hidden.shuffle_stream = shuffle(hidden.shuffle_stream, hidden.deck, top, rules.deck_size)
    recycle_discards(public)


@compiled
def _end_round(rules: Struct, public: Struct, hidden: Struct, score_card: Array) -> int:
    public.last_turns, public.last_out = public.turns, first_out(rules, public)
    for seat in range(rules.players):
        for slot in range(rules.slots):
            if public.grids[seat, slot] == DOWN:
                turn_up(public, seat, slot, hidden.deck[seat * rules.slots + slot])
            public.last_grids[seat, slot] = public.grids[seat, slot]
        score_card[public.round, seat] = score_grid(rules, public.grids[seat])
        public.totals[seat] += score_card[public.round, seat]
    public.round += 1
    if public.round == rules.rounds:
        public.phase, public.to_move = OVER, NOBODY
        return ROUND_ENDED | GAME_ENDED
    public.dealer = left_of(rules, public.dealer)
    _shuffle_deck(rules, public, hidden)
    deal(rules, public, hidden)
    return ROUND_ENDED
