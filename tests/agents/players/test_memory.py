"""An agent with memory has its own for each seat of each game."""

import pickle
import random
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from golf_agents import Agent, AgentError, Pool, evaluate, from_policy, from_sb3, load, tournament
from golf_agents.models.sb3_inputs import stacked_frames
from golf_agents.play import Exhibition
from golf_env import Record, Rules, golf_v0
from golf_env.engine.tables import MEASURING_STREAM
from golf_train.sb3 import GolfVecEnv

SHORT = {"num_rounds": 2, "max_turns": 5}


class Diarist:
    """Keeps every view that it is shown, and leaves each diary where the test finds it."""

    remembers = True
    diaries: ClassVar = []

    def __init__(self):
        self.views = []

    def act(self, view):
        if not self.views:
            self.diaries.append(self.views)
        self.views.append(view)
        return view.legal_actions[len(self.views) % len(view.legal_actions)]


@pytest.fixture(autouse=True)
def diaries():
    Diarist.diaries.clear()
    return Diarist.diaries


def views_by_seat(record):
    env, views = golf_v0.replay(record, 0), [[] for _ in record.players]
    for action in record.actions:
        view = env.view(env.agent_selection)
        views[view.seat].append(view)
        env.step(action)
    return [tuple(seen) for seen in views]


def count_decisions(observations, masks, states):
    """Plays as `Diarist` does."""
    states = states + 1
    return [np.flatnonzero(m)[s[0] % m.sum()] for m, s in zip(masks, states, strict=True)], states


@pytest.mark.parametrize("rules", [{}, {"initial_flips": 0}, {"cards": 9, "flip_on_discard": True}])
def test_a_memory_holds_exactly_one_seats_decisions_of_one_game(rules, diaries, tmp_path):
    agent = Diarist()
    evaluate([agent, agent, "random"], 6, luck=False, record=tmp_path, **SHORT, **rules)
    expected = [
        views
        for record in map(Record.load, tmp_path.iterdir())
        for name, views in zip(record.players, views_by_seat(record), strict=True)
        if name == "Diarist"
    ]
    assert len(diaries) == 12
    assert sorted(map(repr, map(tuple, diaries))) == sorted(map(repr, expected))
    assert agent.views == []


@pytest.mark.parametrize("flips", [0, 2])
def test_an_opponent_starts_afresh_whenever_its_table_does(flips, diaries):
    opponents = Pool([Diarist(), "greedy"], [3, 1])
    env = GolfVecEnv(3, 0, opponents=opponents, record=True, initial_flips=flips, **SHORT)
    env.reset()
    for _ in range(80):
        env.step(env.action_masks().argmax(axis=1))
    games = {views for record in env.take_records() for views in views_by_seat(record)}
    assert (
        len(diaries) > 6 and sum(tuple(diary) not in games for diary in diaries) <= 3
    )  # under way


def test_a_state_array_plays_as_the_object_that_keeps_the_same_count():
    function = from_policy(count_decisions, state=np.zeros(1, int), single_round=False)
    results = [evaluate([a, "greedy"], 20, luck=False, **SHORT) for a in (function, Diarist())]
    np.testing.assert_array_equal(*(result.per_deal["score"] for result in results))
    ranking = tournament([function, Diarist()], 10, **SHORT)
    assert ranking.pairings[0].margin.value == 0


def test_a_function_for_single_rounds_starts_each_round_afresh():
    counts = []

    def noting(observations, masks, states):
        counts.append(int(states[0]))
        return masks.argmax(axis=1), states + 1

    agent = from_policy(noting, state=0, single_round=True)
    env = gymnasium.make("Golf-v0", opponents=agent, num_rounds=3, max_turns=2)
    env.reset(seed=0)
    while not env.step(env.action_masks().argmax())[2]:
        pass
    assert counts == [*range(6)] * 3


def test_a_subclass_of_agent_can_remember_too():
    class Counter(Agent):
        remembers, count = True, 0

        def choose(self, decisions):
            self.count += 1
            legal = decisions.view(0).legal_actions
            return np.array([legal[self.count % len(legal)]])

    match = evaluate([Counter(), Diarist()], 10, luck=False, **SHORT)
    assert not match.per_deal["margin"].any()


