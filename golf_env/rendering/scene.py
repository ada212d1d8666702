"""What a picture of a table shows, decided once for every way of drawing it."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from golf_env.core.cards import NAMES
from golf_env.core.view import Grids, Phase, View
from golf_env.engine.tables import Tables
from golf_env.kernel.state import COLUMNS, DOWN
from golf_env.rendering.narration import describe_status, seat_names
from golf_env.support import printable

SCORE_CARD_ROUNDS = 9  # A longer game shows its latest rounds.


class Card(NamedTuple):
    """A card's name, `?` if it is not shown. One that is face down may still be revealed."""

    name: str
    face_up: bool

    @classmethod
    def of(cls, rank: int, secret: int = DOWN) -> "Card":
        """Return a card as it lies, showing `secret` through its back if that is a rank."""
        shown = secret if rank == DOWN else rank
        return cls("?" if shown == DOWN else NAMES[shown], rank != DOWN)


class Secrets(NamedTuple):
    """The hidden cards on a table: every grid in full, and the mover's card."""

    grids: Grids
    held: int

    @classmethod
    def at(cls, tables: Tables, table: int) -> "Secrets":
        """Look under the cards at one table."""
        players, cards = tables.rules.num_players, tables.rules.cards
        dealt = tables.hidden["deck"][table, : players * cards].reshape(players, cards)
        return cls(tuple(map(tuple, dealt.tolist())), int(tables.hands[table]))


@dataclass(frozen=True)
class Scene:
    """A table, ready to draw. `grids` has rows of cards for each seat."""

    heading: str
    names: tuple[str, ...]
    grids: tuple[tuple[tuple[Card, ...], ...], ...]
    dealer: int
    to_move: int | None
    stock_size: int | str | None  # "endless", or `None` once a round's piles are cleared
    discard: Card | None
    held: Card | None
    rounds: tuple[int, ...]
    scores: tuple[tuple[int, ...], ...]  # for each of `rounds`, by seat
    totals: tuple[int, ...]
    caption: str


def scene_of(
    view: View,
    names: Sequence[str] | None = None,
    show_held: bool = False,
    secrets: Secrets | None = None,
) -> Scene:
    """Show what is public; with `show_held` the seat's own drawn card, and any secrets given."""
    shown = seat_names(view, names)
    held = None
    if view.held is not None:
        private = view.phase == Phase.HOLD_STOCK and not show_held
        held = Card.of(DOWN if private else view.held, secrets.held if secrets else DOWN)
    finished, last = len(view.round_scores), view.rules.num_rounds
    first = max(finished - SCORE_CARD_ROUNDS, 0)
    return Scene(
        heading=f"Round {min(finished + 1, last)} of {last}",
        names=tuple(printable(name) for name in shown),
        grids=_rows(view.grids, secrets.grids if secrets else view.grids),
        dealer=view.dealer,
        to_move=view.to_move,
        stock_size="endless" if view.rules.endless else view.stock_size,
        discard=Card.of(view.discards[-1]) if view.discards else None,
        held=held,
        rounds=tuple(range(first + 1, finished + 1)),
        scores=view.round_scores[first:],
        totals=view.totals,
        caption=printable(describe_status(view, shown)),
    )


def round_end_scene(view: View, names: Sequence[str] | None = None) -> Scene:
    """Show the last finished round with every card turned up."""
    assert view.last_grids is not None
    scene, finished = scene_of(view, names), len(view.round_scores)
    over = view.phase is Phase.OVER
    return replace(
        scene,
        heading=f"Round {finished} of {view.rules.num_rounds} is over",
        grids=_rows(view.last_grids, view.last_grids),
        dealer=view.dealer if over else (view.dealer - 1) % view.rules.num_players,
        to_move=None,
        stock_size=None,
        discard=None,
        caption=scene.caption if over else "All cards are turned up and scored",
    )


def _rows(grids: Grids, secrets: Grids) -> tuple[tuple[tuple[Card, ...], ...], ...]:
    cards = [tuple(map(Card.of, *pair)) for pair in zip(grids, secrets, strict=True)]
    return tuple(
        tuple(grid[first : first + COLUMNS] for first in range(0, len(grid), COLUMNS))
        for grid in cards
    )


def shorten(text: str, width: int) -> str:
    """Cut a name from the middle, where paths and specs say least."""
    return (
        text if len(text) <= width else f"{text[: width // 2 - 1]}..{text[-((width - 1) // 2) :]}"
    )


def short_names(names: Sequence[str], width: int) -> list[str]:
    """Return a label of at most `width` characters for each seat, and no two that read alike."""
    names = [printable(name) for name in names]
    labels = []
    for name in names:
        label = shorten(name, width)
        alike = [other for other in names if other != name and shorten(other, width) == label]
        labels.append(_difference(name, alike, width) if alike else label)
    readings = {" ".join(unicodedata.normalize("NFKC", label).split()) for label in labels}
    if len(readings) < len(labels):
        return [f"{shorten(label, width - 3)} #{seat}" for seat, label in enumerate(labels, 1)]
    return labels


def _difference(name: str, others: Sequence[str], width: int) -> str:
    """Return the parts of a path or spec that the others lack, or else where they first differ."""
    parts, *theirs = (re.split(r"[/\\:]", text) for text in (name, *others))
    own = "/".join(part for part in parts if not all(part in other for other in theirs))
    if 0 < len(own) <= width:
        return own
    columns = enumerate(zip(name, *others, strict=False))
    first = next((at for at, letters in columns if len(set(letters)) > 1), len(name))
    start = max(first - width // 3, 0)
    return f"..{name[start : start + width - 4]}.."
