"""`SelfPlay`, with unmodified Stable-Baselines3."""

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

from golf_agents import from_sb3, load
from golf_env import golf_v0
from golf_train.sb3 import GolfVecEnv, SelfPlay

SHORT = {"num_rounds": 1, "max_turns": 2}
TINY = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}}
FORMS = [
    pytest.param(lambda: gymnasium.make("golf_agents:Golf-v0", **SHORT), id="single"),
    pytest.param(lambda: make_vec_env("golf_agents:Golf-v0", 2, env_kwargs=SHORT), id="dummy"),
    pytest.param(lambda: GolfVecEnv(2, num_players=3, **SHORT), id="batched"),
    pytest.param(lambda: VecNormalize(GolfVecEnv(2, **SHORT)), id="normalised"),
    pytest.param(
        lambda: make_vec_env("golf_agents:Golf-v0", 2, env_kwargs=SHORT, vec_env_cls=SubprocVecEnv),
        id="subprocesses",
        marks=pytest.mark.slow,
    ),
]


class Met(BaseCallback):
    """Lists the opponents of each step."""

    def __init__(self):
        super().__init__()
        self.steps = []

    def _on_step(self):
        tables = zip(
            self.training_env.get_attr("opponent_names"), self.locals["infos"], strict=True
        )
        self.steps.append({names[index] for names, info in tables for index in info["opponents"]})
        return True


@pytest.mark.parametrize("make", FORMS)
def test_the_opponents_are_the_latest_copies(make):
    model, met = MaskablePPO("MlpPolicy", make(), seed=0, **TINY), Met()
    rollout = 32 * model.n_envs
    model.learn(5 * rollout, [SelfPlay(keep=2, every=1), met])
    assert set().union(*met.steps[-24:]) <= {f"self at step {n * rollout}" for n in (3, 4)}
    assert len(set().union(*met.steps)) > 3
    model.env.close()


def test_a_copy_stays_as_it_was():
    model = MaskablePPO("MlpPolicy", GolfVecEnv(2, **SHORT), seed=0, **TINY)
    first = model.policy.action_net.weight.detach().numpy().copy()
    model.learn(128, callback := SelfPlay(every=1))
    old, new = (copy.model.policy.action_net.weight.detach().numpy() for copy in callback.copies)
    assert np.array_equal(old, first) and not np.array_equal(new, first)


def test_short_rollouts_make_a_copy_only_now_and_then():
    env = GolfVecEnv(1, on_illegal="substitute", **SHORT)
    model = DQN("MlpPolicy", env, buffer_size=64, policy_kwargs={"net_arch": [8]}, seed=0)
    model.learn(100, callback := SelfPlay(keep=9, every=40))
    assert [copy.name for copy in callback.copies] == [f"self at step {n}" for n in (0, 40, 80)]


def test_an_environment_without_opponents_is_refused():
    with pytest.raises(ValueError, match="SelfPlay needs Golf-v0 or a GolfVecEnv"):
        PPO("MlpPolicy", "CartPole-v1", **TINY).learn(1, SelfPlay())
    with pytest.raises(ValueError, match="keep must be"):
        SelfPlay(keep=0)


def test_a_wrapper_that_the_copies_would_lack_is_refused():
    env = gymnasium.wrappers.NormalizeObservation(gymnasium.make("golf_agents:Golf-v0"))
    with pytest.raises(ValueError, match="use only VecNormalize and VecFrameStack"):
        MaskablePPO("MlpPolicy", env, **TINY).learn(1, SelfPlay())


class Repairing(gymnasium.ActionWrapper):
    """Plays the first legal action in place of an illegal one."""

    def action(self, action):
        legal = self.unwrapped.action_masks()
        return action if legal[action] else legal.argmax()


def test_a_wrapper_that_the_copies_do_not_need_can_be_ignored():
    model = PPO("MlpPolicy", Repairing(gymnasium.make("golf_agents:Golf-v0", **SHORT)), **TINY)
    with pytest.raises(ValueError, match=r"SelfPlay\(ignore_wrappers=True\)"):
        model.learn(1, SelfPlay())
    model.learn(32, [SelfPlay(ignore_wrappers=True), met := Met()])
    assert met.steps[-1] == {"self at step 0"}


def test_a_callback_that_served_another_model_seats_only_copies_of_this_one():
    def weights(seed, callback):
        model = MaskablePPO("MlpPolicy", GolfVecEnv(2, **SHORT), seed=seed, **TINY)
        return model.learn(128, callback).policy.parameters_to_vector()

    weights(0, used := SelfPlay(every=1))
    np.testing.assert_array_equal(weights(1, used), weights(1, SelfPlay(every=1)))


@pytest.mark.parametrize("make", FORMS)
def test_an_environment_that_served_another_model_keeps_none_of_its_copies(make):
    env, met = make(), Met()
    MaskablePPO("MlpPolicy", env, **TINY).learn(192, SelfPlay(keep=1, every=1))
    MaskablePPO("MlpPolicy", env, **TINY).learn(1, [SelfPlay(), met])
    assert set().union(*met.steps) == {"self at step 0"}
    env.close()


def test_the_same_model_keeps_its_copies_when_it_learns_again():
    model = MaskablePPO("MlpPolicy", GolfVecEnv(2, **SHORT), **TINY)
    model.learn(64, callback := SelfPlay()).learn(64, callback, reset_num_timesteps=False)
    assert [copy.name for copy in callback.copies] == ["self at step 0", "self at step 64"]


def test_a_model_that_goes_on_under_other_rules_is_saved_with_those(tmp_path):
    first = GolfVecEnv(2, **SHORT)
    model = MaskablePPO("MlpPolicy", first, **TINY).learn(1)
    model.set_env(GolfVecEnv(2, final_turn=True, **SHORT))
    model.learn(1, SelfPlay()).save(tmp_path / "model")
    assert load(f"sb3:{tmp_path / 'model'}").rules.final_turn
    assert not from_sb3(MaskablePPO("MlpPolicy", first, **TINY)).rules.final_turn


def test_a_seeded_model_that_explores_by_its_action_space_repeats_itself():
    def actions():
        env = GolfVecEnv(1, on_illegal="substitute", **SHORT)
        model = DQN("MlpPolicy", env, buffer_size=64, policy_kwargs={"net_arch": [8]}, seed=0)
        return model.learn(40, SelfPlay()).replay_buffer.actions

    np.testing.assert_array_equal(actions(), actions())


def test_a_model_whose_memory_took_in_the_steps_of_others_is_refused():
    env, parallel = gymnasium.make("golf_agents:Golf-v0"), golf_v0.parallel_env()
    assert from_sb3(RecurrentPPO("MlpLstmPolicy", env)).remembers
    env.unwrapped.action_space = parallel.action_space("player_0")
    with pytest.raises(ValueError, match="in parallel_env that also took in the other players"):
        from_sb3(RecurrentPPO("MlpLstmPolicy", env))