def test_copies_do_not_repeat_one_anothers_random_draws():
    draws = []

    class Gambler:
        remembers = True

        def __init__(self):
            self.parts = {"python": random.Random(0), "numpy": np.random.default_rng(0)}

        def act(self, view):
            draws.extend(generator.random() for generator in self.parts.values())
            return view.legal_actions[0]

    evaluate([Gambler(), "greedy"], 8, luck=False, **SHORT)
    assert len(set(draws)) == len(draws) > 100


def test_a_resumed_game_and_a_pickled_environment_go_on_with_the_memory():
    def finish(table):
        while not table.over:
            table.play(table.ask())
        return table.record.rounds[0].actions

    agents = {0: load(Diarist()), 1: load("greedy")}
    table = Exhibition.deal(Rules(num_rounds=1), agents, 3)
    for _ in range(9):
        table.play(table.ask())
    assert finish(Exhibition.resume(table.record, agents, 3)) == finish(table)

    env = gymnasium.make("Golf-v0", opponents=Diarist())
    env.reset(seed=0)
    for _ in range(5):
        env.step(env.action_masks().argmax())
    twin = pickle.loads(pickle.dumps(env))
    for _ in range(20):
        np.testing.assert_array_equal(*(e.step(e.action_masks().argmax())[0] for e in (env, twin)))


def test_a_position_from_earlier_in_the_game_is_refused(diaries):
    evaluate([Diarist(), "greedy"], 2, luck=False, **SHORT)
    views, agent = list(diaries[0]), load(Diarist())
    agent.act(views[-1])  # It may join a game that is under way.
    with pytest.raises(ValueError, match=r"comes before its last one.*agent\.seeded"):
        agent.act(views[0])
    agent.seeded(0).act(views[0])
    assert diaries[-2:] == [[views[-1]], [views[0]]]


@pytest.mark.parametrize("rules", [{}, {"initial_flips": 0}, {"endless": True}], ids=str)
@pytest.mark.parametrize("seeds", [(0, 1), (2, 2)], ids=["other cards", "the same cards"])
def test_one_agent_keeps_apart_the_games_of_two_environments(seeds, rules, diaries):
    agent, records = load(Diarist()), []
    envs = [golf_v0.env(num_rounds=1, max_turns=4, **rules) for _ in seeds]
    for _ in range(2):  # The same seed again is another game.
        for env, seed in zip(envs, seeds, strict=True):
            env.reset(seed=seed)
        while playing := [env for env in envs if not env.terminations["player_0"]]:
            for env in playing:
                env.step(agent.act(env.view(env.agent_selection)))
        records += [env.record() for env in envs]
    expected = [views for record in records for views in views_by_seat(record)]
    assert sorted(map(repr, map(tuple, diaries))) == sorted(map(repr, expected))


@pytest.mark.parametrize("flips", [0, 2])
def test_views_from_another_process_are_one_game_after_another(flips, diaries):
    agent, env, expected = load(Diarist()), golf_v0.env(initial_flips=flips, **SHORT), []
    for seed in range(2):
        env.reset(seed=seed)
        while not env.terminations["player_0"]:
            env.step(agent.act(pickle.loads(pickle.dumps(env.view(env.agent_selection)))))
        expected += views_by_seat(env.record())
    assert sorted(map(repr, map(tuple, diaries))) == sorted(map(repr, expected))


def test_a_games_key_is_its_own_and_does_not_depend_on_the_deal():
    def keys(seed):
        batch, found, games = golf_v0.BatchEnv(3, seed, num_rounds=1, max_turns=1), [], 0
        for _ in range(2):
            step, games = batch.reset(seed), games + 3
            for _ in range(20):
                step = batch.step(step.action_mask.argmax(axis=1))
                games += step.terminated.sum()
                found += batch.decisions().games.tolist()
        assert len(set(found)) == games > 12
        return found

    assert keys(0) == keys(1)


def test_a_view_shows_nothing_of_its_games_key():
    env, views = golf_v0.env(), []
    for _ in range(2):
        env.reset(seed=0)
        views.append(env.view("player_0"))
    assert vars(views[0]) == vars(views[1]) and len(set(map(pickle.dumps, views))) == 1


