"""An SB3 agent plays as its model does, or is refused."""

import numpy as np
import pytest
import torch
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

from golf_agents import from_sb3, load
from golf_env import golf_v0
from golf_train.sb3 import GolfVecEnv

ROLLOUT = {"n_steps": 8, "batch_size": 32}
REPLAY = {"buffer_size": 64, "learning_starts": 8}
SIZES = {
    **{A2C: {}, DQN: REPLAY, QRDQN: REPLAY, TRPO: ROLLOUT | {"n_critic_updates": 1}},
    **dict.fromkeys((PPO, MaskablePPO), ROLLOUT | {"n_epochs": 1}),
}


class Extractor(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 16)
        self.layer = torch.nn.Linear(space.shape[0], 16)

    def forward(self, observations):
        self.last = self.layer(observations)  # A tensor in a graph, which torch will not copy.
        return self.last


def tables(**rules):
    return GolfVecEnv(4, seed=0, on_illegal="substitute", **rules)


def trained(env, algorithm=PPO, shared=True):
    policy = {"net_arch": [16], "features_extractor_class": Extractor}
    if not shared and algorithm not in (DQN, QRDQN):
        policy["share_features_extractor"] = False
    model = algorithm("MlpPolicy", env, policy_kwargs=policy, seed=0, **SIZES[algorithm]).learn(32)
    if not shared and algorithm in (DQN, QRDQN):  # Their second extractor is the target's.
        for name, weights in model.policy.named_parameters():
            if "target" in name:
                weights.data.neg_()
    return model


@pytest.fixture(scope="module")
def batch():
    batch, player = golf_v0.BatchEnv(1000, seed=1), load("random", seed=0)
    batch.reset()
    for _ in range(150):
        batch.step(player.act_batch(batch))
    return batch


def best_legal(model, observations, masks):
    """Ask the model by other ways than the agent's, and hold those to `predict`."""
    tensor, policy = torch.as_tensor(observations), model.policy
    predicted, _ = model.predict(observations, deterministic=True)
    with torch.no_grad():
        if isinstance(model, DQN):
            ratings = model.q_net(tensor)
        elif isinstance(model, QRDQN):
            ratings = model.quantile_net(tensor).mean(dim=1)
        else:
            each = [torch.full((len(tensor),), action) for action in range(masks.shape[1])]
            ratings = torch.stack([policy.evaluate_actions(tensor, a)[1] for a in each], dim=1)
    np.testing.assert_array_equal(ratings.argmax(dim=1), predicted)
    return np.where(masks, ratings, -np.inf).argmax(axis=1)


@pytest.mark.parametrize(
    ("shared", "normalised"), [(True, False), (False, True)], ids=["shared", "separate, normalised"]
)
@pytest.mark.parametrize("algorithm", SIZES)
def test_the_agent_takes_the_models_best_legal_action(
    algorithm, shared, normalised, batch, tmp_path
):
    env = VecMonitor(VecNormalize(tables(), clip_obs=5)) if normalised else tables()
    model, spec = trained(env, algorithm, shared), f"sb3:{tmp_path / 'model.zip'}"
    model.save(tmp_path / "model.zip")
    observations, masks = batch.decisions().observe(), batch.decisions().action_masks()
    if normalised:
        observations = env.normalize_obs(observations)
        env.save(tmp_path / "stats.pkl")
        spec += f":vec_normalize={tmp_path / 'stats.pkl'}"
    best, live = best_legal(model, observations, masks), from_sb3(model)
    model.learn(32)  # Neither the weights nor the statistics of the agent move with it.
    np.testing.assert_array_equal(live.act_batch(batch), best)
    np.testing.assert_array_equal(load(spec).act_batch(batch), best)


def test_ars_plays_what_it_predicts(batch, tmp_path):
    model = ARS("MlpPolicy", tables(), zero_policy=False, seed=0)
    model.save(tmp_path / "model")
    predicted, _ = model.predict(batch.decisions().observe(), deterministic=True)
    legal = batch.decisions().action_masks()[np.arange(1000), predicted]
    assert legal.sum() > 50
    for agent in (from_sb3(model), load(f"sb3:{tmp_path / 'model'}")):
        np.testing.assert_array_equal(agent.act_batch(batch)[legal], predicted[legal])


