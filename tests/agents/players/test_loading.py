import sys

import numpy as np
import pytest
from command_line import golf
from players import STORED_POLICY, STORED_RUN, Hasty
from positions import OPENING, mover, position

from golf_agents import evaluate, from_policy, load
from golf_env import golf_v0

MODULE = """
class Drawer:
    def act(self, view):
        return view.legal_actions[0]

instance = Drawer()

def make():
    return Drawer()

def first_legal(view):
    return view.legal_actions[0]

class NeedsAnArgument(Drawer):
    def __init__(self, depth):
        pass

def policy(observations, masks):
    return masks.argmax(axis=1)

number = 3
"""


@pytest.fixture
def my_module(tmp_path, monkeypatch):
    (tmp_path / "my_module.py").write_text(MODULE)
    (tmp_path / "my_broken_module.py").write_text("1 / 0")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    yield
    sys.modules.pop("my_module", None)


def test_a_bare_name_is_the_latest_version():
    assert [load(name).name for name in ("greedy", "greedy-v0")] == ["greedy-v0"] * 2


@pytest.mark.parametrize("attribute", ["Drawer", "instance", "make", "first_legal"])
@pytest.mark.parametrize("source", ["my_module", "my_module.py", "./my_module.py"])
def test_a_users_agent_is_found_in_the_current_folder(my_module, source, attribute):
    agent = load(f"{source}:{attribute}")
    assert (agent.name, agent.act(mover(position("K")))) == (f"{source}:{attribute}", 3)


def test_the_command_takes_a_python_file_in_another_folder(my_module, tmp_path, monkeypatch, capfd):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    ran = golf(capfd, "eval", "../my_module.py:first_legal", "greedy", "--games=2", "--no-luck")
    assert ran.code == 0 and "my_module.py:first_legal" in ran.out


def test_a_file_is_never_taken_for_another_of_the_same_name(my_module, tmp_path):
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / "my_module.py").write_text("def Drawer(view): return 8")
    agents = [load("my_module.py:Drawer"), load("new/my_module.py:Drawer")]
    assert [agent.act(mover(position("K"))) for agent in agents] == [3, 8]


@pytest.mark.parametrize("thing", [Hasty, Hasty(), lambda: Hasty()])
def test_a_users_agent_plays_batches_too(thing):
    batch = golf_v0.BatchEnv(3, 0)
    batch.reset()
    batch.step([3, 4, 3])
    assert load(thing).act_batch(batch).tolist() == [4, 3, 4]


def test_a_run_folder_stands_for_its_policy():
    assert load(STORED_RUN).sha256 == load(str(STORED_POLICY)).sha256 is not None


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ("gredy", "did you mean 'greedy'"),
        ("greedy-v9", "did you mean 'greedy-v0'"),
        ("", "no agent"),
        ("runs/none.safetensors", "no checkpoint at 'runs/none.safetensors'"),
        ("no_such_module:agent", "cannot import no_such_module"),
        ("my_broken_module:agent", "ZeroDivisionError"),
        ("my_module:Drawr", "did you mean 'Drawer'"),
        ("my_module:NeedsAnArgument", "without arguments"),
        ("my_module:policy", "from_policy"),
        ("my_module.py", "several classes with act, Drawer, .*; name the agent in it"),
        ("my_modul.py:Drawer", "there is no file 'my_modul.py'"),
        ("my_module.py:Drawr", "did you mean 'Drawer'"),
        ("my_module:number", r"no method act\(view\)"),
        (None, "no agent"),
    ],
)
def test_what_is_no_agent_is_refused_with_the_cause(my_module, agent, message):
    with pytest.raises((TypeError, ValueError), match=message):
        load(agent)


@pytest.mark.parametrize("observation", ["full", "raw"])
def test_a_policy_function_is_always_called_in_batches(observation):
    calls = []

    def last_legal(observations, masks):
        calls.append((observations, masks))
        return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)

    agent, view = (
        from_policy(last_legal, observation, single_round=False),
        mover(position("K", OPENING)),
    )
    assert (agent.name, agent.act(view)) == ("last_legal", 1)
    assert np.array_equal(calls[0][0], [golf_v0.observe(view, observation)])
    assert calls[0][1].dtype == bool
    evaluate([agent, "greedy"], games=20, num_rounds=1, luck=False)
    assert len(calls[1][0]) == 10


def test_from_policy_names_a_bad_argument():
    with pytest.raises(TypeError, match="fn"):
        from_policy("greedy")
    with pytest.raises(ValueError, match="observation"):
        from_policy(len, "ful")


def test_a_torch_module_or_its_file_is_told_of_from_policy(tmp_path):
    import torch

    network = torch.nn.Linear(2, 2)
    torch.save(network.state_dict(), tmp_path / "policy.pt")
    for given in (network, lambda: network, tmp_path / "policy.pt"):
        with pytest.raises((TypeError, ValueError), match=r"torch.*golf_agents\.from_policy"):
            load(given)
