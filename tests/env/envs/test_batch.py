import copy
import multiprocessing
import pickle

import numpy as np
import pytest
from positions import legal_choices, new_game, play, referee_for, views
from referee import random_rules
from scipy.stats import chisquare

from golf_env import IllegalAction, Phase, Rules, golf_v0
from golf_env.engine.tables import Tables

SHORT = {"num_rounds": 2, "max_turns": 3}


def run(batch, count, step=None):
    step, rng = step or batch.reset(), np.random.default_rng(0)
    steps = [copy.deepcopy(step)]
    for _ in range(count):
        step = batch.step(legal_choices(step.action_mask, rng))
        steps.append(copy.deepcopy(step))
    return steps


@pytest.mark.parametrize("seed", range(18))
def test_table_0_agrees_with_the_aec_environment_from_game_to_game(seed):
    arguments = {
        "rules": random_rules(seed),
        "reward": ("margin", "score", "win")[seed % 3],
        "observation": ("full", "raw")[seed % 2],
        "on_illegal": "substitute",
    }
    env, batch = new_game(seed, **arguments), golf_v0.BatchEnv(3, seed, **arguments)
    step, rng, games = batch.reset(), np.random.default_rng(seed), 0
    while games < 2:
        agent, seat = env.agent_selection, rng.integers(len(env.agents))
        assert agent == f"player_{step.to_move[0]}"
        assert np.array_equal(step.observation[0], env.observe(agent)["observation"])
        assert np.array_equal(step.action_mask[0], env.observe(agent)["action_mask"])
        assert batch.view(0, seat) == views(env)[seat]
        assert np.array_equal(batch.observe(seat)[0], env.observe(env.agents[seat])["observation"])
        actions = legal_choices(step.action_mask, rng) if rng.random() < 0.8 else [2, 2, 2]
        step = batch.step(actions)
        env.step(actions[0])
        assert np.allclose(step.rewards[0], list(env.rewards.values()))
        for key, value in env.infos[agent].items():
            assert np.array_equal(getattr(step, key)[0], value)
        assert step.terminated[0] == env.terminations[agent]
        if step.terminated[0]:
            env.reset()
            games += 1


def test_every_tables_games_satisfy_the_referee():
    batch = golf_v0.BatchEnv(5, 1, record=True, num_players=3, num_rounds=2)
    steps = run(batch, 400)
    totals = [tuple(row) for step in steps for row in step.totals[step.terminated]]
    records = batch.take_records()
    assert len(records) == len(totals) > 10
    assert batch.take_records() == []
    for record, reported in zip(records, totals, strict=True):
        referee = referee_for(record)
        for action in record.actions:
            referee.play(action)
        assert (referee.phase, referee.totals) == (Phase.OVER, reported)
    assert golf_v0.replay(batch.record(4)).view("player_1") == batch.view(4, 1)


def test_a_tables_deals_do_not_depend_on_the_size_of_the_batch():
    small, large = (golf_v0.BatchEnv(size, 3, record=True) for size in (4, 50))
    small.reset()
    large.reset()
    assert [small.record(n) for n in range(4)] == [large.record(n) for n in range(4)]
    assert len({large.record(n).rounds[0].deck for n in range(50)}) == 50


def test_reset_with_a_seed_starts_over_and_without_one_goes_on():
    batch = golf_v0.BatchEnv(8, 3)
    first = run(batch, 20)[0]
    assert not np.array_equal(batch.reset().observation, first.observation)
    np.testing.assert_equal(batch.reset(seed=3), first)


def test_every_rank_is_as_likely_in_every_place_of_the_deck():
    tables = Tables(Rules(), np.arange(13_000), 0)
    tables.begin(tables.everyone)
    counts = [np.bincount(place) for place in tables.hidden["deck"][:, :52].T]
    assert chisquare(counts, axis=1).pvalue.min() > 0.001 / 52


@pytest.mark.parametrize("arguments", [{"threads": 3}, {"copy": False}, {"record": True}], ids=str)
def test_results_do_not_depend_on_how_the_work_is_done(arguments):
    plain, other = (golf_v0.BatchEnv(50, 0, **SHORT, **extra) for extra in ({}, arguments))
    np.testing.assert_equal(run(other, 40), run(plain, 40))


