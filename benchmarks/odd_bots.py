"""Two extreme styles, to check that trained agents cope with play that self-play never shows.

From this folder: `golf eval champion odd_bots:Staller`.
"""

import numpy as np

import golf_agents
from golf_env import Decisions, Phase, golf_v0


class _Variant(golf_agents.Agent):
    """`greedy`, except that a held card goes only where `allowed` says."""

    thread_safe = True
    discards: bool  # whether it may throw a stock card away

    def allowed(self, face_down: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def choose(self, decisions: Decisions) -> np.ndarray:
        rules, observations = decisions.rules, decisions.observe()
        blocks = {
            name: observations[:, at] for name, at in golf_v0.observation_layout(rules).items()
        }
        cards = blocks["grids"].reshape(len(decisions), rules.num_players, rules.cards, -1)
        allowed = self.allowed(cards[:, 0, :, -1] == 1)
        held, top = (
            np.where(allowed, blocks[name][:, : rules.cards], -np.inf)
            for name in ("held_gain", "top_gain")
        )
        phase, actions = (
            blocks["phase"].argmax(axis=1),
            golf_agents.load("builtin:greedy").choose(decisions),
        )
        # It takes the discard only if greedy's own use of that card is allowed.
        barred = top.max(axis=1) < blocks["top_gain"][:, : rules.cards].max(axis=1)
        actions[(phase == Phase.DRAW) & barred] = 0
        holding = (phase == Phase.HOLD_STOCK) | (phase == Phase.HOLD_DISCARD)
        actions[holding] = 3 + held.argmax(axis=1)[holding]
        if self.discards:
            actions[(phase == Phase.HOLD_STOCK) & (held.max(axis=1) <= 0)] = 2
        return actions


class Staller(_Variant):
    """Never turns up its last card."""

    name, discards = "staller", True

    def allowed(self, face_down: np.ndarray) -> np.ndarray:
        return ~face_down | (face_down.sum(axis=1, keepdims=True) > 1)


class Rusher(_Variant):
    """Replaces a face-down card on every turn."""

    name, discards = "rusher", False

    def allowed(self, face_down: np.ndarray) -> np.ndarray:
        return face_down
