"""The rules that a game is played by, as one checked value."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, TypedDict

import numpy as np

from golf_env.core.cards import NAMES, Cards
from golf_env.core.deck_rules import (
    ALL_RANKS,
    MAX_POINTS,
    USUAL_POINTS,
    CardValues,
    read_card_values,
    read_ranks,
)
from golf_env.kernel.state import (
    COLUMNS,
    FIRST_SLOT,
    JOKER,
    MAX_DECKS,
    MAX_JOKERS,
    MAX_PLAYERS,
    SUITS,
)
from golf_env.support import (
    BadType,
    BadValue,
    brief,
    check_type,
    concerning,
    flag,
    suggestion,
    whole_number,
)
from golf_env.support.arguments import int_if_whole

MAX_ROUNDS = 1000

_SETTINGS = ("reward", "observation", "on_illegal")
_DERIVED: Any = None


def _rule(default: Any, *limits: int, read: Callable[[Any], Any] | None = None) -> Any:
    """Declare a rule: a number from `limits[0]` to `limits[1]`, what `read` takes, or a flag."""
    return field(default=default, metadata={"limits": limits, "read": read})


def _read_flip_on_discard(value: Any) -> bool | str:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, str) and value == "optional":
        return "optional"
    error = BadValue if isinstance(value, str) else BadType
    raise error(f'give true, false or "optional", not {brief(value)}')


@dataclass(frozen=True)
class Rules:
    """The rules of a game. The defaults are the base game for two.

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
        flip_on_discard: A player who discards a stock card must flip a face-down card; or may,
            if this is `"optional"`.
        replace_face_up: If false, only face-down cards may be replaced.
        ranks: Only these are in the deck, such as `"A 2 5 8 10 K"`.
        card_values: Other points for some ranks, from -100 to 100, such as `{"3": -5}`.
        endless: Each card is drawn apart from all others, in the proportions of the deck.
        flip_as_turn: In place of drawing, a player may flip a face-down card as the whole turn.
    """

    num_players: int = _rule(2, 2, MAX_PLAYERS)
    num_rounds: int = _rule(9, 1, MAX_ROUNDS)
    max_turns: int = _rule(100, 1, 10_000)
    cards: int = _rule(6, 6, 9)
    decks: int = _rule(_DERIVED, 1, MAX_DECKS)
    jokers: int = _rule(0, 0, MAX_JOKERS)
    joker_value: int = _rule(-20, -MAX_POINTS, MAX_POINTS)
    initial_flips: int = _rule(_DERIVED, 0, 8)
    final_turn: bool = _rule(False)
    flip_on_discard: bool | Literal["optional"] = _rule(False, read=_read_flip_on_discard)
    replace_face_up: bool = _rule(True)
    ranks: Cards = _rule(ALL_RANKS, read=read_ranks)
    card_values: Mapping[str, int] = _rule(CardValues(), read=read_card_values)
    endless: bool = _rule(False)
    flip_as_turn: bool = _rule(False)

    def __post_init__(self) -> None:
        for rule in fields(self):
            if rule.metadata["limits"]:
                object.__setattr__(self, rule.name, int_if_whole(getattr(self, rule.name)))
        if not isinstance(cards := self.cards, int | np.integer) or cards not in (6, 9):
            raise BadValue(f"cards must be 6 or 9, not {brief(cards)}")
        if isinstance(flips := self.initial_flips, int | np.integer) and flips >= cards:
            raise BadValue(
                f"initial_flips must be less than cards ({cards}), not {brief(flips)}: "
                "a round needs a face-down card to begin"
            )
        derived = {"decks": 1 if cards == 6 else 2, "initial_flips": cards // 3}
        for rule in fields(self):
            name, limits = rule.name, rule.metadata["limits"]
            value = derived.get(name) if (given := getattr(self, name)) is _DERIVED else given
            if read := rule.metadata["read"]:
                with concerning(name):
                    value = read(value)
            else:
                value = whole_number(name, value, *limits) if limits else flag(name, value)
            object.__setattr__(self, name, value)
        if not self.endless and sum(self.copies) < (needed := self.num_players * self.cards + 2):
            raise BadValue(
                f"ranks leaves a deck of {sum(self.copies)} cards, but the grids, a discard and a "
                f"stock need {needed}; give more ranks or more decks, or set endless"
            )

    @property
    def num_ranks(self) -> int:
        """How many ranks an observation has room for: 13, or 14 with jokers."""
        return JOKER + (self.jokers > 0)

    @property
    def num_rows(self) -> int:
        """The rows of a grid."""
        return self.cards // COLUMNS

    @property
    def num_actions(self) -> int:
        """The size of the action space."""
        return FIRST_SLOT + self.cards

    @property
    def points(self) -> tuple[int, ...]:
        """What a card of each of the 14 ranks scores, unless it cancels."""
        return (*map(self.card_values.get, NAMES, USUAL_POINTS), self.joker_value)

    @property
    def copies(self) -> tuple[int, ...]:
        """How many cards of each of the 14 ranks are in play."""
        present = str(self.ranks).split()
        return (*(SUITS * self.decks * (name in present) for name in NAMES[:JOKER]), self.jokers)


class RuleFields(TypedDict, total=False):
    """The fields of `Rules` as keywords, for editors and type checkers."""

    num_players: int
    num_rounds: int
    max_turns: int
    cards: int
    decks: int
    jokers: int
    joker_value: int
    initial_flips: int
    final_turn: bool
    flip_on_discard: bool | Literal["optional"]
    replace_face_up: bool
    ranks: Cards
    card_values: Mapping[str, int]
    endless: bool
    flip_as_turn: bool


RULE_NAMES = tuple(rule.name for rule in fields(Rules))
BASE_RULES = Rules()
_NEWER_RULES = RULE_NAMES[RULE_NAMES.index("endless") + 1 :]  # Release 0.4.0 does not know these.


def resolve_rules(rules: Rules | None, keywords: Mapping[str, Any]) -> Rules:
    """Return the rules that were given whole or field by field, but not both ways."""
    for name in keywords:
        if name in _SETTINGS:
            raise BadType(f"{name!r} is not a rule, but a setting of an environment")
        if name not in RULE_NAMES:
            hint = suggestion(name, (*RULE_NAMES, *_SETTINGS))
            raise BadType(f"there is no rule or setting {brief(name)}; {hint}")
    if rules is None:
        return Rules(**keywords)
    check_type("rules", rules, Rules, "a golf_env.Rules")
    if keywords:
        raise BadType(f"give either rules= or its fields, not both rules and {min(keywords)}")
    return rules


def plain_rules(rules: Rules) -> dict[str, Any]:
    """Return each rule by its name, as the plain values that files hold."""
    return asdict(rules) | {"card_values": dict(rules.card_values)}


def stored_rules(rules: Rules) -> dict[str, Any]:
    """Do as `plain_rules`, but leave out the newer rules where they have their defaults.

    A file that does not use them is then the same as an earlier release's, which can open it.
    """
    unused = [name for name in _NEWER_RULES if getattr(rules, name) == getattr(BASE_RULES, name)]
    return {name: value for name, value in plain_rules(rules).items() if name not in unused}
