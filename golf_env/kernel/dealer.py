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
from golf_env.kernel.moves import (
    begin_round,
    count_bits,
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
    NOBODY,
    OVER,
    RANKS,
    RESHUFFLED,
    ROUND_ENDED,
    Array,
    Struct,
)


@compiled
def begin_game(rules: Struct, table: Struct, hidden: Struct) -> None:
    """Start the table's next game, which its seed, its number and the game's number decide."""
    hidden.game += Word(1)
    _, table.dealer = below(open_stream(hidden, DEALER_STREAM), rules.players)
    hidden.substitute_stream = open_stream(hidden, SUBSTITUTE_STREAM)
    table.round = 0
    for seat in range(rules.players):
        table.totals[seat] = 0
    _shuffle_deck(rules, table, hidden)
    deal(rules, table, hidden)


@compiled
def _shuffle_deck(rules: Struct, table: Struct, hidden: Struct) -> None:
    position = 0
    for rank in range(RANKS):
        for _ in range(rules.copies[rank]):
            hidden.deck[position] = rank
            position += 1
    hidden.shuffle_stream = shuffle(open_stream(hidden, table.round), hidden.deck, 0, position)


@compiled
def deal(rules: Struct, table: Struct, hidden: Struct) -> None:
    """Begin a round with the deck as it lies."""
    begin_round(rules, table, hidden.deck[rules.players * rules.slots])


@inlined
def held_card(rules: Struct, table: Struct, hidden: Struct) -> int:
    """Return the card in the mover's hand, or NO_CARD."""
    drawn = hidden.deck[rules.deck_size - table.stock_size - 1]
    held: int = drawn if table.phase == HOLD_STOCK else table.held
    return held


@inlined
def play(rules: Struct, table: Struct, hidden: Struct, score_card: Array, action: int) -> int:
    """Play a legal action and all that follows from it. Return the events, as bits."""
    position = table.to_move * rules.slots + max(action - FIRST_SLOT, 0)
    if move(rules, table, action, held_card(rules, table, hidden), hidden.deck[position]):
        return _end_round(rules, table, hidden, score_card)
    if table.stock_size == 0 and table.phase == DRAW:
        _reshuffle(rules, table, hidden)
        return RESHUFFLED
    return 0


@compiled
def substitute_action(rules: Struct, table: Struct, hidden: Struct) -> int:
    """Draw a legal action uniformly, from a stream of its own so that no shuffle changes."""
    legal = legal_actions(rules, table)
    hidden.substitute_stream, choice = below(hidden.substitute_stream, count_bits(legal))
    return nth_bit(legal, int(choice))


@compiled
def _reshuffle(rules: Struct, table: Struct, hidden: Struct) -> None:
    top = rules.deck_size - (table.pile_size - 1)
    for position in range(table.pile_size - 1):
        hidden.deck[top + position] = table.pile[position]
    hidden.shuffle_stream = shuffle(hidden.shuffle_stream, hidden.deck, top, rules.deck_size)
    recycle_discards(table)


@compiled
def _end_round(rules: Struct, table: Struct, hidden: Struct, score_card: Array) -> int:
    table.last_turns, table.last_out = table.turns, first_out(rules, table)
    for seat in range(rules.players):
        for slot in range(rules.slots):
            if table.grids[seat, slot] == DOWN:
                turn_up(table, seat, slot, hidden.deck[seat * rules.slots + slot])
            table.last_grids[seat, slot] = table.grids[seat, slot]
        score_card[table.round, seat] = score_grid(rules, table.grids[seat])
        table.totals[seat] += score_card[table.round, seat]
    table.round += 1
    if table.round == rules.rounds:
        table.phase, table.to_move = OVER, NOBODY
        return ROUND_ENDED | GAME_ENDED
    table.dealer = left_of(rules, table.dealer)
    _shuffle_deck(rules, table, hidden)
    deal(rules, table, hidden)
    return ROUND_ENDED
