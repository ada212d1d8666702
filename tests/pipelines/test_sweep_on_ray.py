"""`golf sweep --ray`, and the commands of the manual's page on Ray, on a cluster of two nodes."""

import os
import runpy

import pytest
from command_line import golf
from manual import ROOT, arguments_of, budget
from tiny_runs import history, tiny_run, tiny_settings

from golf_train import sweep

pytestmark = [pytest.mark.pipelines, pytest.mark.usefixtures("loopback")]

SIZE = {"num_cpus": 1, "object_store_memory": 2**28}


def small_sweep(out, overrides=(), **keywords):
    given = {"seeds": 2, "vary": {"ppo.entropy": [0.005, 0.5]}, "games": 40, "luck": False}
    config = tiny_settings(algorithm=keywords.get("algorithm"))
    return sweep(config, out, overrides, **given | keywords)


@pytest.fixture(scope="module")
def cluster(loopback):
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        cluster.add_node(include_dashboard=False, **SIZE)
        cluster.add_node(**SIZE)
        yield cluster
    finally:
        cluster.shutdown()


def test_two_nodes_that_see_none_of_its_files_give_a_local_sweeps_result(
    cluster, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # The nodes stand in another folder, so these paths lead nowhere.
    tiny_run("start")
    vary = {"init": ["", "start", "gone.st"]}
    local = small_sweep("local", vary=vary)
    remote = small_sweep("remote", vary=vary, ray=cluster.address)
    assert remote.to_dict() == local.to_dict() and len(remote.failures) == 2

    def files(out):
        paths = (tmp_path / out).glob("*/*/**/[!.]*.*")
        return {p.relative_to(tmp_path / out) for p in paths if "tfevents" not in p.name}

    assert files("remote") == files("local")


def test_an_algorithm_is_swept_over_an_option(cluster, tmp_path):
    learn = runpy.run_path(str(ROOT / "examples/dqn.py"), run_name="dqn")["learn"]
    given = {"algorithm": learn, "vary": {"options.rate": [0.001, 0.01]}, "seeds": 1}
    local = small_sweep(tmp_path / "local", **given)
    remote = small_sweep(tmp_path / "remote", **given, ray=cluster.address)
    assert remote.to_dict() == local.to_dict() and not remote.failures


def test_the_manuals_commands_run(cluster, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    for words in arguments_of("golf", ROOT / "docs/ray.md"):
        given = [word.replace("HEAD:6379", cluster.address) for word in words]
        fewer_workers = ["--set", "rllib.workers=1"] if words[1] == "rllib" else []
        ran = golf(capfd, *given, *budget(words).split(), *fewer_workers)
        assert ran.code == 0, ran.errors
    assert len(list(tmp_path.rglob("policy.safetensors"))) == 4 + 1 + 1


def test_a_sweep_survives_a_lost_node_and_an_interruption(cluster, tmp_path, monkeypatch):
    from golf_train.sweeps import on_ray

    long, write, saves = {"steps": 256 * 60, "eval.every": 256 * 30}, on_ray._write, []
    unbroken = small_sweep(tmp_path / "local", long, vary=())

    def write_and_upset(folder, files):
        write(folder, files)
        if "state.safetensors" in files:
            saves.append(folder)
            if len(saves) == 1:
                assert 0 < int(history(folder)[-1]["steps"]) < long["steps"]
                raise KeyboardInterrupt
            if len(set(saves[1:])) == 2 and cluster.worker_nodes:
                cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)

    monkeypatch.setattr(on_ray, "_write", write_and_upset)
    with pytest.raises(KeyboardInterrupt):
        small_sweep(tmp_path / "remote", long, vary=(), ray=cluster.address)
    resumed = small_sweep(tmp_path / "remote", long, vary=(), ray=cluster.address, resume=True)
    assert resumed.to_dict() == unbroken.to_dict() and not cluster.worker_nodes


def test_a_cluster_that_cannot_be_used_is_named_before_any_run(cluster, tmp_path, free_port):
    with pytest.raises(ValueError, match="cannot reach a Ray cluster at ray = '127"):
        small_sweep(tmp_path, ray=f"127.0.0.1:{free_port}")
    with pytest.raises(ValueError, match="the Ray cluster has no GPU"):
        small_sweep(tmp_path, {"device": "cuda"}, ray=cluster.address)
    assert set(os.listdir(tmp_path)) <= {".lock"}
