"""How large a dataset is, so that one that cannot fit is refused before all of it is played."""

import math
import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from golf_env import Rules
from golf_env.core import observation_size
from golf_env.support import BadValue, StrPath, counted, is_stream

# HDF5 pads its chunks, and spends this much on the groups and indices of an episode.
_PADDING, _EPISODE_BYTES = 1.25, 32_000
_LINE_BYTES, _SCORE_BYTES = 1400, 3  # about, for a decision as text, and for each score in that
SPOOL_BYTES = 480  # about, for a decision while the games are played


@dataclass(frozen=True)
class Size:
    """The size of a dataset, as far as it is known.

    Attributes:
        what: The dataset in words, for a message.
        arrays: The bytes of its arrays, in memory or in a NumPy file.
        minari: About the bytes of its Minari form.
        lines: About the bytes of its JSON lines.
    """

    what: str
    arrays: int
    minari: int
    lines: int

    @classmethod
    def of(cls, rules: Rules, observation: str, games: int, rows: int, certainty: str) -> "Size":
        """Return the size of so many transitions. `certainty` is a word like "about"."""
        seen, small = 4 * observation_size(rules, observation) + rules.num_actions, 53
        minari = int(rows * (seen + small) * _PADDING) + games * rules.num_players * _EPISODE_BYTES
        arrays = rows * (2 * seen + small)
        what = f"{counted(games, 'game')}, with {certainty} {rows:,} transitions,"
        return cls(what, arrays, minari, lines=rows * line_bytes(rules))


def line_bytes(rules: Rules) -> int:
    """Return about the size of a JSON line. The average prompt has half of the score card."""
    return _LINE_BYTES + _SCORE_BYTES * rules.num_players * rules.num_rounds // 2


def in_bytes(size: int, rounding: Callable[[float], int] = math.ceil) -> str:
    """Write a size in the unit that suits it: "640 bytes", "21.4 MB". By default, round up."""
    for unit, factor in (("TB", 10**12), ("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= factor:
            return f"{rounding(10 * size / factor) / 10:,.1f} {unit}"
    return counted(size, "byte")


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
                f"{what} would need {in_bytes(needed[disk])} of disk space, but {folder} has "
                f"{in_bytes(free, math.floor)} free; make room, or collect fewer games"
            )
