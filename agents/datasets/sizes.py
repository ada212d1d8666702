"""How large a dataset will be, so that one that cannot fit is refused before it is played."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from golf_env import Rules
from golf_env.core import observation_size
from golf_env.support import StrPath, require_memory

_REMEDY = "collect fewer games at a time, with a new seed for each part"
# HDF5 pads its chunks, and spends this much on the groups and indices of an episode.
_PADDING, _EPISODE_BYTES = 1.25, 32_000


@dataclass(frozen=True)
class Size:
    """The size of a dataset, as far as it is known.

    Attributes:
        what: The dataset in words, for a message.
        arrays: The bytes of its arrays, in memory or in a NumPy file.
        minari: About the bytes of its Minari form.
        memory: About the most bytes that collecting it takes.
    """

    what: str
    arrays: int
    minari: int
    memory: int

    @classmethod
    def of(
        cls, rules: Rules, observation: str, values: bool, games: int, rows: int, certainty: str
    ) -> "Size":
        """Return the size of so many transitions. `certainty` is a word like "about"."""
        seen = 4 * observation_size(rules, observation) + rules.num_actions
        small = 53 + 4 * rules.num_actions * values  # the indices, actions, reward and flag
        seats = games * rules.num_players
        arrays = rows * (2 * seen + small) + 2 * seats * rules.num_rounds
        return cls(
            what=f"{games:,} games, with {certainty} {rows:,} transitions,",
            arrays=arrays,
            minari=int(rows * (seen + small) * _PADDING) + seats * _EPISODE_BYTES,
            # The moves are kept until they have been played again, at all tables side by side.
            memory=arrays + 2 * rows * small + games * (2 * seen + 1000),
        )

    def require_memory(self) -> None:
        """Raise a `ValueError` if the dataset cannot fit in memory."""
        require_memory(self.memory, self.what, _REMEDY)


def fewest_decisions(rules: Rules) -> int:
    """Return a lower bound on a game's decisions: someone turns up a card in each of its turns."""
    own_turns = min(rules.cards - rules.initial_flips, rules.max_turns)
    turns = (own_turns - 1) * rules.num_players + 1
    return rules.num_rounds * (rules.num_players * rules.initial_flips + 2 * turns)


def require_disk(what: str, sizes: Mapping[StrPath, int]) -> None:
    """Raise a `ValueError` unless new files of these sizes fit on their disks, all together."""
    needed: dict[int, int] = {}
    for path, size in sizes.items():
        if os.path.exists(path) and not os.path.isfile(path):
            continue  # A pipe or a device has no size.
        folder = next(up for up in Path(os.path.realpath(path)).parents if up.exists())
        disk, free = folder.stat().st_dev, shutil.disk_usage(folder).free
        needed[disk] = needed.get(disk, 0) + size
        if needed[disk] > free:
            raise ValueError(
                f"{what} would need {needed[disk] / 1e9:,.2f} GB of disk space, but "
                f"{folder} has {free / 1e9:,.2f} GB free; make room, or collect fewer games"
            )
