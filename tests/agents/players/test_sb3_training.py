"""An SB3 model plays with the rules and the observations that it trained on, or not at all."""

import pickle
import pickletools

import gymnasium
import numpy as np
import pytest
import torch
from command_line import golf
from gymnasium.wrappers import NormalizeObservation, TransformAction, TransformObservation
from pettingzoo.utils import BaseWrapper
from stable_baselines3 import A2C
from stable_baselines3.common.vec_env import VecEnvWrapper, VecFrameStack, VecNormalize

from golf_agents import evaluate, from_sb3, load
from golf_env import Rules, golf_v0
from golf_train.sb3 import GolfVecEnv

LAYOUT = golf_v0.observation_layout()
QUICK = {"games": 2, "luck": False, "num_rounds": 1}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def decisions():
    batch, player = golf_v0.BatchEnv(200, seed=1), load("greedy")
    batch.reset()
    for _ in range(150):
        batch.step(player.act_batch(batch))
    return batch.decisions()


def tables(**rules):
    return GolfVecEnv(4, seed=0, on_illegal="substitute", **rules)


def one_seat(**rules):
    return gymnasium.make("Golf-v0", on_illegal="substitute", **rules)


def trained(env, policy="MlpPolicy"):
    """Train a model a little, and save it as model.zip."""
    model = A2C(policy, env, policy_kwargs={"net_arch": []}, seed=0).learn(10)
    model.save("model.zip")
    return model


def unmarked(env):
    """Give an environment spaces that record nothing."""
    for space in (env.observation_space, env.action_space):
        vars(space).pop("golf", None)
    return env


def rules_of(*agents, **changes):
    return evaluate([*agents, "greedy"][:2], **QUICK, **changes).setup.rules


def chances(model, observations, masks):
    with torch.no_grad():
        distribution = model.policy.get_distribution(model.policy.obs_to_tensor(observations)[0])
    legal = distribution.distribution.probs.numpy() * masks
    return legal / legal.sum(axis=1, keepdims=True)


def test_every_space_records_the_rules_and_unpickles_without_this_package():
    given = {"final_turn": True, "card_values": {"3": -5}, "reward": "win"}
    aec, vector = golf_v0.env(**given), gymnasium.make_vec("Golf-v0", 2, **given)
    seen = aec.observation_space("player_1")
    spaces = [seen, seen["observation"], aec.action_space("player_1")]
    spaces += [vector.single_observation_space, vector.single_action_space]
    for env in (one_seat(**given), vector, tables(**given)):
        spaces += [env.observation_space, env.action_space]
    for space in spaces:
        pickled = pickle.dumps(space)
        texts = [text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str)]
        assert not [text for text in texts if text.startswith("golf_")]
        mark = pickle.loads(pickled).golf
        assert Rules(**mark["rules"]) == aec.rules and mark["settings"]["reward"] == "win"


@pytest.mark.parametrize("wrap", [lambda env: env, lambda env: VecFrameStack(env, 2)])
def test_a_file_brings_its_house_rules_and_its_turn_cap(wrap):
    house = {"final_turn": True, "card_values": {"K": 7}, "max_turns": 3}
    trained(wrap(tables(**house)))
    assert rules_of("sb3:model.zip") == Rules(num_rounds=1, **house)
    assert rules_of(from_sb3(A2C.load("model.zip"))) == Rules(num_rounds=1, **house)
    assert not rules_of("sb3:model.zip", final_turn=False).final_turn


def test_models_of_different_rules_meet_only_under_rules_that_the_user_gives():
    agents = [from_sb3(trained(tables(final_turn=each))) for each in (False, True)]
    with pytest.raises(ValueError, match=r"other rules than the other.*rules\.final_turn=true"):
        rules_of(*agents)
    assert rules_of(*agents, final_turn=True).final_turn


def test_a_live_model_has_the_rules_of_its_latest_training():
    model = trained(tables(num_rounds=1))
    model.set_env(tables(final_turn=True))
    assert not rules_of(from_sb3(model)).final_turn
    assert rules_of(from_sb3(model.learn(10))).final_turn


def test_a_file_that_went_on_to_whole_games_sees_the_totals(decisions):
    model = trained(tables(num_rounds=1))
    model.set_env(tables())
    model.learn(400).save("model.zip")
    expected = chances(model, decisions.observe(), decisions.action_masks())
    np.testing.assert_allclose(load("sb3:model.zip").probabilities(decisions), expected, atol=1e-5)


def test_a_file_that_records_no_rules_plays_once_the_user_has_given_them(capfd):
    trained(unmarked(tables()))
    line = ["greedy", "--games", "2", "--no-luck"]
    assert "model.zip:house_rules=false" in golf(capfd, "eval", "sb3:model.zip", *line).error
    assert golf(capfd, "eval", "sb3:model.zip:house_rules=false", *line).code == 0
    assert rules_of("sb3:model.zip", final_turn=True).final_turn
    assert evaluate(["sb3:model.zip", "greedy"], 2, rules=Rules(num_rounds=1)).games == 2


def test_a_reloaded_model_tells_single_rounds_by_its_spaces_or_is_asked(decisions):
    expected = from_sb3(trained(tables(num_rounds=1))).probabilities(decisions)
    agent = from_sb3(A2C.load("model.zip", tables()))
    np.testing.assert_array_equal(agent.probabilities(decisions), expected)

    trained(unmarked(tables(num_rounds=1)))
    reloaded = A2C.load("model.zip", tables())
    with pytest.raises(ValueError, match="whether it trained on single rounds"):
        from_sb3(reloaded).probabilities(decisions)
    agent = from_sb3(reloaded, single_round=True)
    np.testing.assert_array_equal(agent.probabilities(decisions), expected)


