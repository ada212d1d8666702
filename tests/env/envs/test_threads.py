"""Threads that share an environment take turns."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Event

import gymnasium
import numpy as np
import pytest

import golf_agents
from golf_env import golf_v0
from golf_env.kernel import loops

ANY = {"on_illegal": "substitute"}
ZEROS = np.zeros(2, np.int64)


def sb3_form():
    from golf_train.sb3 import GolfVecEnv

    return GolfVecEnv(2, **ANY)


# How to build each form, its action, and a call that only reads.
FORMS = {
    "aec": (lambda: golf_v0.env(**ANY), 0, lambda env: env.observe("player_0")),
    "batch": (lambda: golf_v0.BatchEnv(2, **ANY), ZEROS, lambda env: env.observe(0)),
    "single": (lambda: gymnasium.make("Golf-v0", **ANY), 0, lambda env: env.view()),
    "vector": (lambda: gymnasium.make_vec("Golf-v0", 2, **ANY), ZEROS, lambda env: env.view(0)),
    "sb3": (sb3_form, ZEROS, lambda env: env.action_masks()),
}


@pytest.fixture(params=FORMS)
def form(request):
    make, action, read = FORMS[request.param]
    env = make()
    env.reset()
    env.step(action)
    read(env)
    return env, action, read


@contextmanager
def in_mid_step(env, action, pool):
    """Hold another thread between the check of an action and its play."""
    inside, go_on, check = Event(), Event(), loops.substitute_illegal

    def pause(*arguments):
        check(*arguments)
        if not inside.is_set():
            inside.set()
            go_on.wait(60)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loops, "substitute_illegal", pause)
        stepping = pool.submit(env.step, action - 1)
        try:
            assert inside.wait(60)
            yield
        finally:
            go_on.set()
        stepping.result()


def test_a_step_a_reset_and_a_look_wait_for_the_step_in_progress(form):
    env, action, read = form
    with ThreadPoolExecutor(4) as pool:
        with in_mid_step(env, action, pool):
            calls = [pool.submit(env.step, action), pool.submit(env.reset), pool.submit(read, env)]
            assert not wait(calls, timeout=0.1).done
        for call in calls:
            call.result()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_does_not_wait_for_a_thread_that_it_lacks(form):
    env, action, _ = form
    child = multiprocessing.get_context("fork").Process(target=env.reset, daemon=True)
    with ThreadPoolExecutor(1) as pool, in_mid_step(env, action, pool):
        child.start()
        child.join(30)
    assert child.exitcode == 0


def test_a_copy_has_turns_of_its_own(form):
    env, action, _ = form
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env, protocol=2))]
    with ThreadPoolExecutor(2) as pool, in_mid_step(env, action, pool):
        for twin in twins:
            assert pool.submit(twin.step, action).exception(timeout=30) is None


def test_two_threads_play_what_one_would():
    shared, alone = (golf_v0.BatchEnv(512, 0, num_rounds=1, **ANY) for _ in range(2))
    shared.reset(), alone.reset()
    actions = [np.full(512, -1)] * 300
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(shared.step, actions))
    list(map(alone.step, actions))
    assert np.array_equal(shared.state(), alone.state())


@pytest.mark.parametrize("change", [lambda env: env.step(ZEROS), lambda env: env.reset()])
def test_tables_do_not_change_under_an_agent_that_is_reading_them(change):
    batch, greedy = golf_v0.BatchEnv(2, 0, **ANY), golf_agents.load("greedy")
    seen = batch.reset().observation
    decisions = batch.decisions()
    now = change(batch).observation
    assert np.array_equal(decisions.observe(), seen)
    assert np.array_equal(batch.decisions().observe(), now)
    assert not batch.step(greedy.act_batch(batch)).illegal.any()
