"""Users' plain objects, language models and pools."""

from collections import Counter
from typing import Any

from golf_agents.old_pickles.memory import FirstEnvironment, old_memory
from golf_agents.old_pickles.names import State, translated
from golf_agents.players.loading.pool import Pool
from golf_agents.players.own.text import TextAgent
from golf_agents.players.own.view_agent import Seating, ViewAgent, ViewFunction


class _OldSeating:
    """The objects of one table: the one for the first seat, and those that have a seat."""

    first: Any
    players: dict[int, Any]

    def today(self) -> Seating:
        seating = Seating(self.players.values())
        seating.by_seat = dict(self.players)
        if not self.players and self.first is not None:
            seating.players = [self.first]
        return seating


def _view_agent(state: State) -> ViewAgent:
    agent = ViewAgent(state["player"], state["name"], state.get("_maker"))
    agent.rng, agent.memory = state["rng"], old_memory(state)
    agent.worker_safe = state.get("worker_safe", agent.worker_safe)
    seatings = {0: state["_only_table"]} if state.get("_only_table") else state.get("_seatings")
    if seatings:
        agent.seatings = FirstEnvironment({table: x.today() for table, x in seatings.items()})
    return agent


def _text_agent(state: State) -> TextAgent:
    agent = TextAgent(state["answer"], state["name"])
    replies, illegal = state.get("replies", (0, 0))
    agent.rng, agent.event_counts = state["rng"], Counter(replies=replies, illegal_replies=illegal)
    return agent


def _pool(state: State) -> Pool:
    pool = Pool(state["agents"])
    kept = ("agents", "weights", "name", "rng", "worker_safe")
    vars(pool).update({key: state[key] for key in kept if key in state}, memory=old_memory(state))
    return pool


OLD_NAMES: dict[str, type] = {
    "golf_agents.envs.pool:Pool": translated(_pool),
    "golf_agents.players.adapters:TextAgent": translated(_text_agent),
    "golf_agents.players.adapters:ViewAgent": translated(_view_agent),
    "golf_agents.players.plain:ViewAgent": translated(_view_agent),
    "golf_agents.players.plain:ViewFunction": ViewFunction,
    "golf_agents.players.plain:_Seating": _OldSeating,
    "golf_agents.players.pool:Pool": translated(_pool),
    "golf_agents.players.text:TextAgent": translated(_text_agent),
}
