"""What the champion's two kinds of practice share: tables, search, and exploration."""

from abc import ABC, abstractmethod

import numpy as np
import torch

from golf_agents.models import ValueNetwork, margins_of
from golf_env import DOWN
from golf_env.engine import Tables
from golf_env.kernel import FIRST_SLOT, HOLD_DISCARD, HOLD_STOCK
from golf_env.support import Array, run_all
from golf_train.champion.model import Batch
from golf_train.config import Config
from golf_train.runs.episodes import Episodes

_RANDOM_MOVES = 0.02
_MEAN_STALL = 12  # turns for each player


class Practice(ABC):
    """Tables at which a network plays, with enough noise to see odd positions."""

    def __init__(self, config: Config, rng: np.random.Generator) -> None:
        self._config, self._rng = config, rng
        count = config.champion.tables
        self._tables = Tables(config.episode, np.arange(count), int(rng.integers(2**63)))
        self._stall = np.zeros(count)
        self.episodes = Episodes(self._tables)

    @abstractmethod
    def collect(self, network: ValueNetwork, device: str) -> Batch:
        """Play on, and return what the search found in each position."""

    def _draw_stalls(self, index: Array) -> None:
        # In some rounds nobody goes out for a while. Without those, the network would never see a
        # thin or reshuffled stock, and a patient opponent could lead it there.
        turns = self._rng.exponential(_MEAN_STALL * self._tables.rules.num_players, index.size)
        self._stall[index] = turns * (self._rng.random(index.size) < self._config.champion.stalls)

    def _search(self, network: ValueNetwork, index: Array) -> tuple[Array, Array]:
        """Return the value of the best action at these tables, and the action to explore with."""
        tables, threads = self._tables, self._config.threads
        rules, parts = tables.rules, np.array_split(index, min(threads, index.size))
        found: dict[int, Array] = {}

        def search(part: Array) -> None:
            found[part[0]] = network.evaluate_actions(
                rules, tables.public[part], tables.hands[part]
            )

        run_all(search, parts, threads)
        values, rows = np.concatenate([found[part[0]] for part in parts]), np.arange(index.size)
        margins = margins_of(values, rules.num_players)[rows, :, tables.public["to_move"][index]]
        if not np.isfinite(margins).any(axis=1).all():
            raise FloatingPointError("the network rates no move")
        return values[rows, np.nanargmax(margins, axis=1)], self._explore(margins, index)

    def _explore(self, margins: Array, index: Array) -> Array:
        public = self._tables.public
        wild = self._rng.random(len(margins)) < _RANDOM_MOVES
        noise = np.where(wild, 100.0, min(self._config.champion.temperature, 1e300))[:, None]
        going_out = _face_down(public, index)[:, None] == 1 << np.arange(margins.shape[1])
        appeal = margins + noise * self._rng.gumbel(size=margins.shape)
        appeal -= 1e6 * going_out * (public["turns"] < self._stall)[index, None]
        return np.asarray(np.nanargmax(appeal, axis=1))


def lessons(
    network: ValueNetwork, positions: Array, scores: Array, variances: Array, device: str
) -> Batch:
    """Describe positions and their targets: each seat's score, up to a constant, and a variance."""
    inputs, amounts, as_they_lie = network.describe(positions)
    players = network.rules.num_players
    seats = (positions["to_move"][:, None] + np.arange(players)) % players
    corrections = np.take_along_axis(scores, seats, axis=1) - as_they_lie
    targets = [array.astype(np.float32) for array in (corrections, variances)]
    return Batch(*[torch.as_tensor(array, device=device) for array in (inputs, amounts, *targets)])


def holding(positions: Array) -> Array:
    """Tell in which positions the mover has a card in hand."""
    return np.asarray((positions["phase"] == HOLD_STOCK) | (positions["phase"] == HOLD_DISCARD))


def covers_blind(positions: Array, index: Array, actions: Array) -> Array:
    """Tell which actions put the card in hand over a face-down one."""
    return np.asarray(
        holding(positions)[index] & (_face_down(positions, index) >> actions & 1 == 1)
    )


def unturn(positions: Array, index: Array) -> None:
    """Put the top discard back among the unseen cards, as search does after a blind cover."""
    top = positions["pile_size"][index] - 1
    positions["unseen"][index, positions["pile"][index, top]] += 1
    positions["pile"][index, top] = DOWN


def _face_down(positions: Array, index: Array) -> Array:
    """Return a bit for each of the mover's face-down slots, at the place of that slot's action."""
    bits: Array = positions["face_down"][index, positions["to_move"][index]]
    return bits.astype(np.int64) << FIRST_SLOT
