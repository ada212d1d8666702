"""Agents with randomness of their own, kept in every kind of place. Workers import them."""

import functools
import os
import random
from pathlib import Path

import numpy as np

import golf_agents

IN_MODULE = random.Random(1)


def _closure():
    rng = np.random.default_rng(1)
    return lambda: rng.random()


IN_CLOSURE = _closure()


class Explorer:
    """Plays at random from its own generator."""

    def __init__(self):
        self.random = random.Random(1)

    def act(self, view):
        return self.random.choice(view.legal_actions)


class Diarist(golf_agents.Agent):
    """Writes a line of draws, one from each of its generators, whenever it is asked."""

    def __init__(self, folder, **more):
        super().__init__(0)
        self.folder, self.more = folder, more
        self.own, self.old = random.Random(1), np.random.RandomState(1)
        self.nested = {"deep": [functools.partial(np.random.default_rng(1).uniform, 0, 1)]}
        self.inner = golf_agents.load("random", seed=1)

    def __setstate__(self, state):
        self.__dict__.update(state)
        if "rng" in state and state.get("process") != os.getpid():
            self.process = os.getpid()
            random.seed(1)
            np.random.seed(1)

    def draws(self):
        own = [self.own, self.old, self.inner.rng, IN_MODULE, random, np.random]
        draws = [rng.random() for rng in own] + [self.nested["deep"][0]()]
        for generator in self.more.values():
            import torch

            draws.append(torch.rand(1, generator=generator, dtype=torch.float64).item())
        return draws

    def choose(self, decisions):
        with Path(self.folder, f"{os.getpid()}.txt").open("a") as file:
            print(*self.draws(), file=file)
        return decisions.action_masks().argmax(axis=1)


def noisy_policy(rng, observations, masks):
    return (rng.random(masks.shape) * masks).argmax(axis=1)


def closure_noise(observations, masks):
    """Draws from a generator that nothing can reach, and that each worker would begin alike."""
    return noisy_policy(np.random.default_rng(int(IN_CLOSURE() * 2**32)), observations, masks)
