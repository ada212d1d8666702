"""An agent is any object with `act(view)`. From this folder: golf eval own_agent:Thrifty greedy"""

import argparse

import gymnasium

import golf_agents
from golf_env import DOWN, Phase, View

DRAW, TAKE, DISCARD, FIRST_SLOT = 0, 1, 2, 3
POINTS = {DOWN: 5} | dict(enumerate([1, -2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 0]))  # ace to king


class Thrifty:
    """Puts a card where it lowers the score most, and counts a face-down card as 5 points."""

    def act(self, view: View) -> int:
        if view.phase in (Phase.OPENING, Phase.FLIP):
            return view.legal_actions[0]
        if view.phase == Phase.DRAW:
            gain, _ = self.best_place(view, view.discards[-1])
            return TAKE if gain >= 3 else DRAW
        gain, slot = self.best_place(view, view.held)
        return DISCARD if gain <= 0 and DISCARD in view.legal_actions else FIRST_SLOT + slot

    def best_place(self, view: View, card: int) -> tuple[int, int]:
        """Return how many points the card saves at best, and in which slot."""
        grid = view.grids[view.seat]
        now = self.guess(grid)
        return max(
            (now - self.guess((*grid[:slot], card, *grid[slot + 1 :])), slot) for slot in range(6)
        )

    def guess(self, grid: tuple[int, ...]) -> int:
        """Score a grid whose face-down cards pair with nothing."""
        points = 0
        for column in zip(grid[:3], grid[3:], strict=True):
            if column[0] == DOWN or column[0] != column[1]:
                points += sum(POINTS[card] for card in column)
        return points


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--steps", type=int, default=10, help="moves to play before showing a table"
    )
    parser.add_argument("--games", type=int, default=200, help="in the final match")
    args = parser.parse_args()

    agent, env = Thrifty(), gymnasium.make("golf_agents:Golf-v0", render_mode="ansi")
    env.reset(seed=0)
    for _ in range(args.steps):
        _, _, terminated, _, _ = env.step(agent.act(env.view()))
        if terminated:
            break
    print(env.render())

    print(golf_agents.evaluate([agent, "greedy"], games=args.games))


if __name__ == "__main__":
    main()
