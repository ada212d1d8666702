"""Whatever a user's network is made of, it is refused before training or measured as it trained."""

import pickle
import random

import numpy as np
import pytest
import torch
from tiny_runs import contents, history, tiny_run, tiny_settings
from torch import nn
from torch.nn.utils import parametrizations

from golf_agents import evaluate, load
from golf_env import golf_v0
from golf_train import export, sweep, to_torch

WIDTH = 16


def network(build=lambda self: None, use=lambda self, x: self.middle(x), **members):
    """Return a class with a middle part that `build` sets up, and that `use` applies."""

    def __init__(self, spec):
        nn.Module.__init__(self)
        self.first = nn.Linear(spec.observation_size, WIDTH)
        self.heads = nn.Linear(WIDTH, spec.num_actions + 1)
        build(self)

    def forward(self, observations):
        out = self.heads(use(self, self.first(observations)).relu())
        return out[:, 1:], out[:, 0]

    return type("Net", (nn.Module,), {"__init__": __init__, "forward": forward} | members)


def with_middle(make, use=lambda self, x: self.middle(x)):
    return network(lambda self: setattr(self, "middle", make()), use)


def with_buffer(make, use=lambda self, x: x @ self.middle, **options):
    return network(lambda self: self.register_buffer("middle", make(), **options), use)


def square():
    return nn.Linear(WIDTH, WIDTH)


def noise():
    return torch.randn(WIDTH, WIDTH)


def times(self, x):
    return x @ self.middle


def tie(self):
    self.middle = nn.Sequential(square(), nn.Tanh(), square())
    self.middle[2].weight = self.middle[0].weight


def below_the_highest(self, x):
    if self.training:
        self.middle.copy_(torch.maximum(self.middle, x.detach().amax(dim=0)))
    return x - self.middle.nan_to_num(neginf=0) / 10


def counted(self, x):
    self.middle += 1
    return x * (1 + self.middle / 1e4)


def counted_in_training(self, x):
    self.middle += self.training
    return x * (1 + self.training * self.middle / 100)


def made_on_first_use(self, x):
    if not hasattr(self, "middle"):
        self.middle = square()
    return self.middle(x)


def with_extra_state(start):
    return network(
        lambda self: setattr(self, "middle", start()),
        times,
        get_extra_state=lambda self: self.middle,
        set_extra_state=lambda self, state: setattr(self, "middle", state),
    )


