"""Behaviour cloning: fit a plain network to a file of the champion's moves, and grade it."""

import argparse
import json
from pathlib import Path

import numpy as np
import torch
from torch import nn

import golf_agents

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, default="champion.npz", help="made if it is not there")
parser.add_argument("--steps", type=int, default=1_000_000, help="about the moves to make it of")
parser.add_argument("--epochs", type=int, default=6)
parser.add_argument("--games", type=int, default=2000, help="in the final match")
args = parser.parse_args()

if not args.data.exists():  # `golf dataset` makes the same. A round has about 24 moves.
    teacher, rounds = "champion:objective=margin", 1 + args.steps // 24
    golf_agents.write_dataset([teacher], rounds, args.data, judge=teacher, num_rounds=1)
with np.load(args.data) as data:
    about = json.loads(data["metadata"].item())
    observations, masks = map(torch.from_numpy, (data["observation"], data["action_mask"]))
    actions = torch.from_numpy(data.get("intended_action", data["action"]))
    values = data.get("action_values", np.zeros(masks.shape, np.float32))
    regrets = torch.from_numpy(np.nanmax(values, axis=1, keepdims=True) - values).nan_to_num()
labelled = (actions >= 0).nonzero()[:, 0]  # A language model's reply may have had no move.

torch.manual_seed(0)
layers = nn.Linear(observations.shape[1], 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()
network = nn.Sequential(*layers, nn.Linear(256, masks.shape[1]))
optimizer, batch = torch.optim.Adam(network.parameters(), fused=True), 512
updates = args.epochs * -(-len(labelled) // batch)
schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=updates)
torch.set_flush_denormal(True)  # Tiny gradients would slow the processor down.
for epoch in range(args.epochs):
    for rows in labelled[torch.randperm(len(labelled))].split(batch):
        logits = network(observations[rows]).masked_fill(~masks[rows], -1e4)
        # The values tell a costly mistake from a harmless one, which the teacher's move cannot.
        regret = (logits.softmax(dim=1) * regrets[rows]).sum(dim=1).mean()
        optimizer.zero_grad()
        (nn.functional.cross_entropy(logits, actions[rows]) + regret).backward()
        optimizer.step()
        schedule.step()
    print(f"epoch {epoch + 1} of {args.epochs}")
torch.set_flush_denormal(False)


@torch.no_grad()
def clone(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
    return np.where(masks, network(torch.from_numpy(observations)).numpy(), -np.inf).argmax(axis=1)


rules = about["rules"]
single_round = rules.pop("num_rounds") == 1
agent = golf_agents.from_policy(clone, about["observation"], single_round=single_round)
print(golf_agents.grade([agent], rounds=args.games, worst=0, **rules))
print(golf_agents.evaluate([agent] + ["greedy"] * (rules["num_players"] - 1), args.games, **rules))
