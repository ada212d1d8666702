"""`GolfVecEnv`, and `Golf-v0` under Stable-Baselines3."""

import pickle

import gymnasium
import numpy as np
import pytest
import torch
from moviepy import VideoFileClip
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize, VecVideoRecorder

from golf_agents import AgentError, from_policy
from golf_env import IllegalAction, Phase, golf_v0
from golf_train.sb3 import GolfVecEnv

DRAW, DISCARD = 0, 2


def first_legal(env):
    return get_action_masks(env).argmax(axis=1)


def margin(totals, seat):
    return (np.mean(np.delete(totals, seat)) - totals[seat]) / 10


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("arguments", [{}, {"num_players": 4, "render_mode": "ansi"}])
def test_sb3_finds_nothing_to_warn_of(arguments):
    env = gymnasium.make("golf_agents:Golf-v0", on_illegal="substitute", **arguments)
    check_env(env, skip_render_check=False)


@pytest.mark.parametrize("batched", [True, False])
def test_the_rewards_in_the_rollout_buffer_add_up_to_the_score_card(batched):
    arguments = {"num_players": 3, "num_rounds": 2, "seat": 1, "record": True}
    if batched:
        env = GolfVecEnv(1, **arguments)
    else:
        env = make_vec_env(lambda: gymnasium.make("golf_agents:Golf-v0", **arguments))
    model = MaskablePPO("MlpPolicy", env, n_steps=192, n_epochs=1, seed=0)
    with torch.no_grad():  # It only draws and discards, so others end all the rounds.
        model.policy.action_net.bias[[DRAW, DISCARD]] = 50
    model.learn(1)

    buffer = model.rollout_buffer
    games = np.split(buffer.rewards.ravel(), buffer.episode_starts.ravel().nonzero()[0][1:])
    records = env.take_records() if batched else env.env_method("take_records")[0]
    assert len(records) >= 3
    expected = [margin(record.totals, 1) for record in records]
    assert [game.sum() for game in games[: len(records)]] == pytest.approx(expected, abs=1e-5)


def test_a_finished_table_resets_at_once_and_keeps_its_last_observation_in_the_info():
    env = GolfVecEnv(1, seed=0, num_rounds=1, seat=0, record=True)
    env.reset()
    done = [False]
    while not done[0]:
        observations, _, done, (info,) = env.step(first_legal(env))
        assert ("terminal_observation" in info) == done[0]
        assert info["TimeLimit.truncated"] is False
    final = golf_v0.replay(env.take_records()[0]).observe("player_0")["observation"]
    np.testing.assert_array_equal(info["terminal_observation"], final)
    assert env.view(0).phase == Phase.OPENING
    np.testing.assert_array_equal(observations[0], golf_v0.observe(env.view(0)))


def test_sb3s_wrappers_work_and_find_the_masks():
    env = VecNormalize(VecMonitor(GolfVecEnv(8, seed=0, num_rounds=1)))
    assert is_masking_supported(env)
    env.reset()
    ends = [info for _ in range(50) for info in env.step(first_legal(env))[3] if "episode" in info]
    assert len(ends) >= 8
    for info in ends:
        assert info["episode"]["r"] == pytest.approx(margin(info["totals"], info["seat"]), abs=1e-5)


def decks(env):
    env.reset()
    for _ in range(50):
        env.step(first_legal(env))
    return [record.rounds[0].deck for record in env.take_records()]


def test_a_seed_decides_the_deals_and_no_two_tables_or_seeds_share_one():
    first, again, other = (GolfVecEnv(8, seed, num_rounds=1, record=True) for seed in (0, 7, 1))
    again.seed(0)
    dealt = decks(first)
    assert decks(again) == dealt
    dealt += decks(other)
    assert len(set(dealt)) == len(dealt) >= 16


def test_a_pickled_copy_plays_on_alike():
    env = GolfVecEnv(4, seed=0, opponents="random")
    env.reset()
    twin = pickle.loads(pickle.dumps(env))
    for _ in range(20):
        np.testing.assert_array_equal(
            env.step(first_legal(env))[0], twin.step(first_legal(twin))[0]
        )


def test_what_would_silently_miss_the_tables_is_refused():
    env = GolfVecEnv(2, seed=0)
    with pytest.raises(AttributeError, match="call set_opponents"):
        env.set_attr("opponents", "random")
    with pytest.raises(ValueError, match="applies to all tables"):
        env.env_method("set_opponents", "random", indices=0)
    with pytest.raises(AttributeError, match="no method 'shuffle'"):
        env.env_method("shuffle")


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="num_envs must be from 1"):
        GolfVecEnv(0)
    with pytest.raises(ValueError, match="3 at a table of 4, not 2"):
        GolfVecEnv(2, num_players=4, opponents=["greedy", "random"])
    env = GolfVecEnv(2, seed=0)
    env.reset()
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        env.step(np.array([3]))
    with pytest.raises(IllegalAction, match="table 1"):
        env.step(np.array([3, DRAW]))


def test_an_opponent_that_plays_illegally_is_named_even_where_the_learner_may():
    rival = from_policy(lambda seen, masks: masks.argmin(axis=1), name="rival", single_round=False)
    env = GolfVecEnv(16, seed=0, opponents=rival, on_illegal="substitute")
    with pytest.raises(AgentError, match="the agent rival played illegally"):
        env.reset()


def test_vec_video_recorder_films_every_table(tmp_path):
    tables = GolfVecEnv(2, 0, render_mode="rgb_array")
    env = VecVideoRecorder(VecMonitor(tables), str(tmp_path), lambda step: step == 0, 2)
    env.reset()
    pictures = env.get_images()
    assert np.array_equal(env.render(), np.concatenate(pictures))
    assert not np.array_equal(*pictures)
    for _ in range(2):
        env.step(first_legal(env))
    env.close()
    (video,) = tmp_path.glob("*.mp4")
    with VideoFileClip(video) as clip:
        assert (clip.h, clip.n_frames, clip.fps) == (2 * len(pictures[0]), 3, 2)


def test_text_is_returned_or_printed_for_each_table(capsys):
    text, human = (GolfVecEnv(2, 0, render_mode=mode) for mode in ("ansi", "human"))
    text.reset(), human.reset()
    assert capsys.readouterr().out == "".join(f"{one}\n\n" for one in text.env_method("render"))


@pytest.mark.parametrize("options", [{"deals": ["A 2"]}, [{}, {"deals": ["A 2"]}]])
def test_reset_options_are_refused(options):
    env = GolfVecEnv(2, 0)
    with pytest.raises(ValueError, match=r"no reset options.*deals.*golf_v0\.env"):
        env.set_options(options)
    env.set_options([{}, {}])
    np.testing.assert_array_equal(env.reset(), GolfVecEnv(2, 0).reset())


def test_more_tables_than_the_limit_are_refused():
    with pytest.raises(ValueError, match="num_envs must be from 1 to 16,777,216"):
        GolfVecEnv(2**24 + 1)


def test_remove_luck_pays_as_the_vector_form_does():
    env = GolfVecEnv(4, 0, remove_luck=True)
    vector = gymnasium.make_vec("golf_agents:Golf-v0", 4, remove_luck=True)
    env.reset(), vector.reset(seed=0)
    for _ in range(10):
        actions = env.action_masks().argmax(axis=1)
        rewards = env.step(actions)[1]
        assert np.array_equal(rewards, vector.step(actions)[1].astype(np.float32))
    assert rewards.all()
