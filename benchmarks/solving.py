"""The solver: its time beside a plain value iteration, and its values beside simulated rounds."""

import argparse
import resource
from itertools import combinations_with_replacement
from time import perf_counter

import numba
import numpy as np

import golf_agents
from golf_agents.compiled.solver import TILE
from golf_agents.solver.iteration import work_out
from golf_agents.solver.solving import model_of
from golf_env import Rules, golf_v0


@numba.njit
def plain_sweep(values, leads, gains, chances, movers, others):
    """Improve `values[mover, other, top]` in place, one number at a time."""
    cards, change = chances.size, 0.0
    placing = np.empty(cards, np.float32)
    for own in range(*movers):
        for other in range(*others):
            theirs, drawing, unknown = values[other].reshape(-1), 0.0, 0.0
            for card in range(cards):
                best = np.float32(-np.inf)
                for action in range(1, leads.shape[2]):
                    if leads[own, card, action] >= 0:
                        after = theirs[leads[own, card, action]]
                        best = max(best, gains[own, card, action] - after)
                placing[card] = best
                drawing += chances[card] * max(best, -theirs[leads[own, card, 0]])
            for card in range(cards):
                new = max(placing[card], drawing)
                change = max(change, abs(new - values[own, other, card]))
                values[own, other, card] = new
                unknown += chances[card] * new
            values[own, other, cards] = unknown
    return change


def plain_values(model):
    """Solve the play, without the opening, to a change of 0.0001."""
    values = np.zeros((len(model.grids), *model.shape[1:3]), np.float32)
    spans = [(layer.start, layer.stop) for layer in model.layers[1:5]]
    for pair in combinations_with_replacement(spans, 2):
        orders = dict.fromkeys([pair, pair[::-1]])
        while max(plain_sweep(values, *model.moves, *order) for order in orders) > 1e-4:
            pass
    return values


def timed(function, *arguments):
    start = perf_counter()
    return function(*arguments), perf_counter() - start


def time_solver(rules, threads, plain):
    small = model_of(Rules(endless=True, ranks="2 K"))  # for compiling
    work_out(small, 1, lambda *_: None), plain and plain_values(small)
    model, building = timed(model_of, rules)
    values, seconds = timed(work_out, model, threads, lambda *_: None)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{values.size:,} values in {building + seconds:.1f} s, with a peak of {peak:.2f} GB")
    if plain:
        theirs, slow = timed(plain_values, model)
        played = np.concatenate(model.layers[1:5])
        gap = max(
            abs(values[n // TILE, played, :, n % TILE] - theirs[n, played]).max() for n in played
        )
        print(f"plain: {slow:.1f} s, which is {slow / (building + seconds):.1f} times as long")
        print(f"their values differ by up to {gap:.5f}")


def simulate(rules, rounds):
    """Have `optimal` play itself, one round at each table."""
    optimal, margins, turns = golf_agents.load("optimal"), [], []
    for seed in range(-(-rounds // 10_000)):
        batch = golf_v0.BatchEnv(10_000, seed, rules=rules)
        first, playing = batch.reset().to_move, np.ones(10_000, bool)
        while playing.any():
            at = batch.decisions()
            actions = at.action_masks().argmax(axis=1)
            actions[playing] = optimal.choose(at.take(playing.nonzero()[0]))
            step = batch.step(actions)
            ended = playing & step.round_ended
            margins.extend(step.rewards[ended, first[ended]] * 10)
            turns.extend(at.public["turns"][ended] // 2 + 1)
            playing &= ~ended
    error = 1.96 * np.std(margins) / len(margins) ** 0.5
    print(f"moving first is worth {golf_agents.solve(rules).first_margin:.4f}")
    print(f"in {len(margins):,} rounds it earned {np.mean(margins):.3f} +- {error:.3f}")
    print(f"the first player had {np.mean(turns):.1f} turns on average, and at most {max(turns)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ranks", nargs="?", default="A 2 5 8 10 K")
    parser.add_argument(
        "--face-down-only", action="store_true", help="all ranks; a face-up card stays"
    )
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--no-plain", action="store_true")
    parser.add_argument("--rounds", type=int, help="simulate these, and time nothing")
    args = parser.parse_args()
    deck = {"replace_face_up": False} if args.face_down_only else {"ranks": args.ranks}
    rules = Rules(endless=True, **deck)
    if args.rounds:
        simulate(rules, args.rounds)
    else:
        time_solver(rules, args.threads, not args.no_plain)


if __name__ == "__main__":
    main()
