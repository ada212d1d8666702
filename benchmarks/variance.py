"""How many games does each way of measuring need, to know a margin over `greedy` equally well?"""

import argparse
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import golf_agents
from golf_agents.evaluation import Job, Lineup, play_deals, rules_for
from golf_agents.play import luck_values
from golf_env.engine import expected_margins

PRECISION = 0.1  # points a round, each way, at 95%
DEALS_AT_ONCE = 500


def variances(
    agent: Any, deals: int, seed: int = 0, **changes: Any
) -> dict[str, tuple[float, float]]:
    """Return each method's variance per game, with the mean margin that it finds."""
    lineup = Lineup((golf_agents.load(agent), golf_agents.load("greedy")))
    rules = rules_for(lineup.agents, 2, None, changes)
    values = {"expected scores": expected_margins}
    values.setdefault(*luck_values(rules))
    found = {}
    for name, value in values.items():
        pieces = [
            play_deals(Job(lineup, rules, seed, range(deals)[start : start + DEALS_AT_ONCE], value))
            for start in range(0, deals, DEALS_AT_ONCE)
        ]
        raw, adjusted = (
            np.concatenate([piece[key][:, 0] for piece in pieces])  # by deal and seat
            for key in ("margin", "adjusted_margin")
        )
        # Independent games alternate seats too, so only the sharing of deals is measured.
        found["independent games"] = raw.var(axis=0, ddof=1).mean(), raw.mean()
        for label, margins in (("duplicate", raw), (f"duplicate, luck by {name}", adjusted)):
            found[label] = 2 * margins.mean(axis=1).var(ddof=1), margins.mean()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", nargs="?", default="ppo")
    parser.add_argument("--deals", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with threadpool_limits(1):
        found = variances(args.agent, args.deals, args.seed)
    print(f"{'method':48}{'margin':>8}{f'games for +-{PRECISION}':>18}{'factor':>8}")
    for label, (variance, margin) in found.items():
        games, factor = variance * (1.96 / PRECISION) ** 2, found["independent games"][0] / variance
        print(f"{label:48}{margin:8.2f}{games:18,.0f}{factor:8.1f}")


if __name__ == "__main__":
    main()
