"""A player that reads nothing but its prompt, and reasons as the docs say that `greedy` does."""

import re
from dataclasses import dataclass

from expectations import expected_score, placed, without

from golf_env import DOWN, Rules, parse_cards

TIE = 1e-9


@dataclass
class Table:
    rules: Rules  # only as far as a score needs them
    grid: tuple
    unseen: tuple
    stock: tuple
    reshuffled: bool
    replace_face_up: bool

    def best_placing(self, card, unseen):
        now = expected_score(self.grid, unseen, self.rules)
        best = None, -1e9
        for slot, old in enumerate(self.grid):
            gain = now - expected_score(placed(self.grid, slot, card), unseen, self.rules)
            if (old == DOWN or self.replace_face_up) and gain > best[1] + TIE:
                best = slot, gain
        return best

    def gain_of_drawing(self):
        gain = 0
        for card, copies in enumerate(self.stock):
            if copies:
                left = self.unseen if self.reshuffled else without(self.unseen, card, self.rules)
                gain += copies * max(self.best_placing(card, left)[1], 0) / sum(self.stock)
        return gain


def find(pattern, text, default=None):
    return found[1] if (found := re.search(pattern, text, re.M)) else default


def counts(text):
    found = {parse_cards(name)[0]: int(n) for name, n in re.findall(r"(\S+):(\d+)", text)}
    return tuple(found.get(rank, 0) for rank in range(14))


def read(prompt):
    values = {name: int(x) for name, x in re.findall(r"but (\w+) is worth (-?\d+)", prompt)}
    joker, endless = int(find(r"joker \(\*\) (-?\d+)", prompt, 0)), "is endless" in prompt
    ranks = parse_cards(find(r"cards of each of only ([\w ]+)", prompt) or range(13))
    each, jokers = (
        int(find(r"deck has (\d+) cards", prompt)),
        int(find(r"jokers: (\d+)", prompt, 0)),
    )
    deck = (*(each * (rank in ranks) for rank in range(13)), jokers)
    unseen = deck if endless else counts(find(r"^Unseen: (.*)", prompt))
    reshuffled = find(r"^Reshuffled from: (.*)", prompt)
    return Table(
        Rules(card_values=values, joker_value=joker, endless=endless),
        parse_cards(find(r"^Grid of .*\(you\): (.*)", prompt)),
        unseen,
        counts(reshuffled) if reshuffled else unseen,
        bool(reshuffled),
        "over any of your cards" in prompt,
    )


def reply(prompt):
    table, moves = read(prompt), find(r"one of these moves: (.*)", prompt)
    if "[flip" in moves and "[draw]" not in moves:
        down = [slot for slot, card in enumerate(table.grid) if card == DOWN]
        if "[pass]" in moves and (len(down) == 1 or not table.replace_face_up):
            return "[pass]"
        return f"[flip {max(down, key=lambda slot: table.grid[slot % 3 :: 3].count(DOWN)) + 1}]"
    if "[draw]" in moves:
        top = parse_cards(find(r"^Discards, top last: (.*)", prompt))[-1]
        gain = table.best_placing(top, table.unseen)[1]
        return "[take]" if gain > table.gain_of_drawing() + TIE else "[draw]"
    slot, gain = table.best_placing(parse_cards(find(r"^In hand: (.*)", prompt))[0], table.unseen)
    return "[discard]" if gain <= TIE and "[discard]" in moves else f"[place {slot + 1}]"