SOUND = {
    "dropout": with_middle(lambda: nn.Dropout(0.3)),
    "dropout that stays on": network(use=lambda _, x: nn.functional.dropout(x, 0.3)),
    "batch norm": with_middle(lambda: nn.BatchNorm1d(WIDTH)),
    "a random buffer": with_buffer(noise),
    "a constant that is not saved": with_buffer(lambda: torch.eye(WIDTH), persistent=False),
    "a buffer that starts at infinity": with_buffer(
        lambda: torch.full((WIDTH,), -torch.inf), below_the_highest
    ),
    "a buffer that counts calls": with_buffer(lambda: torch.tensor(0), counted_in_training),
    "tied weights": network(tie),
    "weight_norm": with_middle(lambda: parametrizations.weight_norm(square())),
    "the older weight_norm": with_middle(lambda: nn.utils.weight_norm(square())),
    "spectral_norm": with_middle(lambda: parametrizations.spectral_norm(square())),
    "the older spectral_norm": with_middle(lambda: nn.utils.spectral_norm(square())),
    "an orthogonal layer": with_middle(lambda: parametrizations.orthogonal(square())),
    "a transposed parameter": with_middle(
        lambda: nn.Parameter(torch.randn(4, WIDTH).T), lambda self, x: times(self, x).repeat(1, 4)
    ),
    "a transposed matrix for Muon": with_middle(lambda: nn.Parameter(noise().T), times),
    "a parameter with gaps": with_middle(
        lambda: nn.Parameter(torch.ones(2 * WIDTH)[::2]), lambda self, x: x * self.middle
    ),
    "a lazy layer": with_middle(lambda: nn.LazyLinear(WIDTH)),
    "a layer made on first use": network(use=made_on_first_use),
    "a tensor as extra state": with_extra_state(noise),
}
UNSAVED = "not in its state_dict.*persistent=False.*register_buffer"
UNSOUND = {
    "a random attribute": (with_middle(noise, times), UNSAVED),
    "one from NumPy": (
        with_middle(lambda: torch.tensor(np.random.rand(16, 16)).float(), times),
        UNSAVED,
    ),
    "one from Python": (with_middle(random.random, lambda self, x: x * self.middle), UNSAVED),
    "a random buffer that is not saved": (with_buffer(noise, persistent=False), UNSAVED),
    "layers in a list": (
        with_middle(lambda: [square()], lambda self, x: self.middle[0](x)),
        UNSAVED,
    ),
    "a counter": (with_middle(int, counted), UNSAVED),
    "a counter for training": (with_middle(int, counted_in_training), UNSAVED),
    "a dict as extra state": (
        network(use=lambda _, x: x, get_extra_state=lambda _: {}, set_extra_state=lambda *_: None),
        "has a dict as _extra_state.*return a tensor from get_extra_state",
    ),
    "a lazy layer that is never used": (
        with_middle(lambda: nn.LazyLinear(3), lambda _, x: x),
        "middle.weight.*use every lazy layer",
    ),
    "bfloat16": (with_buffer(lambda: noise().bfloat16(), lambda _, x: x), "bfloat16 as middle"),
    "sparse gradients": (
        with_middle(
            lambda: nn.Embedding(WIDTH, WIDTH, sparse=True),
            lambda self, x: x + self.middle(x.argmax(dim=1)),
        ),
        "cannot be trained.*sparse",
    ),
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("kind", SOUND)
def test_a_sound_network_resumes_to_the_same_bytes_and_loads_with_the_same_outputs(kind, tmp_path):
    live, seen = [], torch.tensor(golf_v0.BatchEnv(9, 0, num_rounds=1).reset().observation)

    class Net(SOUND[kind]):
        def forward(self, observations):
            live[:] = [self] if self.training else live
            return super().forward(observations)

    whole = tiny_run(tmp_path / "whole", {"steps": 512}, network=Net)
    trained = live[0].eval()
    tiny_run(tmp_path / "cut", {"steps": 512}, network=Net, callbacks=[lambda row: False])
    cut = tiny_run(tmp_path / "cut", {"steps": 512}, network=Net, resume=True)
    assert cut.read_bytes() == whole.read_bytes()
    outputs = []
    for module in (trained, to_torch(load(cut, network=Net))):
        torch.manual_seed(0)
        outputs.append(module(seen))
    torch.testing.assert_close(outputs[0], outputs[1], rtol=0, atol=0)


class Parametrized(SOUND["spectral_norm"]):
    pass


def test_a_parametrized_network_can_be_pickled_and_exported_for_stable_baselines(tmp_path):
    agent = load(tiny_run(tmp_path, {"steps": 256}, network=Parametrized), network=Parametrized)
    batch = golf_v0.BatchEnv(9, 0)
    batch.reset()
    exported = load(f"sb3:{export(agent, tmp_path / 'model.zip')}")
    for twin in (pickle.loads(pickle.dumps(agent)), exported):
        found, wanted = (x.probabilities(batch.decisions()) for x in (twin, agent))
        np.testing.assert_allclose(found, wanted, atol=1e-6)


@pytest.mark.parametrize("kind", UNSOUND)
def test_an_unsound_network_is_refused_before_training_with_the_likely_causes(kind, tmp_path):
    cls, message = UNSOUND[kind]
    with pytest.raises(ValueError, match=f"the network .*Net .*{message}"):
        tiny_run(tmp_path / "run", network=cls)
    assert not (tmp_path / "run").exists()


def test_state_outside_tensors_that_shows_only_later_is_never_saved(tmp_path):
    def late(self, x):
        self.middle += self.training
        return x * (1 if self.middle < 4 else 2)

    with pytest.raises(ValueError, match=UNSAVED):
        tiny_run(tmp_path, network=with_middle(int, late))
    assert [row["steps"] for row in history(tmp_path)] == ["256"]


def test_a_network_that_looks_at_its_whole_batch_is_refused_before_training(tmp_path):
    with pytest.raises(ValueError, match="rates an observation by the others in its batch"):
        tiny_run(tmp_path / "run", network=network(use=lambda _, x: x - x.mean(dim=0)))
    assert not (tmp_path / "run").exists()


ORIGINAL = network(use=lambda _, x: x)
EDITS = {
    "sigmoid": network(use=lambda _, x: x.sigmoid()),
    "a slight one": network(use=lambda _, x: x * 1.01),
}
HARMLESS = {
    "other words": network(use=lambda _, x: x + 0),
    "another processor's rounding": network(use=lambda _, x: x * (1 + 1e-6) + 1e-6),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    tiny_run(folder, network=ORIGINAL, callbacks=[lambda row: row["steps"] < 512])
    return folder


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_class_is_refused_on_loading_and_on_resuming(edit, run, tmp_path):
    before = contents(run)
    for path in (run, *run.glob("checkpoints/*")):
        with pytest.raises(ValueError, match="Restore the code"):
            load(path, network=EDITS[edit])
    with pytest.raises(ValueError, match=r"cannot resume .*Net gives other outputs"):
        tiny_run(run, network=EDITS[edit], resume=True)
    assert contents(run) == before
    tiny_run(tmp_path, {"init": str(run), "steps": 256}, network=EDITS[edit])  # as it advises


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("edit", HARMLESS)
def test_an_edit_that_changes_no_output_is_passed_over(edit, threads, run):
    torch.set_num_threads(threads)
    try:
        agent = load(run, network=HARMLESS[edit])
    finally:
        torch.set_num_threads(1)
    match = evaluate([agent, "greedy"], 4, 1_000_003, agent.rules, luck=False)
    assert match.agents[0].margin.value == float(history(run)[-1]["eval/margin"])


def test_a_sweep_does_not_pool_runs_from_before_and_after_an_edit(tmp_path):
    def study(seeds, **code):
        options = {"games": 2, "luck": False, "progress": False, "resume": True}
        return sweep(
            tiny_settings(network=ORIGINAL),
            tmp_path,
            {"steps": 256},
            seeds=seeds,
            **options,
            **code,
        )

    def potential(seen):
        return scale * seen[:, -1]

    scale = 1
    study(1, network=ORIGINAL, shaping=potential)
    with pytest.raises(ValueError, match=r"seed_0: the class .*Net gives other outputs"):
        study(2, network=EDITS["sigmoid"], shaping=potential)
    scale = 2
    with pytest.raises(ValueError, match="seed_0: its potential gives other outputs"):
        study(2, network=ORIGINAL, shaping=potential)
    assert not (tmp_path / "base/seed_1").exists()
    scale = 1
    assert len(study(2, network=HARMLESS["other words"], shaping=potential).groups[0].runs) == 2
