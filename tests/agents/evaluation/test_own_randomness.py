"""Agents that bring their own generators, on several worker processes."""

import functools

import numpy as np
import pytest
from explorers import Diarist, Explorer, noisy_policy

from golf_agents import evaluate, from_policy

QUICK = {"num_rounds": 1, "luck": False, "max_turns": 4}


def test_no_generator_repeats_itself_in_any_piece_or_worker(tmp_path):
    torch = pytest.importorskip("torch")
    agent = Diarist(tmp_path, torch=torch.Generator().manual_seed(1))
    evaluate([agent, "random"], 4000, workers=2, **QUICK)
    draws = np.vstack([np.loadtxt(path, ndmin=2) for path in tmp_path.iterdir()])
    assert len(draws) > 40
    assert [len(set(column)) for column in draws.T] == [len(draws)] * 9


def test_the_result_is_the_same_for_any_number_of_workers_above_one():
    def margins(workers):
        noisy = from_policy(functools.partial(noisy_policy, np.random.default_rng(1)))
        return evaluate([Explorer(), noisy], 200, workers=workers, **QUICK).per_deal["margin"]

    np.testing.assert_array_equal(margins(2), margins(3))


def test_a_closure_that_cannot_be_sent_is_refused():
    rng = np.random.default_rng(1)
    agent = from_policy(lambda observations, masks: noisy_policy(rng, observations, masks))
    with pytest.raises(ValueError, match="cannot be sent to another process"):
        evaluate([agent, "random"], 4, workers=2, **QUICK)
