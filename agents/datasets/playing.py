"""Plays a dataset's games, and then writes down what each seat saw.

Play keeps only the public states, which are small. So the large arrays are made once, when their
number of rows is known, and are never copied.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from golf_agents.evaluation.arena import Lineup
from golf_agents.play.judges import Judge
from golf_agents.play.turns import play_out
from golf_agents.players.base import Agent
from golf_env import Decisions, Rules
from golf_env.engine import Tables
from golf_env.envs import REWARDS, Credit, Settings
from golf_env.golf_v0 import Transitions
from golf_env.kernel import PUBLIC
from golf_env.support import Array

Columns: TypeAlias = dict[str, Array]

_OUTCOME = ("rewards", "round_ended", "terminated")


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
    """A champion that plays and keeps the values from the same search."""

    def __init__(self, champion: Judge) -> None:
        self.champion, self.name, self.rated = champion, champion.name, np.empty(0)

    def choose(self, decisions: Decisions) -> Array:
        actions, self.rated = self.champion.choose_with_values(decisions)
        return actions


def play_games(plan: Plan, games: range) -> tuple[Columns, Array]:
    """Play some games side by side. Return a row for each decision, and the score cards."""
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
        steps.append(
            step := step | {"public": at.public.view(f"V{PUBLIC.itemsize}"), "hand": at.hands}
        )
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
    for _, result, _ in play_out(tables, seated, agents, note, reward_kind=reward):
        steps[-1] |= {name: getattr(result, name) for name in _OUTCOME}
    return _joined(steps), tables.score_cards


def write_down(plan: Plan, batches: list[Columns]) -> tuple[Transitions, Columns, Decisions]:
    """Return the transitions of games from 0 on, by time and game, more columns, and positions."""
    data = _joined(batches)
    batches.clear()
    order = data["time"].argsort(kind="stable")
    data = {name: column[order] for name, column in data.items()}
    seen = Decisions(plan.rules, data.pop("public").view(PUBLIC), data.pop("hand"))
    data["seat"] = seen.movers.astype(np.int64)
    credit = Credit(order.size, data["table"].max() + 1, plan.rules.num_players)
    for rows in np.split(np.arange(order.size), np.bincount(data["time"]).cumsum()[:-1]):
        credit.decide(rows, data["table"][rows], data["seat"][rows])
        credit.pay(data["table"][rows], *(data[name][rows] for name in _OUTCOME))
    data["observation"] = seen.observe(plan.settings.observation)
    data["action_mask"] = seen.action_masks()
    return credit.transitions(**{name: data[name] for name in Transitions._fields[:6]}), data, seen


def _joined(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
