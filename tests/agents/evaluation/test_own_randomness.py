"""Agents that bring their own generators, on several worker processes."""

import functools

import numpy as np
import pytest
from explorers import Diarist, Explorer, closure_noise, noisy_policy
from players import FirstSurvivor

from golf_agents import AgentError, evaluate, from_policy
from golf_agents.evaluation.parallel import _PROBE_MOVES

QUICK = {"num_rounds": 1, "luck": False, "max_turns": 4}


def test_no_generator_repeats_itself_in_any_piece_or_worker(tmp_path):
    torch = pytest.importorskip("torch")
    agent = Diarist(tmp_path, torch=torch.Generator().manual_seed(1))
    evaluate([agent, "random"], 4000, workers=2, **QUICK)
    draws = np.vstack([np.loadtxt(path, ndmin=2) for path in tmp_path.iterdir()])
    assert len(draws) > 40
    # Before the match, two copies play the same few moves, to see whether they play alike.
    assert [len(set(column)) for column in draws.T] == [len(draws) - _PROBE_MOVES] * 8


def test_the_result_is_the_same_for_any_number_of_workers_above_one():
    def margins(workers):
        noisy = from_policy(functools.partial(noisy_policy, np.random.default_rng(1)))
        return evaluate([Explorer(), noisy], 200, workers=workers, **QUICK).per_deal["margin"]

    np.testing.assert_array_equal(margins(2), margins(3))


def test_an_agent_whose_randomness_cannot_be_seeded_plays_in_one_process():
    with pytest.warns(UserWarning, match="randomness that workers would repeat"):
        assert evaluate([from_policy(closure_noise), "random"], 8, workers=2, **QUICK).games == 8


def test_a_closure_that_cannot_be_sent_is_refused():
    rng = np.random.default_rng(1)
    agent = from_policy(lambda observations, masks: noisy_policy(rng, observations, masks))
    with pytest.raises(ValueError, match="cannot be sent to another process"):
        evaluate([agent, "random"], 4, workers=2, **QUICK)


def test_a_worker_that_dies_ends_the_match_while_an_earlier_job_still_runs(tmp_path):
    with pytest.raises(AgentError, match="a worker process died"):
        evaluate([FirstSurvivor(str(tmp_path)), "random"], 500, workers=2, luck=False)
