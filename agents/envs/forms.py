"""What the Gymnasium and Stable-Baselines3 forms of the one-seat environment share."""

from golf_agents.envs.one_seat import OneSeatTables
from golf_agents.envs.opponents import Opponents
from golf_env import Record, View
from golf_env.recording import required
from golf_env.rendering import tables_html
from golf_env.support import Array, Locked, locked


class OneSeatForm(Locked):
    """The methods that Golf adds to a library's own."""

    _core: OneSeatTables

    @property
    def opponent_names(self) -> tuple[str, ...]:
        """The names that `info["opponents"]` has indexes into. `set_opponents` adds to them."""
        return self._core.opponent_names

    @locked
    def action_masks(self) -> Array:
        """Return which actions are legal at each table, as bools. None are at a finished one."""
        return self._core.decisions().action_masks()

    @locked
    def set_opponents(self, opponents: Opponents) -> None:
        """Seat these opponents from each table's next game on."""
        self._core.set_opponents(opponents)

    @locked
    def view(self, table: int = 0) -> View:
        """Return all that the learner knows at one table."""
        return self._core.view(table)

    @locked
    def take_records(self) -> list[Record]:
        """Return the games finished since the last call. Needs `record=True`."""
        return required(self._core.recorder).take()

    @locked
    def _repr_html_(self) -> str:
        return tables_html(self._core.tables if self._core._ready else None)
