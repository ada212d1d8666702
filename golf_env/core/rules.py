"""The rules that a table plays by, and the score of a grid under them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

import numpy as np

from golf_env.core.cards import NAMES, Cards, Grid, parse_cards, parse_grid
from golf_env.kernel import loops
from golf_env.kernel.state import (
    COLUMNS,
    DOWN,
    FIRST_SLOT,
    JOKER,
    MAX_DECKS,
    MAX_JOKERS,
    MAX_PLAYERS,
    RULES,
)
from golf_env.support import Array
from golf_env.support.arguments import brief, flag, suggestion, whole_number

MAX_ROUNDS = 1000

_RANGES = {
    "num_players": (2, MAX_PLAYERS),
    "num_rounds": (1, MAX_ROUNDS),
    "max_turns": (1, 10_000),
    "decks": (1, MAX_DECKS),
    "jokers": (0, MAX_JOKERS),
    "joker_value": (-100, 100),
}
_SETTINGS = ("reward", "observation", "on_illegal")
_DERIVED: Any = None


@dataclass(frozen=True)
class Rules:
    """The rules of a table. The defaults are the base game for two.

    Attributes:
        num_players: 2 to 4.
        num_rounds: 1 to 1,000.
        max_turns: Turns per player after which a round is scored as it stands, 1 to 10,000.
        cards: 6, or 9 for three columns of three, where only three of a rank cancel.
        decks: 1 to 4. By default 1, or 2 with nine cards.
        jokers: How many are shuffled in altogether, 0 to 8.
        joker_value: -100 to 100.
        initial_flips: 0 to `cards - 1`. By default 2, or 3 with nine cards.
        final_turn: Once a player has all cards up, each other player gets one more turn.
        flip_on_discard: A player who discards a stock card must flip a face-down card.
        replace_face_up: If false, only face-down cards may be replaced.
    """

    num_players: int = 2
    num_rounds: int = 9
    max_turns: int = 100
    cards: int = 6
    decks: int = _DERIVED
    jokers: int = 0
    joker_value: int = -20
    initial_flips: int = _DERIVED
    final_turn: bool = False
    flip_on_discard: bool = False
    replace_face_up: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.cards, int | np.integer) or self.cards not in (6, 9):
            raise ValueError(f"cards must be 6 or 9, not {brief(self.cards)}")
        values = {name: getattr(self, name) for name in RULE_NAMES}
        values["cards"] = cards = whole_number("cards", self.cards, 6, 9)
        for name, default in (("decks", 1 if cards == 6 else 2), ("initial_flips", cards // 3)):
            if values[name] is _DERIVED:
                values[name] = default
        if isinstance(flips := values["initial_flips"], int | np.integer) and flips >= cards:
            raise ValueError(
                f"initial_flips must be less than cards ({cards}), not {brief(flips)}: "
                "a round needs a face-down card to begin"
            )
        for name, (low, high) in (_RANGES | {"initial_flips": (0, cards - 1)}).items():
            values[name] = whole_number(name, values[name], low, high)
        for name in ("final_turn", "flip_on_discard", "replace_face_up"):
            values[name] = flag(name, values[name])
        for name, value in values.items():
            object.__setattr__(self, name, value)

    @property
    def num_actions(self) -> int:
        """The size of the action space."""
        return FIRST_SLOT + self.cards

    @property
    def points(self) -> tuple[int, ...]:
        """What a card of each of the 14 ranks scores, unless it cancels."""
        return (1, -2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 0, self.joker_value)

    @property
    def copies(self) -> tuple[int, ...]:
        """How many cards of each of the 14 ranks are in play."""
        return (4 * self.decks,) * JOKER + (self.jokers,)


RULE_NAMES = tuple(field.name for field in fields(Rules))
BASE_RULES = Rules()


def resolve_rules(rules: object, keywords: Mapping[str, Any]) -> Rules:
    """Return the rules that were given whole or field by field, but not both ways."""
    for name in keywords:
        if name in _SETTINGS:
            raise TypeError(f"{name!r} is not a rule, but a setting of an environment")
        if name not in RULE_NAMES:
            hint = suggestion(name, (*RULE_NAMES, *_SETTINGS))
            raise TypeError(f"there is no rule or setting {brief(name)}; {hint}")
    if rules is None:
        return Rules(**keywords)
    if not isinstance(rules, Rules):
        raise TypeError(f"rules must be a golf_env.Rules, not {brief(rules)}")
    if keywords:
        raise TypeError(f"give either rules= or its fields, not both rules and {min(keywords)}")
    return rules


@lru_cache(maxsize=256)
def pack_rules(rules: Rules) -> Array:
    """Return the rules as the kernel reads them."""
    packed = np.zeros(1, RULES)
    values = {
        "players": rules.num_players,
        "rounds": rules.num_rounds,
        "max_turns": rules.max_turns,
        "slots": rules.cards,
        "rows": rules.cards // COLUMNS,
        "ranks": JOKER + (rules.jokers > 0),
        "deck_size": sum(rules.copies),
        "initial_flips": rules.initial_flips,
        "points": rules.points,
        "copies": rules.copies,
        "final_turn": rules.final_turn,
        "flip_on_discard": rules.flip_on_discard,
        "replace_face_up": rules.replace_face_up,
    }
    for name, value in values.items():
        packed[name] = value
    return packed


def check_deck(name: str, deck: Cards, copies: tuple[int, ...]) -> tuple[int, ...]:
    """Return a deck's ranks, if it has exactly these copies of each."""
    try:
        ranks = parse_cards(deck)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name}: {error}") from None
    if len(ranks) != sum(copies):
        raise ValueError(f"{name} has {len(ranks)} cards, but must have {sum(copies)}")
    counts = Counter(ranks)
    for rank, wanted in enumerate(copies):
        if counts[rank] != wanted:
            raise ValueError(
                f"{name} has {counts[rank]} cards of rank {NAMES[rank]}, but must have {wanted}"
            )
    return ranks


def score(grid: Grid, rules: Rules = BASE_RULES) -> int:
    """Score a face-up grid, given row by row as ranks or as text."""
    rules = resolve_rules(rules, {})
    ranks = parse_grid(grid)
    if len(ranks) != rules.cards:
        raise ValueError(f"grid has {len(ranks)} cards, but these rules have {rules.cards}")
    if DOWN in ranks:
        raise ValueError(f"grid has a face-down card in slot {ranks.index(DOWN)}")
    if JOKER in ranks and not rules.jokers:
        raise ValueError("grid has a joker, but these rules have jokers=0")
    return loops.score_one(pack_rules(rules), np.array(ranks, np.int8))
