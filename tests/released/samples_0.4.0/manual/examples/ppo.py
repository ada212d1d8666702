"""PPO as an algorithm of your own: what the built-in trainer does, with the loss written out.

It also runs by its name: golf train demo --out run --set algorithm=examples.ppo:learn
"""

import argparse

import torch

import golf_agents
import golf_train
from golf_train.algorithms import Muon, Run, masked

DEFAULTS = {"rate": 4e-3, "entropy": 0.03, "final_entropy": 0.005, "clip": 0.2, "minibatch": 1024}


def learn(run: Run) -> None:
    options = {key: run.options.get(key, default) for key, default in DEFAULTS.items()}
    network = run.network
    optimizer = run.keep("optimizer", Muon(network, factor=6))

    for rollout in run.self_play():
        # The rate and the entropy bonus fall over the run.
        optimizer.param_groups[0]["lr"] = options["rate"] * (1 - run.progress)
        bonus = options["entropy"] * (1 - run.progress) + options["final_entropy"] * run.progress

        # Each decision is credited to its seat, and its advantage runs along that seat's next ones.
        advantages = rollout.advantages()
        returns = advantages + rollout.value

        parts = max(round(len(rollout) / options["minibatch"]), 1)
        for rows in torch.randperm(len(rollout), device=run.device).tensor_split(parts):
            logits, values = network(rollout.observation[rows])[:2]
            log_probs = masked(logits, rollout.action_mask[rows]).log_softmax(dim=1)
            chosen = log_probs.gather(1, rollout.action[rows, None])[:, 0]
            entropy = -(log_probs.exp() * log_probs).sum(dim=1).mean()

            advantage = advantages[rows] - advantages[rows].mean()
            advantage /= advantage.std(correction=0) + 1e-8
            ratio = (chosen - rollout.log_prob[rows]).exp()
            clipped = ratio.clamp(1 - options["clip"], 1 + options["clip"])
            gain = torch.minimum(ratio * advantage, clipped * advantage).mean()
            value_loss = (values - returns[rows]).square().mean()

            optimizer.zero_grad()
            (0.5 * value_loss - gain - bonus * entropy).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()
            run.log(gain=gain, value_loss=value_loss, entropy=entropy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_500_000)
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    parser.add_argument("--out", default="runs/ppo", help="the run's folder")
    parser.add_argument("--resume", action="store_true")
    args = parser.parse_args()

    changes = {"steps": args.steps, "eval.games": min(args.games, 400)}
    golf_train.train("demo", args.out, changes, algorithm=learn, resume=args.resume)
    print(golf_agents.evaluate([args.out, "greedy"], games=args.games))


if __name__ == "__main__":
    main()
