"""Asks agents for their moves, plays those, and reports an agent that fails."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from golf_agents.players.base import Agent, AgentError
from golf_agents.players.plain import ViewAgent
from golf_env.core import as_actions, refusal
from golf_env.engine import StepResult, Tables, ValueFunction, play_with_luck
from golf_env.kernel import MARGIN_REWARD
from golf_env.recording import Recorder
from golf_env.support import Array, describe


def play_out(
    tables: Tables,
    seated: Array,
    agents: Mapping[int, Agent],
    before: Callable[[Array, Array, Array], None] | None = None,
    value: ValueFunction | None = None,
    reward_kind: int = MARGIN_REWARD,
    one_round: bool = False,
    recorder: Recorder | None = None,
) -> Iterator[tuple[Array, StepResult, Array | None]]:
    """Play tables to the end of their games, or of the round.

    After each step, this yields the tables that took it, what it did, and the luck by `value`.

    Args:
        seated: (tables, seats), the key of the agent in each seat.
        before: Called with the tables, their movers' keys and the actions, which it may change.
    """
    index, recorder = tables.everyone, recorder or Recorder(tables)
    while index.size:
        movers = seated[index, tables.public["to_move"][index]]
        actions = gather_actions(tables, index, movers, agents, recorder)
        if before:
            before(index, movers, actions)
        result, luck = play_actions(tables, index, actions, recorder, value, reward_kind)
        yield index, result, luck
        if result.round_ended.any():
            index = index[~(result.round_ended if one_round else result.terminated)]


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


def play_actions(
    tables: Tables,
    index: Array,
    actions: Array,
    recorder: Recorder | None = None,
    value: ValueFunction | None = None,
    reward_kind: int = MARGIN_REWARD,
) -> tuple[StepResult, Array | None]:
    """Play and record legal actions. Return what they did, and each seat's luck by `value`."""
    result, luck = StepResult.empty(index.size, tables.rules.num_players), None
    if value is None or not index.size:
        tables.play(index, actions, reward_kind, result)
    else:
        luck = play_with_luck(tables, index, actions, reward_kind, result, value)
    if recorder:
        recorder.add(index, actions, result.terminated)
    return result, luck


def _ask(agent: Agent, tables: Tables, index: Array, recorder: Recorder | None) -> Array:
    try:
        actions = as_actions(agent.choose(tables.decisions(index)), index.size)
    except (Exception, SystemExit) as error:
        # An agent that decides a whole batch at once fails at all of its tables.
        table = index[error.__dict__.pop("golf_row", 0) if isinstance(agent, ViewAgent) else 0]
        raise _failure(agent, f"raised {describe(error)}", tables, table, recorder) from error
    row = tables.first_illegal(index, actions)
    if row is not None:
        problem = (
            f"played illegally: {refusal(tables.decisions(index).view(row), int(actions[row]))}"
        )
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
