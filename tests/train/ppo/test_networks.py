import pytest
import torch

from golf_agents.models.checkpoints import Network
from golf_env import Rules
from golf_env.core.observation import observation_size
from golf_train.ppo.networks import ActorCritic


def exported(module, example):
    batch = {0: torch.export.Dim.AUTO}
    # torch.export itself fixes any size of 1, unless it is told to look past it.
    with torch.fx.experimental._config.patch(backed_size_oblivious=True):
        return torch.export.export(module, example, dynamic_shapes=(batch, batch)).module()


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("freeze", [torch.jit.trace, exported])
@pytest.mark.parametrize("kind", ["slots", "mlp"])
def test_a_network_frozen_with_a_batch_of_one_plays_any_batch(kind, freeze):
    torch.manual_seed(0)
    rules = Rules()
    module = ActorCritic(Network(kind=kind, hidden=[16]), rules, "full")
    seen = torch.rand(512, observation_size(rules, "full"))
    masks = torch.rand(512, rules.num_actions) < 0.7
    frozen = freeze(module, (seen[:1], masks[:1]))
    torch.testing.assert_close(frozen(seen, masks), module(seen, masks))
