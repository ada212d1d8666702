"""Works out a model's values: the play, from the end of a round backwards, and then the opening."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations_with_replacement

import numpy as np

from golf_agents.compiled.solver import TILE, improve
from golf_agents.solver.model import Model
from golf_agents.solver.solution import Solution
from golf_env import Decisions
from golf_env.core import aligned_empty
from golf_env.support import Array, run_all

_SETTLED = 2e-5  # points: a value that moves less than this has stopped
_ROUNDING = 2**-21  # what a sweep in float32 can be off by, as a share of the largest score
_PATIENCE, _FALL = 20, 0.99  # In so many sweeps, the error must fall to this share of itself.


def work_out(model: Model, threads: int, progress: Callable[[int, int], None]) -> Array:
    """Return the values. They do not depend on the number of threads."""
    values = aligned_empty(model.shape, np.float32)
    values[...] = 0
    # No move turns a card down, so a pair of layers needs only itself and those before it.
    first = 0 if model.rules.final_turn else 1
    last = model.rules.cards - model.rules.initial_flips
    pairs = [p for p in combinations_with_replacement(range(first, last + 1), 2) if any(p)]
    sizes = [len(model.layers[a]) * len(model.layers[b]) * len({a, b}) for a, b in pairs]
    for number, pair in enumerate(pairs):
        for sweep, _ in enumerate(_sweeps(model, values, pair, threads)):
            part = sizes[number] * sweep // (sweep + 3)  # The number of sweeps is unknown.
            progress(sum(sizes[:number]) + part, sum(sizes))
    _open(model, values)
    progress(sum(sizes), sum(sizes))
    return values


def _tiles(layer: range) -> Array:
    return np.arange(layer.start // TILE, math.ceil(layer.stop / TILE))


def _sweeps(model: Model, values: Array, pair: tuple[int, int], threads: int) -> Iterator[None]:
    """Improve the values of two layers against each other until they settle.

    Players can pass, so rounding alone can keep values swinging to and fro. Once the error stops
    falling, they move only halfway in each sweep. That is the Krasnoselskii-Mann iteration, which
    always converges, as far as float32 can hold the deck's scores.
    """
    errors, halfway = list[float](), False
    rounding = _ROUNDING * model.rules.cards * np.abs(model.rules.points)[model.ranks].max()
    while True:
        yield
        errors.append(_sweep(model, values, pair, threads, halfway))
        if errors[-1] <= _SETTLED + (rounding if halfway else 0):
            return
        if len(errors) > _PATIENCE and errors[-1] > _FALL * errors[-1 - _PATIENCE]:
            halfway = True


def _sweep(
    model: Model, values: Array, pair: tuple[int, int], threads: int, halfway: bool
) -> float:
    """Improve each value of two layers once. Return the largest error that was found."""
    flat, errors = values.reshape(len(values), -1, TILE), list[float]()

    def work(other: int, movers: Array) -> None:
        fresh = aligned_empty((TILE, model.shape[2], TILE), np.float32)
        errors.append(improve(flat, model.moves, movers, other, halfway, fresh))

    for own, theirs in dict.fromkeys([pair, pair[::-1]]):
        if not own:  # A grid that is all face up has no move.
            continue
        movers = _tiles(model.layers[own])
        for other in _tiles(model.layers[theirs]).tolist():
            # Only the tile that meets itself writes what the others read, so it goes last.
            apart = movers[movers != other]
            shares = [apart[n::threads].copy() for n in range(threads)]
            run_all(partial(work, other), shares, threads)
            work(other, movers[movers == other])
    return max(errors)


def _open(model: Model, values: Array) -> None:
    """Fill in the grids that have still to open: first the dealer's, then the other player's."""
    rules, solution = model.rules, Solution(model, values)
    opened, tops = rules.cards - rules.initial_flips, np.arange(model.ranks.size)
    for others in (np.array(model.layers[n])[:, None] for n in (opened, rules.cards)):
        for own in (own for layer in model.layers[opened + 1 :] for own in layer):
            public = model.positions(own, others, model.ranks)
            margins = solution.action_values(Decisions(rules, public, public["held"].copy()))
            theirs = model.identify(model.positions(others, own, model.ranks))[1]
            gains = np.nanmax(margins, axis=1) - (theirs - model.identify(public)[1])
            values[own // TILE, others, tops, own % TILE] = gains.reshape(-1, tops.size)
