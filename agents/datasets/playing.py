"""Plays a dataset's games. It keeps the public states, which are smaller than observations."""

from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from golf_agents.evaluation.arena import Lineup
from golf_agents.play.turns import play_out
from golf_agents.players.base import Agent
from golf_agents.players.built_in.judge import Judge
from golf_agents.players.built_in.shipped import real_agent
from golf_agents.players.own.text import noting_stand_ins
from golf_env import Decisions, Rules
from golf_env.engine import Tables
from golf_env.envs import GAME_OVER, REWARDS, Credit, Settings
from golf_env.kernel import PUBLIC
from golf_env.support import Array

Columns: TypeAlias = dict[str, Array]

NO_MOVE = -1  # the `intended_action` of a language model whose reply had no legal move


@dataclass(frozen=True)
class Plan:
    """Who plays, in the order of the seats, and how."""

    lineup: Lineup
    judge: Judge | None
    rules: Rules
    settings: Settings
    seed: int
    explore: float


class _PlayingJudge(Agent):
    """A judge that plays, and keeps the values from the same search."""

    def __init__(self, judge: Judge) -> None:
        self.judge, self.name, self.rated = judge, judge.name, np.empty(0)

    def choose(self, decisions: Decisions) -> Array:
        actions, self.rated = self.judge.choose_with_values(decisions)
        return actions


class _Log:
    """Columns that grow by a few rows at a time, in no more memory than their contents."""

    def __init__(self) -> None:
        self._columns: dict[str, tuple[bytearray, np.dtype[Any]]] = {}

    def add(self, **rows: Array) -> None:
        for name, array in rows.items():
            if name not in self._columns:
                self._columns[name] = bytearray(), np.dtype((array.dtype, array.shape[1:]))
            self._columns[name][0].extend(array.tobytes())

    def columns(self) -> Columns:
        return {name: np.frombuffer(*column) for name, column in self._columns.items()}


def play_games(plan: Plan, games: range) -> tuple[Columns, Array]:
    """Play some games. Return a row for each decision, and the score cards.

    Rows are ordered by time and game. `ahead` is how many rows on the seat's next decision is.
    """
    tables, keys = Tables.dealt(plan.rules, games, plan.seed), plan.lineup.keys
    sequence = np.random.SeedSequence(plan.seed, spawn_key=(games.start,))
    *seeds, own_seed = sequence.generate_state(len(keys) + 1, np.uint64).tolist()
    agents = _seeded_agents(plan, seeds)
    judge = None if plan.judge is None else plan.judge.for_margin()
    explore = partial(_explore, plan.explore, np.random.default_rng(own_seed))
    log = _Log()

    def note(index: Array, movers: Array, chosen: Array, played: Array) -> None:
        at = tables.decisions(index)
        log.add(table=index + games.start, seat=at.movers.astype(np.int64))
        log.add(hand=at.hands, public=at.public.view(f"V{PUBLIC.itemsize}"))
        log.add(action=played, intended_action=np.where(stand_ins.pop(at, chosen), NO_MOVE, chosen))
        if judge is not None:
            log.add(action_values=_values(judge, at, movers, agents))

    with noting_stand_ins() as stand_ins:
        steps = play_out(
            tables,
            np.tile(keys, (len(games), 1)),
            agents,
            watch=note,
            explore=explore if plan.explore else None,
            reward_kind=REWARDS[plan.settings.reward],
        )
        for time, (index, result, _) in enumerate(steps):
            log.add(time=np.full(index.size, time), rewards=result.rewards)
            log.add(round_ended=result.round_ended, game_ended=result.terminated)
    return _credited(log.columns(), games), tables.score_cards


def _seeded_agents(plan: Plan, seeds: list[int]) -> dict[int, Agent]:
    """Seed an agent for each key of the lineup."""
    # Games that are played one at a time are noted afterwards, when the judge's search is gone.
    noted_at_once = not any(agent.one_game_at_a_time for agent in plan.lineup.agents)
    agents: dict[int, Agent] = {}
    for key in sorted(set(plan.lineup.keys)):
        agent = plan.lineup.agents[key]
        if plan.judge and noted_at_once and plan.judge.plays_as(real_agent(agent, plan.rules)):
            agents[key] = _PlayingJudge(plan.judge)
        else:
            agents[key] = agent.seeded(seeds[key])
    return agents


def _explore(chance: float, rng: np.random.Generator, at: Decisions, chosen: Array) -> Array:
    """Return the actions, each replaced with this chance by a random legal one."""
    rows = (rng.random(len(at)) < chance).nonzero()[0]
    masks, played = at.take(rows).action_masks(), chosen.copy()
    played[rows] = np.where(masks, rng.random(masks.shape), -1).argmax(axis=1)
    return played


def _values(judge: Judge, at: Decisions, movers: Array, agents: dict[int, Agent]) -> Array:
    """Return the judge's value of every action, without searching again where it has moved."""
    values = np.empty((len(at), at.rules.num_actions), np.float32)
    for key in np.unique(movers):
        rows, agent = (movers == key).nonzero()[0], agents[key]
        if isinstance(agent, _PlayingJudge):
            values[rows] = agent.rated
        else:
            values[rows] = judge.action_values(at.take(rows))
    return values


def _credited(data: Columns, games: range) -> Columns:
    """Replace what each step did by what each decision brought its seat, up to its next one."""
    results = [data.pop(name) for name in ("rewards", "round_ended", "game_ended")]
    rows = np.arange(data["time"].size)
    credit = Credit(rows.size, len(games), results[0].shape[1])
    for now in np.split(rows, np.bincount(data["time"]).cumsum()[:-1]):
        index = data["table"][now] - games.start
        credit.decide(now, index, data["seat"][now])
        credit.pay(index, *(result[now] for result in results))
    following = credit.following[:-1]
    over = following == GAME_OVER
    return data | {
        "reward": credit.rewards[:-1],
        "terminated": over,
        "next_time": np.where(over, -1, data["time"][following]),
        "ahead": np.where(over, 0, following - rows),
    }
