import errno
import io
import os
import pty
import re
import select
import shutil
import signal
import subprocess
import sys
import termios
from contextlib import closing
from unittest import mock

import pytest
from command_line import golf
from players import STORED_POLICY

from golf_env import Record

ONE_ROUND = ["--seed", "1", "--set", "rules.num_rounds=1"]
HASTY = ["1", "2", *(key for slot in "3456" for key in ("d", slot))]
SLOW = pytest.mark.slow


class Terminal:
    """`golf play` on a pseudo-terminal, without colours and in an ASCII locale."""

    def __init__(self, folder, *arguments):
        self.keyboard, self.device = pty.openpty()
        self.settings, self.screen = termios.tcgetattr(self.device), ""
        plain = {"NO_COLOR": "1", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        self.process = subprocess.Popen(
            [sys.executable, "-m", "golf_cli", "play", *arguments],
            cwd=folder,
            env=os.environ | plain,
            preexec_fn=self.log_in,
        )

    def log_in(self):
        os.login_tty(self.device)
        # The test runner may have signals ignored or blocked, and a child inherits both.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])

    def read_until(self, pattern):
        text = ""
        while not re.search(pattern, text):
            assert select.select([self.keyboard], [], [], 120)[0], text
            text += os.read(self.keyboard, 65536).decode("ascii", "replace").replace("\r", "")
        self.screen += text
        return text

    def type(self, keys):
        os.write(self.keyboard, keys.encode())
        return self.read_until(r"\n> $|Saved.*\n.*\n")

    def close(self):
        code = self.process.wait(60)
        assert termios.tcgetattr(self.keyboard) == self.settings
        os.close(self.keyboard)
        os.close(self.device)
        return code


def test_a_whole_game_on_a_terminal(tmp_path):
    terminal = Terminal(tmp_path, "greedy", *ONE_ROUND)
    terminal.read_until(r"\n> $")
    assert "must be placed" in " ".join(terminal.type("r\n").split())
    assert "is not a move now" in terminal.type("d\n")
    assert "is not a move now" in terminal.type("é\n")
    assert re.search(r"1\. turn up the card at top left +[-+]\d", terminal.type("h\n"))
    for key in HASTY:
        terminal.type(f"{key}\n")
    assert terminal.close() == 0

    screen, record = terminal.screen, Record.load(tmp_path / "golf-game.json")
    assert "greedy-v0 turned up the" in screen
    assert "[ ?]" not in screen.partition("Round 1 of 1 is over")[2].partition("====")[0]
    assert "Your costliest mistakes" in screen
    said = " ".join(screen.split())
    assert "You went out with all cards face up, which ends the round." in said
    assert "% of the chance to win." in said and "A move's cost is the chance to win" in said
    luck, play = (
        float(points) * (1 if verb == "gained" else -1)
        for verb, points in re.findall(r"(gained|cost) you about (\S+) point", said)
    )
    assert luck + play == pytest.approx(record.totals[1] - record.totals[0], abs=0.11)
    assert "\x1b" not in screen
    assert max(map(len, screen.splitlines())) < 80


@pytest.mark.parametrize(
    ("keys", "code"),
    [("\x03", 130), pytest.param("\x04", 0, marks=SLOW), pytest.param(None, 130, marks=SLOW)],
)
def test_ctrl_c_the_end_of_input_and_a_closed_window_save_the_game(tmp_path, keys, code):
    terminal = Terminal(tmp_path, "greedy", *ONE_ROUND)
    terminal.read_until(r"\n> $")
    terminal.type("3\n")
    if keys is None:
        terminal.process.send_signal(signal.SIGHUP)
    assert "--resume golf-game.json" in terminal.type(keys or "")
    assert terminal.close() == code
    assert Record.load(tmp_path / "golf-game.json").actions[-1] == 3 + 2


@pytest.mark.parametrize("ending", [pytest.param("hang-up", marks=SLOW), "kill"])
def test_a_game_is_on_the_disk_after_every_move(tmp_path, ending):
    terminal = Terminal(tmp_path, "greedy", *ONE_ROUND)
    terminal.read_until(r"\n> $")
    terminal.type("3\n")
    before = Record.load(tmp_path / "golf-game.json")
    if ending == "kill":
        terminal.process.kill()
    os.close(terminal.keyboard)
    os.close(terminal.device)
    terminal.process.send_signal(signal.SIGHUP)  # A shell passes the hang-up on once more.
    terminal.process.wait(60)
    assert Record.load(tmp_path / "golf-game.json") == before
    assert before.actions[-1] == 3 + 2


@pytest.fixture
def piped(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))  # A game may be saved there.
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def play(keys, *arguments):
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{key}\n" for key in keys)))
        return golf(capfd, "play", *arguments)

    return play


