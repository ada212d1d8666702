"""What agents remembered when they were pickled."""

from typing import Any

from golf_agents.old_pickles.names import State, translated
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


def with_memory(today: type) -> type:
    """Return the stand-in for a class that has changed in nothing but its memory."""

    def convert(state: State) -> object:
        agent: object = object.__new__(today)
        vars(agent).update(state, memory=old_memory(state))
        return agent

    return translated(convert)
