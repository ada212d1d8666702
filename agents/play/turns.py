"""Asks agents for their moves, plays those, and reports an agent that fails."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

import numpy as np

from golf_agents.play.single_table import SingleTable
from golf_agents.players.base import Agent, AgentError
from golf_agents.players.faults import as_fault
from golf_env import Decisions, View
from golf_env.core import as_actions, refusal
from golf_env.engine import StepResult, Tables, ValueFunction, play_with_luck
from golf_env.kernel import GAME_ENDED, MARGIN_REWARD, ROUND_ENDED
from golf_env.recording import Recorder
from golf_env.support import Array

# (decisions, the agents' actions) -> legal actions to play in their place
Explore: TypeAlias = Callable[[Decisions, Array], Array]
# (tables, their movers' keys, the agents' actions, the actions to be played)
Watch: TypeAlias = Callable[[Array, Array, Array, Array], None]


def play_out(
    tables: Tables,
    seated: Array,
    agents: Mapping[int, Agent],
    *,
    watch: Watch | None = None,
    explore: Explore | None = None,
    value: ValueFunction | None = None,
    reward_kind: int = MARGIN_REWARD,
    one_round: bool = False,
    recorder: Recorder | None = None,
) -> Iterator[tuple[Array, StepResult, Array | None]]:
    """Play tables that have just been dealt to the end of their games, or of the round.

    After each step, this yields the tables that took it, what it did, and the luck by `value`.
    If an agent plays one game at a time, all games are first played so, in the order of the tables.
    The steps then repeat those moves side by side, which makes luck and `watch` far cheaper.

    Args:
        seated: (tables, seats), the key of the agent in each seat.
        watch: Called before each step.
    """
    index, recorder = tables.everyone, recorder or Recorder(tables)
    script = None
    if any(agent.one_game_at_a_time for agent in agents.values()):
        script = iter(_play_one_by_one(tables, seated, agents, explore, one_round))
    while index.size:
        movers = seated[index, tables.public["to_move"][index]]
        if script:
            chosen, actions = next(script).take(index, axis=1)
        else:
            chosen = gather_actions(tables, index, movers, agents, recorder)
            actions = explore(tables.decisions(index), chosen) if explore else chosen
        if watch:
            watch(index, movers, chosen, actions)
        result, luck = play_actions(tables, index, actions, recorder, value, reward_kind)
        yield index, result, luck
        if result.round_ended.any():
            index = index[~(result.round_ended if one_round else result.terminated)]


def _play_one_by_one(
    tables: Tables,
    seated: Array,
    agents: Mapping[int, Agent],
    explore: Explore | None,
    one_round: bool,
) -> Array:
    """Play each game to its end before the next. Return the chosen and the played actions.

    They are by step, by which of the two, and by table. The tables stay as they are.
    """
    players = {key: SingleTable(agent.in_person(), tables.rules) for key, agent in agents.items()}
    games = [
        _play_alone(tables, table, [players[key] for key in keys], explore, one_round)
        for table, keys in enumerate(seated.tolist())
    ]
    script = np.zeros((max(map(len, games)), 2, len(games)), np.int64)
    for table, moves in enumerate(games):
        script[: len(moves), :, table] = moves
    return script


def _play_alone(
    tables: Tables, table: int, by_seat: list[SingleTable], explore: Explore | None, one_round: bool
) -> Array:
    """Play a copy of one table. Return the chosen and the played action of each step."""
    game, moves = tables.snapshot(np.array([table])), list[tuple[int, int]]()
    at, index = tables.decisions(np.array([table])), game.everyone
    at.public, at.hands, at.score_cards = game.public, game.hands, game.score_cards
    end, events, mover = ROUND_ENDED if one_round else GAME_ENDED, 0, int(at.movers[0])

    def failure(agent: Agent, problem: str) -> AgentError:
        recorder = Recorder(game)  # To record each move as it is made would slow every game.
        for _, action in moves:
            recorder.add(index, np.array([action]), np.array([False]))
        return _failure(agent, problem, game, 0, recorder)

    while not events & end:
        player = by_seat[mover]
        try:
            chosen = as_actions(player.choose(at), 1)
        except (Exception, SystemExit) as error:
            raise failure(player.agent, as_fault(error).problem) from error
        if game.first_illegal(index, chosen) is not None:
            raise failure(player.agent, illegal(at.view(0), chosen.item()))
        played = (explore(at.take(index), chosen) if explore else chosen).item()
        events, mover = game.play_one(played)
        moves.append((chosen.item(), played))
    return np.array(moves)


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


def choices_of(agent: Agent, tables: Tables, index: Array, recorder: Recorder | None) -> Array:
    """Return an agent's actions at these tables, legal or not."""
    try:
        return as_actions(agent.choose(tables.decisions(index)), index.size)
    except (Exception, SystemExit) as error:
        origin, table = vars(error).pop("golf_table", (None, None))
        if origin is not tables.origin:  # It decided the whole batch, and failed at all its tables.
            table = index[0]
        raise _failure(agent, as_fault(error).problem, tables, table, recorder) from error


def _ask(agent: Agent, tables: Tables, index: Array, recorder: Recorder | None) -> Array:
    actions = choices_of(agent, tables, index, recorder)
    row = tables.first_illegal(index, actions)
    if row is not None:
        problem = illegal(tables.decisions(index).view(row), int(actions[row]))
        raise _failure(agent, problem, tables, index[row], recorder)
    return actions


def illegal(view: View, action: int) -> str:
    """Say what is wrong with an action, in words that follow the agent's name."""
    return f"played illegally: {refusal(view, action)}"


def _failure(
    agent: Agent, problem: str, tables: Tables, table: int, recorder: Recorder | None
) -> AgentError:
    error = AgentError(f"the agent {agent.name} {problem}")
    error.agent, error.view = agent.name, tables.decisions(np.array([table])).view(0)
    error.standard_error = agent.standard_error()
    if recorder is not None:
        error.record = recorder.current(table).record()
    return error
