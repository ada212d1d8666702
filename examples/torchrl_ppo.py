"""TorchRL's PPO on the AEC environment itself, with one network for all players.

TorchRL has a row for every player at every step, also off turn, and a reward can arrive in any of
them. So advantages are computed over all rows, and only then are the movers' rows kept.
"""

import argparse

import numpy as np
import torch
from tensordict import TensorDictBase
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.envs import ExplorationType, PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import golf_agents
from golf_env import golf_v0

ROLLOUT, MINIBATCH, EPOCHS, LEARNING_RATE = 512, 128, 4, 4e-3
FEATURES = ("observation", "observation")


def make_env(seed: int, **rules: int) -> PettingZooWrapper:
    table = golf_v0.env(**rules)
    players = {"players": table.possible_agents}
    return PettingZooWrapper(table, use_mask=True, group_map=players, seed=seed)


def by_player(rollout: TensorDictBase) -> TensorDictBase:
    """Return a trajectory for each player, of shape (players, steps)."""
    rows = rollout["players"].clone(recurse=False).set("next", rollout["next", "players"])
    return rows.transpose(0, 1).contiguous()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=30_000)
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    args = parser.parse_args()

    torch.manual_seed(0)
    env = make_env(seed=0, num_rounds=1)
    features = env.observation_spec["players", FEATURES].shape[-1]
    actions = env.observation_spec["players", "action_mask"].shape[-1]
    layers = {"num_cells": [64], "activation_class": nn.ReLU}
    network = MLP(features, actions, **layers)
    actor = ProbabilisticActor(
        TensorDictModule(network, [FEATURES], ["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        default_interaction_type=ExplorationType.RANDOM,
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(features, 1, **layers), in_keys=[FEATURES])
    advantage = GAE(gamma=1.0, lmbda=0.7, value_network=critic)
    loss = ClipPPOLoss(actor, critic, entropy_coeff=0.01, normalize_advantage=True)
    optimizer = torch.optim.Adam(loss.parameters())

    def act(step: TensorDictBase) -> TensorDictBase:
        actor(step["players"])
        return step

    for done in range(0, args.steps, ROLLOUT):
        with torch.no_grad():
            rollout = env.rollout(min(ROLLOUT, args.steps - done), act, break_when_any_done=False)
            rows = advantage(by_player(rollout))
        moves = rows[rows["mask"]]
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / args.steps)
        for _ in range(EPOCHS):
            for index in torch.randperm(len(moves)).chunk(-(-len(moves) // MINIBATCH)):
                parts = loss(moves[index])
                optimizer.zero_grad()
                (parts["loss_objective"] + parts["loss_critic"] + parts["loss_entropy"]).backward()
                nn.utils.clip_grad_norm_(loss.parameters(), 0.5)
                optimizer.step()

    @torch.no_grad()
    def torchrl_ppo(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        logits = network(torch.as_tensor(observations)).numpy()
        return np.where(masks, logits, -np.inf).argmax(axis=1)

    agent = golf_agents.from_policy(torchrl_ppo, single_round=True)
    print(golf_agents.evaluate([agent, "greedy"], games=args.games))


if __name__ == "__main__":
    main()