@pytest.fixture
def normalised(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = trained(VecNormalize(tables(num_rounds=1)))
    model.save("model.zip")
    model.env.save("Stats.pkl")
    return model


def test_statistics_are_taken_in_every_form_and_single_rounds_are_still_seen(normalised, batch):
    expected = from_sb3(normalised, single_round=True).act_batch(batch)
    assert (from_sb3(normalised, single_round=False).act_batch(batch) != expected).any()
    by_keyword = load("sb3:model.zip", vec_normalize="Stats.pkl")
    for agent in (
        from_sb3(normalised),
        by_keyword,
        load("sb3:model.zip", vec_normalize=normalised.env),
        from_sb3(PPO.load("model.zip"), vec_normalize="Stats.pkl"),
        from_sb3(PPO.load("model.zip", VecNormalize.load("Stats.pkl", tables()))),
    ):
        np.testing.assert_array_equal(agent.act_batch(batch), expected)
    assert by_keyword.name == "sb3:model.zip:vec_normalize=Stats.pkl"
    assert by_keyword.sha256 != load("sb3:model.zip:ignore_wrappers=true").sha256


def test_missing_statistics_are_refused(normalised):
    for make in (lambda: load("sb3:model.zip"), lambda: from_sb3(PPO.load("model.zip"))):
        with pytest.raises(ValueError, match=r"a wrapper had changed.*vec_normalize=FILE"):
            make()
    fresh = VecNormalize(tables())
    with pytest.raises(ValueError, match="a new one that has seen 0"):
        from_sb3(PPO.load("model.zip", fresh))
    fresh.reset()
    with pytest.raises(ValueError, match="a new one that has seen 4"):
        load("sb3:model.zip", vec_normalize=fresh)


def test_a_normalised_model_that_is_reloaded_with_a_plain_environment_is_refused(normalised, batch):
    reloaded = PPO.load("model.zip", tables())
    reloaded.save("again.zip")
    for make in (lambda: from_sb3(reloaded), lambda: load("sb3:again.zip")):
        with pytest.raises(ValueError, match=r"trained under VecNormalize.*vec_normalize=FILE"):
            make()
    np.testing.assert_array_equal(
        from_sb3(reloaded, vec_normalize="Stats.pkl").act_batch(batch),
        from_sb3(normalised).act_batch(batch),
    )


@pytest.mark.parametrize("algorithm", [MaskablePPO, A2C])
def test_a_plain_model_plays_the_same_when_it_has_been_given_a_new_environment(
    algorithm, batch, tmp_path
):
    model = trained(tables(num_rounds=1), algorithm)
    model.save(path := tmp_path / "model.zip")
    expected = from_sb3(model).act_batch(batch)
    model.set_env(tables())
    model.save(tmp_path / "again.zip")
    for agent in (
        from_sb3(model),
        load(f"sb3:{tmp_path / 'again.zip'}"),
        from_sb3(algorithm.load(path, tables())),
        from_sb3(algorithm.load(path, VecNormalize(tables()))),
    ):
        np.testing.assert_array_equal(agent.act_batch(batch), expected)


def test_a_normalised_model_is_refused_though_the_user_says_that_it_is_not(normalised):
    for model in (normalised, PPO.load("model.zip"), PPO.load("model.zip", tables())):
        with pytest.raises(ValueError, match="vec_normalize=FILE"):
            from_sb3(model, vec_normalize=False)
    with pytest.raises(ValueError, match="vec_normalize=FILE"):
        load("sb3:model.zip:vec_normalize=false")


def test_a_reloaded_q_network_shows_nothing_and_so_the_user_is_asked(batch):
    model = trained(tables(), DQN)
    expected = from_sb3(model).act_batch(batch)
    model.set_env(tables())
    with pytest.raises(ValueError, match=r"does not show whether.*vec_normalize=False"):
        from_sb3(model)
    np.testing.assert_array_equal(from_sb3(model, vec_normalize=False).act_batch(batch), expected)


def test_wrong_statistics_are_refused(normalised):
    VecNormalize(tables(num_players=3)).save("other.pkl")
    for option, message in [
        ("other.pkl", "those of the same run"),
        ("gone.pkl", "cannot read the VecNormalize statistics"),
        ("model.zip", "cannot read the VecNormalize statistics"),
        ("true", "must be a VecNormalize"),
    ]:
        with pytest.raises(ValueError, match=message):
            load(f"sb3:model.zip:vec_normalize={option}")
    plain, moved = trained(tables()), trained(tables())
    moved.set_env(tables())
    for model in (plain, moved):
        with pytest.raises(ValueError, match="without VecNormalize; leave out vec_normalize"):
            from_sb3(model, vec_normalize="Stats.pkl")


def test_normalised_rewards_change_nothing(batch, tmp_path):
    model = trained(VecNormalize(tables(), norm_obs=False))
    model.save(tmp_path / "model")
    best = best_legal(model, batch.decisions().observe(), batch.decisions().action_masks())
    reloaded = PPO.load(tmp_path / "model", VecNormalize(tables(), norm_obs=False))
    for agent in (from_sb3(model), load(f"sb3:{tmp_path / 'model'}"), from_sb3(reloaded)):
        np.testing.assert_array_equal(agent.act_batch(batch), best)


def test_a_policy_samples_and_a_q_network_refuses_to(batch, tmp_path):
    model = trained(tables())
    model.policy.action_net.weight.data.zero_()
    model.policy.action_net.bias.data[:2] = torch.tensor([0.8, 0.2]).log()
    model.save(tmp_path / "model")
    drawing = batch.decisions().action_masks()[:, 0]
    actions = load(f"sb3:{tmp_path / 'model'}:sample=true", seed=0).act_batch(batch)
    assert actions[drawing].mean() == pytest.approx(0.2, abs=0.06)
    with pytest.raises(ValueError, match="no probabilities to sample from"):
        load(from_sb3(trained(tables(), DQN)), sample=True)


@pytest.mark.parametrize("algorithm", [DQN, QRDQN, PPO, MaskablePPO])
def test_a_diverged_model_picks_no_action(algorithm, batch):
    model = trained(tables(), algorithm)
    next(model.policy.parameters()).data.fill_(np.nan)
    with pytest.raises(ValueError, match=r"(?i)nan"):
        from_sb3(model).act_batch(batch)
