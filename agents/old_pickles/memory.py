"""What agents remembered when they were pickled."""

from typing import Any

from golf_agents.old_pickles.names import State
from golf_agents.players.memory import ByEnvironment, Memory, Remembered
from golf_env.engine import Origin
from golf_env.kernel import MAX_PLAYERS


class FirstEnvironment(ByEnvironment):
    """Old agents followed one environment without naming it: the first that they meet again."""

    def __init__(self, inherited: dict[Any, Any]) -> None:
        super().__init__()
        self.inherited = inherited

    def at(self, origin: Origin | None) -> dict[Any, Any]:
        """Return what is kept for an environment."""
        kept = super().at(origin)
        kept.update(self.inherited)
        self.inherited = {}
        return kept


def old_memory(state: State) -> Memory:
    """Return the memory of an agent with these old attributes."""
    memory = Memory()
    if entries := state.get("_memories"):
        memory.entries = FirstEnvironment(
            {divmod(key, MAX_PLAYERS): Remembered(None, *entry) for key, entry in entries.items()}
        )
    return memory
