"""The action space."""

from typing import Any

import numpy as np
from gymnasium import spaces


class ActionSpace(spaces.Discrete[np.int64]):
    """A plain `Discrete`, except that it samples from a mask several times faster.

    Gymnasium's checks of the mask take longer than a whole step of the game. The samples are the
    ones that `Discrete` draws from the same seed.
    """

    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        """Draw an action, from those whose entry in `mask` is 1 if there is a mask."""
        usual = type(mask) is np.ndarray and mask.dtype == np.int8 and mask.shape == (int(self.n),)
        if usual and probability is None:
            legal = mask.nonzero()[0]
            if legal.size and legal.size == mask.tobytes().count(1):
                action: np.int64 = legal[self.np_random.integers(legal.size)]
                return action
        return super().sample(mask, probability)
