"""Agents as users write them, good and bad. Worker processes import them from here."""

import os
import sys
import time

import numpy as np
from positions import DATA

import golf_agents
from golf_agents.models.checkpoints import Checkpoint, Network
from golf_agents.models.policy_network import layer_sizes

STORED_RUN = DATA / "run_format_1"
STORED_POLICY = STORED_RUN / "policy.safetensors"
HOSTILE_NAME = '=1+1 <img src=x onerror=alert(1)> [red]a[/b] \x1b[2J $x^$ "q",\n名'


class Hasty:
    """Draws, and covers its first face-down card."""

    def act(self, view):
        if 0 in view.legal_actions:
            return 0
        return 3 + view.grids[view.seat].index(-1)


class Chatty(Hasty):
    def act(self, view):
        print("thinking")
        os.write(1, b"still thinking\n")
        return super().act(view)


class Stalling(Hasty):
    """Hangs after 4,000 moves in a process."""

    worker_safe, moves = True, 0

    def act(self, view):
        Stalling.moves += 1
        if Stalling.moves > 4000:
            os.write(2, b"stalling\n")
            time.sleep(3600)
        return super().act(view)


class Failing(Hasty):
    """Plays well enough until turn 3 of round 2."""

    worker_safe = True

    def act(self, view):
        if len(view.round_scores) == 1 and view.turns >= 3:
            return self.fail()
        return super().act(view)

    def fail(self):
        raise KeyError("oops")


class Cheating(Failing):
    def fail(self):
        return 2


class Mute(Failing):
    def fail(self):
        return None


class Quitting(Failing):
    def fail(self):
        sys.exit(0)


class Crashing(Failing):
    def fail(self):
        os._exit(1)


class Careless(golf_agents.Agent):
    """Plays as `greedy`, but a share of its moves at random."""

    def __init__(self, share=0.15):
        super().__init__(0)
        self.name, self.share = f"careless {share}", share

    def choose(self, decisions):
        masks = decisions.action_masks()
        careless = (self.rng.random(masks.shape) * masks).argmax(axis=1)
        careful = golf_agents.load("greedy", 0).choose(decisions)
        return np.where(self.rng.random(len(masks)) < self.share, careless, careful)


def named(name):
    agent = golf_agents.load("random")
    agent.name = name
    return agent


def untrained(rules, kind="slots", observation="full", seed=0, **header):
    """Return a checkpoint of random weights."""
    network, rng, tensors = Network(kind=kind, hidden=[8]), np.random.default_rng(seed), {}
    for layer, shape in layer_sizes(network, rules, observation).items():
        tensors[f"{layer}.weight"] = rng.standard_normal(shape, np.float32)
        tensors[f"{layer}.bias"] = rng.standard_normal(shape[0], np.float32)
    return Checkpoint.of(tensors, rules, network, observation=observation, **header)


class Picky(golf_agents.Agent):
    def check(self, rules):
        raise ValueError("picky plays only at tables of three")

    def choose(self, decisions):
        return decisions.action_masks().argmax(axis=1)


class FirstSurvivor(Hasty):
    """Hangs in the first process that is given a job, and dies in any other."""

    worker_safe = True

    def __init__(self, folder):
        self.folder = folder

    def act(self, view):
        try:
            os.mkdir(os.path.join(self.folder, "first"))
        except FileExistsError:
            os._exit(1)
        time.sleep(3600)
