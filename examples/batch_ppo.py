"""PPO in one file, on `BatchEnv`: one network plays every seat, and learns from all of them."""

import argparse

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import golf_agents
from golf_env import golf_v0

TABLES, ROLLOUT, MINIBATCH, EPOCHS = 256, 32, 512, 2
LEARNING_RATE, GAE_LAMBDA, CLIP, ENTROPY = 3e-3, 0.6, 0.2, 0.01


class Network(nn.Module):
    def __init__(self, features: int, actions: int) -> None:
        super().__init__()
        self.actor = nn.Sequential(nn.Linear(features, 128), nn.ReLU(), nn.Linear(128, actions))
        self.critic = nn.Sequential(nn.Linear(features, 64), nn.ReLU(), nn.Linear(64, 1))

    def policy(self, observations: np.ndarray, masks: np.ndarray) -> Categorical:
        logits = self.actor(torch.as_tensor(observations))
        return Categorical(logits=logits.masked_fill(~torch.as_tensor(masks), -1e8))

    def value(self, observations: np.ndarray) -> torch.Tensor:
        return self.critic(torch.as_tensor(observations))[:, 0]


def estimate_advantages(
    moves: golf_v0.Transitions, values: np.ndarray, next_values: np.ndarray
) -> np.ndarray:
    """GAE without discount, along each seat's own decisions, which `next_time` links."""
    td_error = moves.reward + next_values * ~moves.terminated - values
    # The last row stays 0. It serves a `next_time` beyond the rollout, and the -1 of a game's end.
    advantages = np.zeros((ROLLOUT + 1, TABLES), np.float32)
    for time in reversed(range(ROLLOUT)):
        now = moves.time == time
        later = advantages[moves.next_time[now], moves.table[now]]
        advantages[time, moves.table[now]] = td_error[now] + GAE_LAMBDA * later
    return advantages[moves.time, moves.table]


def update(network: Network, optimizer: torch.optim.Optimizer, moves: golf_v0.Transitions) -> None:
    actions = torch.as_tensor(moves.action)
    with torch.no_grad():
        old_log_probs = network.policy(moves.observation, moves.action_mask).log_prob(actions)
        values = network.value(moves.observation).numpy()
        next_values = network.value(moves.next_observation).numpy()
    advantages = estimate_advantages(moves, values, next_values)
    returns = torch.as_tensor(values + advantages)
    advantages = torch.as_tensor((advantages - advantages.mean()) / (advantages.std() + 1e-8))

    for _ in range(EPOCHS):
        for rows in np.array_split(torch.randperm(len(actions)).numpy(), len(actions) // MINIBATCH):
            policy = network.policy(moves.observation[rows], moves.action_mask[rows])
            ratio = (policy.log_prob(actions[rows]) - old_log_probs[rows]).exp()
            clipped = ratio.clamp(1 - CLIP, 1 + CLIP)
            gain = torch.min(ratio * advantages[rows], clipped * advantages[rows])
            error = (network.value(moves.observation[rows]) - returns[rows]) ** 2
            optimizer.zero_grad()
            (0.5 * error - gain - ENTROPY * policy.entropy()).mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3_000_000)
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    args = parser.parse_args()

    torch.manual_seed(0)
    batch = golf_v0.BatchEnv(TABLES, seed=0, num_rounds=1)
    network = Network(batch.observation_size, batch.rules.num_actions)
    optimizer = torch.optim.Adam(network.parameters())
    steps = [batch.reset()]
    for done in range(0, args.steps, TABLES * ROLLOUT):
        steps, actions = steps[-1:], []
        with torch.no_grad():
            for _ in range(ROLLOUT):
                policy = network.policy(steps[-1].observation, steps[-1].action_mask)
                actions.append(policy.sample().numpy())
                steps.append(batch.step(actions[-1]))
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / args.steps)
        # Consecutive steps belong to different players. This sorts them into each seat's own.
        update(network, optimizer, golf_v0.seat_transitions(steps, actions))

    @torch.no_grad()
    def batch_ppo(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return network.policy(observations, masks).mode.numpy()

    agent = golf_agents.from_policy(batch_ppo, single_round=True)
    print(golf_agents.evaluate([agent, "greedy"], games=args.games))


if __name__ == "__main__":
    main()
