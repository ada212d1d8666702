"""The built-in agents, and the environments' fast path for them."""

from functools import partial

from golf_agents.envs.fast_steps import FastSteps
from golf_agents.old_pickles.names import State, translated
from golf_agents.players.built_in.bots import GreedyBot, RandomBot
from golf_agents.players.built_in.champion import Champion
from golf_agents.players.built_in.judge import ActionValue
from golf_agents.players.built_in.optimal import Optimal
from golf_agents.players.built_in.shipped import Shipped


def _shipped(version: str, state: State) -> Shipped:
    """Each version had a class of its own, and kept the agents of the tables that it had met."""
    search = dict(state["_options"])
    sample = search.pop("sample")
    agent = Shipped(version, 0, **search)
    public = {key: value for key, value in state.items() if not key.startswith("_")}
    vars(agent).update(public, sample=sample)
    return agent


OLD_NAMES: dict[str, type] = {
    "golf_agents.envs.replies:Replies": FastSteps,
    "golf_agents.players.bots:GreedyBot": GreedyBot,
    "golf_agents.players.bots:RandomBot": RandomBot,
    "golf_agents.players.champion:ActionValue": ActionValue,
    "golf_agents.players.champion:Champion": Champion,
    "golf_agents.players.optimal:Optimal": Optimal,
    "golf_agents.players.shipped:Shipped": translated(partial(_shipped, "ppo-v0")),
    "golf_agents.players.shipped:ShippedChampion": translated(partial(_shipped, "champion-v0")),
    "golf_agents.players.shipped:ShippedV1": translated(partial(_shipped, "ppo-v1")),
}
