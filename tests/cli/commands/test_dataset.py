import errno
import json
import shutil
import signal
from unittest import mock

import numpy as np
import pytest
from command_line import golf
from players import STORED_POLICY

from golf_agents import collect
from golf_agents.datasets.sizes import require_disk

SMALL = ["--games", "2", "--set", "rules.num_rounds=1"]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_file_holds_what_collect_returns(capfd):
    options = "--seed 5 --values --explore 0.25 --reward score --observation raw --out data.npz"
    ran = golf(capfd, "dataset", "greedy", "ppo", "random", *SMALL, *options.split())
    same = {"explore": 0.25, "reward": "score", "observation": "raw", "num_rounds": 1}
    data = collect(["greedy", "ppo", "random"], 2, 5, True, **same)
    assert ran == (0, f"Wrote {data.action.size} transitions from 2 games to data.npz\n", [])
    with np.load("data.npz") as file:
        for name, array in data.arrays().items():
            np.testing.assert_array_equal(file[name], array)


def test_sigterm_leaves_no_half_written_file(capfd, tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    assert golf(capfd, "dataset", "greedy", *SMALL, "--out", "data.npz").code == 130
    assert not list(tmp_path.iterdir())


def test_what_an_agent_prints_stays_out_of_the_json(capfd):
    ran = golf(capfd, "dataset", "players:Chatty", *SMALL, "--out", "data.npz", "--json")
    assert json.loads(ran.out)["games"] == 2 and "thinking" in ran.errors


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("greedy --games 2", "--out FILE.npz, --minari ID"),
        ("greedy --out data.npz", "--games"),
        ("greedy --games 2 --out data.csv", "must end in .npz"),
        ("greedy --games 2 --out nowhere/data.npz", "cannot write"),
        ("greedy --games 2 --out data.npz --explore 2", "explore must be a chance"),
        ("greedy --games 2 --out data.npz --judge greedy", "only a champion can"),
        ("greedy --games 16000000 --set rules.num_rounds=1000 --out data.npz", "TB of disk"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(capfd, tmp_path, arguments, words):
    assert words in golf(capfd, "dataset", *arguments.split()).error
    assert not list(tmp_path.iterdir())


def test_the_output_cannot_replace_an_agents_file(capfd, tmp_path):
    shutil.copy(STORED_POLICY, "policy.safetensors")
    (tmp_path / "data.npz").symlink_to("policy.safetensors")
    ran = golf(capfd, "dataset", "policy.safetensors", *SMALL, "--out", "data.npz")
    assert "would replace this command's input" in ran.error
    assert (tmp_path / "policy.safetensors").read_bytes() == STORED_POLICY.read_bytes()


def test_data_too_large_for_the_disk_is_refused_before_any_game(capfd):
    with (
        mock.patch("shutil.disk_usage", return_value=mock.Mock(free=10**8)),
        mock.patch("golf_agents.datasets.collecting.play_games", side_effect=AssertionError),
    ):
        error = golf(capfd, "dataset", "greedy", "--games", "1000", "--out", "data.npz").error
    assert "would need 431.5 MB of disk space" in error and "100.0 MB free" in error


def test_what_is_needed_never_reads_the_same_as_what_is_free(tmp_path):
    with (
        mock.patch("shutil.disk_usage", return_value=mock.Mock(free=20_000_000)),
        pytest.raises(ValueError, match=r"need 20\.1 MB of disk space, but .* has 20\.0 MB free"),
    ):
        require_disk("it", {tmp_path / "data.npz": 20_000_001})


def test_one_game_is_not_called_games(capfd):
    assert (
        " from 1 game to " in golf(capfd, "dataset", "greedy", "--games", "1", "--out", "a.npz").out
    )


def test_the_list_of_commands_cuts_no_summary_short(capfd):
    listed = " ".join(golf(capfd, "--help").out.partition("Commands:")[2].split())
    assert "for imitation and offline learning." in listed and "..." not in listed


@pytest.mark.parametrize(
    ("failure", "code"), [(OSError(errno.ENOSPC, "No space left"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_write_that_stops_halfway_keeps_the_old_file(capfd, tmp_path, failure, code):
    def write_half(file, *_):
        file.write(b"half")
        raise failure

    (tmp_path / "data.npz").write_bytes(b"old")
    with mock.patch("numpy.save", write_half):
        assert golf(capfd, "dataset", "greedy", *SMALL, "--out", "data.npz").code == code
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
