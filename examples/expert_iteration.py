"""Expert iteration: search one move ahead in imagined games, and teach the network what it finds.

It also runs by its name: golf train demo --out run --set algorithm=examples.expert_iteration:learn
"""

import argparse

import numpy as np
import torch

import golf_agents
import golf_train
from golf_env import golf_v0
from golf_train.algorithms import Muon, Run, masked, resumable


@torch.no_grad()
def search(run: Run, masks: torch.Tensor, worlds: int) -> torch.Tensor:
    """Rate every legal action by its reward, and by the network's value of where it leads.

    The hidden cards are dealt afresh from what the mover knows, so the search cannot peek. Taking
    the luck out of the rewards makes a few such worlds enough.
    """
    decisions, kind = run.decisions(), run.config.observation
    seed = np.random.randint(2**31)
    imagined = golf_v0.BatchEnv.from_decisions(
        decisions, worlds, seed, remove_luck=True, observation=kind
    )

    # All actions at a table are tried in the same worlds.
    tables, actions = masks.cpu().numpy().nonzero()
    tried = imagined.select((tables[:, None] * worlds + np.arange(worlds)).ravel())
    movers = tried.decisions().movers
    step = tried.step(actions.repeat(worlds))

    # A value is the next mover's. What one player wins, the others lose in equal parts.
    share = np.where(step.to_move == movers, 1, -1 / (run.spec.rules.num_players - 1))
    parts = torch.as_tensor(step.observation, device=run.device).split(2048)
    values = torch.cat([run.network(part)[1] for part in parts]).cpu().numpy()
    returns = step.rewards[np.arange(len(tried)), movers] + share * values * ~step.terminated

    ratings = np.zeros(masks.shape, np.float32)
    ratings[tables, actions] = returns.reshape(-1, worlds).mean(axis=1)
    return torch.as_tensor(ratings, device=run.device)


@resumable
def learn(run: Run, rate=3e-3, worlds=2, temperature=0.03, minibatch=512, epochs=2) -> None:
    network = run.network
    optimizer = run.keep("optimizer", Muon(network, factor=4))
    lessons = []  # of one rollout, so a save needs none of them

    def expert(observations: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        ratings = search(run, masks, worlds)
        policy = masked(ratings / temperature, masks).softmax(dim=1)
        lessons.append((observations, masks, policy, (policy * ratings).sum(dim=1)))
        return torch.multinomial(policy, 1)[:, 0]

    for _ in run.self_play(act=expert):
        observations, masks, policies, worths = map(torch.cat, zip(*lessons, strict=True))
        lessons.clear()
        optimizer.param_groups[0]["lr"] = rate * (1 - run.progress)
        for _ in range(epochs):
            for rows in torch.randperm(len(masks)).split(minibatch):
                logits, values = network(observations[rows])[:2]
                log_probs = masked(logits, masks[rows]).log_softmax(dim=1)
                policy_loss = -(policies[rows] * log_probs).sum(dim=1).mean()
                value_loss = (values - worths[rows]).square().mean()

                optimizer.zero_grad()
                (policy_loss + 10 * value_loss).backward()
                optimizer.step()
                run.log(policy_loss=policy_loss, value_loss=value_loss)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=750_000)
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    parser.add_argument("--out", default="runs/expert_iteration", help="the run's folder")
    parser.add_argument("--resume", action="store_true")
    args = parser.parse_args()

    changes = {"steps": args.steps, "eval.games": min(args.games, 400)}
    golf_train.train("demo", args.out, changes, algorithm=learn, resume=args.resume)
    print(golf_agents.evaluate([args.out, "greedy"], games=args.games))


if __name__ == "__main__":
    main()
