"""Plays an agent's rounds at a table of the judge, who rates each of its decisions."""

from dataclasses import dataclass

import numpy as np

from golf_agents.evaluation.arena import Job, Outcome, counts_by_key
from golf_agents.grading.mistake_kinds import MISTAKE_KINDS, kinds_of
from golf_agents.models.successors import holding
from golf_agents.play.turns import play_out
from golf_agents.players.base import Agent
from golf_agents.players.built_in.judge import Judge
from golf_env import Decisions, Phase
from golf_env.engine import Tables, margins
from golf_env.kernel import NOBODY, PUBLIC
from golf_env.support import Array

PHASES = tuple(phase.name.lower() for phase in Phase if phase is not Phase.OVER)
_ROUNDING = 1e-5  # points: moves that are closer than this are equally good

MISTAKE = np.dtype(
    [
        ("position", PUBLIC),
        ("hand", "i1"),
        ("deal", "i8"),
        ("played", "i8"),
        ("best", "i8"),
        ("cost", "f8"),
        ("kind", "i8"),
    ],
    align=True,
)


@dataclass(frozen=True)
class GradingJob(Job):
    """The first round of some deals, for a lineup of an agent and the judge.

    The agent moves on by one seat from deal to deal. `worst` is how many mistakes to keep whole.
    """

    worst: int = 0

    @property
    def size(self) -> tuple[int, int]:
        """One round of one game."""
        return 1, 1

    def play(self) -> Outcome:
        """Sum the regret by phase and kind, the mistakes and the choices, and keep the worst."""
        agent, judge, deals = self.seated(0), judge_of(self), np.array(self.deals)
        mistakes, choices, margin, capped = self._find_mistakes(agent, judge, deals)
        # A choice of pile or of a flip is already a mean over many positions, whose errors cancel.
        placing = holding(mistakes["position"])
        if placing.any():
            mistakes["cost"][placing] = self._costs_anew(judge, mistakes[placing])
        rows, cost = mistakes["deal"] - self.deals.start, mistakes["cost"]
        moves = mistakes["played"].copy(), mistakes["best"].copy()
        mistakes["kind"] = kinds_of(judge, self._decisions(mistakes), *moves, cost)
        by_phase = np.zeros((deals.size, len(PHASES)))
        by_kind = np.zeros((deals.size, len(MISTAKE_KINDS)))
        counts = np.zeros_like(by_kind)
        np.add.at(by_phase, (rows, mistakes["position"]["phase"]), cost)
        np.add.at(by_kind, (rows, mistakes["kind"]), cost)
        np.add.at(counts, (rows, mistakes["kind"]), 1)
        regret = by_phase.sum(axis=1)
        summed = {"parts": np.hstack([by_phase, by_kind]), "mistakes": counts, "choices": choices}
        kept = {"regret": regret, "worst": costliest(mistakes, self.worst)}
        summed |= {"margin and regret": margin + regret, "capped": capped}
        return Outcome(summed, kept, counts_by_key({0: agent}))

    def _decisions(self, mistakes: Array) -> Decisions:
        public, hands = (np.ascontiguousarray(mistakes[name]) for name in ("position", "hand"))
        return Decisions(self.rules, public, hands)

    def _find_mistakes(self, agent: Agent, judge: Judge, deals: Array) -> tuple[Array, ...]:
        """Play. Return the mistakes, without kinds, and each deal's choices, margin and capping."""
        tables = Tables.for_measuring(self.rules, deals, self.seed)
        players = self.rules.num_players
        seats = (tables.public["to_move"] + deals) % players
        found, choices = [np.zeros(0, MISTAKE)], np.zeros(deals.size)

        def rate(index: Array, movers: Array, _: Array, actions: Array) -> None:
            own, played = index[movers == 0], actions[movers == 0]
            values = judge.action_values(at := tables.decisions(own))
            choices[own] += np.isfinite(values).sum(axis=1) > 1
            new = np.zeros(own.size, MISTAKE)
            new["position"], new["hand"], new["deal"] = at.public, at.hands, deals[own]
            new["played"], new["best"] = played, np.nanargmax(values, axis=1)
            new["cost"] = np.nanmax(values, axis=1) - values[np.arange(own.size), played]
            found.append(new[new["cost"] > _ROUNDING])

        seated = (np.arange(players) != seats[:, None]).astype(np.int64)
        players_by_key = {0: agent, 1: self.lineup.agents[1]}
        for _ in play_out(tables, seated, players_by_key, watch=rate, one_round=True):
            pass
        margin = margins(tables.score_cards[:, 0])[tables.everyone, seats]
        capped = tables.public["last_out"] == NOBODY
        return np.concatenate(found, dtype=MISTAKE), choices, margin, capped

    def _costs_anew(self, judge: Judge, mistakes: Array) -> Array:
        # These draws are spread evenly, and depend on neither the cards nor the piece.
        draws = (mistakes["deal"] * 5**0.5 + mistakes["position"]["turns"] * 2**0.5) % 1
        best, played = (
            judge.second_look(self._decisions(mistakes), mistakes[move].copy(), draws)
            for move in ("best", "played")
        )
        return np.asarray(np.maximum(best - played, 0))


def judge_of(job: Job) -> Judge:
    """Return the judge of a grading job, who is the second agent of its lineup."""
    judge = job.lineup.agents[1]
    assert isinstance(judge, Judge)
    return judge


def costliest(mistakes: Array, count: int) -> Array:
    """Return the mistakes that cost most, with at most one from each deal."""
    mistakes = mistakes[mistakes["cost"] > 0]
    order = np.lexsort((mistakes["deal"], -mistakes["cost"]))
    firsts = np.sort(np.unique(mistakes["deal"][order], return_index=True)[1])
    return mistakes[order[firsts[:count]]]
