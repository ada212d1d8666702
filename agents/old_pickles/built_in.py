"""The built-in agents."""

from golf_agents.players.built_in.bots import GreedyBot, RandomBot
from golf_agents.players.built_in.champion import ActionValue, Champion
from golf_agents.players.built_in.optimal import Optimal
from golf_agents.players.built_in.shipped import Shipped, ShippedChampion, ShippedV1

OLD_NAMES: dict[str, type] = {
    "golf_agents.players.bots:GreedyBot": GreedyBot,
    "golf_agents.players.bots:RandomBot": RandomBot,
    "golf_agents.players.champion:ActionValue": ActionValue,
    "golf_agents.players.champion:Champion": Champion,
    "golf_agents.players.optimal:Optimal": Optimal,
    "golf_agents.players.shipped:Shipped": Shipped,
    "golf_agents.players.shipped:ShippedChampion": ShippedChampion,
    "golf_agents.players.shipped:ShippedV1": ShippedV1,
}
