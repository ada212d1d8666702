"""A person's game, as the terminal and the browser share it. It is saved after every move."""

import itertools
import os
import warnings
from pathlib import Path

from golf_agents import load
from golf_agents.play import PERSON, Exhibition, Judge, Move, review_game, why_no_judge
from golf_env import View
from golf_env.rendering import describe_action, describe_move
from golf_env.support import printable


def free_name(first: Path = Path("golf-game.json")) -> Path:
    """Return this path, or if it is taken, the first free one with a number."""
    numbered = (first.with_stem(f"{first.stem}-{number}") for number in itertools.count(2))
    return next(path for path in itertools.chain([first], numbered) if not os.path.lexists(path))


class Session:
    """A game in which a person has one seat.

    Attributes:
        record: Always a whole record, whenever the game is cut short.
        saved: Whether the file at `path` holds that record.
    """

    def __init__(self, table: Exhibition, judge: Judge | None, path: Path) -> None:
        self.judge, self.seat, self._first_path = judge, table.names.index(PERSON), path
        self.table, self.path, self.record, self.saved = table, path, table.record, False

    def play(self, action: int) -> str:
        """Play the mover's action and save the game. Return what everyone saw, in words."""
        before = self.table.view(self.table.to_move)
        self.table.play(action)
        self.saved, self.record = False, self.table.record
        self.keep()
        name = printable(self.table.names[before.seat])
        return f"{name} {describe_move(before, action, self.table.view(before.seat))}."

    def keep(self) -> None:
        """Save the game. If that fails, play goes on."""
        try:
            self.save()
        except OSError as error:
            problem = f"cannot save to {self.path}: {error.strerror}; trying again after each move"
            warnings.warn(problem, stacklevel=1)

    def save(self) -> None:
        """Save the game unless it is saved, or raise `OSError`."""
        if not self.saved:
            self.record.save(self.path)
            self.saved = True

    def new_game(self) -> None:
        """Begin another game with the same players, in a file of its own."""
        self.save()
        table = self.table.rematch()
        self.table, self.path = table, free_name(self._first_path)
        self.saved, self.record = False, table.record
        self.keep()

    def review(self) -> list[Move]:
        """Return the game's moves, as the judge rates them."""
        return list(review_game(self.record, self.judge))

    def advice_without_judge(self, view: View) -> tuple[int, str]:
        """Return the greedy bot's action, and a hint that says why there is no better one."""
        (reason, _), action = why_no_judge(view.rules), load("builtin:greedy").act(view)
        advice = describe_action(view, action)
        return action, f"No moves are rated, as {reason}. The greedy bot would {advice}."
