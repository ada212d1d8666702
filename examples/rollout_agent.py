"""Search without peeking: try each action in games imagined from the view, and play them out."""

import argparse

import golf_agents
from golf_env import View, golf_v0


class Rollouts:
    """Plays the action with the best mean reward when `greedy` finishes the round for everyone."""

    def __init__(self, steps: int = 2000) -> None:
        self.steps, self.seed = steps, 0
        self.greedy = golf_agents.load("greedy")

    def act(self, view: View) -> int:
        rewards, spent = dict.fromkeys(view.legal_actions, 0.0), 0
        while spent < self.steps:
            self.seed += 1  # Every action meets the same hidden cards, so luck mostly cancels.
            for action in rewards:
                reward, steps = self.play_out(view, action)
                rewards[action] += reward
                spent += steps
        return max(rewards, key=rewards.get)

    def play_out(self, view: View, action: int) -> tuple[float, int]:
        """Return the round's reward after this action in one imagined game, and the steps taken."""
        env, me, steps = golf_v0.from_view(view, self.seed), f"player_{view.seat}", 1
        env.step(action)
        while not env.infos[me]["round_ended"]:
            env.step(self.greedy.act(env.view(env.agent_selection)))
            steps += 1
        return env.rewards[me], steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000, help="imagined for each decision")
    parser.add_argument("--games", type=int, default=20, help="of one round, to be graded")
    args = parser.parse_args()

    # Luck would swamp a match of so few rounds. Regret has hardly any.
    print(golf_agents.grade([Rollouts(args.steps), "greedy"], rounds=args.games, worst=0))


if __name__ == "__main__":
    main()
