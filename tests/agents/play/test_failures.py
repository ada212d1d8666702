"""Matches that a user's agent, or the user, brings to an early end."""

import multiprocessing
import tempfile

import numpy as np
import pytest
from players import Cheating, Crashing, Failing, Mute, Quitting

from golf_agents import AgentError, Interrupted, evaluate, from_policy
from golf_env import Record, format_cards, golf_v0


@pytest.fixture(autouse=True)
def temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


@pytest.mark.parametrize(
    ("agent", "workers", "problem"),
    [
        (Failing, 1, "raised KeyError: 'oops'"),
        (Cheating, 1, "played illegally: action 2"),
        (Mute, 1, "must be an integer, not None"),
        (Quitting, 1, "raised SystemExit"),
        (Failing, 2, "raised KeyError: 'oops'"),
    ],
)
def test_a_failure_gives_the_name_the_position_and_a_saved_record(agent, workers, problem):
    with pytest.raises(AgentError, match=f"the agent {agent.__name__} .*{problem}") as caught:
        evaluate(["greedy", agent], games=4, luck=False, workers=workers)
    error = caught.value
    assert len(error.view.round_scores) == 1 and error.view.turns >= 3
    assert "round 2" in str(error) and format_cards(error.view.grids[0][:3]) in str(error)
    assert str(error.record_path) in str(error)
    env = golf_v0.replay(Record.load(error.record_path))
    assert env.view(env.agent_selection) == error.view


def test_a_failure_is_reported_even_if_its_record_cannot_be_saved(tmp_path):
    tmp_path.rmdir()
    with pytest.raises(AgentError, match=r"oops.*could not be saved") as caught:
        evaluate(["greedy", Failing], games=2, luck=False)
    assert caught.value.record_path is None and caught.value.record.actions


@pytest.mark.parametrize(
    ("answer", "problem"),
    [(lambda n: np.zeros(n), "integers"), (lambda n: 3, "shape"), (lambda n: [0] * n, "illegal")],
)
def test_a_policy_function_that_answers_wrongly_is_named(answer, problem):
    agent = from_policy(
        lambda observations, masks: answer(len(masks)), name="mine", single_round=False
    )
    with pytest.raises(AgentError, match=f"the agent mine .*{problem}"):
        evaluate([agent, "greedy"], games=4, luck=False)


def test_an_agent_that_cannot_go_to_a_worker_is_named():
    agent = from_policy(lambda _, masks: masks.argmax(axis=1), name="mine", single_round=False)
    agent.worker_safe = True
    with pytest.raises(ValueError, match="workers: mine cannot be sent"):
        evaluate([agent, "greedy"], workers=2)


def test_a_worker_that_dies_stops_the_match_with_a_message():
    with pytest.raises(AgentError, match=r"worker process died while .*Crashing"):
        evaluate(["greedy", Crashing], games=2, luck=False, workers=2)
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_reports_the_deals_that_were_finished(threads):
    def press_ctrl_c(done, planned):
        if done > 200:
            raise KeyboardInterrupt

    agents, quick = ["random", "greedy"], {"num_rounds": 1, "luck": False, "threads": threads}
    with pytest.raises(Interrupted) as caught:
        evaluate(agents, 100_000, progress=press_ctrl_c, **quick)
    partial = caught.value.result
    assert partial.setup.stopped == "interrupted" and "Interrupted" in str(partial)
    assert 400 < partial.games < 2000
    assert partial.agents == evaluate(agents, partial.games, **quick).agents
