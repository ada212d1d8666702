"""Double DQN with a replay buffer, in self-play. A transition ends at the same seat's next move.

It also runs by its name: golf train demo --out run --set algorithm=examples.dqn:learn
"""

import argparse
import copy

import torch

import golf_agents
import golf_train
from golf_train.algorithms import Muon, Rollout, Run, masked, resumable

FIELDS = ("observation", "action_mask", "action", "reward", "terminated")
FIELDS += ("next_observation", "next_action_mask")


def q_values(network: torch.nn.Module, observations: torch.Tensor, masks: torch.Tensor):
    """Read the network as a dueling one. Its highest logit, which it plays, has the highest Q."""
    logits, values = network(observations)[:2]
    mean = (logits * masks).sum(dim=1) / masks.sum(dim=1).clamp(min=1)
    return masked(logits + (values - mean)[:, None], masks)


def remember(replay: dict, rollout: Rollout, capacity: int) -> None:
    """Add a rollout to the buffer, and drop the oldest transitions. Floats are kept in 16 bits."""
    for name in FIELDS:
        new = getattr(rollout, name)
        new = new.half() if name.endswith("observation") else new
        replay[name] = torch.cat([replay.get(name, new[:0]), new])[-capacity:]


@resumable
def learn(run: Run, rate=2e-3, epsilon=0.1, capacity=65_536, minibatch=512, replays=2.0) -> None:
    network = run.network
    optimizer = run.keep("optimizer", Muon(network, factor=2))
    target = run.keep("target", copy.deepcopy(network))
    replay = run.keep("replay", {})

    @torch.no_grad()
    def epsilon_greedy(observations: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        best = q_values(network, observations, masks).argmax(dim=1)
        random = torch.multinomial(masks.float(), 1)[:, 0]
        chance = epsilon * (1 - run.progress) if replay else 1
        return torch.where(torch.rand(len(best), device=run.device) < chance, random, best)

    for rollout in run.self_play(act=epsilon_greedy):
        remember(replay, rollout, capacity)
        optimizer.param_groups[0]["lr"] = rate * (1 - run.progress)
        for _ in range(1 + int(len(rollout) * replays / minibatch)):
            rows = torch.randint(len(replay["action"]), (minibatch,))
            seen, mask, action, reward, over, then, next_mask = (replay[x][rows] for x in FIELDS)

            with torch.no_grad():  # The network picks the next action, and the target rates it.
                best = q_values(network, then.float(), next_mask).argmax(dim=1, keepdim=True)
                later = q_values(target, then.float(), next_mask).gather(1, best)[:, 0]
                wanted = reward + torch.where(over, 0, later)
            found = q_values(network, seen.float(), mask).gather(1, action[:, None])[:, 0]
            loss = (found - wanted).square().mean()

            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            run.log(loss=loss, q=found.mean())
        target.load_state_dict(network.state_dict())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    parser.add_argument("--out", default="runs/dqn", help="the run's folder")
    parser.add_argument("--resume", action="store_true")
    args = parser.parse_args()

    changes = {"steps": args.steps, "eval.games": min(args.games, 400)}
    golf_train.train("demo", args.out, changes, algorithm=learn, resume=args.resume)
    print(golf_agents.evaluate([args.out, "greedy"], games=args.games))


if __name__ == "__main__":
    main()
