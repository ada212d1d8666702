"""Plays an agent's rounds at a table of the judge, who rates each of its decisions."""

from dataclasses import dataclass

import numpy as np

from golf_agents.evaluation.arena import Job
from golf_agents.grading.kinds import KINDS, kinds_of
from golf_agents.grading.second_look import deeper_values
from golf_agents.play.luck import margins
from golf_agents.play.turns import gather_actions, play_actions
from golf_agents.players.champion import Champion
from golf_env import Decisions, Phase
from golf_env.engine import Tables
from golf_env.kernel import HOLD_DISCARD, HOLD_STOCK, PUBLIC
from golf_env.recording import Recorder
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

    def play(self) -> dict[str, Array]:
        """Return the regret by deal and phase and by deal and kind, counts, and the worst moves."""
        mistakes, choices, margin = self.find_mistakes()
        rows, cost = mistakes["deal"] - self.deals.start, mistakes["cost"]
        moves = mistakes["played"].copy(), mistakes["best"].copy()
        mistakes["kind"] = kinds_of(self.judge, self.decisions(mistakes), *moves, cost)
        by_phase, by_kind = (np.zeros((len(self.deals), len(parts))) for parts in (PHASES, KINDS))
        np.add.at(by_phase, (rows, mistakes["position"]["phase"]), cost)
        np.add.at(by_kind, (rows, mistakes["kind"]), cost)
        return {
            "by_phase": by_phase,
            "by_kind": by_kind,
            "margin": margin,
            "mistakes": np.bincount(mistakes["kind"], minlength=len(KINDS)),
            "choices": np.array(choices),
            "worst": costliest(mistakes, self.worst),
        }

    @property
    def judge(self) -> Champion:
        """The champion that rates the moves, and plays the other seats."""
        judge = self.lineup.agents[1]
        assert isinstance(judge, Champion)
        return judge

    def decisions(self, mistakes: Array) -> Decisions:
        """Return the positions in which mistakes were made."""
        public, hands = (np.ascontiguousarray(mistakes[name]) for name in ("position", "hand"))
        return Decisions(self.rules, public, hands, np.empty(0), np.arange(len(mistakes)))

    def find_mistakes(self) -> tuple[Array, int, Array]:
        """Play. Return the agent's mistakes, without kinds, its count of choices and margins."""
        deals = np.array(self.deals)
        tables = Tables(self.rules, deals, self.seed)
        tables.begin(tables.everyone)
        seats = (tables.public["to_move"] + deals) % self.rules.num_players
        agent, recorder, index = {0: self.seated(0)}, Recorder(tables), tables.everyone
        found, choices = [], 0
        while index.size:
            # One search serves both ends: it rates the agent's moves, and makes the others'.
            values = self.judge.action_values(tables.decisions(index))
            actions = np.nanargmax(values, axis=1)
            rows = (tables.public["to_move"][index] == seats[index]).nonzero()[0]
            own, best = index[rows], actions[rows]
            actions[rows] = gather_actions(tables, own, np.zeros_like(own), agent, recorder)
            cost = values[rows, best] - values[rows, actions[rows]]
            choices += int((np.isfinite(values[rows]).sum(axis=1) > 1).sum())

            wrong = cost > _ROUNDING
            at, new = own[wrong], np.zeros(wrong.sum(), MISTAKE)
            new["position"], new["hand"], new["deal"] = (
                tables.public[at],
                tables.hands[at],
                deals[at],
            )
            new["played"], new["best"], new["cost"] = actions[rows[wrong]], best[wrong], cost[wrong]
            found.append(new)
            index = index[~play_actions(tables, index, actions, recorder)[0].round_ended]
        mistakes = np.concatenate(found, dtype=MISTAKE)
        # A choice of pile or of a flip is already a mean over many positions, whose errors cancel.
        placing = np.isin(mistakes["position"]["phase"], (HOLD_STOCK, HOLD_DISCARD))
        if placing.any():
            mistakes["cost"][placing] = self._costs_anew(mistakes[placing])
        return mistakes, choices, margins(tables.score_cards[:, 0])[tables.everyone, seats]

    def _costs_anew(self, mistakes: Array) -> Array:
        # These draws are spread evenly, and depend on neither the cards nor the piece.
        draws = (mistakes["deal"] * 5**0.5 + mistakes["position"]["turns"] * 2**0.5) % 1
        best, played = (
            deeper_values(
                self.judge.network, self.decisions(mistakes), mistakes[move].copy(), draws
            )
            for move in ("best", "played")
        )
        return np.asarray(np.maximum(best - played, 0))


def costliest(mistakes: Array, count: int) -> Array:
    """Return the mistakes that cost most, with at most one from each deal."""
    mistakes = mistakes[mistakes["cost"] > 0]
    order = np.lexsort((mistakes["deal"], -mistakes["cost"]))
    firsts = np.sort(np.unique(mistakes["deal"][order], return_index=True)[1])
    return mistakes[order[firsts[:count]]]
