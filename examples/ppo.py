"""The PPO to copy. It makes the same update as the default trainer, with the loss written out.

Its settings are the config's `[ppo]`. Copy it to `my_ppo.py`, change it, and train the copy:

    golf train demo --out run --set algorithm=my_ppo:learn

Any other setting is a keyword of `learn`, as in `--set options.normalize_advantage=false`.
"""

import argparse

import torch

import golf_agents
import golf_train
from golf_train.algorithms import Run, make_optimizer, masked_log_softmax, resumable


@resumable  # All that outlasts a rollout is the network, or is given to `run.keep`.
def learn(run: Run, normalize_advantage: bool = True) -> None:
    ppo = run.config.ppo
    optimizer = run.keep("optimizer", make_optimizer(run.network, ppo))  # Muon or Adam

    # One network plays at many tables. Between two rollouts, the run evaluates and saves.
    for rollout in run.self_play(scale_by_stakes=True):
        if len(rollout) < 2:  # A single advantage cannot be normalised.
            continue
        for group in optimizer.param_groups:
            group["lr"] = anneal(ppo.learning_rate, ppo.final_learning_rate, run.progress)
        entropy_weight = anneal(ppo.entropy, ppo.final_entropy, run.progress)

        # GAE by `ppo.gamma` and `ppo.gae_lambda`, along each seat's own decisions.
        advantages = rollout.advantages()
        returns = advantages + rollout.value

        for rows in minibatches(len(rollout), ppo.minibatch, ppo.epochs):
            logits, values = run.forward(rollout.inputs(rows))
            log_probs = masked_log_softmax(logits, rollout.action_mask[rows])
            entropy = -(log_probs.exp() * log_probs).sum(dim=1).mean()
            log_prob = log_probs.gather(1, rollout.action[rows, None])[:, 0]

            advantage = advantages[rows]
            if normalize_advantage:
                advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            ratio = (log_prob - rollout.log_prob[rows]).exp()
            clipped_ratio = ratio.clamp(1 - ppo.clip_range, 1 + ppo.clip_range)
            policy_loss = -torch.min(advantage * ratio, advantage * clipped_ratio).mean()
            value_loss = torch.nn.functional.mse_loss(values, returns[rows])
            loss = policy_loss - entropy_weight * entropy + ppo.value_weight * value_loss

            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(run.network.parameters(), ppo.max_grad_norm)
            optimizer.step()
            run.log(policy_loss=policy_loss, value_loss=value_loss, entropy=entropy)


def anneal(start: float, end: float, progress: float) -> float:
    """Return a value that goes linearly from `start` to `end` over the run."""
    return start + (end - start) * progress


def minibatches(count: int, size: int, epochs: int):
    """For each epoch, yield the rows in a random order, in equal parts of about this size."""
    parts = max(1, min(round(count / size), count // 2))  # Each has at least two rows.
    for _ in range(epochs):
        yield from torch.randperm(count).tensor_split(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_250_000)
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    parser.add_argument("--out", default="runs/ppo", help="the run's folder")
    parser.add_argument("--resume", action="store_true")
    args = parser.parse_args()

    changes = {"steps": args.steps, "eval.games": min(args.games, 400)}
    golf_train.train("demo", args.out, changes, algorithm=learn, resume=args.resume)
    print(golf_agents.evaluate([args.out, "greedy"], games=args.games))


if __name__ == "__main__":
    main()
