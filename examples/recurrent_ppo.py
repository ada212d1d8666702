"""Masked PPO with memory, on the task in which cards are seen only in glimpses.

By its name, it needs both --set algorithm=examples.recurrent_ppo:learn and
--set network.kind=examples.recurrent_ppo:Recurrent
"""

import argparse

import torch
from torch import nn

import golf_agents
import golf_train
from golf_train.algorithms import Muon, Run, masked, resumable


class Recurrent(nn.Module):
    """A GRU, whose input also passes around it. With `memory=False` it forgets at every step."""

    def __init__(self, spec: golf_train.NetworkSpec, width: int = 128, memory: bool = True) -> None:
        super().__init__()
        self.memory = memory
        self.read = nn.Sequential(nn.Linear(spec.observation_size, width), nn.ReLU())
        self.gru = nn.GRU(width, width, batch_first=True)
        layers = [nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()]
        self.head = nn.Sequential(*layers, nn.Linear(width, spec.num_actions + 1))

    def first_state(self) -> torch.Tensor:
        """This makes the network a recurrent one: the state of a seat when an episode begins."""
        return torch.zeros(self.gru.hidden_size)

    def forward(self, observations: torch.Tensor, states: torch.Tensor):
        """Take one step: (N, D) and (N, width) give logits, values and the next states."""
        logits, values, states = self.unroll(observations[:, None], states[None])
        return logits[:, 0], values[:, 0], states[0]

    def unroll(self, observations: torch.Tensor, states: torch.Tensor | None = None):
        """Take all steps of some episodes, (N, T, D). Without states, the GRU starts from zeros."""
        now = self.read(observations)
        if self.memory:
            recalled, states = self.gru(now, states)
        else:
            recalled = self.gru(now.flatten(0, 1)[:, None])[0].view_as(now)
        outputs = self.head(torch.cat([now, recalled], dim=2))
        return outputs[..., :-1], outputs[..., -1], states


@resumable
def learn(run: Run, rate=2e-3, entropy=0.033, final_entropy=0.003, episodes=128) -> None:
    network = run.network
    optimizer = run.keep("optimizer", Muon(network, factor=7.5))

    for rollout in run.self_play(episodes=True):
        optimizer.param_groups[0]["lr"] = rate * (1 - run.progress)
        bonus = entropy * (1 - run.progress) + final_entropy * run.progress
        advantages = rollout.advantages()
        spread, mean = torch.std_mean(advantages[rollout.valid])

        # Episodes come longest first, so neighbours need little padding.
        parts = max(len(rollout) // episodes, 1)
        batches = torch.arange(len(rollout), device=run.device).tensor_split(parts)
        for rows in (batches[number] for number in torch.randperm(parts)):
            cut = rows, slice(int(rollout.valid[rows[0]].sum()))
            valid = rollout.valid[cut]
            logits, values, _ = network.unroll(rollout.observation[cut])
            log_probs = masked(logits[valid], rollout.action_mask[cut][valid]).log_softmax(dim=1)
            chosen = log_probs.gather(1, rollout.action[cut][valid][:, None])[:, 0]
            mean_entropy = -(log_probs.exp() * log_probs).sum(dim=1).mean()

            advantage = advantages[cut][valid]
            value_loss = (values[valid] - rollout.value[cut][valid] - advantage).square().mean()
            advantage = (advantage - mean) / (spread + 1e-8)
            ratio = (chosen - rollout.log_prob[cut][valid]).exp()
            gain = torch.minimum(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage).mean()

            optimizer.zero_grad()
            (0.5 * value_loss - gain - bonus * mean_entropy).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()
            run.log(gain=gain, value_loss=value_loss, entropy=mean_entropy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=6_000_000)
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    parser.add_argument("--out", default="runs/recurrent_ppo", help="the run's folder")
    parser.add_argument("--resume", action="store_true")
    args = parser.parse_args()

    changes = {"steps": args.steps, "eval.games": min(args.games, 200)}
    code = {"algorithm": learn, "network": Recurrent}
    golf_train.train("task_memory", args.out, changes, resume=args.resume, **code)
    agent = golf_agents.load(args.out, network=Recurrent)
    print(golf_agents.evaluate([agent, "greedy"], games=args.games, max_turns=12))


if __name__ == "__main__":
    main()
