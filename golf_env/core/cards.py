"""Cards as ranks and as text."""

import re
from collections.abc import Iterable
from typing import Any, TypeAlias

from golf_env.kernel.state import COLUMNS, DOWN, JOKER
from golf_env.support import BadType, BadValue, brief, whole_number

Cards: TypeAlias = str | Iterable[int | str]
Grid: TypeAlias = Cards | Iterable[Cards]

NAMES = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "*")
_WORDS = {"T": 9, "ACE": 0, "JACK": 10, "QUEEN": 11, "KING": 12, "JOKER": JOKER, "?": DOWN}
_RANKS = {name: rank for rank, name in enumerate(NAMES)} | _WORDS
_SUIT_SYMBOLS = re.compile("[\u2660-\u2667\ufe0e\ufe0f]")  # with the marks that pick their style
_WITH_SUIT_LETTER = re.compile("([AJQKT2-9]|10)[CDHS]")


def parse_cards(cards: Cards) -> tuple[int, ...]:
    """Return the ranks of cards given as ranks, as names, or as one text like `"K 9 ? / A T *"`.

    Either case will do, suits are ignored, and spaces, commas and slashes separate the cards.
    Ranks count from 0 for the ace, so a list may not mix them with names.
    """
    listed = _words(cards) if isinstance(cards, str) else _listed(cards)
    ranks = tuple(_rank(card, number) for number, card in enumerate(listed, 1))
    if any(isinstance(card, str) for card in listed):
        for card, rank in zip(listed, ranks, strict=True):
            if not isinstance(card, str) and rank != DOWN:
                raise BadType(
                    f"names and numbers of cards are mixed, and the number {rank} is the card "
                    f'{NAMES[rank]}; write every card as a name, such as "K" or "9"'
                )
    return ranks


def parse_grid(grid: Grid) -> tuple[int, ...]:
    """Return a grid's ranks, row by row. Where it is given in rows, each must have three cards.

    Slashes, line breaks or commas part the rows of a text; a list may have an entry for each row.
    """
    if isinstance(grid, str):
        ranks, rows = parse_cards(grid), _row_sizes(grid)
    else:
        parts = [_entry(part) for part in _listed(grid)]
        ranks, rows = parse_cards([card for part in parts for card in part]), list(map(len, parts))
    if len(rows) > 1 and set(rows) != {1}:  # Otherwise nothing says where a row ends.
        for number, size in enumerate(rows, 1):
            if size != COLUMNS:
                raise BadValue(
                    f"rows have three cards, but row {number} has {size}; "
                    "write a grid row by row, such as K 9 A / K 5 A"
                )
    return ranks


def _row_sizes(text: str) -> list[int]:
    def sizes(parts: list[str]) -> list[int]:
        return [len(words) for words in map(_words, parts) if words]

    lines = text.splitlines()
    by_line, by_comma = sizes(lines), sizes(text.split(","))
    rows = sizes([row for line in lines for row in line.split("/")])
    if len(rows) == 1:
        return rows if 1 in by_comma else by_comma  # A comma may also just follow a card.
    return by_line if set(rows) == {1} else rows  # So may a slash.


def _listed(cards: object) -> list[Any]:
    if isinstance(cards, bytes | dict | set) or not isinstance(cards, Iterable):
        raise BadType(f'cards must be a text such as "9" or "K 9 A", not {brief(cards)}')
    return list(cards)


def _entry(entry: object) -> list[Any]:
    """Return the cards in one entry of a grid's list: a card, or a row."""
    if isinstance(entry, str):
        return _words(entry) or [entry]
    return _listed(entry) if isinstance(entry, Iterable) else [entry]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,/]+", _SUIT_SYMBOLS.sub(" ", text))


def _rank(card: object, number: int) -> int:
    if not isinstance(card, str):
        return whole_number(f"the rank of card {number}", card, DOWN, JOKER)
    name = _SUIT_SYMBOLS.sub("", card).strip().upper()
    rank = _RANKS.get(suited[1] if (suited := _WITH_SUIT_LETTER.fullmatch(name)) else name)
    if rank is None:
        raise BadValue(f"card {number} is {brief(card)}; write one of {' '.join(NAMES)} or ?")
    return rank


def format_cards(ranks: Iterable[int]) -> str:
    """Return ranks as the text that `parse_cards` reads."""
    return " ".join("?" if rank == DOWN else NAMES[rank] for rank in parse_cards(ranks))
