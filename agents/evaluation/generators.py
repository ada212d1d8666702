"""Gives every random generator in a worker process a new stream for each piece of a match.

All workers start with the same copy of an agent, and import the same modules. Left alone, their
generators would repeat one another, deals would not be independent, and intervals would be too
narrow. A generator can sit anywhere: in an attribute, a closure, a module or a library. So they
are found through the garbage collector, which is fit only for a process that does nothing else.
"""

import gc
import random
import sys
from typing import Any

import numpy as np

# Each generator by its id, with a number from its own stream: those seeded apart stay apart.
_found: dict[int, tuple[Any, int]] = {}


def reseed_all(seed: int, piece: int) -> None:
    """Seed the generators of Python, NumPy and torch, the global ones included."""
    first = not _found
    for generator in _generators():
        if id(generator) not in _found:
            _found[id(generator)] = generator, _draw(generator)
    if first:
        gc.freeze()  # Later searches then cover only what is new.
    for generator, origin in _found.values():
        sequence = np.random.SeedSequence(origin, spawn_key=(piece, *divmod(seed, 2**32)))
        _seed(generator, int(sequence.generate_state(1, np.uint64)[0]))


def _generators() -> list[Any]:
    objects = gc.get_objects()
    kinds: tuple[type, ...] = (random.Random, np.random.BitGenerator)
    if torch := sys.modules.get("torch"):
        # The collector tracks neither torch's generators nor a dict that holds nothing else.
        kinds, layer = (*kinds, torch.Generator), objects
        while layer := [found for found in gc.get_referents(*layer) if not gc.is_tracked(found)]:
            objects += layer
    return [found for found in objects if issubclass(type(found), kinds)]


def _draw(generator: Any) -> int:
    if isinstance(generator, random.Random):
        return generator.getrandbits(64)
    if isinstance(generator, np.random.BitGenerator):
        return int(generator.random_raw())
    return int(generator.initial_seed())


def _seed(generator: Any, seed: int) -> None:
    if isinstance(generator, random.Random):
        generator.seed(seed)
    elif isinstance(generator, np.random.BitGenerator):
        generator.state = type(generator)(seed).state
    else:
        generator.manual_seed(seed)
