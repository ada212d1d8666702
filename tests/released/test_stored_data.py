"""What each release stored opens, and goes on as it did there."""

import io
import json
import pickle
import shutil

import numpy as np
import pytest
from command_line import golf
from released_data import (
    FIRST,
    GAME_KEYS,
    GAME_OPTIONS,
    RELEASES,
    SECOND,
    SWEEP,
    assert_as_released,
    plain,
    sweep_outcome,
)
from released_objects import (
    OBJECTS,
    batch,
    new_object,
    on_from_module,
    on_from_policy,
    on_from_record,
    trained,
)

from golf_agents import load
from golf_env import Record
from golf_train import sweep, to_torch, train

EXPORTS = SECOND.samples / "exports"
PICKLES = [(release, name) for release in RELEASES for name in release.names_in("pickles")]
RUNS = [(r, name) for r in RELEASES for name in r.names_in("runs") if name != "rllib"]


def unpickled(release, name):
    return pickle.loads((release.samples / "pickles" / f"{name}.pickle").read_bytes())


@pytest.fixture
def among_the_exports(monkeypatch):
    monkeypatch.chdir(EXPORTS)


@pytest.mark.parametrize(("release", "name"), PICKLES, ids=str)
def test_a_pickle_has_a_new_objects_attributes_and_goes_on_as_it_did(
    release, name, among_the_exports
):
    new, old = new_object(name), unpickled(release, name)
    public = [key for key in getattr(new, "__dict__", ()) if not key.startswith("_")]
    assert isinstance(old, type(new))
    assert [key for key in public if not hasattr(old, key)] == []
    for sample in (pickle.loads(pickle.dumps(old)), old):
        assert_as_released(plain(OBJECTS[name][1](sample)), release.expected(name))


@pytest.mark.parametrize(("release", "name"), RUNS, ids=str)
def test_a_half_finished_run_ends_as_it_did(release, name, tmp_path):
    run = release.copy_of_run(name, tmp_path)
    train(run / "config.toml", run, resume=True, progress=False)
    release.assert_ends_as_released(run)


@pytest.mark.parametrize(("release", "name"), [(FIRST, "ppo_fast"), (SECOND, "one_seat")], ids=str)
def test_a_run_resumes_with_the_command_that_began_it_whose_config_relies_on_defaults(
    release, name, tmp_path, capfd
):
    run = release.copy_of_run(name, tmp_path)
    ran = golf(capfd, "train", str(release.samples / f"{name}.toml"), "--out", str(run), "--resume")
    assert ran.code == 0, ran.errors
    release.assert_ends_as_released(run)


def test_a_run_resumes_with_its_pickled_config(tmp_path):
    run = FIRST.copy_of_run("ppo_fast", tmp_path)
    train(unpickled(FIRST, "config"), run, resume=True, progress=False)
    FIRST.assert_ends_as_released(run)


def test_a_half_finished_sweep_ends_as_it_did(tmp_path):
    folder = shutil.copytree(SECOND.samples / "sweep", tmp_path / "sweep")
    (done,) = [path.with_name("policy.safetensors") for path in folder.rglob(".done")]
    written = done.stat().st_mtime_ns
    result = sweep(SECOND.samples / "sweep.toml", folder, resume=True, progress=False, **SWEEP)
    assert_as_released(sweep_outcome(result, folder), SECOND.expected("sweep_folder"))
    assert done.stat().st_mtime_ns == written


@pytest.mark.parametrize("release", RELEASES, ids=str)
def test_a_saved_game_ends_as_it_did(release, tmp_path, capfd, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(GAME_KEYS * 3))
    monkeypatch.setattr("signal.signal", lambda *_: None)  # The test runner keeps its handlers.
    game = tmp_path / "game.json"
    game.write_bytes((release.samples / "game.json").read_bytes())
    ran = golf(capfd, "play", "--resume", str(game), *GAME_OPTIONS)
    assert ran.code == 0 and "You finished" in ran.out
    assert Record.load(game) == Record.load(release.samples / "expected" / "game.json")


@pytest.mark.parametrize("release", RELEASES, ids=str)
def test_a_record_replays_and_goes_on_as_it_did(release):
    record = Record.load(release.samples / "record.json")
    assert_as_released(plain(on_from_record(record)), release.expected("record_file"))


def test_a_dataset_is_what_the_same_call_collects_now():
    now = new_object("dataset")
    with np.load(SECOND.samples / "dataset.npz") as file:
        then = dict(file)
    about = json.loads(then.pop("metadata").item())
    assert_as_released(now.metadata(), about | {"versions": {}})
    for name, array in then.items():
        assert now.arrays()[name].dtype == array.dtype
        np.testing.assert_allclose(now.arrays()[name], array, atol=1e-4, err_msg=name)


def test_a_minari_dataset_opens_and_recovers_its_environment(monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(SECOND.samples / "minari"))
    stored, now = minari.load_dataset("sample-v0"), new_object("dataset")
    assert stored[1].actions.tolist() == now.action[now.seat == 1].tolist()
    assert stored.recover_environment().rules == now.rules


@pytest.mark.parametrize(("number", "name"), [(0, "policy.onnx"), (1, "sb3:model.zip")])
def test_an_exported_policy_plays_as_it_did(number, name, among_the_exports):
    if name.endswith(".onnx"):
        pytest.importorskip("onnxruntime")
    assert_as_released(plain(on_from_policy(load(name))), SECOND.expected("exports")[number])


def test_an_exported_model_opens_in_stable_baselines():
    from sb3_contrib import MaskablePPO

    decisions, model = batch().decisions(), MaskablePPO.load(EXPORTS / "model.zip")
    masks = decisions.action_masks()
    actions, _ = model.predict(decisions.observe(), action_masks=masks, deterministic=True)
    assert actions.tolist() == trained("all_seats").choose(decisions).tolist()


def test_an_exported_program_gives_its_policys_outputs():
    torch = pytest.importorskip("torch", "2.13")  # Torch reads no program of a later version.
    program = torch.export.load(EXPORTS / "policy.pt2").module()
    wanted = on_from_module(to_torch(trained("ppo_stock")))
    assert_as_released(plain(on_from_module(program)), plain(wanted))
