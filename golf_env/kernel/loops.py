"""The entry points that deal, play and observe: loops over tables, which Python calls.

`index` lists the tables to work on. Every other array that is not table state has one row for
each entry of `index`. `hands` has the card that each table's mover holds: all that anyone knows
beyond `public`. Structs arrive as arrays of one element, which Numba takes in faster.
"""

from typing import Any

from golf_env.kernel.dealer import begin_game, deal, held_card, imagine, play, substitute_action
from golf_env.kernel.features import MOVER, observe, write_mask
from golf_env.kernel.jit import entry, inlined
from golf_env.kernel.moves import is_legal
from golf_env.kernel.scoring import round_reward, score_grid
from golf_env.kernel.state import (
    GAME_ENDED,
    NO_CARD,
    OVER,
    REFUSED,
    ROUND_ENDED,
    Array,
    Index,
    Struct,
    widen,
)


@entry
def begin_games(rules: Array, public: Array, hidden: Array, hands: Array, index: Array) -> None:
    """Start each table's next game."""
    for row in range(index.size):
        begin_game(rules[0], public[index[row]], hidden[index[row]])
        hands[index[row]] = NO_CARD


@entry
def deal_again(rules: Array, public: Array, hidden: Array, table: int) -> None:
    """Begin a table's round anew, after its deck or dealer has been set."""
    deal(rules[0], public[table], hidden[table])


@entry
def imagine_many(rules: Array, public: Array, hidden: Array, hands: Array) -> None:
    """Deal each table's hidden cards afresh. A hand that is DOWN gets a card too."""
    for table in range(public.size):
        imagine(rules[0], public[table], hidden[table], widen(hands[table]))
        hands[table] = held_card(rules[0], public[table], hidden[table])


@entry
def first_illegal(rules: Array, public: Array, index: Array, actions: Array) -> int:
    """Return the row of the first illegal action, or -1."""
    for row in range(index.size):
        if not is_legal(rules[0], public[index[row]], actions[row]):
            return row
    return -1


@entry
def substitute_illegal(
    rules: Array, public: Array, hidden: Array, index: Array, actions: Array, illegal: Array
) -> None:
    """Overwrite each illegal action with a legal one, and flag it."""
    for row in range(index.size):
        table = index[row]
        illegal[row] = not is_legal(rules[0], public[table], actions[row])
        if illegal[row]:
            actions[row] = substitute_action(rules[0], public[table], hidden[table])


@entry
def play_many(
    rules: Array,
    public: Array,
    hidden: Array,
    hands: Array,
    score_cards: Array,
    index: Array,
    actions: Array,
    reward_kind: int,
    *result: Array,
) -> None:
    """Play a legal action at each table, and report on it. A finished game stays finished."""
    for row in range(index.size):
        table = index[row]
        events = play(rules[0], public[table], hidden[table], score_cards[table], actions[row])
        hands[table] = held_card(rules[0], public[table], hidden[table])
        report(rules[0], public[table], score_cards[table], events, reward_kind, result, row)


@inlined
def report(
    rules: Struct, public: Struct, score_card: Array, events: int, kind: int, result: Any, row: int
) -> None:
    """Write a row of a `StepResult`, for a step that had these events."""
    rewards, round_scores, totals, round_ended, terminated = result
    round_ended[row], terminated[row] = events & ROUND_ENDED, events & GAME_ENDED
    for seat in range(rules.players):
        rewards[row, seat], round_scores[row, seat], totals[row, seat] = 0, 0, public.totals[seat]
    if events & ROUND_ENDED:
        scores = score_card[public.round - 1]
        for seat in range(rules.players):
            round_scores[row, seat] = scores[seat]
            rewards[row, seat] = round_reward(rules, kind, public, scores, seat)


@entry
def play_one(
    rules: Array, public: Array, hidden: Array, hands: Array, score_cards: Array, action: int
) -> tuple[int, int]:
    """Play any action at table 0. Return the events, REFUSED if it is illegal, and the mover."""
    events = REFUSED
    if is_legal(rules[0], public[0], action):
        events = play(rules[0], public[0], hidden[0], score_cards[0], action)
        hands[0] = held_card(rules[0], public[0], hidden[0])
    return events, public[0].to_move


@entry
def reward_one(rules: Array, public: Array, score_cards: Array, kind: int, seat: int) -> float:
    """Return what a seat at table 0 earned for the round that has just ended."""
    return round_reward(rules[0], kind, public[0], score_cards[0, public[0].round - 1], seat)


@entry
def observe_many(
    rules: Array, at: Array, public: Array, hands: Array, seats: Array, odds: Array, out: Array
) -> None:
    """Write what a seat at each table observes."""
    for row in range(public.size):
        seat = widen(max(public[row].to_move, 0) if seats[row] == MOVER else seats[row])
        observe(rules[0], at[0], public[row], widen(hands[row]), seat, odds[0], out[row])


@entry
def mask_many(rules: Array, public: Array, seats: Array, masks: Array) -> None:
    """Write which actions a seat at each table may take: none, off turn."""
    for row in range(public.size):
        write_mask(rules[0], public[row], seats[row], masks[row])


@entry
def show_one(
    rules: Array,
    offsets: Array,
    public: Array,
    hands: Array,
    seat: int,
    odds: Array,
    observation: Array,
    mask: Array,
) -> None:
    """Write a seat's observation and mask at table 0."""
    observe(rules[0], offsets[0], public[0], widen(hands[0]), seat, odds[0], observation)
    write_mask(rules[0], public[0], seat, mask)


@entry
def step_movers(
    rules: Array,
    offsets: Array,
    public: Array,
    hidden: Array,
    hands: Array,
    score_cards: Array,
    actions: Array,
    reward_kind: int,
    first: int,
    odds: Array,
    observations: Array,
    masks: Array,
    movers: Array,
    *result: Array,
) -> None:
    """Play each table from `first` on, restart it if it is over, and write its next decision.

    `actions` has a legal one for every table, or is empty to play nothing. Each table is finished
    before the next, while it is in the processor's cache.
    """
    game = rules[0]
    for row in range(movers.size):
        table = Index(first + row)
        position, cards = public[table], hidden[table]
        if actions.size:
            events = play(game, position, cards, score_cards[table], actions[table])
            hands[table] = held_card(game, position, cards)
            report(game, position, score_cards[table], events, reward_kind, result, row)
        if position.phase == OVER:
            begin_game(game, position, cards)
        movers[row] = seat = widen(position.to_move)
        observe(game, offsets[0], position, widen(hands[table]), seat, odds[0], observations[row])
        write_mask(game, position, seat, masks[row])


@entry
def score_one(rules: Array, grid: Array) -> int:
    """Score a face-up grid."""
    return score_grid(rules[0], grid)
