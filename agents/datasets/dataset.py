"""The transitions of whole games, with what is needed to make sense of them."""

import json
from typing import Any

import numpy as np

from golf_agents.datasets.minari_form import minari_folder, write_minari
from golf_agents.datasets.playing import NO_MOVE
from golf_agents.datasets.sizes import line_bytes, require_disk
from golf_agents.datasets.text_form import is_text, write_lines
from golf_agents.evaluation.result import versions
from golf_env import Decisions, Rules
from golf_env.core import stored_rules
from golf_env.envs import Settings
from golf_env.golf_v0 import Transitions
from golf_env.rendering import check_promptable
from golf_env.support import Array, BadValue, StrPath, counted, open_atomically

FORMAT, VERSION = "six-card-golf dataset", 1
_MORE_ARRAYS = ("action_values", "intended_action", "round_scores")


class Dataset(Transitions):
    """The `Transitions` of whole games: a row for every decision. `table` is the game's number.

    Attributes:
        action_values: (N, A), the judge's expected margin of the round after each action, in
            points, and NaN where it is illegal. `None` unless values were asked for.
        intended_action: (N,), what the agent chose, or -1 where a language model's reply had no
            legal move; `action` is what was played. `None` without exploration or such replies.
        round_scores: (games, rounds, seats), the score cards.
        rules: The rules of the games.
        settings: The kinds of reward and of observation.
        agents: The name of the agent in each seat.
        judge: The name of the agent that gave the values, if one did.
        seed: The seed.
        explore: The chance with which an agent's action was replaced by a random legal one.
    """

    action_values: Array | None
    intended_action: Array | None
    round_scores: Array
    rules: Rules
    settings: Settings
    agents: tuple[str, ...]
    judge: str | None
    seed: int
    explore: float
    _positions: Decisions | None = None  # which prompts are written from

    def __repr__(self) -> str:
        games = counted(len(self.round_scores), "game")
        return f"<Dataset of {self.action.size:,} transitions, {games}>"

    def arrays(self) -> dict[str, Array]:
        """Return every array by its name."""
        more = {name: getattr(self, name) for name in _MORE_ARRAYS}
        return self._asdict() | {name: array for name, array in more.items() if array is not None}

    def metadata(self) -> dict[str, Any]:
        """Return how the data was made, as plain values."""
        about = {
            "format": FORMAT,
            "version": VERSION,
            "environment": "golf_v0",
            "rules": stored_rules(self.rules),
            "reward": self.settings.reward,
            "observation": self.settings.observation,
            "agents": list(self.agents),
            "judge": self.judge,
            "seed": self.seed,
            "explore": self.explore,
            "games": len(self.round_scores),
            "transitions": self.action.size,
            "versions": versions(),
        }
        if self.intended_action is not None and (missing := self.intended_action == NO_MOVE).any():
            about["unanswered"] = int(missing.sum())
        return about

    def save(self, path: StrPath) -> None:
        """Write the arrays, and the metadata as JSON text, to an `.npz` file, atomically.

        A path that ends in `.jsonl` gets a line for each decision instead, with a prompt.
        """
        if is_text(path):
            check_promptable(self.settings.observation)
            if self._positions is None:
                raise BadValue(
                    "this dataset is from a release that kept no views; collect it again"
                )
            size = self.action.size * line_bytes(self.rules)
            require_disk(f"{self.action.size:,} prompts", {path: size})
            columns = {"intended_action": self.action} | self.arrays()
            columns |= {"public": self._positions.public, "hand": self._positions.hands}
            return write_lines(path, self.rules, self.round_scores, [columns])
        arrays: dict[str, Any] = self.arrays() | {"metadata": np.array(json.dumps(self.metadata()))}
        size = sum(array.nbytes for array in arrays.values())
        require_disk(f"{self.action.size:,} transitions", {path: size})
        with open_atomically(path) as file:
            np.savez(file, **arrays)

    def save_minari(self, dataset_id: str) -> None:
        """Write a new local Minari dataset, such as `"golf/champion-v0"`. Needs that extra."""
        folder = minari_folder(dataset_id)
        require_disk(f"{self.action.size:,} transitions", {folder: self.observation.nbytes})
        write_minari(dataset_id, self.metadata(), self.round_scores, [self.arrays()])
