"""How large a dataset is, so that one that cannot fit is refused before all of it is played."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from golf_env import Rules
from golf_env.core import observation_size
from golf_env.support import BadValue, StrPath, is_stream

# HDF5 pads its chunks, and spends this much on the groups and indices of an episode.
_PADDING, _EPISODE_BYTES = 1.25, 32_000
LINE_BYTES = 1400  # about, for a decision as text
SPOOL_BYTES = 480  # about, for a decision while the games are played


@dataclass(frozen=True)
class Size:
    """The size of a dataset, as far as it is known.

    Attributes:
        what: The dataset in words, for a message.
        arrays: The bytes of its arrays, in memory or in a NumPy file.
        minari: About the bytes of its Minari form.
        memory: The bytes that collecting it takes at least.
        lines: About the bytes of its JSON lines.
    """

    what: str
    arrays: int
    minari: int
    memory: int
    lines: int = 0

    @classmethod
    def of(cls, rules: Rules, observation: str, games: int, rows: int, certainty: str) -> "Size":
        """Return the size of so many transitions. `certainty` is a word like "about"."""
        seen, small = 4 * observation_size(rules, observation) + rules.num_actions, 53
        minari = int(rows * (seen + small) * _PADDING) + games * rules.num_players * _EPISODE_BYTES
        arrays = rows * (2 * seen + small)
        what = f"{games:,} games, with {certainty} {rows:,} transitions,"
        return cls(what, arrays, minari, memory=arrays, lines=rows * LINE_BYTES)


def existing_folder(path: Path) -> Path:
    """Return the nearest folder above a path that is there already."""
    return next(up for up in path.parents if up.exists())


def require_disk(what: str, sizes: Mapping[StrPath, int]) -> None:
    """Raise a `ValueError` unless new files of these sizes fit on their disks, all together."""
    needed: dict[int, int] = {}
    for path, size in sizes.items():
        if is_stream(path):
            continue
        folder = existing_folder(Path(os.path.realpath(path)))
        disk, free = folder.stat().st_dev, shutil.disk_usage(folder).free
        needed[disk] = needed.get(disk, 0) + size
        if needed[disk] > free:
            raise BadValue(
                f"{what} would need {needed[disk] / 1e9:,.2f} GB of disk space, but "
                f"{folder} has {free / 1e9:,.2f} GB free; make room, or collect fewer games"
            )
