"""The game as the solver sees it: numbered grids, and the moves that the kernel makes of them."""

import hashlib
from itertools import combinations_with_replacement, permutations

import numpy as np

from golf_agents.compiled import solver as compiled
from golf_agents.compiled.solver import ILLEGAL, TILE, Moves, Numbering
from golf_agents.models.successors import covers_blind, successors_of
from golf_env import DOWN, Decisions, Rules
from golf_env.core import DISCARD_HELD, new_odds, pack_rules
from golf_env.engine import Tables
from golf_env.kernel import COLUMNS, HOLD_STOCK, SYMBOLS
from golf_env.support import Array

_FORMAT = 2  # of the values. A change in the solver that changes them needs the next.
DIGEST_LENGTH = 24


class Model:
    """All the grids of solvable rules, but for the order of their columns and rows.

    Grids that will never differ in what can still be gained are one: all that are wholly face up,
    and, where a face-up card stays, those that differ only in finished columns.

    Attributes:
        ranks: Those in the deck.
        grids: By number, a grid's cards. Each layer is filled up to whole tiles with its last.
        layers: By their count of face-down cards, the numbers of the grids.
        shape: That of the values.
        digest: A hash of all that the values follow from.
    """

    def __init__(self, rules: Rules) -> None:
        self.rules, self.ranks = rules, np.flatnonzero(rules.copies)
        self._number_grids()
        self.moves = self._list_moves()
        self.shape = len(self.grids) // TILE, len(self.grids), self.ranks.size + 1, TILE
        facts = repr((_FORMAT, self.shape, rules.initial_flips, rules.final_turn)).encode()
        facts += b"".join(map(bytes, self.moves))
        self.digest = hashlib.sha256(facts).hexdigest()[:DIGEST_LENGTH]

    def positions(self, own: Array | int, other: Array | int, top: Array | int) -> Array:
        """Return openings in which seat 0 is to move, from grids' numbers and top discards."""
        own, other, top = (x.ravel() for x in np.broadcast_arrays(own, other, top))
        public = Tables.dealt(self.rules, [0], 0).public.repeat(own.size)
        grids = public["grids"][:, :2, : self.rules.cards] = self.grids[np.stack([own, other], 1)]
        public["face_down"][:, :2] = (grids == DOWN) @ (1 << np.arange(self.rules.cards))
        public["to_move"], public["pile"][:, 0] = 0, top
        public["dealer"] = (grids[:, 1] == DOWN).all(axis=1)  # The dealer opens last.
        return public

    def identify(self, public: Array) -> tuple[Array, Array]:
        """Return the number and the expected score of seat 0's grid in each position."""
        found = np.empty(len(public), np.int64), np.empty(len(public))
        compiled.identify_grids(self.numbering, public, *found)
        return found

    def margins_as_they_lie(self, at: Decisions) -> Array:
        """Return each mover's expected margin if the round were scored now."""
        swapped = at.public.copy()
        swapped["grids"][:, :2] = at.public["grids"][:, 1::-1]
        first_seats = self.identify(swapped)[1] - self.identify(at.public)[1]
        return np.where(at.movers == 0, first_seats, -first_seats)

    def _number_grids(self) -> None:
        kinds, kind_of = list[tuple[int, int]](), np.zeros((SYMBOLS, SYMBOLS), np.int64)
        for pair in combinations_with_replacement([*self.ranks, DOWN], 2):
            if self.rules.replace_face_up or DOWN in pair or not kinds:
                kind_of[pair] = kind_of[pair[::-1]] = len(kinds)
                kinds.append(pair)
        triples = np.array(list(combinations_with_replacement(range(len(kinds)), COLUMNS)))
        cards = np.array(kinds, np.int8)[triples].transpose(0, 2, 1).reshape(len(triples), -1)

        numbers, chosen = np.zeros((len(kinds),) * COLUMNS, np.int64), list[int]()
        self.layers: list[range] = []
        for downs in range(self.rules.cards + 1):
            rows = np.flatnonzero((cards == DOWN).sum(axis=1) == downs)
            if not downs:  # One grid stands for all that are wholly face up.
                rows = rows[:1]
            layer = range(len(chosen), len(chosen) + rows.size)
            self.layers.append(layer)
            for order in permutations(triples[rows].T):
                numbers[order] = layer
            chosen += [*rows, *[rows[-1]] * (-rows.size % TILE)]
        self.grids = cards[chosen]

        tops = np.full(SYMBOLS, self.ranks.size)
        tops[self.ranks] = range(self.ranks.size)
        odds = new_odds(self.rules)
        compiled.weigh_deck(pack_rules(self.rules), self.positions(0, 0, 0), odds)
        self.numbering = Numbering(kind_of, numbers, tops, odds)

    def _list_moves(self) -> Moves:
        """Have the kernel play every use of every card, at every grid."""
        rules, count = self.rules, len(self.grids)
        public = self.positions(np.arange(count), count - 1, self.ranks[0])
        _, scores = self.identify(public)
        public["phase"], public["held"] = HOLD_STOCK, DOWN
        shape = count, self.ranks.size, rules.num_actions - DISCARD_HELD
        leads, gains = np.full(shape, ILLEGAL, np.int32), np.zeros(shape, np.float32)
        for card, rank in enumerate(self.ranks):
            holding = Decisions(rules, public, np.full(count, rank, np.int8))
            for use, legal in enumerate(holding.action_masks().T[DISCARD_HELD:]):
                rows = legal.nonzero()[0]
                at, actions = holding.take(rows), np.full(rows.size, DISCARD_HELD + use)
                after = successors_of(at, actions)
                made = after.positions.public.take(after.rows.searchsorted(np.arange(rows.size)))
                numbers, new_scores = self.identify(made)
                top = np.where(covers_blind(at.public, actions), DOWN, made["pile"][:, 0])
                leads[rows, card, use] = numbers * (self.ranks.size + 1) + self.numbering.tops[top]
                gains[rows, card, use] = scores[rows] - new_scores
        copies = np.array(rules.copies)[self.ranks]
        return Moves(leads, gains, (copies / copies.sum()).astype(np.float32))
