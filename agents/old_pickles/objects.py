"""Users' plain objects and language models."""

from golf_agents.old_pickles.memory import with_memory
from golf_agents.players.own.plain import ViewAgent, ViewFunction, _Seating
from golf_agents.players.own.text import TextAgent

OLD_NAMES: dict[str, type] = {
    "golf_agents.players.adapters:TextAgent": TextAgent,
    "golf_agents.players.adapters:ViewAgent": with_memory(ViewAgent),
    "golf_agents.players.plain:ViewAgent": with_memory(ViewAgent),
    "golf_agents.players.plain:ViewFunction": ViewFunction,
    "golf_agents.players.plain:_Seating": _Seating,
    "golf_agents.players.text:TextAgent": TextAgent,
}
