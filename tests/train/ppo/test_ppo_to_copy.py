"""`examples/ppo.py` makes the default trainer's update, so a change to a copy is the only one."""

import sys
from pathlib import Path

import numpy as np
import pytest
from tiny_runs import TINY

from golf_agents.models import Checkpoint
from golf_train import sweep, train
from golf_train.config import PPOSettings

pytestmark = pytest.mark.filterwarnings("ignore:.*reached the turn cap")

SOURCE = (Path(__file__).parents[3] / "examples/ppo.py").read_text("utf-8")
OTHER_UPDATE = {
    "ppo.muon_factor": 3.0,
    "ppo.tables": 41,
    "ppo.rollout_steps": 7,
    "ppo.minibatch": 100,
    "ppo.epochs": 2,
    "ppo.learning_rate": 0.02,
    "ppo.final_learning_rate": 0.005,
    "ppo.entropy": 0.1,
    "ppo.final_entropy": 0.03,
    "ppo.gamma": 0.9,
    "ppo.gae_lambda": 0.5,
    "ppo.clip_range": 0.01,
    "ppo.value_weight": 0.9,
    "ppo.max_grad_norm": 0.1,
    "ppo.remove_luck": False,
}
ONE_SEAT = {"ppo.seats": "one", "ppo.optimizer": "adam"}
WHOLE_GAME = {"episode_rounds": 2, "reward": "win", "shaping": "win_chance"}
REFUSED = {"ppo.implementation": "stock"}
QUICK = {"games": 4, "workers": 1, "luck": False, "progress": False}
KL_TERM = {
    "def learn(run: Run, ": "def learn(run: Run, kl: float = 0.0, ",
    "            optimizer.zero_grad()\n": """\
            old = rollout.logits[rows].log_softmax(dim=1)
            loss = loss + kl * (old.exp() * (old - log_probs)).sum(dim=1).mean()
            optimizer.zero_grad()
""",
}


@pytest.fixture
def my_ppo(tmp_path, monkeypatch):
    """A copy of the example, in the working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("my_ppo.py").write_text(SOURCE, "utf-8")
    yield Path("my_ppo.py")
    sys.modules.pop("my_ppo", None)


def trained(folder, changes):
    return train(TINY, folder, changes, progress=False)


def same_weights(first, second):
    ours, theirs = Checkpoint.load(first).tensors, Checkpoint.load(second).tensors
    return all(np.array_equal(ours[name], theirs[name]) for name in ours | theirs)


def test_the_cases_here_set_every_key_of_the_section():
    assert {f"ppo.{key}" for key in PPOSettings.model_fields} == {
        *OTHER_UPDATE,
        *ONE_SEAT,
        *REFUSED,
    }


@pytest.mark.parametrize("changes", [OTHER_UPDATE, ONE_SEAT, WHOLE_GAME])
def test_it_ends_with_the_weights_of_sb3s_update(changes, my_ppo):
    written_out = trained("copy", changes | {"algorithm": "my_ppo:learn"})
    assert same_weights(written_out, trained("default", changes))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (REFUSED, 'ppo.implementation = "stock" needs algorithm = "ppo"'),
        (ONE_SEAT | {"ppo.muon_factor": 3.0}, "ppo.muon_factor would have no effect"),
        ({"options.rate": 0.1}, "has no option 'rate'"),
    ],
)
def test_a_key_that_it_would_not_honour_is_refused(changes, message, my_ppo):
    with pytest.raises(ValueError, match=message):
        trained("copy", changes | {"algorithm": "my_ppo:learn"})


def test_a_copy_with_a_kl_term_is_swept_against_the_default_trainer(my_ppo):
    source = SOURCE
    for old, new in KL_TERM.items():
        source = source.replace(old, new)
    my_ppo.write_text(source, "utf-8")

    changes, vary = {"algorithm": "my_ppo:learn"}, ["options.kl=0.0,5.0"]
    study = sweep(TINY, "study", changes, seeds=1, vary=vary, **QUICK)
    base, with_kl = (Path("study", g.runs[0].name, "policy.safetensors") for g in study.groups)
    assert same_weights(base, trained("default", {})) and not same_weights(base, with_kl)
    assert not [note for note in study.notes if "Beside what is varied" in note]