def scaled(block, factor):
    def wrap(env):
        factors = np.ones(env.observation_space.shape, np.float32)
        factors[LAYOUT[block].start :] = factor
        return TransformObservation(env, lambda seen: seen * factors, env.observation_space)

    return wrap


@pytest.mark.parametrize("mark", [lambda env: env, unmarked], ids=["marked", "unmarked"])
@pytest.mark.parametrize(
    "wrap", [scaled("slot_value", 0), scaled("expected_score", 10), NormalizeObservation]
)
def test_a_model_that_trained_under_an_observation_wrapper_is_refused(wrap, mark):
    model = trained(wrap(mark(one_seat())))
    for make in (lambda: "sb3:model.zip", lambda: from_sb3(model)):
        with pytest.raises(
            ValueError, match=r"a wrapper had changed.*from_policy.*ignore_wrappers"
        ):
            rules_of(make(), max_turns=5)
    assert rules_of("sb3:model.zip:ignore_wrappers=true", max_turns=5).max_turns == 5


def test_a_model_that_is_reloaded_under_its_observation_wrapper_is_still_refused():
    trained(NormalizeObservation(one_seat()))
    with pytest.raises(ValueError, match=r"does not show whether.*Load it without env"):
        from_sb3(A2C.load("model.zip", NormalizeObservation(one_seat())))


def test_a_wrapper_beneath_vec_normalize_is_refused_too():
    inner = trained(scaled("expected_score", 10)(one_seat())).env
    model = trained(VecNormalize(inner))
    for make in (lambda: from_sb3(model), lambda: load("sb3:model.zip", vec_normalize=model.env)):
        with pytest.raises(ValueError, match="do not fit their own cards"):
            make()


def test_an_action_wrapper_is_refused():
    env = one_seat()
    model = trained(TransformAction(env, lambda action: 8 - action, env.action_space))
    with pytest.raises(ValueError, match=r"ActionWrapper.*ignore_wrappers=True"):
        from_sb3(model)
    assert from_sb3(model, ignore_wrappers=True).rules == Rules()


class TurnByTurn(BaseWrapper, gymnasium.Env):
    """The AEC environment for one learner that plays every seat, as in PettingZoo's guide."""

    def __init__(self, env, key=None):
        super().__init__(env)
        whole = env.observation_space("player_0")
        self.observation_space, self.key = whole[key] if key else whole, key
        self.action_space = env.action_space("player_0")

    def reset(self, seed=None, options=None):
        self.env.reset(seed, options)
        return self.shown(), {}

    def step(self, action):
        self.env.step(action)
        return self.shown(), *self.env.last()[1:]

    def shown(self):
        seen = self.env.observe(self.env.agent_selection)
        return seen[self.key] if self.key else seen


class Bare(VecEnvWrapper):
    """Like SuperSuit's vector environments, it cannot be asked about its tables."""

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        return self.venv.step_wait()

    def has_attr(self, name):
        raise AttributeError("has_attr")


def aec(**rules):
    return golf_v0.env(on_illegal="substitute", **rules)


@pytest.mark.parametrize(
    "make",
    [
        lambda **rules: TurnByTurn(aec(**rules), "observation"),
        lambda **rules: Bare(tables(**rules)),
    ],
    ids=["AEC", "SuperSuit"],
)
def test_a_model_on_another_librarys_wrapper_plays(make, decisions):
    model = trained(make(max_turns=50))
    expected = chances(model, decisions.observe(), decisions.action_masks())
    for agent in (from_sb3(model), load("sb3:model.zip")):
        np.testing.assert_allclose(agent.probabilities(decisions), expected, atol=1e-5)
        assert rules_of(agent).max_turns == 50


@pytest.mark.parametrize("normalised", [False, True])
def test_a_multi_input_policy_on_the_aec_environments_dict_plays(normalised, decisions):
    model, masks = trained(TurnByTurn(aec()), "MultiInputPolicy"), decisions.action_masks()
    seen, options = {"observation": decisions.observe(), "action_mask": masks.astype(np.int8)}, {}
    if normalised:
        model = trained(VecNormalize(model.env), "MultiInputPolicy")
        seen, options = model.env.normalize_obs(seen), {"vec_normalize": model.env}
    expected = chances(model, seen, masks)
    values = model.policy.predict_values(model.policy.obs_to_tensor(seen)[0]).detach()[:, 0]
    for agent in (from_sb3(model), load("sb3:model.zip", **options)):
        np.testing.assert_allclose(agent.probabilities(decisions), expected, atol=1e-5)
        np.testing.assert_allclose(agent.values(decisions), values, atol=1e-4)
        assert rules_of(agent).num_players == 2


def test_a_dict_with_other_keys_is_refused():
    env = one_seat()
    space = gymnasium.spaces.Dict(obs=env.observation_space)
    model = trained(
        TransformObservation(env, lambda seen: {"obs": seen}, space), "MultiInputPolicy"
    )
    with pytest.raises(ValueError, match="wrap it with from_policy"):
        rules_of(from_sb3(model, ignore_wrappers=True))
