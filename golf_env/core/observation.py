"""The blocks that make up an observation: their order, sizes, bounds and meanings."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from golf_env.core.rule_packing import pack_rules
from golf_env.core.rules import BASE_RULES, MAX_ROUNDS, Rules, resolve_rules
from golf_env.kernel.features import PER_POINT, PER_TOTAL
from golf_env.kernel.odds import ODDS, blank_odds
from golf_env.kernel.state import OVER, SUITS
from golf_env.support import Array, one_of

OBSERVATION_VERSION = 0
OBSERVATIONS = ("full", "raw", "glimpse")


class Block(NamedTuple):
    """A run of features. `shape` multiplies the dimensions in `_dimensions`."""

    name: str
    shape: str
    meaning: str
    bound: str = "unit"


RAW_BLOCKS = (
    Block("grids", "players * slots * symbols", "one-hot card; the last symbol is face down"),
    Block("held", "symbols", "one-hot held card; the last symbol is another's stock card"),
    Block("top_discard", "ranks", "one-hot top discard; zeros while the pile is empty"),
    Block("phase", "phases", "one-hot `Phase`"),
    Block("to_move", "players", "one-hot mover; zeros once the game is over"),
    Block("dealer", "players", "one-hot dealer"),
    Block("unseen", "ranks", "`View.unseen` / (4 * decks)", "copies"),
    Block("stock_odds", "ranks", "`View.stock_odds`"),
    Block("stock_size", "1", "cards in the stock / cards in play"),
    Block("totals", "players", "total score / 100", "total"),
    Block("rounds_left", "1", "r / (r + 8), with r rounds after this one"),
    Block("turns_left", "1", "1 / (t + 1), with t turns per player until `max_turns`"),
)
RELATION_BLOCKS = (
    Block("slot_value", "players * slots", "points / 10; face down, the unseen mean", "points"),
    Block("slot_paired", "players * slots", "1 if the slot's column is face up and cancels"),
    Block(
        "slot_outs",
        "players * slots",
        "unseen cards of the slot's rank / (4 * decks); 0 if face down or paired",
        "copies",
    ),
    Block(
        "held_matches",
        "players * slots",
        "1 if the column's other face-up cards, at least one, all have the held card's rank",
    ),
    Block(
        "held_gain",
        "players * slots",
        "fall in expected score / 10, if the held card went there",
        "points",
    ),
    Block("top_matches", "players * slots", "as `held_matches`, for the top discard"),
    Block("top_gain", "players * slots", "as `held_gain`, for the top discard", "points"),
    Block("expected_score", "players", "the grid's expected score as it lies / 10", "points"),
    Block("face_down", "players", "face-down cards / slots"),
)
GLIMPSE_BLOCKS = (
    Block("grids", "players * slots * glimpses", "one more symbol: face up, but no longer shown"),
    *(block for block in RAW_BLOCKS[1:] if block.name not in ("unseen", "stock_odds")),
)
_BLOCKS = {"full": RAW_BLOCKS + RELATION_BLOCKS, "raw": RAW_BLOCKS, "glimpse": GLIMPSE_BLOCKS}
_OFFSETS = np.dtype(
    [*((b.name, "u2") for b in _BLOCKS["full"]), ("has_relations", "?")],
    align=True,
)


def _blocks(observation: str) -> tuple[Block, ...]:
    return _BLOCKS[one_of("observation", observation, OBSERVATIONS)]


def _dimensions(rules: Rules) -> dict[str, int]:
    return {
        "1": 1,
        "players": rules.num_players,
        "slots": rules.cards,
        "ranks": rules.num_ranks,
        "symbols": rules.num_ranks + 1,
        "glimpses": rules.num_ranks + 2,
        "phases": OVER + 1,
    }


def observation_layout(rules: Rules = BASE_RULES, observation: str = "full") -> dict[str, slice]:
    """Map each block's name to its slice of the observation, in order."""
    dimensions = _dimensions(resolve_rules(rules, {}))
    layout, start = {}, 0
    for block in _blocks(observation):
        size = int(np.prod([dimensions[name] for name in block.shape.split(" * ")]))
        layout[block.name] = slice(start, start + size)
        start += size
    return layout


@lru_cache(maxsize=256)
def observation_size(rules: Rules, observation: str) -> int:
    """Return the length of the observation."""
    return int(max(block.stop for block in observation_layout(rules, observation).values()))


def observation_kind(rules: Rules, width: object) -> str | None:
    """Return the kind of observation that has this many features under these rules, if one has."""
    return next((kind for kind in OBSERVATIONS if observation_size(rules, kind) == width), None)


def observation_bounds(rules: Rules, observation: str) -> tuple[Array, Array]:
    """Return bounds that hold for any `num_rounds` and `max_turns`, so spaces stay equal."""
    grid = rules.cards * max(10, *map(abs, rules.points[: rules.num_ranks]))
    bounds = {
        "unit": (0.0, 1.0),
        "copies": (0.0, max(1.0, rules.jokers / (SUITS * rules.decks))),
        "points": (-grid * PER_POINT, grid * PER_POINT),
        "total": (-grid * MAX_ROUNDS * PER_TOTAL, grid * MAX_ROUNDS * PER_TOTAL),
    }
    layout = observation_layout(rules, observation)
    low, high = np.zeros((2, observation_size(rules, observation)), np.float32)
    for block in _blocks(observation):
        low[layout[block.name]], high[layout[block.name]] = bounds[block.bound]
    return low, high


@lru_cache(maxsize=256)
def game_features(rules: Rules, observation: str) -> Array:
    """Return the positions of the features that are always 0 in a game of one round."""
    layout = observation_layout(rules, observation)
    positions: Array = np.r_[layout["totals"], layout["rounds_left"]]
    return positions


@lru_cache(maxsize=256)
def pack_layout(rules: Rules, observation: str) -> tuple[Array, int]:
    """Return the blocks' offsets as the kernel reads them, and the observation's length."""
    offsets = np.zeros(1, _OFFSETS)
    for name, block in observation_layout(rules, observation).items():
        offsets[name] = block.start
    offsets["has_relations"] = observation == "full"
    return offsets, observation_size(rules, observation)


def aligned_empty(shape: tuple[int, ...], dtype: type[np.generic]) -> Array:
    """Return an empty array that starts on a cache line, where vector instructions are fastest."""
    buffer = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, buffer, -buffer.ctypes.data % 64)


def new_odds(rules: Rules, count: int = 1) -> Array:
    """Return scratch space for the kernel to work out odds in. Each thread needs its own."""
    odds = aligned_empty((count, ODDS.itemsize), np.uint8)
    odds[:] = _blank_odds(rules)  # Bytes copy faster than structs.
    return np.ndarray(count, ODDS, odds)


@lru_cache(maxsize=256)
def _blank_odds(rules: Rules) -> Array:
    return blank_odds(pack_rules(rules).view(np.recarray)[0]).view(np.uint8)
