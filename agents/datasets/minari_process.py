"""A program that adds episodes to a Minari dataset, whose `data` folder is its argument.

It has a process of its own, because HDF5 does not survive a write that fails, as on a full disk.
It reads pickles from standard input: the episodes and then their metadata, each list ending in
`None`. At the first failure it prints the reason and exits with 1.
"""

import os
import pickle
import re
import sys
from functools import partial
from typing import NoReturn


def main(folder: str) -> None:
    """Store all that standard input holds."""
    from minari.dataset.minari_storage import MinariStorage

    storage = MinariStorage.read(folder)
    receive = partial(pickle.load, sys.stdin.buffer)
    storage.update_episodes(iter(receive, None))
    storage.update_episode_metadata(iter(receive, None))


def _fail(error: BaseException | None) -> NoReturn:
    """Give the reason, and leave before HDF5 tries to close its file."""
    # HDF5 has the system's error only as a number, inside a long message.
    number = re.search(r"errno = (\d+)", str(error))
    reason = os.strerror(int(number[1])) if number else getattr(error, "strerror", None)
    try:
        print(reason or repr(error), flush=True)
    finally:
        os._exit(1)


if __name__ == "__main__":
    sys.excepthook = lambda _, error, __: _fail(error)
    sys.unraisablehook = lambda failure: _fail(failure.exc_value)  # h5py writes in destructors.
    main(sys.argv[1])
