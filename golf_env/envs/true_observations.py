"""Tells the environment's own observations from those that a wrapper has changed.

An observation says much twice: its counts, odds and relations follow from its cards. So this reads
the position out of it, lets the kernel observe that position, and compares the two.
"""

from dataclasses import replace

import numpy as np

from golf_env.core import MAX_ROUNDS, PER_TOTAL, ROUNDS_AT_HALF, observation_layout
from golf_env.core.rules import Rules
from golf_env.core.view import Phase
from golf_env.engine.decisions import Decisions
from golf_env.kernel.state import DOWN, NO_CARD, NOBODY, PUBLIC, SUITS
from golf_env.support import Array

_ROUNDING = 2e-3  # A cast to 16 bits changes nothing that matters.
_ROUNDS_WITHOUT_A_SCORE = 4  # After so many, over all tables, totals of 0 are no coincidence.

Blocks = dict[str, Array]


def are_true(observations: Array, rules: Rules, kind: str, knows_limits: bool) -> bool:
    """Tell whether the environment could have given each of these observations.

    `knows_limits` says that `num_rounds` and `max_turns` of the rules are that environment's too.
    """
    if not np.isfinite(observations).all():
        return False
    seen = observations.astype(np.float64)
    blocks = {name: seen[:, part] for name, part in observation_layout(rules, kind).items()}
    # A model may have gone on from short games to long ones, so any number of rounds will do.
    roomy = replace(rules, num_rounds=MAX_ROUNDS)
    if not knows_limits:
        roomy = replace(roomy, max_turns=10_000)
    again = _positions(blocks, roomy).observe(kind)
    if not np.allclose(seen, again, rtol=_ROUNDING, atol=_ROUNDING):
        return False
    return not knows_limits or _totals_fit(blocks, rules)


def _positions(blocks: Blocks, rules: Rules) -> Decisions:
    """Return the nearest positions, seen from seat 0, with all in range for the kernel."""
    count, players = len(blocks["phase"]), rules.num_players
    public = np.zeros(count, PUBLIC)
    public["phase"] = phase = blocks["phase"].argmax(axis=1)
    public["to_move"] = np.where(phase == Phase.OVER, NOBODY, blocks["to_move"].argmax(axis=1))
    public["dealer"] = blocks["dealer"].argmax(axis=1)
    public["totals"][:, :players] = _whole(blocks["totals"] / PER_TOTAL, -(2**30), 2**30)
    public["round"] = rules.num_rounds - 1 - _rounds_left(blocks)
    all_turns, share = rules.max_turns * players, blocks["turns_left"][:, 0].clip(min=1e-9)
    public["turns"] = all_turns - _whole(players / share - players, 0, all_turns)
    _read_cards(blocks, rules, public)
    _read_deck(blocks, rules, public)
    return Decisions(rules, public, public["held"].copy(), seats=np.zeros(count, np.int64))


def _read_cards(blocks: Blocks, rules: Rules, public: Array) -> None:
    """Fill in the grids, the held card and the top discard."""
    players, ranks, phase = rules.num_players, rules.num_ranks, public["phase"]
    symbols = blocks["grids"].reshape(len(public), players, rules.cards, -1).argmax(axis=3)
    shown, down, bits = symbols < ranks, symbols == ranks, 1 << np.arange(rules.cards)
    # A card that a glimpse no longer shows stands as an ace.
    public["grids"][:, :players, : rules.cards] = np.select([shown, down], [symbols, DOWN], 0)
    public["face_down"][:, :players] = down @ bits
    public["fresh"][:, :players] = shown @ bits

    held = blocks["held"].argmax(axis=1)
    holds = np.isin(phase, (Phase.HOLD_STOCK, Phase.HOLD_DISCARD))
    public["held"] = np.select([~holds, held == ranks], [NO_CARD, DOWN], held)
    public["pile"][:, 0] = blocks["top_discard"].argmax(axis=1)
    public["pile_size"] = blocks["top_discard"].any(axis=1) | (phase != Phase.HOLD_DISCARD)


def _read_deck(blocks: Blocks, rules: Rules, public: Array) -> None:
    """Fill in the stock and the unseen cards, once the cards in sight are known."""
    ranks, size = rules.num_ranks, sum(rules.copies)
    if rules.endless:
        public["unseen"], public["stock_size"] = rules.copies, size
        return
    stock = public["stock_size"] = _whole(blocks["stock_size"][:, 0] * size, 0, size)
    if "unseen" not in blocks:
        return
    copies = np.array(rules.copies[:ranks])
    unseen = _whole(blocks["unseen"] * SUITS * rules.decks, 0, copies)
    beyond_grids = unseen.sum(axis=1) - (public["grids"] == DOWN).sum(axis=(1, 2))
    public["reshuffled"] = reshuffled = beyond_grids == 0
    # A stock card in a hand is public to nobody, but its holder's observation does not count it.
    in_other_hand = public["held"] == DOWN
    from_stock = np.where(public["phase"] == Phase.HOLD_STOCK, public["held"], NO_CARD)
    in_own_hand = from_stock[:, None] == np.arange(ranks)
    public["unseen"][:, :ranks] = unseen + (in_own_hand & ~reshuffled[:, None])
    recycled = _whole(blocks["stock_odds"] * (stock + in_other_hand)[:, None], 0, copies)
    public["recycled"][:, :ranks] = recycled + in_own_hand
    public["stock_size"] = np.where(reshuffled, stock, (beyond_grids - in_other_hand).clip(min=0))


def _totals_fit(blocks: Blocks, rules: Rules) -> bool:
    """Tell whether the totals can be those of the rounds that are over."""
    left, totals = _rounds_left(blocks), np.abs(blocks["totals"]) / PER_TOTAL
    over = rules.num_rounds - 1 - left + blocks["phase"][:, Phase.OVER]
    single_rounds = not left.any() and not totals.any()
    if single_rounds or rules.num_rounds == 1 or over.min() < 0:  # Games had another length.
        return True
    if not totals.any():
        return bool(over.sum() < _ROUNDS_WITHOUT_A_SCORE)
    worst_round = rules.cards * max(map(abs, rules.points[: rules.num_ranks]))
    return bool((totals.max(axis=1) < over * worst_round + 1).all())


def _rounds_left(blocks: Blocks) -> Array:
    share = blocks["rounds_left"][:, 0].clip(max=1 - 1e-9)
    return _whole(ROUNDS_AT_HALF * share / (1 - share), 0, MAX_ROUNDS - 1)


def _whole(numbers: Array, low: int, high: int | Array) -> Array:
    return np.asarray(numbers.round().clip(low, high), np.int64)
