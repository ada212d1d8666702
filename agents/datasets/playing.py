"""Plays a dataset's games, and then plays them again to write down what each seat saw.

The first pass keeps only the moves. The second is cheap and knows the number of rows, so the large
arrays are made once and never copied.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from golf_agents.play.review import Analyst
from golf_agents.play.turns import gather_actions, play_actions
from golf_agents.players.base import Agent
from golf_env import Decisions, Rules
from golf_env.core import observation_size
from golf_env.engine import Tables
from golf_env.envs import REWARDS, Settings
from golf_env.recording import Recorder
from golf_env.support import Array

Columns: TypeAlias = dict[str, Array]


@dataclass(frozen=True)
class Plan:
    """Who plays, in the order of the seats, and how. An agent that sits twice is one object."""

    agents: Sequence[Agent]
    judge: Analyst | None
    rules: Rules
    seed: int
    explore: float


class _PlayingJudge(Agent):
    """A champion that plays and keeps the values from the same search."""

    def __init__(self, champion: Analyst) -> None:
        self.champion, self.name, self.rated = champion, champion.name, np.empty(0)

    def choose(self, decisions: Decisions) -> Array:
        actions, self.rated = self.champion.choose_with_values(decisions)
        return actions


def play_games(plan: Plan, games: range) -> Columns:
    """Play some games side by side. Return the time, game and action of each decision."""
    tables = Tables(plan.rules, np.array(games), plan.seed)
    tables.begin(index := tables.everyone)
    identities = [id(agent) for agent in plan.agents]
    keys = np.array([identities.index(identity) for identity in identities])
    sequence = np.random.SeedSequence(plan.seed, spawn_key=(games.start,))
    *seeds, own_seed = sequence.generate_state(len(keys) + 1, np.uint64).tolist()
    rng, recorder = np.random.default_rng(own_seed), Recorder(tables)
    agents = {key: plan.agents[key].seeded(seeds[key]) for key in sorted(set(keys.tolist()))}
    if plan.judge is not None and id(plan.judge) in identities:
        key = identities.index(id(plan.judge))
        agents[key] = _PlayingJudge(plan.judge.seeded(seeds[key]))

    judge = None if plan.judge is None else plan.judge.for_margin(plan.rules)
    steps: list[Columns] = []
    while index.size:
        movers = keys[tables.public["to_move"][index]]
        actions = gather_actions(tables, index, movers, agents, recorder)
        step = {"time": np.full(index.size, len(steps)), "table": index + games.start}
        if judge is not None:
            step["action_values"] = _values(judge, tables, index, movers, agents)
        if plan.explore:
            step["intended_action"] = actions.copy()
            rows = (rng.random(index.size) < plan.explore).nonzero()[0]
            masks = tables.decisions(index[rows]).action_masks()
            actions[rows] = np.where(masks, rng.random(masks.shape), -1).argmax(axis=1)
        steps.append(step | {"action": actions})
        index = index[~play_actions(tables, index, actions, recorder)[0].terminated]
    return _joined(steps)


def replay_games(
    plan: Plan, settings: Settings, games: int, batches: Sequence[Columns]
) -> tuple[Columns, Array]:
    """Return the transitions of games from 0 on, ordered by time and game, and the score cards."""
    rules, data = plan.rules, _joined(batches)
    order = data["time"].argsort(kind="stable")
    data = {name: column[order] for name, column in data.items()}
    count, width = order.size, observation_size(rules, settings.observation)
    for prefix in ("", "next_"):
        data[f"{prefix}observation"] = np.zeros((count, width), np.float32)
        data[f"{prefix}action_mask"] = np.zeros((count, rules.num_actions), np.bool_)
    data["seat"], data["next_time"] = np.empty(count, np.int64), np.full(count, -1)
    data["reward"] = np.zeros(count, np.float32)

    tables = Tables(rules, np.arange(games), plan.seed)
    tables.begin(tables.everyone)
    latest = np.full((games, rules.num_players), -1)  # the row of each seat's last decision
    start = 0
    for time, stop in enumerate(np.bincount(data["time"]).cumsum()):
        rows, start = slice(start, stop), stop
        index, actions = data["table"][rows], data["action"][rows]
        decisions = tables.decisions(index)
        data["seat"][rows] = seats = tables.public["to_move"][index]
        before = latest[index, seats]
        follows = before >= 0
        data["next_time"][before[follows]] = time
        shown = decisions.observe(settings.observation), decisions.action_masks()
        for name, array in zip(("observation", "action_mask"), shown, strict=True):
            data[name][rows] = array
            data[f"next_{name}"][before[follows]] = array if follows.all() else array[follows]
        latest[index, seats] = np.arange(rows.start, stop)

        tables.validate_actions(index, actions, "raise")
        result, _ = play_actions(tables, index, actions, reward_kind=REWARDS[settings.reward])
        # Every seat decides something in every round, so each has a row to be paid in.
        data["reward"][latest[index[result.round_ended]]] += result.rewards[result.round_ended]
    data["terminated"] = data["next_time"] < 0
    return data, tables.score_cards


def _values(
    judge: Analyst, tables: Tables, index: Array, movers: Array, agents: Mapping[int, Agent]
) -> Array:
    values = np.empty((index.size, tables.rules.num_actions), np.float32)
    for key, agent in agents.items():
        if (rows := (movers == key).nonzero()[0]).size:
            if isinstance(agent, _PlayingJudge):
                values[rows] = agent.rated
            else:
                values[rows] = judge.action_values(tables.decisions(index[rows]))
    return values


def _joined(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
