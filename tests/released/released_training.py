"""A user's algorithms, recurrent network and potential, which the samples of 0.3.0 name."""

import copy

import numpy as np
import torch

from golf_env import golf_v0
from golf_train.algorithms import masked, resumable

# What `learn` held when its first rollout came, for each time that it was called.
BEGINNINGS = []


def lead(observations):
    own, other = observations[:, golf_v0.observation_layout()["expected_score"]].T
    return other - own


def improve(optimizer, logits, values, masks, actions, advantages):
    chosen = masked(logits, masks).log_softmax(dim=1).gather(1, actions[:, None])[:, 0]
    loss = ((values - values.detach() - advantages).square() - chosen * advantages).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


@resumable
def learn(run):
    """Keeps one thing of each kind."""
    adam = torch.optim.Adam(run.network.parameters(), run.options["rate"])
    optimizer = run.keep("optimizer", adam)
    schedule = run.keep("schedule", torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9))
    generator = run.keep("generator", np.random.default_rng(0))
    tally = run.keep("tally", {"rollouts": 0, "actions": torch.zeros(9), "rewards": []})
    for number, rollout in enumerate(run.self_play()):
        if number == 0:
            held = {
                "optimizer": optimizer.state_dict()["state"],
                "rate": optimizer.param_groups[0]["lr"],
                "epoch": schedule.last_epoch,
                "generator": generator.bit_generator.state,
                "tally": tally,
            }
            BEGINNINGS.append(copy.deepcopy(held))
        rows = generator.permutation(len(rollout))[:128]
        outputs = run.network(rollout.observation[rows])
        advantages = rollout.advantages()[rows]
        improve(optimizer, *outputs, rollout.action_mask[rows], rollout.action[rows], advantages)
        schedule.step()
        tally["rollouts"] += 1
        tally["actions"] += rollout.action.bincount(minlength=9)
        tally["rewards"].append(rollout.reward.abs().sum().item())
        run.log(rollouts=tally["rollouts"])


class Remembering(torch.nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.cell = torch.nn.RNNCell(spec.observation_size, 3)
        self.heads = torch.nn.Linear(3, spec.num_actions + 1)

    def first_state(self):
        return torch.zeros(3)

    def forward(self, observations, states):
        states = self.cell(observations, states)
        out = 8 * self.heads(states)
        return out[:, 1:], out[:, 0], states


@resumable
def learn_from_episodes(run):
    optimizer = run.keep("optimizer", torch.optim.Adam(run.network.parameters(), 0.01))
    for rollout in run.self_play(episodes=True):
        states, logits, values = torch.zeros(len(rollout), 3), [], []
        for observations in rollout.observation.unbind(dim=1):
            step_logits, step_values, states = run.network(observations, states)
            logits.append(step_logits)
            values.append(step_values)
        fields = torch.stack(logits, dim=1), torch.stack(values, dim=1), rollout.action_mask
        fields += rollout.action, rollout.advantages()
        improve(optimizer, *(field[rollout.valid] for field in fields))
