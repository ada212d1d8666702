"""A network whose class has been edited since its training is neither measured nor exported."""

import pytest
import torch
from tiny_runs import tiny_run

from golf_agents import CheckpointError, load
from golf_train import export


class Net(torch.nn.Module):
    activation = staticmethod(torch.relu)

    def __init__(self, spec):
        super().__init__()
        self.hidden = torch.nn.Linear(spec.observation_size, 8)
        self.heads = torch.nn.Linear(8, spec.num_actions + 1)

    def forward(self, observations):
        outputs = self.heads(self.activation(self.hidden(observations)))
        return outputs[:, 1:], outputs[:, 0]


def test_an_edited_class_is_refused_until_the_one_that_trained_is_given(tmp_path, monkeypatch):
    tiny_run(run := tmp_path / "run", network=Net, callbacks=[lambda row: False])
    kept = type("Kept", (Net,), {"activation": staticmethod(torch.relu)})
    monkeypatch.setattr(Net, "activation", staticmethod(torch.sigmoid))
    refusal = r"would not play as it was trained.*Restore the code.*network="
    with pytest.raises(CheckpointError, match=refusal):
        load(f"torch:{run}")
    with pytest.raises(CheckpointError, match=refusal):
        export(f"torch:{run}", tmp_path / "policy.pt2")
    assert not (tmp_path / "policy.pt2").exists()
    assert load(run, network=kept).sha256
