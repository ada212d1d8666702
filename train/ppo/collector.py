"""The one loop that collects experience, for every seat or for one, here or on a Ray worker."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from golf_env.support import Array
from golf_train.ppo.seat_buffer import SeatBuffer


class Seats(Protocol):
    """Tables at which a learner moves: `AllSeats` or `OneSeat`."""

    def look(self) -> tuple[Array, Array, dict[str, Any]]:
        """Return the movers' observations and masks, and their seats, potentials and stakes."""

    def play(self, actions: Array) -> tuple[Array, Array, Array]:
        """Play legal actions. Return the seats' rewards, and where a round and a game ended."""


class Choice(NamedTuple):
    """What a learner did at each table, and what it wants to keep of its `inputs`."""

    actions: Array
    estimates: Array
    log_probs: Array
    inputs: Sequence[Array]


def collect(
    tables: Seats,
    act: Callable[[Array, Array], Choice],
    estimate: Callable[[Array], Array],
    buffer: SeatBuffer,
) -> tuple[Array, Array]:
    """Fill a buffer, and return the observations and masks that follow, which `estimate` values."""
    for _ in range(buffer.steps):
        observations, masks, about = tables.look()
        choice = act(observations, masks)._asdict()
        buffer.add([masks, *choice.pop("inputs")], **choice, **about)
        buffer.pay(*tables.play(choice["actions"]))
    observations, masks, about = tables.look()
    buffer.finish(estimates=estimate(observations), **about)
    return observations, masks
