"""OpenSpiel's Monte Carlo tree search, with random playouts, graded beside the greedy bot."""

import argparse

import numpy as np
import pyspiel
from open_spiel.python.algorithms import mcts

import golf_agents
from golf_env import View
from golf_env.open_spiel import state_from_view


class TreeSearch:
    """An OpenSpiel bot as an agent. A state has no deck, so the search cannot peek."""

    def __init__(self, simulations: int) -> None:
        self.game = pyspiel.load_game("python_six_card_golf", {"num_rounds": 1})
        rng = np.random.RandomState(0)
        playouts = mcts.RandomRolloutEvaluator(n_rollouts=1, random_state=rng)
        # Returns are in tens of points, and a round's margin varies by about that much.
        self.bot = mcts.MCTSBot(
            self.game, uct_c=2, max_simulations=simulations, evaluator=playouts, random_state=rng
        )

    def act(self, view: View) -> int:
        return self.bot.step(state_from_view(view, self.game))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100, help="simulations a decision, 2 or more")
    parser.add_argument("--games", type=int, default=20, help="of one round")
    args = parser.parse_args()

    # Luck would swamp a match of so few rounds. Regret has hardly any.
    agents = [TreeSearch(args.steps), "greedy"]
    print(golf_agents.grade(agents, rounds=args.games, worst=0, num_rounds=1))


if __name__ == "__main__":
    main()