def test_a_batch_of_thousands_is_observed_whole():
    batch = golf_v0.BatchEnv(9000, 0, num_rounds=1, max_turns=1, initial_flips=0, threads=2)
    last = run(batch, 5)[-1]
    for table in (0, 4095, 4096, 8999):
        view = batch.view(table, last.to_move[table])
        assert np.array_equal(last.observation[table], golf_v0.observe(view))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_survive_a_fork():
    batch = golf_v0.BatchEnv(16, 0, threads=2)
    step = run(batch, 3)[-1]
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=lambda: theirs.send(run(batch, 5, step)), daemon=True)
    child.start()
    assert ours.poll(120)
    np.testing.assert_equal(ours.recv(), run(batch, 5, step))
    child.join()


def test_arrays_are_fresh_unless_copy_is_off():
    for fresh in (True, False):
        batch = golf_v0.BatchEnv(2, 0, copy=fresh)
        batch.reset()
        first, second = batch.step([3, 3]), batch.step([4, 4])
        shared = [np.shares_memory(a, b) for a, b in zip(first, second, strict=True)]
        assert set(shared) == {not fresh}


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_the_same_games(clone):
    batch = golf_v0.BatchEnv(4, 0, copy=False, threads=2, record=True, **SHORT)
    step = run(batch, 7)[-1]
    twin = clone(batch)
    np.testing.assert_equal(run(twin, 60, step), run(batch, 60, step))
    assert twin.take_records() == batch.take_records()


@pytest.mark.parametrize(
    ("actions", "kind", "message"),
    [
        ([3, 3, 0], IllegalAction, "table 2: action 0"),
        ([3, -5, 3], IllegalAction, "table 1: action -5"),
        (np.array([3, 3, 2**64 - 1], np.uint64), IllegalAction, "table 2"),
        ([3, 3], ValueError, r"shape \(3,\)"),
        ([[3], [3], [3]], ValueError, r"shape \(3,\)"),
        ([3, [3], 3], ValueError, "actions"),
        ([3.0, 3.0, 3.0], TypeError, "integers"),
        ([True, True, True], TypeError, "integers"),
        ([3, None, 3], TypeError, "integers"),
    ],
)
def test_one_bad_action_leaves_every_table_as_it_was(actions, kind, message):
    batch = golf_v0.BatchEnv(3, 0)
    batch.reset()
    before = pickle.dumps(batch)
    with pytest.raises(kind, match=message):
        batch.step(actions)
    assert pickle.dumps(batch) == before


def test_substitution_flags_the_table_and_leaves_the_callers_actions_alone():
    batch, actions = golf_v0.BatchEnv(3, 0, on_illegal="substitute"), np.array([3, 0, 4])
    batch.reset()
    assert batch.step(actions).illegal.tolist() == [False, True, False]
    assert actions.tolist() == [3, 0, 4]


def test_substitution_changes_no_shuffle():
    careless = play(new_game(0, on_illegal="substitute", num_rounds=2), [0] * 4 + [0, 2] * 60)
    assert play(new_game(0, num_rounds=2), careless.record().actions).record() == careless.record()


def test_bad_calls_name_the_cause():
    with pytest.raises(ValueError, match="num_tables"):
        golf_v0.BatchEnv(0)
    batch = golf_v0.BatchEnv(2)
    with pytest.raises(RuntimeError, match="reset"):
        batch.step([3, 3])
    batch.reset()
    with pytest.raises(ValueError, match="table"):
        batch.view(-1, 0)
    with pytest.raises(ValueError, match="seat"):
        batch.observe(2)
    with pytest.raises(RuntimeError, match="record=True"):
        batch.take_records()


def test_a_tables_state_takes_at_most_a_kilobyte():
    tables = Tables(Rules(num_players=4, cards=9, decks=4, jokers=8), np.arange(1000), 0)
    assert len(pickle.dumps(tables)) / 1000 <= 1024
