"""One table's game, with stacked decks and the history that a record is made from."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from golf_env.core.actions import refusal
from golf_env.core.rules import Rules
from golf_env.core.view import View
from golf_env.engine.tables import Tables
from golf_env.kernel import loops
from golf_env.kernel.state import DRAW_STOCK, GAME_ENDED, NOBODY, REFUSED, RESHUFFLED
from golf_env.support import Array


@dataclass
class RoundHistory:
    """All that chance and the players have decided in a round."""

    deck: list[int]
    reshuffles: list[list[int]] = field(default_factory=list)
    actions: bytearray = field(default_factory=bytearray)


class Game:
    """A single table. `history` is `None` for a game that was joined midway."""

    def __init__(self, rules: Rules, seed: int, stream: int = 0) -> None:
        self.rules = rules
        self.tables = Tables(rules, np.array([stream], np.uint64), seed)
        self.to_move = NOBODY
        self.first_dealer = 0
        self.history: list[RoundHistory] | None = None
        self._deals: Sequence[Sequence[int]] = ()

    @property
    def deck(self) -> Array:
        """The hidden deck itself: the grids as dealt, the upcard, then the stock."""
        deck: Array = self.tables.hidden["deck"][0, : self.tables.packed_rules["laid_out"][0]]
        return deck

    @property
    def stock(self) -> Array:
        """The hidden stock itself, top first."""
        return self.deck[self.tables.stock_tops()[0] :]

    @property
    def round_scores(self) -> Array:
        """The scores of the finished rounds, by seat."""
        return self.tables.score_cards[0, : self.tables.public["round"][0]]

    def begin(self, dealer: int | None = None, deals: Sequence[Sequence[int]] = ()) -> None:
        """Start the next game. The dealer and the decks, if given, must have been checked."""
        self.tables.begin(self.tables.everyone)
        if dealer is not None:
            self.tables.public["dealer"] = dealer
        self.first_dealer = int(self.tables.public["dealer"][0])
        self.history, self._deals = [], deals
        self._deal()

    def play(self, action: int) -> int:
        """Play any integer. Return the events, which are just REFUSED for an illegal action."""
        t = self.tables
        if not 0 <= action < 256:
            return REFUSED
        events, self.to_move = loops.play_one(
            t.packed_rules, t.public, t.hidden, t.hands, t.score_cards, action
        )
        if self.history is not None and events != REFUSED:
            self.history[-1].actions.append(action)
            if events == RESHUFFLED:
                self.history[-1].reshuffles.append(self.stock.tolist())
            elif events and not events & GAME_ENDED:
                self._deal()
            elif action == DRAW_STOCK and self.rules.endless:
                self._extend_deck()
        return events

    def substitute(self) -> int:
        """Draw a legal action."""
        actions = np.array([-1], np.int64)
        self.tables.validate_actions(self.tables.everyone, actions, "substitute")
        return int(actions[0])

    def refusal(self, action: int, place: str = "") -> ValueError:
        """Return the error for an action that `play` refused."""
        return refusal(self.view(max(self.to_move, 0)), action, place)

    def stack_stock(self, cards: Sequence[int]) -> None:
        """Put the stock that was just reshuffled into this order."""
        assert self.history is not None
        self.stock[:] = self.history[-1].reshuffles[-1] = list(cards)

    def view(self, seat: int) -> View:
        """Return what a seat knows."""
        return self.tables.look_with_keys(np.array([seat], np.int64)).view(0)

    def _extend_deck(self) -> None:
        """Note the card that has joined an endless stock. A stacked deck may say which it is."""
        assert self.history is not None
        number, cards = len(self.history) - 1, self.history[-1].deck
        if number < len(self._deals) and len(cards) < len(self._deals[number]):
            self.deck[-1] = self._deals[number][len(cards)]
        cards.append(int(self.deck[-1]))

    def _deal(self) -> None:
        assert self.history is not None
        if len(self.history) < len(self._deals):
            stacked = self._deals[len(self.history)][: self.deck.size]
            self.deck[: len(stacked)] = stacked
        loops.deal_again(self.tables.packed_rules, self.tables.public, self.tables.hidden, 0)
        self.to_move = int(self.tables.public["to_move"][0])
        self.history.append(RoundHistory(self.deck.tolist()))
