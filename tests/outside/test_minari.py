"""Datasets in the real Minari, which is only ever used on local folders here."""

import json
import sys
from unittest import mock

import minari
import numpy as np
import pytest
from command_line import golf
from full_disk import file_size_limit

from golf_agents import collect, write_dataset
from golf_agents.datasets.sizes import Size
from golf_env import Rules

SMALL = ["dataset", "greedy", "--games", "2", "--set", "rules.num_rounds=1"]


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "store"))
    return tmp_path / "store"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(("players", "name"), [(2, "mine-v0"), (3, "golf/three/mine-v12")])
def test_an_episode_is_a_seats_game_and_returns_its_margin(store, players, name):
    options = {"explore": 0.1, "num_players": players, "num_rounds": 3}
    data = collect(["greedy"], 4, values=True, **options)
    data.save_minari(name)
    loaded, totals = minari.load_dataset(name), data.round_scores.sum(axis=1)
    assert (loaded.total_episodes, loaded.total_steps) == (4 * players, data.action.size)
    notes = loaded.storage.get_episode_metadata(range(4 * players))
    for episode, note in zip(loaded, notes, strict=True):
        game, seat = divmod(episode.id, players)
        rows, own = (data.table == game) & (data.seat == seat), totals[game, seat]
        assert (note["game"], note["seat"], note["score"]) == (game, seat, own)
        margin = (totals[game].sum() - own) / (players - 1) - own
        assert episode.rewards.sum() * 10 == pytest.approx(margin, abs=1e-4)
        assert np.array_equal(episode.observations[:-1], data.observation[rows])
        assert np.array_equal(episode.observations[1:], data.next_observation[rows])
        assert np.array_equal(episode.actions, data.action[rows])
        assert episode.terminations.tolist() == [False] * (len(episode) - 1) + [True]
        assert not episode.truncations.any() and len(episode.infos) == 3
        for key, info in episode.infos.items():
            np.testing.assert_array_equal(info[:-1], getattr(data, key)[rows])
        assert all(seen in loaded.observation_space for seen in episode.observations)
        for mask in episode.infos["action_mask"][:-1]:
            assert mask.dtype == np.int8 and mask[loaded.action_space.sample(mask)]
    env = loaded.recover_environment()
    assert env.rules == Rules(num_players=players, num_rounds=3)
    assert (env.observation_space, env.action_space) == (
        loaded.observation_space,
        loaded.action_space,
    )
    assert list(minari.list_local_datasets()) == [name]
    assert loaded.storage.metadata["golf"] == data.metadata()
    written = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
    stated = Size.of(data.rules, "full", 4, data.action.size, "their").minari
    assert 0.6 * stated < written < stated


def test_games_that_are_written_as_they_are_played_give_the_same_episodes(monkeypatch):
    monkeypatch.setattr("golf_agents.datasets.spool._PIECE_ROWS", 100, raising=False)
    given = {"values": True, "explore": 0.2, "num_rounds": 1}
    collect(["greedy"], 20, **given).save_minari("whole-v0")
    write_dataset(["greedy"], 20, minari="streamed-v0", **given)
    whole, streamed = (minari.load_dataset(f"{name}-v0") for name in ("whole", "streamed"))
    assert streamed.total_episodes == 40 and streamed.total_steps == whole.total_steps
    for ours, theirs in zip(streamed, whole, strict=True):
        np.testing.assert_equal(vars(ours), vars(theirs))


def test_the_command_writes_both_forms(capfd):
    ran = golf(capfd, *SMALL, "--minari", "golf/mine-v0", "--out", "data.npz", "--json")
    assert (ran.code, ran.errors) == (0, [])
    steps = minari.load_dataset("golf/mine-v0").total_steps
    assert steps == json.loads(ran.out)["transitions"] == len(np.load("data.npz")["action"])


def test_an_id_that_is_taken_or_malformed_is_refused_before_any_game(capfd, store):
    collect(["greedy"], 1, num_rounds=1).save_minari("golf/mine-v0")
    before = contents(store)
    for name, words in [
        ("golf/mine-v0", "exists"),
        ("golf/mine", "a name and a version"),
        ("", "a name and a version"),
        ("../mine-v0", "a name and a version"),
        ("golf//other-v0", "a name and a version"),
        ("data/mine-v0", "a namespace cannot be"),
        ("golf/mine-v0/inside-v0", "a namespace cannot be"),
    ]:
        with mock.patch("golf_agents.datasets.collecting.play_games", side_effect=AssertionError):
            assert words in golf(capfd, *SMALL, "--minari", name).error
        assert contents(store) == before


def test_a_disk_that_fills_up_is_one_line_leaves_nothing_and_spares_the_other_form(capfd, store):
    line = ["dataset", "greedy", "--games", "40", *SMALL[-2:], "--set", "rules.max_turns=1"]
    assert golf(capfd, *line, "--out", "data.npz").code == 0  # The limit would stop Numba's cache.
    with file_size_limit(10**6):
        error = golf(capfd, *line, "--minari", "golf/mine-v0", "--out", "data.npz").error
    assert error.endswith("mine-v0: File too large; data.npz was written")
    assert contents(store) == {}


def test_an_interrupted_write_leaves_nothing(store):
    with (
        mock.patch("golf_agents.datasets.minari_form._episodes", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        write_dataset(["greedy"], 1, minari="mine-v0", num_rounds=1)
    assert contents(store) == {}


def test_both_forms_must_fit_on_a_disk_that_they_share(capfd):
    with mock.patch("shutil.disk_usage", return_value=mock.Mock(free=300_000)):
        error = golf(capfd, *SMALL, "--minari", "mine-v0", "--out", "data.npz").error
        assert "kB of disk space" in error and "transitions, would" in error
        assert golf(capfd, *SMALL, "--minari", "mine-v0").code == 0


def test_without_minari_the_command_says_what_to_install(capfd, monkeypatch):
    monkeypatch.setitem(sys.modules, "minari", None)
    assert "install the minari extra" in golf(capfd, *SMALL, "--minari", "mine-v0").error
