"""The runs and sweeps of each release open whole, play the same moves, and train on."""

import hashlib
import tomllib

import pytest
import released_training
from command_line import golf
from released_data import (
    FIRST,
    FOURTH,
    RELEASES,
    SECOND,
    THIRD,
    assert_same_settings,
    assert_trained_on,
    plain,
)
from released_objects import moves_of
from torch.optim.optimizer import register_optimizer_step_pre_hook

from golf_agents import load
from golf_train import load_config, train

RUNS = [(release, name) for release in RELEASES for name in release.names_in("runs")]


@pytest.mark.parametrize(("release", "name"), RUNS, ids=str)
def test_a_run_has_its_settings_and_plays_its_moves(release, name):
    run = release.samples / "runs" / name
    stored = tomllib.loads((run / "config.toml").read_text("utf-8"))
    assert_same_settings(load_config(run / "config.toml").model_dump(), stored)
    agent = load(f"torch:{run}" if ":" in stored["network"]["kind"] else run, seed=15)
    assert agent.sha256 == hashlib.sha256((run / "policy.safetensors").read_bytes()).hexdigest()
    played = (THIRD.expected("runs") | FOURTH.expected("runs"))[f"{release} {name}"]
    assert moves_of(agent, **played["rules"]) == played["moves"]


@pytest.fixture
def updates():
    """For each step of an optimizer, the bytes of the weights and of the moments that it finds."""
    found = []

    def note(optimizer, *_):
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        states = [entry for state in optimizer.state.values() for entry in state.values()]
        moments = [entry for entry in states if getattr(entry, "ndim", 0)]
        found.append((bytes_of(weights), bytes_of(moments)))

    with register_optimizer_step_pre_hook(note):
        yield found


def bytes_of(tensors):
    return [tensor.detach().numpy().tobytes() for tensor in tensors]


def all_in(file, arrays):
    saved = file.read_bytes()
    return bool(arrays) and all(array in saved for array in arrays)


@pytest.mark.parametrize(("release", "name"), [run for run in RUNS if run[1] != "rllib"], ids=str)
def test_a_run_trains_on_from_its_exact_weights_and_moments(release, name, updates, tmp_path):
    stored, run = release.samples / "runs" / name, release.copy_of_run(name, tmp_path)
    train(run / "config.toml", run, resume=True, progress=False)
    assert_trained_on(stored, run)
    # A network of the user's own is first tried with a few steps of another optimizer.
    policy = stored / "policy.safetensors"
    moments = next(moments for weights, moments in updates if all_in(policy, weights))
    if (release, name) == (SECOND, "own_network"):  # Muon had its embeddings, which are now Adam's.
        assert moments == []
    else:
        assert all_in(stored / "state.safetensors", moments)


@pytest.mark.parametrize("release", [THIRD, FOURTH], ids=str)
def test_an_own_algorithm_gets_back_all_that_it_kept(release, tmp_path):
    run = release.copy_of_run("own_algorithm", tmp_path)
    released_training.BEGINNINGS.clear()
    train(run / "config.toml", run, resume=True, progress=False)
    assert plain(released_training.BEGINNINGS) == [release.expected("kept")]


@pytest.mark.parametrize(
    ("release", "name"),
    [(FIRST, "ppo_fast"), (SECOND, "one_seat"), (THIRD, "all_seats"), (THIRD, "first_defaults")],
    ids=str,
)
def test_a_run_resumes_with_the_command_that_began_it_whose_config_relies_on_defaults(
    release, name, tmp_path, capfd
):
    run = release.copy_of_run(name, tmp_path)
    ran = golf(capfd, "train", str(release.samples / f"{name}.toml"), "--out", str(run), "--resume")
    assert ran.code == 0, ran.errors
    assert_trained_on(release.samples / "runs" / name, run)


def test_a_run_resumes_by_the_name_of_a_shipped_config_whose_settings_differ(tmp_path, capfd):
    run = THIRD.copy_of_run("all_seats", tmp_path)
    ran = golf(capfd, "train", "demo", "--out", str(run), "--resume")
    assert ran.code == 0, ran.errors
    assert_trained_on(THIRD.samples / "runs" / "all_seats", run)


@pytest.mark.parametrize(
    ("release", "config", "name"),
    [(FIRST, "config", "ppo_fast"), (THIRD, "own_config", "own_algorithm")],
    ids=str,
)
def test_a_run_resumes_with_its_pickled_config(release, config, name, tmp_path):
    run = release.copy_of_run(name, tmp_path)
    train(release.unpickled(config), run, resume=True, progress=False)
    assert_trained_on(release.samples / "runs" / name, run)
