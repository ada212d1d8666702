"""The rules that say what is in the deck, read into one spelling: `ranks` and `card_values`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

from golf_env.core.cards import NAMES, format_cards, parse_cards
from golf_env.kernel.state import DOWN, JOKER
from golf_env.support import BadType, BadValue, brief, whole_number
from golf_env.support.arguments import int_if_whole

ALL_RANKS = " ".join(NAMES[:JOKER])
USUAL_POINTS = (1, -2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 0)
MAX_POINTS = 100

_PAIR = re.compile(r"([^\s:=,]{1,9})\s*[:=]\s*([-+]?[0-9]{1,9})(?![^\s,])")


class CardValues(dict[str, int]):
    """Points by the name of a rank. It cannot be changed, so that rules can be keys."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return CardValues, (dict(self),)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise BadType("rules cannot be changed; make others with dataclasses.replace")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    @property
    def text(self) -> str:
        """The values as a text that the rule also takes, such as `3:-5 K:10`."""
        return " ".join(f"{name}:{points}" for name, points in self.items())


class CardValueChanges(dict[str, Any]):
    """Points for single ranks, which are added to the `card_values` that an agent brings."""


def read_ranks(given: Any) -> str:
    """Return the names of a deck's ranks, in their order."""
    if isinstance(given, Iterator):
        given = list(given)
    if not (ranks := parse_cards(given)):
        raise BadValue('a deck needs at least one rank; write them as "A 2 5 8 10 K"')
    # No card is called 0, so numbers that include it can only count from the ace.
    if not any(isinstance(card, str) for card in given) and min(ranks) > 0:
        named = " ".join(NAMES[rank - 1] for rank in ranks)
        raise BadValue(
            f'write "{named}" for the cards that these numbers name, or "{format_cards(ranks)}" '
            "if they count from 0 for the ace"
        )
    return format_cards(sorted(_distinct(ranks, "jokers")))


def read_card_values(given: Any) -> CardValues:
    """Return the values that are not the usual ones, from a mapping or its `text`."""
    pairs: list[Any] | None = None
    if isinstance(given, str):
        pairs = _pairs_in(given)
    elif isinstance(given, Mapping) and all(isinstance(name, str) for name in given):
        pairs = list(given.items())
    if pairs is None:
        raise BadType(f'write names and whole points, such as "3:-5 K:10", not {brief(given)}')
    ranks = _distinct([name for name, _ in pairs], "joker_value")
    values = {
        rank: whole_number(
            f"the value of {NAMES[rank]}", int_if_whole(points), -MAX_POINTS, MAX_POINTS
        )
        for rank, (_, points) in zip(ranks, pairs, strict=True)
    }
    return CardValues({NAMES[r]: x for r, x in sorted(values.items()) if x != USUAL_POINTS[r]})


def _pairs_in(text: str) -> list[tuple[str, int]] | None:
    """Read `3:-5 K:10`. It may have commas, and the braces that are left of a dict in a shell."""
    text = text.strip().removeprefix("{").removesuffix("}")
    if _PAIR.sub("", text).replace(",", " ").strip():
        return None
    return [(name, int(points)) for name, points in _PAIR.findall(text)]


def _distinct(cards: Any, jokers_rule: str) -> tuple[int, ...]:
    ranks = parse_cards(cards)
    if JOKER in ranks:
        raise BadValue(f"a joker has no place here; use the rule {jokers_rule}")
    if DOWN in ranks:
        raise BadValue("a face-down card is no rank")
    for place, rank in enumerate(ranks):
        if rank in ranks[:place]:
            raise BadValue(f"{NAMES[rank]} is given twice")
    return ranks
