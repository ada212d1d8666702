"""The environments' spaces, which record the rules and the settings.

Libraries save a model's spaces with it, and so the model's file tells what it trained on. The
record is a dict of plain values in the attribute `golf`: unpickling it needs nothing of ours.
"""

import copy
from dataclasses import asdict
from typing import Any, TypeVar

import numpy as np
from gymnasium import spaces

from golf_env.core.rules import Rules, resolve_rules, stored_rules
from golf_env.envs.settings import Settings
from golf_env.support import concerning

_Space = TypeVar("_Space", bound=spaces.Space[Any])


def marked(space: _Space, rules: Rules, settings: Settings) -> _Space:
    """Record the rules and the settings in a space, and return it."""
    vars(space)["golf"] = {"rules": stored_rules(rules), "settings": asdict(settings)}
    return space


def marked_like(space: _Space, other: spaces.Space[Any]) -> _Space:
    """Return a copy of a space with the record of another, which may have none."""
    renewed = copy.copy(space)
    vars(renewed)["golf"] = vars(other).get("golf", {})
    return renewed


def mark_as_parallel(space: _Space) -> _Space:
    """Add to a space's record that its agent is also shown the steps of the others."""
    vars(space)["golf"]["parallel"] = True
    return space


def is_parallel(*candidates: spaces.Space[Any]) -> bool:
    """Tell whether any of these spaces comes from the parallel environment."""
    return any(vars(space).get("golf", {}).get("parallel") for space in candidates)


def marked_rules(*candidates: spaces.Space[Any]) -> Rules | None:
    """Return the rules in the first of these spaces that records any.

    A wrapper that replaces the observation space usually keeps the action space, so ask both.
    """
    for space in candidates:
        if mark := vars(space).get("golf"):
            with concerning("the rules that its spaces record"):
                return resolve_rules(None, mark["rules"])
    return None


class ActionSpace(spaces.Discrete[np.int64]):
    """A plain `Discrete`, except that it samples from a mask several times faster.

    Gymnasium's checks of the mask take longer than a whole step of the game. The samples are the
    ones that `Discrete` draws from the same seed.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return spaces.Discrete, (int(self.n),), vars(self)  # A saved model must not need our class.

    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        """Draw an action, from those whose entry in `mask` is 1 if there is a mask."""
        usual = type(mask) is np.ndarray and mask.dtype == np.int8 and mask.shape == (int(self.n),)
        if usual and probability is None:
            legal = mask.nonzero()[0]
            if legal.size and legal.size == mask.tobytes().count(1):
                action: np.int64 = legal[self.np_random.integers(legal.size)]
                return action
        return super().sample(mask, probability)
