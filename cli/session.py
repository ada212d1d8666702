"""A person's game, as the terminal and the browser share it. It is saved after every move."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from golf_agents import load
from golf_agents.play import Exhibition, Judge, Move, NoJudge, review_game
from golf_cli.game_file import USUAL_NAME, GameFile
from golf_env import View
from golf_env.rendering import (
    PERSON,
    describe_action,
    describe_move,
    explain_last_turn,
    explain_round_end,
    sentence,
)
from golf_env.support import counted, printable


class Session:
    """A game in which a person has one seat. `close` leaves its files to other processes.

    While the game's own file cannot be written, the game is saved in a spare file elsewhere.

    Attributes:
        record: Always a whole record, whenever the game is cut short.
    """

    def __init__(self, table: Exhibition, judge: Judge | NoJudge, file: GameFile) -> None:
        self.judge, self.seat, self._first_path = judge, table.names.index(PERSON), file.path
        self.table, self.record, self._file = table, table.record, file
        self._spare: GameFile | None = None
        self._failure: str | None = None  # why the game's own file was not written

    @property
    def saved_in(self) -> Path | None:
        """The file that holds every move, if one does."""
        for file in (self._file, self._spare):
            if file is not None and file.moves == len(self.record.actions):
                return file.path
        return None

    @property
    def unsaved(self) -> str | None:
        """Which moves the game's own file lacks, why, and where they are. `None` if it has all."""
        if self._failure is None:
            return None
        if self._file.moves is None:
            lacking = "the game"
        else:
            missing = len(self.record.actions) - self._file.moves
            lacking = "the last move" if missing == 1 else f"the last {counted(missing, 'move')}"
        return f"cannot save {lacking} to {self._file.path}: {self._failure}; {self._instead()}"

    def play(self, action: int) -> str:
        """Play the mover's action and save the game. Say what everyone saw, and what follows."""
        before = self.table.view(self.table.to_move)
        self.table.play(action)
        self.record = self.table.record
        self.keep()
        after, names = self.table.view(before.seat), self.table.names
        told = [sentence(names[before.seat], describe_move(before, action, after))]
        if after.round_scores != before.round_scores:
            told.append(explain_round_end(before, action, names))
        elif after.to_move != before.seat:
            told.append(explain_last_turn(after, names))
        return printable(" ".join(told).rstrip())

    def keep(self) -> None:
        """Save the game, and warn if its own file fails. Play goes on in any case."""
        self._save()
        if self._failure is not None:
            problem = f"cannot save to {self._file.path}: {self._failure}; {self._instead()}"
            warnings.warn(f"{problem}; trying again after each move", stacklevel=1)

    def save(self) -> Path:
        """Save the game and return where it is, or raise `OSError` if no place works."""
        self._save()
        if self.saved_in is None:
            raise OSError(self.unsaved)
        return self.saved_in

    def new_game(self) -> None:
        """Begin another game with the same players, in a file of its own."""
        self.save()
        table, file = self.table.rematch(), GameFile.first_free(self._first_path)
        self.close()
        self.table, self.record, self._file, self._spare = table, table.record, file, None
        self.keep()

    def close(self) -> None:
        """Leave the game's files to other processes."""
        self._file.close()
        if self._spare is not None:
            self._spare.close()

    def review(self) -> list[Move]:
        """Return the game's moves, as the judge rates them."""
        return list(review_game(self.record, self.judge or None))

    def advice_without_judge(self, view: View) -> tuple[int, str]:
        """Return the greedy bot's action, and a hint that says why there is no better one."""
        assert isinstance(self.judge, NoJudge)
        reason, action = self.judge.reason, load("builtin:greedy").act(view)
        advice = describe_action(view, action)
        return action, f"No moves are rated, as {reason}. The greedy bot would {advice}."

    def _save(self) -> None:
        try:
            if self._file.moves != len(self.record.actions):
                self._file.save(self.record)
        except OSError as error:
            self._failure = error.strerror or str(error)
            self._save_spare()
        else:
            self._failure = None

    def _save_spare(self) -> None:
        if self._spare is not None:
            with suppress(OSError):
                self._spare.save(self.record)
                return
        for folder in _spare_folders():
            spare = GameFile.first_free(folder / USUAL_NAME)
            try:
                spare.save(self.record)
            except OSError:
                spare.close()
            else:
                if self._spare is not None:
                    self._spare.close()
                self._spare = spare
                return

    def _instead(self) -> str:
        if self.saved_in is None:
            return "no other folder works either"
        return f"the whole game is saved in {self.saved_in} instead"


def _spare_folders() -> Iterator[Path]:
    """Yield the working folder, the home folder and the temporary one, as far as they exist."""
    for find in (Path.cwd, Path.home, tempfile.gettempdir):
        try:
            yield Path(find())
        except (OSError, RuntimeError):
            continue
