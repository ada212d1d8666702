"""Cards as ranks and as text."""

import re
from collections.abc import Iterable
from typing import TypeAlias

from golf_env.arguments import brief, whole_number
from golf_env.kernel.state import DOWN, JOKER

Cards: TypeAlias = str | Iterable[int | str]

NAMES = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "*")
_WORDS = {"T": 9, "ACE": 0, "JACK": 10, "QUEEN": 11, "KING": 12, "JOKER": JOKER, "?": DOWN}
_RANKS = {name: rank for rank, name in enumerate(NAMES)} | _WORDS
_SUIT_SYMBOLS = re.compile("[\u2660-\u2667\ufe0e\ufe0f]")  # with the marks that pick their style
_WITH_SUIT_LETTER = re.compile("([AJQKT2-9]|10)[CDHS]")


def parse_cards(cards: Cards) -> tuple[int, ...]:
    """Return the ranks of cards given as ranks, as names, or as one text like `"K 9 ? / A T *"`.

    Either case will do, suits are ignored, and spaces, commas and slashes separate the cards.
    """
    if isinstance(cards, str):
        cards = re.findall(r"[^\s,/]+", _SUIT_SYMBOLS.sub(" ", cards))
    if isinstance(cards, bytes | dict | set) or not isinstance(cards, Iterable):
        raise TypeError(f"cards must be a text or a list of ranks, not {brief(cards)}")
    return tuple(_rank(card, number) for number, card in enumerate(cards, 1))


def _rank(card: object, number: int) -> int:
    if not isinstance(card, str):
        return whole_number(f"the rank of card {number}", card, DOWN, JOKER)
    name = _SUIT_SYMBOLS.sub("", card).strip().upper()
    rank = _RANKS.get(suited[1] if (suited := _WITH_SUIT_LETTER.fullmatch(name)) else name)
    if rank is None:
        raise ValueError(f"card {number} is {brief(card)}; write one of {' '.join(NAMES)} or ?")
    return rank


def format_cards(ranks: Iterable[int]) -> str:
    """Return ranks as the text that `parse_cards` reads."""
    return " ".join("?" if rank == DOWN else NAMES[rank] for rank in parse_cards(ranks))