def test_a_resumed_game_is_the_game_that_was_not_interrupted(piped):
    piped(HASTY, "greedy", "ppo", *ONE_ROUND, "--save", "whole.json")
    piped([*HASTY[:5], "q"], "greedy", "ppo", *ONE_ROUND, "--save", "cut.json")
    assert Record.load("cut.json") != Record.load("whole.json")
    assert "Game over" in piped(HASTY[5:], "--resume", "cut.json").out
    assert Record.load("cut.json") == Record.load("whole.json")


def test_a_saved_game_is_never_overwritten_by_a_new_one(piped, tmp_path):
    piped(["1"], "greedy")
    first = (tmp_path / "golf-game.json").read_text()
    piped([], "greedy")
    assert "--resume" in piped([], "greedy", "--save", "golf-game.json").error
    assert (tmp_path / "golf-game.json").read_text() == first
    assert (tmp_path / "golf-game-2.json").exists()


def test_a_disk_that_is_full_for_a_while_does_not_end_the_game(piped, monkeypatch):
    save = Record.save

    def save_at_the_end(record, path):
        if len(record.actions) < 8:
            raise OSError(28, "No space left on device")
        save(record, path)

    monkeypatch.setattr(Record, "save", save_at_the_end)
    code, out, (warning,) = piped(HASTY, "greedy", *ONE_ROUND)
    assert code == 0 and "Game over" in out
    assert warning.startswith("golf: warning: cannot save to golf-game.json: No space")


def test_a_game_whose_folder_is_renamed_is_saved_elsewhere(piped, tmp_path, monkeypatch):
    def keys():
        yield "1"
        (tmp_path / "games").rename(tmp_path / "old")
        yield from ("2", "q")

    (tmp_path / "games").mkdir()
    monkeypatch.setattr("golf_cli.terminal._read_line", keys().__next__)
    code, out, (warning,) = piped([], "greedy", *ONE_ROUND, "--save", "games/mine.json")
    spare = tmp_path / "golf-game.json"
    assert code == 0 and f"--resume {spare}" in out and f"saved in {spare}" in warning
    assert len(Record.load(spare).actions) > len(Record.load("old/mine.json").actions)
    assert not (tmp_path / "games").exists()


def test_a_game_that_no_folder_takes_is_not_called_saved(piped, monkeypatch):
    monkeypatch.setattr(Record, "save", mock.Mock(side_effect=OSError(28, "No space left")))
    code, out, errors = piped(["1"], "greedy")
    assert code == 2 and "Saved" not in out and "no other folder works either" in errors[-1]


def test_a_game_is_played_where_no_file_can_be_locked(piped, monkeypatch):
    monkeypatch.setattr("fcntl.flock", mock.Mock(side_effect=OSError(errno.ENOLCK, "No locks")))
    assert piped(["1"], "greedy").code == 0
    assert Record.load("golf-game.json").actions


def test_a_new_game_passes_over_a_name_that_another_has_only_just_taken(piped, tmp_path):
    from golf_cli.game_file import GameFile

    with closing(GameFile(tmp_path / "golf-game.json")):
        assert "--resume golf-game-2.json" in piped([], "greedy").out


def test_a_saved_game_cannot_make_code_run(piped):
    piped([], "players:Hasty")
    assert "name the opponents again" in piped([], "--resume", "golf-game.json").error
    assert piped([], "players:Hasty", "--resume", "golf-game.json").code == 0


def test_a_saved_game_goes_on_with_the_built_in_agent_beside_a_run_of_its_name(piped, tmp_path):
    piped(["1"], "greedy", *ONE_ROUND)
    (tmp_path / "greedy-v0").mkdir()
    shutil.copy(STORED_POLICY, tmp_path / "greedy-v0" / "policy.safetensors")
    assert "Game over" in piped(HASTY[1:], "--resume", "golf-game.json").out


def test_an_opponent_that_fails_loses_nothing(piped):
    keys = ["1", "2", *["d", "x"] * 20] * 2
    assert "KeyError" in piped(keys, "players:Failing", "--seed", "1").error
    assert len(Record.load("golf-game.json").rounds) == 2


def test_house_rules_work_without_a_champion(piped):
    keys = ["h", "r", "1", "2", "3", "d", "x", "9"]
    rules = ["cards=9", "flip_on_discard=true", "max_turns=1", "num_rounds=1"]
    said = piped(keys, *(f"--set=rules.{rule}" for rule in rules)).out
    for words in ("The greedy bot would", "must then turn up", "were not rated", "The luck of"):
        assert words in " ".join(said.split())
