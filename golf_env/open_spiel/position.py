"""A node of the game tree as a value that never changes, so that clones of a state can share it."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from golf_env.core import Rules, pack_rules
from golf_env.core.actions import IllegalAction, refusal
from golf_env.core.cards import NAMES, format_cards
from golf_env.core.view import View, ones
from golf_env.core.view_packing import pack_view
from golf_env.engine.decisions import Decisions
from golf_env.kernel.state import DOWN, HOLD_STOCK, NO_CARD, NOBODY, PUBLIC, RANKS, converted
from golf_env.open_spiel import nodes
from golf_env.open_spiel.nodes import DEALER, DECISION, REVEAL, STOCK, TERMINAL, UNCOVER, UPCARD
from golf_env.support import Array, BadValue

_AWAITED = {
    DEALER: "the first dealer",
    UPCARD: "the upcard",
    STOCK: "the stock card",
    UNCOVER: "the card that is turned up",
    REVEAL: "the next card of the final reveal",
}


@dataclass(slots=True, eq=False)
class Position:
    """A node.

    Attributes:
        kind: One of the kinds in `nodes`.
        hand: The mover's card; `DOWN` while chance has still to name it.
        legal: At a decision, a bit for each legal action.
        last: The choice that led here.
        log: All that everyone has seen, in order: actions as numbers, and cards in brackets.
    """

    rules: Rules
    packed_rules: Array
    public: Array
    score_cards: Array
    kind: int = DEALER
    hand: int = NO_CARD
    mover: int = NOBODY
    legal: int = 0
    last: int = -1
    log: str = ""

    @classmethod
    def start(cls, rules: Rules) -> Position:
        """Return the root, at which chance picks the dealer."""
        score_cards = np.zeros((1, rules.num_rounds, rules.num_players), np.int16)
        return cls(rules, pack_rules(rules), np.zeros(1, PUBLIC), score_cards)

    @classmethod
    def of(cls, view: View) -> Position:
        """Return a view's position. Another seat's stock card is left to chance."""
        public, hands, score_cards = pack_view(view)
        kind = TERMINAL if view.to_move is None else STOCK if view.held == DOWN else DECISION
        mover = int(public["to_move"][0])
        found = cls(view.rules, pack_rules(view.rules), public, score_cards, kind, int(hands[0]))
        actions = found.decisions(max(mover, 0)).action_masks()[0].nonzero()[0].tolist()
        return replace(found, mover=mover, legal=sum(1 << a for a in actions), log=found.table())

    def __deepcopy__(self, memo: object) -> Position:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, tuple(getattr(self, field.name) for field in fields(self))

    @property
    def dealt(self) -> bool:
        """Whether there are cards on the table."""
        return self.kind not in (DEALER, UPCARD)

    @property
    def secret(self) -> int | None:
        """The stock card that only the mover knows, if it holds one."""
        return self.hand if self.hand >= 0 and self.public["phase"][0] == HOLD_STOCK else None

    def actions(self) -> tuple[int, ...]:
        """Return the mover's legal actions, at a decision."""
        return ones(self.legal)

    def outcomes(self) -> list[tuple[int, float]]:
        """Return what chance can choose here, with the odds."""
        counts = self._counts()
        total = sum(counts)
        return [(outcome, count / total) for outcome, count in enumerate(counts) if count]

    def after(self, choice: int) -> Position:
        """Return the node that an action or an outcome leads to, or raise `IllegalAction`."""
        self._check(choice)
        # NumPy copies a struct field by field, which takes longer than the move.
        public = np.frombuffer(bytearray(self.public.tobytes()), PUBLIC)
        score_cards = self.score_cards.copy()
        kind, hand, mover, legal = nodes.advance(
            self.packed_rules, public, score_cards, self.kind, self.hand, self.last, choice
        )
        log = self.log
        if self.kind != STOCK:
            log += f" {choice}" if self.kind in (DECISION, DEALER) else f" [{NAMES[choice]}]"
        if self.hand >= 0 > hand and self.secret is not None:
            log += f" [{NAMES[self.hand]}]"
        rules, packed = self.rules, self.packed_rules
        return Position(rules, packed, public, score_cards, kind, hand, mover, legal, choice, log)

    def decisions(self, seat: int, private: bool = True) -> Decisions:
        """Return the table from a seat. Without `private`, its own stock card is hidden too."""
        hands = np.array([self.hand if private else self.public["held"][0]], np.int8)
        seats = np.array([seat], np.int64)
        return Decisions(self.rules, self.public, hands, self.score_cards, seats)

    def table(self) -> str:
        """Write down all that is public and still matters."""
        if self.kind == DEALER:
            return f"chance picks {_AWAITED[DEALER]}"
        finished = int(self.public["round"][0])
        lines = [f"scores {self.score_cards[0, :finished].tolist()}"]
        lines.append(f"dealer {self.public['dealer'][0]}")
        if self.dealt:
            view = self.decisions(0, private=False).view(0)
            lines += [f"grid {seat}: {format_cards(grid)}" for seat, grid in enumerate(view.grids)]
            lines += [f"discards: {format_cards(view.discards)}", f"stock {view.stock_size}"]
            lines += [f"unseen {list(view.unseen)}", f"turns {view.turns}"]
            lines.append(f"phase {view.phase.name}, to move {view.to_move}")
            lines += [] if view.held is None else [f"held: {format_cards([view.held])}"]
        if self.kind in _AWAITED:
            waiting = f" by action {self.last}" if self.kind == UNCOVER else ""
            lines.append(f"chance picks {_AWAITED[self.kind]}{waiting}")
        return "\n".join(lines)

    def _counts(self) -> list[int]:
        if self.kind == DEALER:
            return [1] * self.rules.num_players
        if self.kind == UPCARD:
            return list(self.rules.copies)
        if self.kind not in _AWAITED:
            raise BadValue("this is no chance node, so it has no chance outcomes")
        counts = np.empty(RANKS, np.int64)
        nodes.count_cards(self.packed_rules, self.public, self.kind, self.hand, counts)
        return list(counts.tolist())

    def _check(self, choice: int) -> None:
        if self.kind in _AWAITED:
            if not (0 <= choice < len(counts := self._counts()) and counts[choice]):
                possible = [outcome for outcome, _ in self.outcomes()]
                raise IllegalAction(
                    f"outcome {choice} cannot be {_AWAITED[self.kind]}; "
                    f"the possible outcomes are {possible}"
                )
        elif choice not in ones(self.legal):
            raise refusal(self.decisions(max(self.mover, 0)).view(0), choice)


def _restore(rules: Rules, _: Array, public: Array, score_cards: Array, *rest: Any) -> Position:
    """Compiled code needs this process's own structs, and unpickled arrays can be read-only."""
    return Position(rules, pack_rules(rules), converted(public, PUBLIC), score_cards.copy(), *rest)
