"""Plays a dataset's games. It keeps the public states, which are smaller than observations."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from golf_agents.evaluation.arena import Lineup
from golf_agents.play.judges import Judge
from golf_agents.play.turns import play_out
from golf_agents.players.base import Agent
from golf_env import Decisions, Rules
from golf_env.engine import Tables
from golf_env.envs import GAME_OVER, REWARDS, Credit, Settings
from golf_env.kernel import PUBLIC
from golf_env.support import Array

Columns: TypeAlias = dict[str, Array]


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


def play_games(plan: Plan, games: range) -> tuple[Columns, Array]:
    """Play some games side by side. Return a row for each decision, and the score cards.

    Rows are ordered by time and game. `ahead` is how many rows on the seat's next decision is.
    """
    tables, keys = Tables.dealt(plan.rules, games, plan.seed), plan.lineup.keys
    sequence = np.random.SeedSequence(plan.seed, spawn_key=(games.start,))
    *seeds, own_seed = sequence.generate_state(len(keys) + 1, np.uint64).tolist()
    rng, agents = np.random.default_rng(own_seed), dict[int, Agent]()
    for key in sorted(set(keys)):
        agent = plan.lineup.agents[key]
        twin = agent.seeded(seeds[key])
        agents[key] = _PlayingJudge(twin) if agent is plan.judge else twin  # type: ignore[arg-type]
    judge = None if plan.judge is None else plan.judge.for_margin(plan.rules)
    steps: list[Columns] = []

    def note(index: Array, movers: Array, actions: Array) -> None:
        at = tables.decisions(index)
        step = {"time": np.full(index.size, len(steps)), "table": index + games.start}
        step |= {"seat": at.movers.astype(np.int64), "hand": at.hands}
        steps.append(step := step | {"public": at.public.view(f"V{PUBLIC.itemsize}")})
        if judge is not None:
            step["action_values"] = values = np.empty((len(at), at.rules.num_actions), np.float32)
            for key in np.unique(movers):
                rows, agent = (movers == key).nonzero()[0], agents[key]
                rated = isinstance(agent, _PlayingJudge)
                values[rows] = agent.rated if rated else judge.action_values(at.take(rows))  # type: ignore[attr-defined]
        if plan.explore:
            step["intended_action"] = actions.copy()
            rows = (rng.random(index.size) < plan.explore).nonzero()[0]
            masks = at.take(rows).action_masks()
            actions[rows] = np.where(masks, rng.random(masks.shape), -1).argmax(axis=1)
        step["action"] = actions

    seated, reward = np.tile(keys, (len(games), 1)), REWARDS[plan.settings.reward]
    played = [step[:2] for step in play_out(tables, seated, agents, note, reward_kind=reward)]
    data = {name: np.concatenate([step.pop(name) for step in steps]) for name in list(steps[0])}
    rows = np.arange(data["time"].size)
    credit, first = Credit(rows.size, len(games), plan.rules.num_players), 0
    for index, result in played:
        now, first = rows[first : first + index.size], first + index.size
        credit.decide(now, index, data["seat"][now])
        credit.pay(index, result.rewards, result.round_ended, result.terminated)
    following = credit.following[:-1]
    data["reward"], data["terminated"] = credit.rewards[:-1], (over := following == GAME_OVER)
    data["next_time"] = np.where(over, -1, data["time"][following])
    return data | {"ahead": np.where(over, 0, following - rows)}, tables.score_cards
