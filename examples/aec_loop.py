"""The bare PettingZoo loop, with a player that picks any legal action."""

import argparse

import numpy as np

import golf_agents
from golf_env import golf_v0

rng = np.random.default_rng(0)


def any_legal(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Return an action for each row. A real policy would read the observations too."""
    return np.where(masks, rng.random(masks.shape), -1).argmax(axis=-1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000, help="stop the game after this many")
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    args = parser.parse_args()

    env = golf_v0.env(render_mode="ansi")
    env.reset(seed=0)
    earned = dict.fromkeys(env.agents, 0.0)
    for agent in env.agent_iter(args.steps):
        seen, reward, terminated, _truncated, _info = env.last()
        earned[agent] += reward  # all since its last action, whoever ended the round
        env.step(None if terminated else any_legal(seen["observation"], seen["action_mask"]))
    print(env.render())
    print("rewards:", {agent: round(total, 1) for agent, total in earned.items()})

    agent = golf_agents.from_policy(any_legal, single_round=False)
    print(golf_agents.evaluate([agent, "greedy"], games=args.games))


if __name__ == "__main__":
    main()
