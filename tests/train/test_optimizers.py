import copy
import re

import pytest
import torch
from tiny_runs import tiny_run
from torch import nn

from golf_agents.models import Checkpoint


def test_muon_moves_the_hidden_matrices_as_torchs_own_does_but_in_float32():
    from golf_train.algorithms import Muon

    torch.manual_seed(0)
    ours = nn.Sequential(nn.Linear(20, 16), nn.Linear(16, 30), nn.Linear(30, 10))
    theirs, start = copy.deepcopy(ours), copy.deepcopy(ours)
    muon = Muon(ours, lr=0.01)
    matrices = [theirs[0].weight, theirs[1].weight]
    stock = torch.optim.Muon(matrices, 0.1, weight_decay=0, momentum=0.9, ns_steps=4)
    for _ in range(3):
        for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            mine.grad = other.grad = torch.randn_like(mine)
        muon.step(), stock.step()
    states = muon.state_dict()["state"].values()
    assert [s["momentum_buffer"].shape for s in states if len(s) == 1] == [(16, 20), (30, 16)]
    for n in (0, 1):
        moved, wanted = ours[n].weight - start[n].weight, theirs[n].weight - start[n].weight
        assert 0 < (moved - wanted).norm() < 0.05 * wanted.norm()


def test_training_does_not_depend_on_how_torch_writes_its_muon(tmp_path, monkeypatch):
    usual = tiny_run(tmp_path / "usual", {"steps": 256}).read_bytes()
    monkeypatch.delattr(torch.optim, "Muon")
    assert tiny_run(tmp_path / "without", {"steps": 256}).read_bytes() == usual


@pytest.mark.parametrize("kind", [nn.Embedding, nn.EmbeddingBag])
def test_a_table_of_embeddings_is_left_to_adam(kind, tmp_path):
    class Lookup(nn.Module):
        def __init__(self, spec):
            super().__init__()
            self.table, self.heads = kind(15, 17), nn.Linear(17, spec.num_actions + 1)

        def forward(self, observations):
            out = self.heads(self.table(observations[:, :14].argmax(1, keepdim=True)).flatten(1))
            return out[:, 1:], out[:, 0]

    tiny_run(tmp_path, {"steps": 256}, network=Lookup)
    state = Checkpoint.load(tmp_path / "state.safetensors").tensors
    outline = state["kept/optimizer/outline"].tobytes().decode()
    moments = re.findall(r'"(\w+)", \["tensor", \d+, "float32", \[15, 17\]', outline)
    assert set(moments) == {"exp_avg", "exp_avg_sq"}
