"""The one loop that collects experience, for every seat or for one, here or on a Ray worker."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

from golf_env.support import Array
from golf_train.rollouts.buffer import SeatBuffer


class Seats(Protocol):
    """Tables at which a learner moves: `AllSeats` or `OneSeat`."""

    def look(self) -> tuple[Array, Array, dict[str, Any]]:
        """Return the movers' observations and masks, and what a buffer notes of each decision."""

    def play(self, actions: Array) -> tuple[Array, Array, Array]:
        """Play legal actions. Return the seats' rewards, and where a round and a game ended."""


class Choice(NamedTuple):
    """What a learner did at each table, and any more `arrays` that the buffer is to keep."""

    actions: Array
    estimates: Array
    log_probs: Array
    arrays: Mapping[str, Array]


def collect(
    tables: Seats,
    act: Callable[[Array, Array], Choice],
    estimate: Callable[[Array], Array],
    buffer: SeatBuffer,
    start: int = 0,
) -> None:
    """Fill a buffer, and compute its advantages.

    Args:
        act: Chooses from observations and masks.
        estimate: Gives the values of the observations that follow the rollout, to bootstrap from.
        start: How many steps the tables have taken before.
    """
    for time in range(start, start + buffer.steps):
        observations, masks, about = tables.look()
        choice = act(observations, masks)
        buffer.add(
            {"observation": observations, "action_mask": masks, **choice.arrays},
            actions=choice.actions,
            estimates=choice.estimates,
            log_probs=choice.log_probs,
            times=time,
            **about,
        )
        buffer.pay(*tables.play(choice.actions))

    observations, masks, about = tables.look()
    buffer.finish(
        {"observation": observations, "action_mask": masks},
        estimates=estimate(observations),
        times=start + buffer.steps,
        **about,
    )
