import numpy as np
import pytest
import torch
from tiny_runs import tiny_run

from golf_agents import load
from golf_agents.models import Checkpoint, Network
from golf_agents.models.backend import NUMPY
from golf_agents.models.relations import relations_of
from golf_agents.players import from_checkpoint
from golf_env import Rules, golf_v0
from golf_env.core import observation_size
from golf_train.networks import ActorCritic, BuiltInNetwork, export_weights, torch_module

HOUSE = Rules(num_players=4, cards=9, jokers=2, flip_on_discard=True, replace_face_up=False)


def positions(rules, count=16, steps=30):
    batch, bot = golf_v0.BatchEnv(count, 0, rules=rules), load("random", 0)
    batch.reset()
    return [batch.step(bot.act_batch(batch)) for _ in range(steps)][-1].observation


def random_checkpoint(kind, rules):
    torch.manual_seed(0)
    network = Network(kind=kind, hidden=[16], slot_width=4)
    parameters = BuiltInNetwork(network, rules, "full").named_parameters()
    weights = export_weights({name: torch.randn_like(p) / 4 for name, p in parameters})
    return Checkpoint.of(weights, rules, network)


@pytest.mark.parametrize("kind", ["relations", "slots", "mlp"])
@pytest.mark.parametrize("rules", [Rules(), HOUSE], ids=["base", "house"])
def test_numpy_computes_what_torch_does_for_any_size_of_batch(kind, rules):
    checkpoint, seen = random_checkpoint(kind, rules), positions(rules)
    logits, values = torch_module(checkpoint)(torch.tensor(seen))
    assert values.shape == (16,)
    for count in (16, 1, 0):
        found = from_checkpoint(checkpoint, "it").logits(seen[:count])
        np.testing.assert_allclose(found, logits.detach()[:count], atol=1e-4)


def test_the_module_of_a_stock_checkpoint_has_its_own_critic(tmp_path):
    stock = {"steps": 256, "ppo.implementation": "stock", "network.kind": "mlp"}
    checkpoint, seen = Checkpoint.load(tiny_run(tmp_path, stock)), positions(Rules())
    w = {name.removeprefix("critic."): array for name, array in checkpoint.tensors.items()}
    hidden = seen @ w["mlp_extractor.value_net.0.weight"].T + w["mlp_extractor.value_net.0.bias"]
    expected = hidden.clip(0) @ w["value_net.weight"][0] + w["value_net.bias"]
    values = torch_module(checkpoint)(torch.tensor(seen))[1]
    np.testing.assert_allclose(values.detach(), expected, atol=1e-5)


@pytest.mark.parametrize("rules", [Rules(), Rules(cards=9, jokers=2, num_players=3)])
def test_relations_show_which_own_cards_would_complete_a_column_of_the_next_player(rules):
    seen = positions(rules, 300)
    grids = seen[:, golf_v0.observation_layout(rules)["grids"]]
    grids = grids.reshape(300, rules.num_players, rules.cards, -1)
    down, cards = grids.shape[-1] - 1, grids.argmax(axis=-1).tolist()
    relations = relations_of(NUMPY, rules, seen)
    pairing = relations.own[:, :, relations.others.shape[-1] + 1]
    gifts = 0
    for row, (own, theirs, *_) in enumerate(cards):
        for slot, card in enumerate(own):
            if card != down and rules.points[card] > 2:
                wanted = any(theirs[c::3].count(card) == rules.cards // 3 - 1 for c in range(3))
                assert (pairing[slot, row] > 0) == wanted
                gifts += wanted
    assert gifts > 5


def exported(module, example):
    batch = {0: torch.export.Dim.AUTO}
    # torch.export itself fixes any size of 1, unless it is told to look past it.
    with torch.fx.experimental._config.patch(backed_size_oblivious=True):
        return torch.export.export(module, example, dynamic_shapes=(batch, batch)).module()


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("freeze", [torch.jit.trace, exported])
@pytest.mark.parametrize("kind", ["relations", "slots", "mlp"])
def test_a_network_frozen_with_a_batch_of_one_plays_any_batch(kind, freeze):
    torch.manual_seed(0)
    rules = Rules()
    module = ActorCritic(Network(kind=kind, hidden=[16]), rules, "full")
    seen = torch.rand(512, observation_size(rules, "full"))
    masks = torch.rand(512, rules.num_actions) < 0.7
    frozen = freeze(module, (seen[:1], masks[:1]))
    torch.testing.assert_close(frozen(seen, masks), module(seen, masks))


@pytest.mark.parametrize("kind", ["relations", "slots", "mlp"])
def test_the_features_are_what_the_value_head_reads(kind):
    batch = golf_v0.BatchEnv(5, seed=0)
    network = BuiltInNetwork(Network(kind=kind, hidden=[16, 12]), batch.rules, "full")
    observations = torch.as_tensor(batch.reset().observation)
    features = network.features(observations)
    assert features.shape == (5, 12) and features.requires_grad
    assert torch.equal(network.value(features)[:, 0], network(observations)[1])
