"""Agents that bring their own generators, on several worker processes, which import this file."""

import functools
import os
import random
import sys
from pathlib import Path

import numpy as np
import pytest
from players import FirstSurvivor

from golf_agents import Agent, AgentError, evaluate, from_policy, load

QUICK = {"num_rounds": 1, "luck": False, "max_turns": 4}
IN_CLOSURE = (lambda rng: lambda: rng.random())(random.Random(1))


@pytest.fixture(autouse=True)
def importable_by_workers(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path(__file__).parents[3])])


class Explorer:
    """Plays at random from its own generator."""

    worker_safe = True

    def __init__(self):
        self.random = random.Random(1)

    def act(self, view):
        return self.random.choice(view.legal_actions)


class Diarist(Agent):
    """Writes a line of draws, one from each of its generators, whenever it is asked."""

    worker_safe = True

    def __init__(self, folder):
        import torch

        super().__init__(0)
        self.folder = folder
        self.own, self.old = random.Random(1), np.random.RandomState(1)
        self.nested = {"deep": [functools.partial(np.random.default_rng(1).uniform, 0, 1)]}
        self.inner, self.torch = load("random", seed=1), torch.Generator().manual_seed(1)

    def __setstate__(self, state):
        """Seed the global generators in each new process, as the top of a script does."""
        import torch

        vars(self).update(state)
        if state.get("process") != os.getpid() and os.getpid() != state["parent"]:
            self.process = os.getpid()
            for seed in (random.seed, np.random.seed, torch.manual_seed):
                seed(1)

    def choose(self, decisions):
        import torch

        draws = [rng.random() for rng in (self.own, self.old, self.inner.rng, random, np.random)]
        draws.append(self.nested["deep"][0]())
        for generator in (self.torch, None):
            draws.append(torch.rand(1, generator=generator, dtype=torch.float64).item())
        with Path(self.folder, f"{os.getpid()}.txt").open("a") as file:
            print(*draws, file=file)
        return decisions.action_masks().argmax(axis=1)


class SeldomRandom:
    """Notes a draw from a closure in the fourth turn of a round, and nowhere else."""

    def __init__(self, path):
        self.path = path

    def act(self, view):
        if view.turns // 2 == 3 and view.held is None:
            with self.path.open("a") as file:
                print(IN_CLOSURE(), file=file)
        return view.legal_actions[0]


def noisy_policy(rng, observations, masks):
    return (rng.random(masks.shape) * masks).argmax(axis=1)


@pytest.mark.slow
def test_no_generator_repeats_itself_in_any_piece_or_worker(tmp_path):
    agent = Diarist(tmp_path)
    agent.parent = os.getpid()
    evaluate([agent, "random"], 4000, workers=2, **QUICK)
    assert not (tmp_path / f"{os.getpid()}.txt").exists()
    draws = np.vstack([np.loadtxt(path, ndmin=2) for path in tmp_path.iterdir()])
    assert len(draws) > 40
    assert [len(set(column)) for column in draws.T] == [len(draws)] * 8


@pytest.mark.slow
def test_the_result_is_the_same_for_any_number_of_workers_above_one():
    def margins(workers):
        noisy = from_policy(
            functools.partial(noisy_policy, np.random.default_rng(1)), single_round=False
        )
        noisy.worker_safe = True
        return evaluate([Explorer(), noisy], 200, workers=workers, **QUICK).per_deal["margin"]

    np.testing.assert_array_equal(margins(2), margins(3))


def test_a_generator_in_a_closure_that_is_seldom_used_is_not_repeated(tmp_path, recwarn):
    evaluate([SeldomRandom(tmp_path / "draws"), "greedy"], 200, workers=2, **QUICK)
    draws = (tmp_path / "draws").read_text().split()
    assert len(set(draws)) == len(draws) > 100
    assert "Set worker_safe = True" in str(recwarn.pop(UserWarning).message)


def test_a_worker_that_dies_ends_the_match_while_an_earlier_job_still_runs(tmp_path):
    with pytest.raises(AgentError, match="a worker process died"):
        evaluate([FirstSurvivor(str(tmp_path)), "random"], 500, workers=2, luck=False)
