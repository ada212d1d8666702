"""How often do the 95% intervals of small matches cover the value of a far longer run?

One long run is cut into small matches, which get the estimators that `evaluate` uses. A match
under `--precision` needs hundreds of deals, so it draws them from the long run at random.
"""

import argparse
from functools import partial
from typing import Any

import numpy as np

import golf_agents
from golf_agents.statistics import (
    MIN_DEALS_FOR_PRECISION,
    Moments,
    deals_needed,
    gap_estimate,
    share_estimate,
)
from golf_env import Rules

# With this precision, as a share of a deal's standard deviation, a match takes about 400 deals.
PRECISION = 0.1


def to_precision(
    per_deal: np.ndarray, precision: float, rules: Rules, rng: np.random.Generator
) -> golf_agents.Estimate:
    """Return the interval at which the stopping rule ends a match."""
    moments, goal = Moments(), MIN_DEALS_FOR_PRECISION
    while goal > moments.count:
        moments += Moments.of(rng.choice(per_deal, goal - moments.count))
        goal = deals_needed(goal, gap_estimate(moments, rules).half_width, precision)
    return gap_estimate(moments, rules)


def coverage(
    agents: list[Any], matches: int, deals: int, seed: int = 0, **rules: Any
) -> dict[str, float]:
    """Return the share of matches of `deals` deals whose interval covers the long run's value."""
    long_run = golf_agents.evaluate(agents, 2 * matches * deals, seed, **rules)
    played = long_run.setup.rules
    rng, covered = np.random.default_rng(seed), {}
    for name in ("win_rate", "score", "margin", "adjusted_margin"):
        per_deal = long_run.per_deal[name][:, 0].astype(np.float64)
        estimate = share_estimate if name == "win_rate" else partial(gap_estimate, rules=played)
        found = {name: [estimate(Moments.of(part)) for part in per_deal.reshape(matches, deals)]}
        if name.endswith("margin"):
            precision = PRECISION * per_deal.std()
            found[f"{name} to a precision"] = [
                to_precision(per_deal, precision, played, rng) for _ in range(matches)
            ]
        truth = per_deal.mean()
        for label, intervals in found.items():
            covered[label] = np.mean([low <= truth <= high for _, low, high in intervals])
    return covered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", default=["ppo", "greedy"], help="two different ones")
    parser.add_argument("--matches", type=int, default=2000)
    parser.add_argument("--deals", type=int, default=20, help="in each small match")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if len(set(args.agents)) != 2 or len(args.agents) != 2:
        parser.error("give two different agents")
    print(f"{args.matches:,} matches of {args.deals} deals of {args.rounds} rounds")
    covered = coverage(args.agents, args.matches, args.deals, args.seed, num_rounds=args.rounds)
    for label, share in covered.items():
        print(f"{label:32}{share:6.1%}")


if __name__ == "__main__":
    main()
