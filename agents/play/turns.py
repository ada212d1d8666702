"""Asks agents for their moves, and reports one that fails."""

from collections.abc import Mapping

import numpy as np

from golf_agents.players.adapters import ViewAgent
from golf_agents.players.base import Agent, AgentError
from golf_agents.players.loading import describe
from golf_env.core import as_actions, refusal
from golf_env.engine import Tables
from golf_env.recording import Recorder
from golf_env.support import Array


def gather_actions(
    tables: Tables,
    index: Array,
    movers: Array,
    agents: Mapping[int, Agent],
    recorder: Recorder | None,
) -> Array:
    """Return a legal action for each table, from the agent whose key is in `movers`."""
    actions = np.empty(index.size, np.int64)
    for key, agent in agents.items():
        rows = (movers == key).nonzero()[0]
        if rows.size:
            actions[rows] = _ask(agent, tables, index[rows], recorder)
    return actions


def _ask(agent: Agent, tables: Tables, index: Array, recorder: Recorder | None) -> Array:
    decisions = tables.decisions(index)
    try:
        actions = as_actions(agent.choose(decisions), index.size)
    except (Exception, SystemExit) as error:
        # An agent that decides a whole batch at once fails at all of its tables.
        table = index[error.__dict__.pop("golf_row", 0) if isinstance(agent, ViewAgent) else 0]
        raise _failure(agent, f"raised {describe(error)}", tables, table, recorder) from error
    row = tables.first_illegal(index, actions)
    if row is not None:
        problem = f"played illegally: {refusal(decisions.view(row), int(actions[row]))}"
        raise _failure(agent, problem, tables, index[row], recorder)
    return actions


def _failure(
    agent: Agent, problem: str, tables: Tables, table: int, recorder: Recorder | None
) -> AgentError:
    error = AgentError(f"the agent {agent.name} {problem}")
    error.agent, error.view = agent.name, tables.decisions(np.array([table])).view(0)
    if recorder is not None:
        error.record = recorder.current(table).record()
    return error
