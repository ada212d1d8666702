"""What the release stored opens, and goes on as it did there."""

import io
import pickle

import pytest
from command_line import golf
from released_data import (
    GAME_KEYS,
    GAME_OPTIONS,
    SAMPLES,
    assert_as_released,
    assert_ends_as_released,
    copy_of_run,
    expected,
    plain,
)
from released_objects import OBJECTS, on_from_record

from golf_env import Record
from golf_train import train


def unpickled(name):
    return pickle.loads((SAMPLES / "pickles" / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", OBJECTS)
def test_a_pickle_goes_on_as_it_did_and_so_does_a_new_pickle_of_it(name):
    _, go_on = OBJECTS[name]
    for sample in (unpickled(name), pickle.loads(pickle.dumps(unpickled(name)))):
        assert_as_released(plain(go_on(sample)), expected(name))


@pytest.mark.parametrize("name", OBJECTS)
def test_a_pickle_has_every_public_attribute_of_a_new_object(name):
    new, old = OBJECTS[name][0](), unpickled(name)
    public = [key for key in getattr(new, "__dict__", ()) if not key.startswith("_")]
    assert isinstance(old, type(new))
    assert [key for key in public if not hasattr(old, key)] == []


@pytest.mark.parametrize("name", ["ppo_fast", "ppo_stock", "champion"])
def test_a_half_finished_run_ends_as_it_did(name, tmp_path):
    run = copy_of_run(name, tmp_path)
    train(run / "config.toml", run, resume=True, progress=False)
    assert_ends_as_released(run)


def test_a_run_resumes_with_the_command_that_began_it_whose_config_relies_on_defaults(
    tmp_path, capfd
):
    run = copy_of_run("ppo_fast", tmp_path)
    ran = golf(capfd, "train", str(SAMPLES / "ppo_fast.toml"), "--out", str(run), "--resume")
    assert ran.code == 0, ran.errors
    assert_ends_as_released(run)


def test_a_run_resumes_with_its_pickled_config(tmp_path):
    run = copy_of_run("ppo_fast", tmp_path)
    train(unpickled("config"), run, resume=True, progress=False)
    assert_ends_as_released(run)


def test_a_saved_game_ends_as_it_did(tmp_path, capfd, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(GAME_KEYS * 3))
    monkeypatch.setattr("signal.signal", lambda *_: None)  # The test runner keeps its handlers.
    game = tmp_path / "game.json"
    game.write_bytes((SAMPLES / "game.json").read_bytes())
    ran = golf(capfd, "play", "--resume", str(game), *GAME_OPTIONS)
    assert ran.code == 0 and "You finished" in ran.out
    assert Record.load(game) == Record.load(SAMPLES / "expected" / "game.json")


def test_a_record_replays_and_goes_on_as_it_did():
    record = Record.load(SAMPLES / "record.json")
    assert_as_released(plain(on_from_record(record)), expected("record_file"))
