import runpy
import subprocess
import sys

import pytest
from tiny_runs import TINY

from golf_agents import compare_groups
from golf_train import sweep, train

CONFIG = {key: value for key, value in TINY.items() if key != "network"} | {"steps": 512}
QUICK = {"seeds": 2, "games": 20, "luck": False, "progress": False}
CODE = """
import torch

class Linear(torch.nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.layer = torch.nn.Linear(spec.observation_size, spec.num_actions + 1)

    def forward(self, observations):
        outputs = self.layer(observations)
        return outputs[:, 1:], outputs[:, 0]

def stop(row):
    return False
"""


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "sweep_nets.py").write_text(CODE)


def test_a_network_that_the_config_names_is_compared_with_a_built_in_one():
    result = sweep(CONFIG, "study", vary="network.kind=mlp,sweep_nets:Linear", **QUICK)
    assert [len(group.runs) for group in result.groups] == [2, 2]
    again = compare_groups(
        {"mine": "torch:study/*Linear*/*"}, games=20, luck=False, **TINY["rules"]
    )
    assert again.groups[0].margin == result.groups[1].margin


def test_a_network_that_only_init_brings_is_compared_and_guarded_against_edits(monkeypatch):
    train(CONFIG, "start", progress=False, network="sweep_nets:Linear")
    config, nets = CONFIG | {"init": "torch:start"}, sys.modules["sweep_nets"]
    result = sweep(config, "study", **QUICK)
    assert [len(group.runs) for group in result.groups] == [2]

    renamed = type("Renamed", (nets.Linear,), {"__module__": "sweep_nets"})
    assert sweep(config, "study", resume=True, network=renamed, **QUICK).groups == result.groups

    forward = nets.Linear.forward
    monkeypatch.setattr(nets.Linear, "forward", lambda self, seen: forward(self, seen * 2))
    with pytest.raises(ValueError, match="sweep_nets:Linear gives other outputs"):
        sweep(config, "study", resume=True, **QUICK)


@pytest.mark.slow
def test_a_scripts_own_class_trains_in_workers_as_it_does_in_the_script(tmp_path):
    call = f"sweep({CONFIG}, sys.argv[1], network=Linear, workers=int(sys.argv[2]), **{QUICK})"
    script = f"import sys\nfrom golf_train import sweep\n{CODE}\nif __name__ == '__main__': {call}"
    (tmp_path / "script.py").write_text(script)
    subprocess.run([sys.executable, "script.py", "workers", "2"], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["script.py", "here", "1"])
        runpy.run_path("script.py", run_name="__main__")
    first, second = (path.read_text() for path in tmp_path.glob("*/results.json"))
    assert first == second


def test_a_class_that_cannot_reach_a_worker_is_refused_before_any_run(tmp_path):
    class Local:
        pass

    with pytest.raises(ValueError, match="network cannot be sent to another process"):
        sweep(CONFIG, "study", network=Local, workers=2, **QUICK)
    assert not (tmp_path / "study").exists()


def test_a_run_that_a_callback_ended_is_pointed_out_and_stays_ended():
    config = CONFIG | {"callbacks": ["sweep_nets:stop"]}
    result = sweep(config, "study", **QUICK)
    assert "base/seed_0 was ended by a callback, after 256 steps." in result.notes
    assert sweep(config, "study", resume=True, **QUICK) == result
    groups = compare_groups({"base": "study/base/seed_*"}, games=20, luck=False, **TINY["rules"])
    assert groups.notes == () and groups.groups[0].margin == result.groups[0].margin
