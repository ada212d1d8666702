"""A slow, plain referee, written from the rules alone. It shares no logic with the kernel.

It is told how each shuffle came out. Every card is an object that remembers who has seen it.
"""

import math
import random
from dataclasses import dataclass, field

from golf_env import DOWN, Phase, Rules, View

DRAW, TAKE, DISCARD, SLOT = range(4)
DECLINE = 2
NAMES = ["A", *map(str, range(2, 11)), "J", "Q", "K"]


def random_rules(seed):
    rng = random.Random(seed)
    cards = rng.choice([6, 6, 9])
    usual = {
        "num_players": rng.randint(2, 4),
        "num_rounds": rng.randint(1, 3),
        "max_turns": rng.choice([1, 2, 7, 40, 100]),
        "cards": cards,
        "decks": rng.choice([1, 1, 1, 2, 3, 4]),
        "jokers": rng.choice([0, 0, 1, 2, 8]),
        "joker_value": rng.choice([-100, -20, -2, 0, 100]),
        "initial_flips": rng.randrange(cards),
        "final_turn": rng.random() < 0.5,
        "flip_on_discard": rng.random() < 0.3,
        "replace_face_up": rng.random() < 0.7,
    }
    endless, ranks = rng.random() < 0.3, NAMES
    if rng.random() < 0.4:
        missing = usual["num_players"] * cards + 2 - usual["jokers"]
        fewest = 1 if endless else math.ceil(missing / (4 * usual["decks"]))
        ranks = rng.sample(NAMES, rng.choice([fewest, fewest + 1, 12]))
    changed = rng.sample(NAMES, rng.choice([0, 0, 1, 13]))
    values = {name: rng.choice([-100, -5, 0, 7, 100]) for name in changed}
    usual["flip_as_turn"] = rng.random() < 0.4
    if rng.random() < 0.3:
        usual["flip_on_discard"] = "optional"
    return Rules(**usual, ranks=ranks, card_values=values, endless=endless)


def whole_deck(rules):
    present = [4 * rules.decks if name in rules.ranks.split() else 0 for name in NAMES]
    return (*present, rules.jokers)


def card_points(rank, rules):
    named = {0: 1, 1: -2, 10: 10, 11: 10, 12: 0, 13: rules.joker_value}
    named |= {NAMES.index(name): points for name, points in rules.card_values.items()}
    return named.get(rank, rank + 1)


def column_score(ranks, rules):
    return 0 if len(set(ranks)) == 1 else sum(card_points(rank, rules) for rank in ranks)


def grid_score(ranks, rules):
    return sum(column_score(ranks[column::3], rules) for column in range(3))


def count_ranks(cards):
    ranks = [card.rank for card in cards]
    return tuple(ranks.count(rank) for rank in range(14))


@dataclass(eq=False)
class Card:
    rank: int
    face_up: bool = False
    seen_by: set = field(default_factory=set)


