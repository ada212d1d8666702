"""Lets the names in an `info` pass through Gymnasium's `NumpyToTorch` and its relatives.

Those wrappers convert all of an info. They would fail on an array of objects, and garble a text.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium.error import DependencyNotInstalled


class NameArray(np.ndarray[Any, np.dtype[np.object_]]):
    """An array of objects that stays as it is where the other arrays become tensors."""


with suppress(ImportError, DependencyNotInstalled):  # Then the wrappers cannot be used either.
    from gymnasium.wrappers.array_conversion import array_conversion

    array_conversion.register(NameArray | str, lambda names, *_, **__: names)
