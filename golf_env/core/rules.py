"""The rules that a table plays by, and the score of a grid under them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import lru_cache
from typing import Any, TypedDict

import numpy as np

from golf_env.core.cards import NAMES, Cards, Grid, parse_cards, parse_grid
from golf_env.core.deck_rules import (
    ALL_RANKS,
    MAX_POINTS,
    USUAL_POINTS,
    CardValues,
    read_card_values,
    read_ranks,
)
from golf_env.kernel import loops
from golf_env.kernel.scoring import matched_score
from golf_env.kernel.state import (
    COLUMNS,
    DOWN,
    FIRST_SLOT,
    JOKER,
    MAX_DECKS,
    MAX_JOKERS,
    MAX_PLAYERS,
    STOCK_DEPTH,
    SUITS,
)
from golf_env.support import (
    Array,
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
        ranks: Only these are in the deck, such as `"A 2 5 8 10 K"`.
        card_values: Other points for some ranks, from -100 to 100, such as `{"3": -5}`.
        endless: Each card is drawn apart from all others, in the proportions of the deck.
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
    flip_on_discard: bool = _rule(False)
    replace_face_up: bool = _rule(True)
    ranks: Cards = _rule(ALL_RANKS, read=read_ranks)
    card_values: Mapping[str, int] = _rule(CardValues(), read=read_card_values)
    endless: bool = _rule(False)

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
    flip_on_discard: bool
    replace_face_up: bool
    ranks: Cards
    card_values: Mapping[str, int]
    endless: bool


RULE_NAMES = tuple(rule.name for rule in fields(Rules))
BASE_RULES = Rules()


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


def rules_in_words(rules: Rules) -> list[str]:
    """Explain a table's rules to a player, point by point."""
    target = "any of your cards" if rules.replace_face_up else "one of your face-down cards"
    ending = "each other player has one more turn" if rules.final_turn else "the round ends at once"
    values = "Ace 1, two -2, three to ten as marked, jack and queen 10, king 0"
    values += f", joker (*) {rules.joker_value}" * (rules.jokers > 0)
    values += "".join(f"; but {name} is worth {x}" for name, x in rules.card_values.items())
    ranks = "rank" if rules.ranks == ALL_RANKS else f"of only {rules.ranks}"
    jokers = f", and jokers: {rules.jokers}" * (rules.jokers > 0)
    return [
        f"The lowest total after round {rules.num_rounds} wins.",
        f"Each round begins with you turning up {rules.initial_flips} of your {rules.cards} cards.",
        f"On your turn, draw from the stock or take the top discard, and put it over {target}. "
        "The old card is discarded; you may not look at a face-down one first.",
        "You may discard a stock card instead"
        + (", and must then turn up a card" if rules.flip_on_discard else "")
        + ". A card taken from the discard pile must be placed.",
        f"When someone has all cards face up, {ending}. Then all cards are turned up and scored.",
        f"{values}. A column whose cards all have the same rank scores 0.",
        f"The deck has {SUITS * rules.decks} cards of each {ranks}{jokers}.",
        *["It is endless: no card makes another more or less likely."] * rules.endless,
        f"A round is also scored once everyone has had {rules.max_turns} turns.",
    ]


@lru_cache(maxsize=256)
def pack_rules(rules: Rules) -> Array:
    """Return the rules as the kernel reads them: each field by its name, and what they imply."""
    values: dict[str, Any] = {k: x for k, x in asdict(rules).items() if isinstance(x, int)}
    values |= {name: getattr(rules, name) for name in ("points", "copies", "num_ranks")}
    values |= {"players": rules.num_players, "rounds": rules.num_rounds, "slots": rules.cards}
    size, dealt = sum(rules.copies), rules.num_players * rules.cards
    values |= {"rows": rules.num_rows, "per_rank": SUITS * rules.decks, "deck_size": size}
    values |= {"dealt": dealt, "laid_out": dealt + 1 + STOCK_DEPTH if rules.endless else size}
    kinds = [(name, np.asarray(value).dtype, np.shape(value)) for name, value in values.items()]
    return np.array([tuple(values.values())], np.dtype(kinds, align=True))


def matched_scores(rules: Rules) -> list[int]:
    """Return what a column scores whose cards all have one rank, for each of the 14."""
    packed = pack_rules(rules).view(np.recarray)[0]
    return [int(matched_score(packed, rank)) for rank in range(len(rules.points))]


def check_present(rules: Rules, cards: Iterable[int], subject: str) -> None:
    """Raise if a card is of a rank that these rules do not have. It may be face down."""
    for card in sorted(set(cards) - {DOWN}):
        if card == JOKER and not rules.jokers:
            raise BadValue(f"{subject} a joker, but these rules have jokers=0")
        if not rules.copies[card]:
            raise BadValue(
                f"{subject} the rank {NAMES[card]}, but these rules have ranks={rules.ranks!r}"
            )


def check_deal(name: str, deck: Cards, rules: Rules) -> tuple[int, ...]:
    """Return the ranks of a round's deck. An endless one needs only the grids and the upcard."""
    if not rules.endless:
        return check_deck(name, deck, rules.copies)
    with concerning(name):
        ranks = parse_cards(deck)
    check_present(rules, ranks, f"{name} has")
    if len(ranks) <= (dealt := rules.num_players * rules.cards) or DOWN in ranks:
        raise BadValue(f"{name} must name at least {dealt + 1} cards, and none may be face down")
    return ranks


def check_deck(name: str, deck: Cards, copies: tuple[int, ...]) -> tuple[int, ...]:
    """Return a deck's ranks, if it has exactly these copies of each."""
    with concerning(name):
        ranks = parse_cards(deck)
    if len(ranks) != sum(copies):
        raise BadValue(f"{name} has {len(ranks)} cards, but must have {sum(copies)}")
    counts = Counter(ranks)
    for rank, wanted in enumerate(copies):
        if counts[rank] != wanted:
            raise BadValue(
                f"{name} has {counts[rank]} cards of rank {NAMES[rank]}, but must have {wanted}"
            )
    return ranks


def score(grid: Grid, rules: Rules = BASE_RULES) -> int:
    """Score a face-up grid, given row by row as ranks or as text."""
    rules = resolve_rules(rules, {})
    ranks = parse_grid(grid)
    if len(ranks) != rules.cards:
        raise BadValue(f"grid has {len(ranks)} cards, but these rules have {rules.cards}")
    if DOWN in ranks:
        raise BadValue(f"grid has a face-down card in slot {ranks.index(DOWN)}")
    check_present(rules, ranks, "grid has")
    return loops.score_one(pack_rules(rules), np.array(ranks, np.int8))
