"""The random generators of a user's agent.

If copies of an agent repeated one another's draws, games would not be independent, and intervals
would be too narrow. So copies in one process share its generators, and workers seed them anew.
"""

import copy
import random
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np


def parts_of(thing: object) -> list[Any]:
    """Return all the objects that a deep copy of this one copies."""
    memo: dict[int, Any] = {}
    copy.deepcopy(thing, memo)
    return list(memo.get(id(memo), ()))  # `deepcopy` keeps the originals alive there.


def is_generator(thing: object) -> bool:
    """Tell whether something is a random generator of Python, NumPy or torch."""
    kinds = [random.Random, np.random.Generator, np.random.RandomState]
    if "torch" in sys.modules:
        kinds.append(sys.modules["torch"].Generator)
    return isinstance(thing, tuple(kinds))


def is_torch_parameter(thing: object) -> bool:
    """Tell whether something is a weight of a torch network."""
    return "torch" in sys.modules and isinstance(thing, sys.modules["torch"].nn.Parameter)


def reseed(generators: Iterable[Any], sequence: np.random.SeedSequence) -> None:
    """Give a stream of its own to each of these generators, and to each library's global one."""
    everything = [*generators, random, np.random]
    if "torch" in sys.modules:
        everything.append(sys.modules["torch"].default_generator)
    seeds = sequence.generate_state(len(everything)).tolist()
    for generator, seed in zip(everything, seeds, strict=True):
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(seed).state
        elif hasattr(generator, "manual_seed"):
            generator.manual_seed(seed)
        else:
            generator.seed(seed)
