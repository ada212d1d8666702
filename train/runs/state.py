"""A run's saved state: a checkpoint that also holds all that training needs to go on."""

import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from golf_agents import CheckpointError
from golf_agents.models import Checkpoint, check_fit
from golf_env.support import Array
from golf_train.config import Config
from golf_train.runs.logs import Row

_OPTIMIZER, _TABLES = "optimizer/", "tables/"


class State(NamedTuple):
    """What a run was at a save. `tables` is empty for a trainer that restarts them."""

    steps: int
    weights: dict[str, Array]
    optimizer: dict[str, Array]
    tables: dict[str, Array]
    history: list[Row]

    def save(self, policy: Checkpoint, path: Path, potentials: list[float] | None) -> None:
        """Write the file, with the header of the policy and the outputs of a user's potential."""
        fields: dict[str, Any] = {"training": {"history": self.history, "potentials": potentials}}
        if self.tables:
            fields["training"]["tables"] = _checksum(self.tables)
        tensors = dict(self.weights)
        for prefix, part in ((_OPTIMIZER, self.optimizer), (_TABLES, self.tables)):
            tensors |= {prefix + name: array for name, array in part.items()}
        replace(policy, header=policy.header.model_copy(update=fields), tensors=tensors).save(path)

    @classmethod
    def of(cls, file: Checkpoint, path: Path, config: Config) -> "State":
        """Take the file apart, and check that it belongs to a run with this config."""
        check_fit(str(path), file.rules, config.game_rules)
        if not file.header.training or file.header.network != config.network:
            raise CheckpointError(f"{path}: not the saved state of this run")
        state = cls(file.header.steps, {}, {}, {}, file.header.training["history"])
        parts = {_OPTIMIZER: state.optimizer, _TABLES: state.tables, "": state.weights}
        for name, array in file.tensors.items():
            prefix = next(prefix for prefix in parts if name.startswith(prefix))
            parts[prefix][name.removeprefix(prefix)] = array
        # Compiled code will trust the tables, and safetensors has no checksum of its own.
        if file.header.training.get("tables", 0) != _checksum(state.tables):
            raise CheckpointError(f"{path}: its tables are damaged")
        if state.tables and len(state.tables["hands"]) != config.ppo.tables:
            raise CheckpointError(f"{path}: not the saved state of this run")
        return state


def _checksum(arrays: dict[str, Array]) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(name.encode() + arrays[name].tobytes(), checksum)
    return checksum
