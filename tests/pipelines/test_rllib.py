"""`golf train rllib`, on a local Ray and on a cluster of two nodes."""

import csv
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

import golf_train
from golf_agents import AgentError, evaluate, from_policy
from golf_agents.models.checkpoints import Checkpoint
from golf_train.config import load_config
from golf_train.runs.saves import Saves

pytestmark = [pytest.mark.pipelines, pytest.mark.usefixtures("loopback")]

SMALL = {
    "steps": 4096,
    "save_every": 2048,
    "ppo.tables": 64,
    "ppo.minibatch": 256,
    "rllib.workers": 1,
    "eval.games": 2,
}


def command(out, settings):
    changes = [f"--set={key}={value}" for key, value in settings.items()]
    return [sys.executable, "-m", "golf_cli", "train", "rllib", "--out", out, *changes]


def history(out):
    if not (out / "progress.csv").exists():
        return []
    with (out / "progress.csv").open() as file:
        return list(csv.DictReader(file))


def test_a_local_run_that_is_interrupted_and_resumed_ends_as_one_that_is_not(tmp_path, monkeypatch):
    whole = golf_train.train("rllib", tmp_path / "whole", SMALL)
    save = Saves.save

    def save_and_interrupt(*arguments, **keywords):
        save(*arguments, **keywords)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Saves, "save", save_and_interrupt)
        golf_train.train("rllib", tmp_path / "parts", SMALL)
    halfway = Checkpoint.load(tmp_path / "parts/policy.safetensors")
    resumed = golf_train.train("rllib", tmp_path / "parts", SMALL, resume=True)

    ours, theirs = Checkpoint.load(resumed), Checkpoint.load(whole)
    assert (halfway.header.steps, ours.header.steps) == (2048, 4096)
    for name, array in theirs.tensors.items():
        np.testing.assert_array_equal(ours.tensors[name], array)
    assert (halfway.tensors["logits.weight"] != ours.tensors["logits.weight"]).any()
    assert not [path for path in tmp_path.rglob("*") if path.suffix in (".pkl", ".pt", ".zip")]


def test_several_learners_train_one_policy(tmp_path):
    policy = Checkpoint.load(golf_train.train("rllib", tmp_path, SMALL | {"rllib.learners": 2}))
    assert policy.header.steps == 4096
    assert policy.tensors["logits.bias"].any()  # It starts at zero.


def test_an_opponent_that_fails_on_a_worker_ends_the_run_and_is_named(tmp_path):
    rival = from_policy(lambda seen, masks: masks.argmin(axis=1), name="rival", single_round=False)
    settings = SMALL | {"opponents.bots.rival": 1.0}
    with pytest.raises(AgentError, match="the agent rival played illegally"):
        golf_train.train("rllib", tmp_path, settings, agents={"rival": rival})


def test_a_run_whose_workers_do_not_answer_ends_and_says_how_to_go_on(tmp_path):
    stuck = from_policy(lambda seen, masks: time.sleep(3600), single_round=False)
    settings = SMALL | {"opponents.bots.stuck": 1.0, "rllib.timeout": 1.0}
    with pytest.raises(ConnectionError, match=r"no Ray worker has answered.*--resume"):
        golf_train.train("rllib", tmp_path, settings, agents={"stuck": stuck})


def test_an_unreachable_address_is_one_line_and_exit_code_2(tmp_path, free_port):
    address = f"127.0.0.1:{free_port}"
    done = subprocess.run(
        command(tmp_path, {"rllib.address": address}), capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    assert done.stderr.splitlines()[-1] == (
        f"golf: cannot reach a Ray cluster at rllib.address = '{address}': Connection refused"
    )


def test_an_address_at_which_something_else_listens_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(ValueError, match="not a head node's GCS port"):
            golf_train.train("rllib", tmp_path, {"rllib.address": address})


@pytest.mark.parametrize("address", ["localhost", "ray://127.0.0.1:10001", "127.0.0.1:70000"])
def test_a_malformed_address_is_refused_with_the_config(address):
    with pytest.raises(ValueError, match=r'rllib\.address: must be "host:port"'):
        load_config("rllib", {"rllib.address": address})


@contextmanager
def two_nodes():
    """Start a head and one more node, each with the CPU for one worker."""
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        small = {"num_cpus": 1, "object_store_memory": 2**28}
        cluster.add_node(include_dashboard=False, **small)
        yield cluster, cluster.add_node(**small), small
    finally:
        cluster.shutdown()


def test_a_cluster_run_survives_the_loss_of_a_node_and_beats_greedy(tmp_path):
    out = tmp_path / "run"
    with two_nodes() as (cluster, second, size):
        settings = {"rllib.address": cluster.address, "rllib.workers": 3}
        with pytest.raises(ValueError, match="need 3 CPUs, but the Ray cluster has 2"):
            golf_train.train("rllib", tmp_path / "too_many", settings)

        settings |= {"rllib.workers": 2, "steps": 500_000, "save_every": 16_384}
        settings |= {"ppo.tables": 512, "ppo.minibatch": 512, "eval.games": 2}
        with subprocess.Popen(command(out, settings)) as trainer:

            def wait_for(workers):
                while not (rows := history(out)) or float(rows[-1]["ray/workers"]) != workers:
                    assert trainer.poll() is None, f"the run ended without {workers} workers"
                    time.sleep(0.1)

            try:
                wait_for(workers=2)
                cluster.remove_node(second, allow_graceful=False)
                wait_for(workers=1)
                cluster.add_node(**size)
                assert trainer.wait() == 0
            finally:
                trainer.kill()

    last = history(out)[-1]
    assert float(last["steps"]) >= 500_000
    assert (float(last["ray/workers"]), float(last["ray/restarts"])) == (2, 1)
    assert evaluate([out / "policy.safetensors", "greedy"], games=400).agents[0].margin.low > 0
