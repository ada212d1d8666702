"""Runs an agent from a Python file behind the line protocol.

The host seats the agent with the adapters that our own process uses, so it plays the same there.
For that it adds to the protocol:

- An empty line is answered once the host runs. The next line names the agent, and the reply has the
  attributes that decide how it is asked.
- A request also has the `table`, and the `copy` of the agent that is asked, with its seed.
- A reply may be an object: a `fault` with its `problem`, or an `action` with the agent's `counts`.
"""

import json
import os
import sys
import traceback
from collections import Counter
from functools import lru_cache
from typing import Any, BinaryIO

import numpy as np

from golf_agents.players.base import Agent, without_pools
from golf_agents.players.faults import as_fault
from golf_agents.players.loading.loader import load
from golf_agents.players.loading.names import import_agent
from golf_agents.players.own.generators import reseed
from golf_agents.players.own.objects import from_object
from golf_agents.players.own.view_agent import ViewAgent
from golf_agents.players.processes.agents import MIRRORED
from golf_agents.players.processes.protocol import as_line, view_from
from golf_env import Decisions, Rules
from golf_env.core import as_actions, plain_rules
from golf_env.engine import Game, Origin
from golf_env.support import describe, is_users

_MOST_COPIES = 16  # in play at one time: one for each seat, and those that a reset has replaced
_LONGEST_PROBLEM = 300  # characters, which fit in a reply however JSON escapes them


class Host:
    """An agent that has been loaded from a file, and the seeded copies of it that are in play."""

    def __init__(self, order: dict[str, Any]) -> None:
        sys.path[:] = order["path"]
        reseed([], np.random.SeedSequence(order["seed"]))  # A fork begins with its parent's draws.
        agent = from_object(import_agent(order["name"]), order["name"], order["seed"])
        self._agent = load(agent, **order["options"])
        if "tables" in order:
            self._agent = self._agent.for_environment(order["tables"])
        self._origin, self._copy = Origin(), lru_cache(_MOST_COPIES)(self._new_copy)

    def description(self) -> dict[str, Any]:
        """Return what the agent's stand-in must know of it."""
        agent = self._agent
        counts = all(member.event_counts is not None for member in without_pools([agent]))
        attributes = {name: getattr(agent, name) for name in MIRRORED}
        return attributes | {"counts": counts, "rules": agent.rules and plain_rules(agent.rules)}

    def reply(self, request: dict[str, Any]) -> object:
        """Return the agent's action, with what it has counted since its last one."""
        agent, view = self._copy(*request["copy"]), view_from(request["view"])
        view._place_at(self._origin, request["table"], request["game"])
        if isinstance(agent, ViewAgent) and not agent.remembers:
            agent.check(view.rules)
            action = agent.act_at(view, self._origin, request["table"], request["game"])
        else:
            action = as_actions(agent.choose(agent.on_turn(view)), 1).item()
        counts: Counter[str] = Counter()
        for member in without_pools([agent]):
            if member.event_counts:
                counts.update(member.event_counts)
                member.event_counts.clear()
        if not counts:
            return action
        return {"action": action, "counts": {k: np.asarray(n).item() for k, n in counts.items()}}

    def _new_copy(self, number: int, seed: int | None, in_person: bool) -> Agent:
        agent = self._agent if seed is None else self._agent.seeded(seed)
        return agent.in_person() if in_person else agent


def warm_up() -> None:
    """Load the compiled code that reads a position, which must not count as a bot's time."""
    game = Game(Rules(), 0)
    game.begin()
    decisions = Decisions.of(game.view(game.to_move))
    decisions.observe()
    decisions.action_masks()


def main() -> None:
    """Answer requests until there are no more."""
    requests, replies = _take_streams()

    def send(message: object) -> None:
        replies.write(as_line(message))
        replies.flush()

    send(requests.readline().decode())
    try:
        host = Host(json.loads(requests.readline()))
    except Exception as error:
        traceback.print_exception(error.__cause__ or error)  # The bot's own, if it raised.
        problem = str(error) if is_users(error) else describe(error)
        send({"problem": problem[:_LONGEST_PROBLEM]})
        return
    send(host.description())
    for line in requests:
        try:
            send(host.reply(json.loads(line)))
        except Exception as error:
            traceback.print_exc()
            fault = as_fault(error)
            send({"fault": fault.kind, "problem": fault.problem[:_LONGEST_PROBLEM]})


def _take_streams() -> tuple[BinaryIO, BinaryIO]:
    """Keep the protocol's streams from the bot. It reads nothing, and prints to standard error."""
    # The replies stay open until the process has gone, which is how its owner can tell.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", closefd=False)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr = os.fdopen(2, "w", 1, "utf-8", "backslashreplace", closefd=False)
    return requests, replies


if __name__ == "__main__":
    warm_up()
    main()
