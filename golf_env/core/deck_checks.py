"""Checks that the cards which a user gives are those of the rules' deck."""

from collections import Counter
from collections.abc import Iterable

from golf_env.core.cards import NAMES, Cards, parse_cards
from golf_env.core.rules import Rules
from golf_env.kernel.state import DOWN, JOKER
from golf_env.support import BadValue, concerning, counted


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
        raise BadValue(f"{name} has {counted(len(ranks), 'card')}, but must have {sum(copies)}")
    counts = Counter(ranks)
    for rank, wanted in enumerate(copies):
        if counts[rank] != wanted:
            raise BadValue(
                f"{name} has {counted(counts[rank], 'card')} of rank {NAMES[rank]}, "
                f"but must have {wanted}"
            )
    return ranks