@pytest.mark.parametrize(
    "rules",
    [{"endless": True}, {"num_players": 4, "cards": 9, "flip_on_discard": True}, {"max_turns": 1}],
    ids=str,
)
def test_every_position_of_a_real_game_follows_the_last(rules):
    def at_random(observations, masks, states):
        return ((rng.random(masks.shape) + 1) * masks).argmax(axis=1), states

    rng, batch = np.random.default_rng(0), golf_v0.BatchEnv(20, 0, num_rounds=2, **rules)
    agent = from_policy(at_random, state=0, single_round=False)
    batch.reset()
    assert sum(batch.step(agent.act_batch(batch)).terminated.sum() for _ in range(600)) >= 20


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (lambda actions, states: actions, "must return actions and states"),
        (lambda actions, states: (actions, states[:, 0]), "must return states as it got them"),
        (lambda actions, states: (actions, states + 0.5), "not float64"),
    ],
)
def test_a_wrong_answer_is_named(answer, problem):
    agent = from_policy(
        lambda _, masks, states: answer(masks.argmax(1), states), state=[0, 0], single_round=False
    )
    with pytest.raises(AgentError, match=problem):
        evaluate([agent, "greedy"], 2, luck=False)


def recurrent(env):
    small = {"lstm_hidden_size": 8, "n_lstm_layers": 2, "net_arch": []}
    return RecurrentPPO("MlpLstmPolicy", env, n_steps=8, batch_size=8, policy_kwargs=small, seed=0)


def plain(env):
    return PPO("MlpPolicy", env, n_steps=8, batch_size=8, policy_kwargs={"net_arch": []}, seed=0)


@pytest.mark.parametrize("from_file", [False, True], ids=["live", "file"])
@pytest.mark.parametrize(
    ("build", "wrap"),
    [
        (recurrent, lambda env: env),
        (plain, lambda env: VecFrameStack(env, 3)),
        (plain, lambda env: VecFrameStack(VecNormalize(env), 3)),
        (recurrent, lambda env: VecNormalize(VecFrameStack(env, 2))),
    ],
    ids=["recurrent", "stack", "normalise then stack", "all three"],
)
def test_an_sb3_model_plays_the_same_moves_in_a_match_as_in_sb3s_own_loop(
    build, wrap, from_file, tmp_path
):
    def tables(seat):
        return GolfVecEnv(1, 5, seat=seat, on_illegal="substitute", **SHORT)

    model = build(wrap(tables(0))).learn(16)
    for name, weights in model.policy.named_parameters():  # so that the memory decides moves
        weights.data *= 1 + 7 * ("lstm" in name)
    model.save(tmp_path / "model")
    statistics, options = model.get_vec_normalize_env(), {"single_round": False}
    if statistics:
        statistics.training = False
        options["vec_normalize"] = statistics
    agent = load(f"sb3:{tmp_path / 'model'}", **options) if from_file else from_sb3(model)
    evaluate([agent, "greedy"], 8, seed=5, luck=False, record=tmp_path / "games", **SHORT)

    bias = model.policy.action_net.bias.data.clone()
    for seat in range(2):
        env, state, done = wrap(inner := tables(seat)), None, [False]
        for layer in (env, getattr(env, "venv", None)):
            if isinstance(layer, VecNormalize):
                layer.obs_rms, layer.training = statistics.obs_rms, False
        inner.core.tables.hidden["stream"] = MEASURING_STREAM
        observation, views = env.reset(), []
        while not done[0]:
            views.append(inner.view(0))
            model.policy.action_net.bias.data.numpy()[~inner.action_masks()[0]] = -1e6
            action, state = model.predict(observation, state, deterministic=True)
            model.policy.action_net.bias.data.copy_(bias)
            observation, _, done, _ = env.step(action)
        record = Record.load(tmp_path / "games" / f"deal000000_order{seat}.json")
        assert views_by_seat(record)[seat] == tuple(views)


@pytest.mark.parametrize("frames", [1, 2, 5])
@pytest.mark.parametrize("observation", ["full", "raw"])
@pytest.mark.parametrize("rules", [{}, {"num_players": 3, "jokers": 8}, {"cards": 9}])
def test_a_stacks_depth_is_read_from_its_space(frames, observation, rules):
    env = VecFrameStack(GolfVecEnv(1, observation=observation, **rules), frames)
    assert stacked_frames(env.observation_space) == frames
