"""`Golf-v0` and its vector form."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from operator import methodcaller

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import vector as wrappers

import golf_agents
from golf_agents.envs.gymnasium_envs import GolfVectorEnv
from golf_env import DOWN, IllegalAction, golf_v0

DRAW, DISCARD = 0, 2
make = partial(gymnasium.make, "golf_agents:Golf-v0")
make_vec = partial(gymnasium.make_vec, "golf_agents:Golf-v0")


def stall(masks):
    """Draw and discard, so that it is always another player who ends the round."""
    return np.where(masks[..., DISCARD], DISCARD, masks.argmax(axis=-1))


def last_legal(masks):
    return masks.shape[-1] - 1 - masks[..., ::-1].argmax(axis=-1)


def margin(totals, seat):
    return (np.mean(np.delete(totals, seat)) - totals[seat]) / 10


def play_out(env, choose):
    """Return every step of the rest of a game."""
    steps = []
    while not steps or not steps[-1][2]:
        steps.append(env.step(int(choose(env.action_masks()))))
    return steps


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"num_players": 4, "opponents": "random"},
        {"cards": 9, "jokers": 2, "observation": "raw"},
    ],
)
def test_gymnasium_finds_nothing_to_warn_of(arguments):
    env = make(on_illegal="substitute", render_mode="ansi", **arguments)
    check_env(env.unwrapped)


def test_the_mask_comes_as_bools_and_as_what_sample_takes():
    env = make()
    _, info = env.reset(seed=0)
    assert env.action_masks().dtype == np.bool_
    assert tuple(env.action_masks().nonzero()[0]) == env.view().legal_actions
    assert env.action_space.sample(info["action_mask"]) in env.view().legal_actions


def test_each_observation_is_of_the_learners_next_decision_and_never_changes():
    env = make(num_players=3, num_rounds=2)
    env.reset(seed=1)
    returned, expected, over = [], [], False
    while not over:
        assert env.view().to_move == env.view().seat
        observation, _, over, truncated, _ = env.step(int(last_legal(env.action_masks())))
        assert not truncated
        returned.append(observation)
        expected.append(golf_v0.observe(env.view()))
    np.testing.assert_array_equal(returned, expected)


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("choose", [stall, last_legal])
def test_rewards_add_up_to_the_score_card_whoever_ends_the_rounds(players, choose):
    env = make(num_players=players, num_rounds=3, record=True)
    seat = env.reset(seed=players)[1]["seat"]
    steps = play_out(env, choose)
    card = [played.scores for played in env.record().rounds]
    assert [list(info["round_scores"]) for *_, info in steps if info["round_ended"]] == card
    assert sum(step[1] for step in steps) == pytest.approx(margin(np.sum(card, 0), seat), abs=1e-5)


def test_a_round_that_an_opponent_ends_pays_the_learner():
    env = make(num_rounds=1, reward="score", seat=1)
    env.reset(seed=0)
    over = False
    while not over:
        before = env.view()
        _, reward, over, _, info = env.step(int(stall(env.action_masks())))
    assert before.grids[1].count(DOWN) == 4
    assert reward == pytest.approx(-info["totals"][1] / 10)
    assert reward != 0


def test_the_seat_is_drawn_for_each_game_unless_it_is_fixed():
    drawn, fixed = make(num_players=3), make(num_players=3, seat=2)
    assert {drawn.reset(seed=seed)[1]["seat"] for seed in range(30)} == {0, 1, 2}
    assert {fixed.reset(seed=seed)[1]["seat"] for seed in range(30)} == {2}


def test_a_seed_replays_a_game_against_random_opponents_and_no_seed_goes_on():
    env = make(opponents="random", num_rounds=1, record=True)
    records = []
    for seed in (5, 5, None):
        env.reset(seed=seed)
        play_out(env, last_legal)
        records.append(env.record())
    assert records[0] == records[1]
    assert records[2].rounds[0].deck != records[0].rounds[0].deck


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_like_the_original(duplicate):
    env = make(opponents="random", num_rounds=2)
    env.reset(seed=2)
    twin = duplicate(env)
    ours, theirs = ([step[1] for step in play_out(e, last_legal)] for e in (env, twin))
    assert ours == theirs


def test_both_forms_play_on_in_a_spawned_process():
    single, vector = make(opponents="random"), make_vec(8, opponents="random")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for env in (single, vector):
            env.reset(seed=3)
            step = methodcaller("step", last_legal(env.action_masks()))
            there = pool.submit(step, env).result()
            np.testing.assert_array_equal(there[0], step(env)[0])


@pytest.mark.slow
def test_spawned_workers_deal_different_cards():
    envs = make_vec(2, "async", {"context": "spawn"}, record=True)
    try:
        envs.reset(seed=0)
        first, second = envs.call("record")
    finally:
        envs.close()
    assert first.rounds[0].deck != second.rounds[0].deck


def test_an_illegal_action_is_refused_and_changes_nothing():
    env = make()
    env.reset(seed=0)
    before = env.view()
    for action in (DRAW, -1, 2**70):
        with pytest.raises(IllegalAction, match="the legal actions are"):
            env.step(action)
    assert env.view() == before


def test_a_substituted_action_is_flagged():
    env = make(on_illegal="substitute")
    env.reset(seed=0)
    assert env.step(DRAW)[4]["illegal"]
    assert not env.step(env.view().legal_actions[0])[4]["illegal"]


def test_a_step_needs_a_game():
    env = make(num_rounds=1)
    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        env.step(3)
    env.reset(seed=0)
    play_out(env, stall)
    with pytest.raises(RuntimeError, match="the game is over"):
        env.step(0)


@pytest.mark.parametrize("build", [make, partial(make_vec, 2)])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"opponents": ["greedy"], "num_players": 3}, "2 at a table of 3, not 1"),
        ({"opponents": ["greedy", "greedy"]}, "1 at a table of 2, not 2"),
        ({"opponents": "gredy"}, "did you mean 'greedy'"),
        ({"seat": 2}, "seat must be from 0 to 1"),
    ],
)
def test_a_bad_argument_is_named(build, arguments, message):
    with pytest.raises(ValueError, match=message):
        build(**arguments)


@pytest.mark.parametrize("build", [make, partial(make_vec, 4)])
@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (lambda seen, masks: 1 / 0, "the agent rival raised ZeroDivisionError"),
        (lambda seen, masks: masks.argmin(axis=1), "the agent rival played illegally: action 0"),
        (lambda seen, masks: seen @ np.zeros(7), "the agent rival raised ValueError: .*size 7"),
    ],
)
def test_an_opponent_that_fails_is_named_and_the_game_stops(build, policy, message):
    env = build(opponents=golf_agents.from_policy(policy, name="rival", single_round=False))
    with pytest.raises(golf_agents.AgentError, match=message):
        env.reset(seed=0)
        for _ in range(2):
            env.step(last_legal(env.action_masks()))
    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        env.action_masks()


def test_make_vec_gives_the_native_form_whose_tables_have_their_own_deals():
    envs = make_vec(16, num_rounds=1, record=True)
    assert isinstance(envs, GolfVectorEnv)
    envs.reset(seed=0)
    for _ in range(60):
        assert envs.step(stall(envs.action_masks()))[0] in envs.observation_space
    decks = [record.rounds[0].deck for record in envs.take_records()]
    assert len(set(decks)) == len(decks) > 16


def test_a_finished_table_ignores_its_action_and_resets():
    envs = make_vec(1, num_rounds=1)
    envs.reset(seed=0)
    while not envs.step(stall(envs.action_masks()))[2][0]:
        pass
    assert envs.view(0).to_move is None
    _, rewards, terminated, _, info = envs.step([99])
    assert (rewards[0], terminated[0], info["illegal"][0]) == (0, False, False)
    assert envs.view(0).grids[envs.view(0).seat] == (DOWN,) * 6


def test_one_illegal_action_leaves_every_table_as_it_was():
    envs = make_vec(3)
    envs.reset(seed=0)
    before = [envs.view(table) for table in range(3)]
    with pytest.raises(IllegalAction, match="table 2"):
        envs.step([3, 3, DRAW])
    assert [envs.view(table) for table in range(3)] == before


@pytest.mark.filterwarnings("error")
def test_the_standard_vector_wrappers_work_and_their_returns_match_the_score_cards():
    envs = wrappers.RecordEpisodeStatistics(make_vec(8, num_players=3, num_rounds=2))
    envs = wrappers.FlattenObservation(wrappers.NormalizeObservation(envs))
    envs = wrappers.DictInfoToList(wrappers.ClipReward(wrappers.NormalizeReward(envs), -1, 1))
    _, infos = envs.reset(seed=0)
    games = 0
    for _ in range(120):
        masks = np.array([info["action_mask"] for info in infos], np.bool_)
        observations, _, terminated, _, infos = envs.step(stall(masks))
        assert np.isfinite(observations).all()
        for info in (infos[table] for table in terminated.nonzero()[0]):
            games += 1
            expected = margin(info["totals"], info["seat"])
            assert info["episode"]["r"] == pytest.approx(expected, abs=1e-5)
    assert games >= 8


@pytest.mark.parametrize("limit", [1, 5, 8, 9, -1])
def test_the_native_form_truncates_as_a_time_limit_does(limit):
    arguments = {"max_episode_steps": limit, "num_rounds": 1, "max_turns": 3}  # 8 steps a game
    envs = [make_vec(2, mode, **arguments) for mode in (None, "sync")]
    ends = []
    for env in envs * 2:  # The second reset comes in mid-game.
        _, info = env.reset(seed=0)
        ends.append([])
        for _ in range(22):
            observation, _, terminated, truncated, info = env.step(stall(info["action_mask"]))
            opening = observation[:, golf_v0.observation_layout(envs[0].rules)["phase"]][:, 0]
            ends[-1].append([terminated.tolist(), truncated.tolist(), opening.tolist()])
    assert all(found == ends[1] for found in ends)
    assert any(any(truncated) for _, truncated, _ in ends[0]) == (0 < limit <= 8)


def test_a_bad_time_limit_is_named():
    with pytest.raises(ValueError, match="max_episode_steps"):
        make_vec(2, max_episode_steps=0)


@pytest.mark.parametrize("build", [make, partial(make_vec, 3)])
@pytest.mark.parametrize("ask_first", [False, True])
def test_the_seed_that_gymnasium_reports_gives_an_unseeded_run_again(build, ask_first):
    def run(**seed):
        seen = []
        for arguments in (seed, {}):
            seen.append(env.reset(**arguments)[0])
            seen += [env.step(last_legal(env.action_masks()))[0] for _ in range(6)]
        return seen

    env = build(opponents="greedy")
    env.set_opponents("random")
    early = ask_first and env.np_random_seed
    first = run()
    assert np.array_equal(run(seed=early or env.np_random_seed), first)
    assert env.np_random_seed != build().np_random_seed


def test_a_generator_that_is_put_in_decides_the_games():
    def first_sight(seed):
        env = make(initial_flips=5)
        env.np_random = np.random.default_rng(seed)
        return env.reset()[0].tolist()

    assert first_sight(1) == first_sight(1) != first_sight(2)


@pytest.mark.parametrize("opponents", ["greedy", "ppo"])
def test_a_list_of_seeds_gives_each_table_the_games_of_its_seed(opponents):
    settings = {"opponents": opponents, "num_rounds": 1, "max_turns": 3}
    ours = gymnasium.make_vec("golf_agents:Golf-v0", 3, **settings)
    theirs = gymnasium.make_vec("golf_agents:Golf-v0", 3, "sync", **settings)
    usual = ours.reset(seed=1)[0]
    for seeds in ([1, 2, 1], [None, 7, None]):
        steps = [env.reset(seed=seeds) for env in (ours, theirs)]
        for _ in range(25):
            assert np.array_equal(steps[0][0], steps[1][0])
            actions = steps[0][-1]["action_mask"].argmax(axis=1)
            steps = [env.step(actions) for env in (ours, theirs)]
    assert np.array_equal(ours.reset(seed=1)[0], usual)
    with pytest.raises(ValueError, match="seed must have 3 entries, not 2"):
        ours.reset(seed=[1, 2])


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_a_deck_cannot_be_stacked_and_the_game_goes_on(make):
    env = make("Golf-v0")
    env.reset(seed=0, options={})
    before = env.unwrapped.view()
    with pytest.raises(ValueError, match=r"no reset options.*deals.*golf_v0\.env"):
        env.reset(seed=1, options={"deals": ["A 2 3 4 5 6 7 8 9 10 J Q K " * 4]})
    assert env.unwrapped.view() == before and env.np_random_seed == 0
