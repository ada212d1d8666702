"""What the trainer asks of Ray before it trains: a private home, and GPUs for its learners."""

import ntpath
import os
import posixpath
from pathlib import Path
from unittest.mock import Mock

import pytest

import golf_train

pytestmark = [pytest.mark.pipelines, pytest.mark.usefixtures("loopback")]

TINY = {"steps": 256, "ppo.tables": 16, "rllib.workers": 1, "eval.games": 2, "threads": 2}


class Stop(Exception):
    pass


@pytest.mark.parametrize("paths", [posixpath, ntpath], ids=["posix", "windows"])
def test_a_local_ray_finds_the_file_that_stops_its_metadata_requests(paths, tmp_path, monkeypatch):
    from golf_train.rllib.cluster import ray_session

    def init(*_, **__):
        raise Stop(Path(paths.expanduser("~/ray_bootstrap_config.yaml")).exists())

    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr("ray.init", init)
    with pytest.raises(Stop, match="True"), ray_session():
        pass
    assert os.environ["HOME"] == os.environ["USERPROFILE"] == str(tmp_path)


@pytest.fixture
def learners_on(tmp_path, monkeypatch):
    """Return a function that starts a run, and tells the CPUs and GPUs that a learner asks for."""

    def stop(config):
        raise Stop(config.num_cpus_per_learner, config.num_gpus_per_learner)

    def start(device, settings=()):
        settings = TINY | {"device": device, "rllib.learners": 2} | dict(settings)
        with pytest.raises(Stop) as stopped:
            golf_train.train("rllib", tmp_path, settings, overwrite=True, progress=False)
        return stopped.value.args

    monkeypatch.setattr(
        "golf_train.rllib.script.TablesPPO.__init__", lambda _, config: stop(config)
    )
    return start


def pretend(monkeypatch, **resources):
    """Stand in for a cluster whose GPUs torch can use."""
    monkeypatch.setattr("ray.is_initialized", lambda: True)
    monkeypatch.setattr("ray.cluster_resources", lambda: resources)
    monkeypatch.setattr("ray.remote", Mock())
    monkeypatch.setattr("ray.get", lambda *_, **__: True)


@pytest.mark.parametrize("device", ["cuda", "auto"])
def test_learners_take_the_clusters_gpus_and_no_cpus_though_the_driver_has_no_gpu(
    device, learners_on, monkeypatch
):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    pretend(monkeypatch, CPU=1, GPU=2)
    assert learners_on(device) == (0, 1)


def test_too_few_gpus_in_the_cluster_are_counted_though_the_driver_has_one(
    learners_on, monkeypatch
):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    pretend(monkeypatch, CPU=5, GPU=1)
    with pytest.raises(ValueError, match="needs a GPU for each, and the Ray cluster has 1"):
        learners_on("cuda")
    assert learners_on("auto") == learners_on("cpu") == (2, 0)


def test_gpus_that_torch_cannot_use_or_that_are_taken_are_not_waited_for(learners_on):
    import ray
    import torch

    if torch.cuda.is_available():
        pytest.skip("needs a torch that finds no GPU")
    ray.init("local", num_cpus=5, num_gpus=2, include_dashboard=False)
    try:
        with pytest.raises(ValueError, match="torch finds no CUDA on the cluster's GPU node"):
            learners_on("cuda")
        assert learners_on("auto") == (2, 0)

        ray.get(ray.util.placement_group([{"GPU": 2}]).ready())
        with pytest.raises(ValueError, match="no GPU of the Ray cluster came free"):
            learners_on("cuda", {"rllib.timeout": 0.5})
    finally:
        ray.shutdown()
