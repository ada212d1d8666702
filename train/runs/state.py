"""A run's saved state: a checkpoint that also holds all that training needs to go on.

Its tensors are the weights, what the algorithm keeps under `kept/`, and the games under way under
`games/`. The header's `training` has the rest.
"""

from dataclasses import dataclass, field
from pathlib import Path

from golf_agents import CheckpointError
from golf_agents.models import MAX_CHECKPOINT_BYTES, Checkpoint, Header, check_fit
from golf_agents.run_folders import STATE_FORMAT, checksum
from golf_env.support import Array, BadValue
from golf_train.config import Config
from golf_train.runs.logs import Row

_KEPT, _GAMES = "kept/", "games/"


@dataclass(frozen=True)
class State:
    """What a run was at a save.

    Attributes:
        games: Those under way. An algorithm that deals anew after each save has none.
        history: The rows of `progress.csv`.
    """

    steps: int = 0
    weights: dict[str, Array] = field(default_factory=dict)
    kept: dict[str, Array] = field(default_factory=dict)
    games: dict[str, Array] = field(default_factory=dict)
    history: list[Row] = field(default_factory=list)

    def check_size(self) -> None:
        """Raise if the file would be too large to be read again."""
        parts = self.weights, self.kept, self.games
        sizes = [sum(array.nbytes for array in part.values()) for part in parts]
        if sum(sizes) > MAX_CHECKPOINT_BYTES:
            raise BadValue(
                f"the save at step {self.steps:,} would take {sum(sizes):,} bytes, {sizes[-1]:,} "
                f"of them for the episodes under way, and the limit is {MAX_CHECKPOINT_BYTES:,}; "
                "train with lower ppo.tables or episode_rounds, or keep less"
            )

    def file(self, header: Header, potentials: list[float] | None) -> Checkpoint:
        """Return the file, with the header of the policy and the outputs of a user's potential."""
        training = {
            "format": STATE_FORMAT,
            "history": self.history,
            "potentials": potentials,
            "games": checksum(self.games),
        }
        tensors = dict(self.weights)
        for prefix, part in ((_KEPT, self.kept), (_GAMES, self.games)):
            tensors |= {prefix + name: array for name, array in part.items()}
        return Checkpoint(header.model_copy(update={"training": training}), tensors)

    @classmethod
    def of(cls, file: Checkpoint, path: Path, config: Config) -> "State":
        """Take the file apart, and check that it belongs to a run with this config."""
        check_fit(str(path), file.rules, config.game_rules)
        training = file.header.training
        if not training or file.header.network != config.network:
            raise CheckpointError(f"{path}: not the saved state of this run")
        state = cls(file.header.steps, history=training["history"])
        parts = {_KEPT: state.kept, _GAMES: state.games, "": state.weights}
        for name, array in file.tensors.items():
            prefix = next(prefix for prefix in parts if name.startswith(prefix))
            parts[prefix][name.removeprefix(prefix)] = array
        if training["games"] != checksum(state.games):  # Compiled code will trust them.
            raise CheckpointError(f"{path}: its tables are damaged")
        if state.games and len(state.games["hands"]) != config.ppo.tables:
            raise CheckpointError(f"{path}: not the saved state of this run")
        return state
