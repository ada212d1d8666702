"""What one seat knows, as plain immutable values."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache
from typing import Any, TypeAlias

from golf_env.core.rules import Rules
from golf_env.kernel import state
from golf_env.kernel.state import DOWN, NO_CARD, RANKS, Struct
from golf_env.support import Array

Grids: TypeAlias = tuple[tuple[int, ...], ...]


class Phase(IntEnum):
    """The kind of decision that the mover faces."""

    OPENING = state.OPENING
    DRAW = state.DRAW
    HOLD_STOCK = state.HOLD_STOCK
    HOLD_DISCARD = state.HOLD_DISCARD
    FLIP = state.FLIP
    OVER = state.OVER


class _Placed:
    """Lets a view carry the key of its game to an agent with memory.

    The key is no part of what the seat knows: `vars`, comparisons and pickles leave it out.
    """

    __slots__ = ("_key",)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def _place_at(self, origin: object, table: int, game: int) -> None:
        object.__setattr__(self, "_key", (origin, table, game))

    def _place(self) -> tuple[Any, int, int] | None:
        return getattr(self, "_key", None)


@dataclass(frozen=True)
class View(_Placed):
    """All that one seat knows, and nothing more.

    Attributes:
        rules: The table's rules.
        seat: The seat that is looking.
        dealer: The seat that dealt this round.
        to_move: The seat that decides next; `None` once the game is over.
        phase: The kind of decision.
        turns: Turns completed in this round, by all players together.
        grids: For each seat, a rank or `DOWN` per slot. All face up once the game is over.
        held: The rank in the mover's hand; `DOWN` if it is another's stock card; else `None`.
        discards: The discard pile, bottom first. With an endless deck, only its top card.
        stock_size: Cards in the stock. An endless one is always a whole deck.
        unseen: For each of the 14 ranks, the cards that this seat has not seen in this round.
            With an endless deck, always `rules.copies`.
        stock_odds: For each rank, the chance that it is the next stock card.
        round_scores: For each finished round, the scores by seat.
        totals: The sums of `round_scores`, by seat.
        last_grids: The last finished round's grids, all turned up; `None` before.
        legal_actions: In rising order; empty off turn.
        fresh: For each seat, the slots whose ranks a glimpse shows. Comparisons leave it out.
    """

    rules: Rules
    seat: int
    dealer: int
    to_move: int | None
    phase: Phase
    turns: int
    grids: Grids
    held: int | None
    discards: tuple[int, ...]
    stock_size: int
    unseen: tuple[int, ...]
    stock_odds: tuple[float, ...]
    round_scores: tuple[tuple[int, ...], ...]
    totals: tuple[int, ...]
    last_grids: Grids | None
    legal_actions: tuple[int, ...]
    fresh: Grids = field(default=(), compare=False, repr=False)


def read_view(
    rules: Rules, public: Struct, hand: int, score_card: Array, seat: int, legal: tuple[int, ...]
) -> View:
    """Build a seat's view from a public state and the card in the mover's hand."""
    phase, mover, finished = Phase(public["phase"]), int(public["to_move"]), int(public["round"])
    held = hand if seat == mover else int(public["held"])
    unseen = public["unseen"].tolist()
    pool = public["recycled"].tolist() if public["reshuffled"] else unseen
    if phase is Phase.HOLD_STOCK and held != DOWN and not rules.endless:
        pool[held] -= 1
    stock_size, pool_size = int(public["stock_size"]), sum(pool)
    return View(
        rules=rules,
        seat=seat,
        dealer=int(public["dealer"]),
        to_move=None if phase is Phase.OVER else mover,
        phase=phase,
        turns=int(public["turns"]),
        grids=_rows(public["grids"][: rules.num_players, : rules.cards]),
        held=None if held == NO_CARD else held,
        discards=tuple(public["pile"][: public["pile_size"]].tolist()),
        stock_size=stock_size,
        unseen=tuple(unseen),
        stock_odds=tuple(n / pool_size for n in pool) if stock_size else (0.0,) * RANKS,
        round_scores=_rows(score_card[:finished]),
        totals=tuple(public["totals"][: rules.num_players].tolist()),
        last_grids=(
            _rows(public["last_grids"][: rules.num_players, : rules.cards]) if finished else None
        ),
        legal_actions=legal,
        fresh=tuple(map(ones, public["fresh"].tolist()[: rules.num_players])),
    )


@cache
def ones(bits: int) -> tuple[int, ...]:
    """Return the places of the bits that are set."""
    return tuple(place for place in range(bits.bit_length()) if bits >> place & 1)


def _rows(array: Array) -> tuple[tuple[int, ...], ...]:
    return tuple(map(tuple, array.tolist()))