class Referee:
    def __init__(self, rules, dealer, decks, reshuffles=()):
        self.rules, self.dealer = rules, dealer
        self.seats = range(rules.num_players)
        self.decks, self.reshuffles = iter(decks), iter(reshuffles)
        self.round_scores, self.last_grids = [], None
        self.endings = []  # for each round, who went out (None if capped) and each seat's turns
        self.deal()

    def left_of(self, seat):
        return (seat + 1) % len(self.seats)

    def show(self, card):
        card.face_up = True
        card.seen_by.update(self.seats)
        return card

    def face_down(self, seat):
        return [slot for slot, card in enumerate(self.grids[seat]) if not card.face_up]

    def deal(self):
        self.deck = [Card(rank) for rank in next(self.decks)]
        assert all(whole_deck(self.rules)[card.rank] for card in self.deck)
        assert self.rules.endless or count_ranks(self.deck) == whole_deck(self.rules)
        self.stock = list(self.deck)
        self.grids = [[self.stock.pop(0) for _ in range(self.rules.cards)] for _ in self.seats]
        self.pile = [self.show(self.stock.pop(0))]
        self.held, self.went_out, self.reshuffled = None, None, False
        self.turns = [0 for _ in self.seats]
        self.mover = self.left_of(self.dealer)
        self.flips_due = self.rules.initial_flips * len(self.seats)
        self.phase = Phase.OPENING if self.flips_due else Phase.DRAW

    def legal_actions(self):
        if self.phase is Phase.OVER:
            return ()
        slots = self.face_down(self.mover)
        if self.held and self.rules.replace_face_up:
            slots = range(self.rules.cards)
        on_slots = tuple(SLOT + slot for slot in slots)
        if self.phase is Phase.DRAW:
            return (DRAW, TAKE, *on_slots) if self.rules.flip_as_turn else (DRAW, TAKE)
        if self.phase is Phase.HOLD_STOCK:
            return (DISCARD, *on_slots)
        if self.phase is Phase.FLIP and self.rules.flip_on_discard == "optional":
            return (DECLINE, *on_slots)
        return on_slots

    def play(self, action):
        assert action in self.legal_actions()
        grid = self.grids[self.mover]
        if action == DRAW:
            self.held, self.phase = self.stock.pop(0), Phase.HOLD_STOCK
            self.held.seen_by.add(self.mover)
        elif action == TAKE:
            self.held, self.phase = self.pile.pop(), Phase.HOLD_DISCARD
        elif action == DECLINE and self.phase is Phase.FLIP:
            self.end_turn()
        elif action == DISCARD:
            self.pile.append(self.show(self.held))
            self.held = None
            if self.rules.flip_on_discard:
                self.phase = Phase.FLIP
            else:
                self.end_turn()
        elif self.phase is Phase.OPENING:
            self.show(grid[action - SLOT])
            self.flips_due -= 1
            if self.flips_due % self.rules.initial_flips == 0:
                self.mover = self.left_of(self.mover)
            if not self.flips_due:
                self.phase = Phase.DRAW
        elif self.phase in (Phase.FLIP, Phase.DRAW):  # after a discard, or as the whole turn
            self.show(grid[action - SLOT])
            self.end_turn()
        else:
            self.pile.append(self.show(grid[action - SLOT]))
            grid[action - SLOT], self.held = self.show(self.held), None
            self.end_turn()

    def end_turn(self):
        self.turns[self.mover] += 1
        if self.went_out is not None:
            self.last_turns_due -= 1
        elif not self.face_down(self.mover):
            self.went_out = self.mover
            self.last_turns_due = len(self.seats) - 1 if self.rules.final_turn else 0
        played_out = self.went_out is not None and self.last_turns_due == 0
        if played_out or min(self.turns) == self.rules.max_turns:
            self.end_round()
            return
        self.mover, self.phase = self.left_of(self.mover), Phase.DRAW
        if not self.stock and not self.rules.endless:
            self.reshuffle()

    def reshuffle(self):
        old, self.pile = self.pile[:-1], self.pile[-1:]
        for rank in next(self.reshuffles):
            self.stock.append(old.pop([card.rank for card in old].index(rank)))
        assert not old
        self.reshuffled = True

    def end_round(self):
        self.last_grids = tuple(tuple(self.show(c).rank for c in grid) for grid in self.grids)
        self.round_scores.append(tuple(grid_score(grid, self.rules) for grid in self.last_grids))
        self.endings.append((self.went_out, self.turns))
        if len(self.round_scores) == self.rules.num_rounds:
            self.phase, self.mover = Phase.OVER, None
        else:
            self.dealer = self.left_of(self.dealer)
            self.deal()

    @property
    def totals(self):
        return tuple(sum(scores[seat] for scores in self.round_scores) for seat in self.seats)

    def rewards(self, kind):
        """What each seat earns for the round that has just ended."""
        scores, others = self.round_scores[-1], len(self.seats) - 1
        if kind == "margin":
            return [((sum(scores) - own) / others - own) / 10 for own in scores]
        if kind == "score":
            return [-own / 10 for own in scores]
        if self.phase is not Phase.OVER:
            return [0.0 for _ in scores]
        best = min(self.totals)
        shares = [(total == best) / self.totals.count(best) for total in self.totals]
        return [(share * len(scores) - 1) / others for share in shares]

    def view(self, seat):
        secret = self.phase is Phase.HOLD_STOCK and seat != self.mover
        unseen = [card for card in self.deck if seat not in card.seen_by]
        could_be_next = self.stock + [self.held] * secret if self.reshuffled else unseen
        odds = [n / len(could_be_next) if self.stock else 0.0 for n in count_ranks(could_be_next)]
        counts, stock_size, pile = count_ranks(unseen), len(self.stock), self.pile
        if self.rules.endless:
            counts, stock_size = whole_deck(self.rules), sum(whole_deck(self.rules))
            odds = [n / stock_size for n in counts]
            pile = [] if self.phase is Phase.HOLD_DISCARD else pile[-1:]
        return View(
            rules=self.rules,
            seat=seat,
            dealer=self.dealer,
            to_move=self.mover,
            phase=self.phase,
            turns=sum(self.turns),
            grids=tuple(tuple(c.rank if c.face_up else DOWN for c in grid) for grid in self.grids),
            held=None if self.held is None else DOWN if secret else self.held.rank,
            discards=tuple(card.rank for card in pile),
            stock_size=stock_size,
            unseen=counts,
            stock_odds=tuple(odds),
            round_scores=tuple(self.round_scores),
            totals=self.totals,
            last_grids=self.last_grids,
            legal_actions=self.legal_actions() if seat == self.mover else (),
        )
