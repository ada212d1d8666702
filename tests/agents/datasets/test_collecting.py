import json
import pickle
import tracemalloc
from collections import defaultdict
from unittest import mock

import numpy as np
import pytest
from players import Hasty

import golf_agents
from golf_agents import collect
from golf_agents.datasets import collecting
from golf_agents.datasets.sizes import Size
from golf_agents.players.built_in.champion import Champion
from golf_env import Rules, golf_v0

TABLES = [
    (["greedy", "random"], {}),
    (["greedy"], {"num_players": 3, "reward": "win", "final_turn": True}),
    (["random", Hasty, "greedy", "greedy"], {"reward": "score", "observation": "raw"}),
    (["random"], {"cards": 9, "jokers": 2, "flip_on_discard": True, "max_turns": 4}),
    (["greedy"], {"initial_flips": 0, "replace_face_up": False}),
    (["random", "greedy"], {"flip_as_turn": True, "flip_on_discard": "optional"}),
]


def batch_run(data):
    """Play a dataset's actions in a `BatchEnv`. Yield it before each step, with the step's rows."""
    reward, observation = data.settings.reward, data.settings.observation
    games = len(data.round_scores)
    env = golf_v0.BatchEnv(games, rules=data.rules, reward=reward, observation=observation)
    steps, actions = [env.reset(seed=data.seed)], []
    for time in range(data.time[-1] + 1):
        rows = (data.time == time).nonzero()[0]
        yield env, rows, steps, actions
        actions.append(steps[-1].action_mask.argmax(axis=1))
        actions[-1][data.table[rows]] = data.action[rows]
        steps.append(env.step(actions[-1]))


def same(first, second):
    first, second = first.arrays(), second.arrays()
    return all(np.array_equal(first[name], second[name], equal_nan=True) for name in first)


@pytest.mark.parametrize(("agents", "options"), TABLES)
def test_the_transitions_are_those_of_seat_transitions(agents, options):
    data = collect(agents, 20, seed=3, num_rounds=2, explore=0.1, **options)
    *_, (_, _, steps, actions) = batch_run(data)
    expected = golf_v0.seat_transitions(steps, actions)
    ends = np.stack([step.terminated for step in steps]).argmax(axis=0)
    first_games = expected.time < ends[expected.table]
    assert isinstance(data, golf_v0.Transitions) and first_games.sum() == ends.sum()
    for ours, theirs in zip(data, expected, strict=True):
        assert ours.dtype == theirs.dtype and np.array_equal(ours, theirs[first_games])


@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_seats_rewards_add_up_to_its_score_card(players):
    data = collect(["greedy"], 20, num_players=players, num_rounds=3)
    earned, totals = np.zeros((20, players)), data.round_scores.sum(axis=1)
    np.add.at(earned, (data.table, data.seat), data.reward)
    others = (totals.sum(axis=1, keepdims=True) - totals) / (players - 1)
    assert earned * 10 == pytest.approx(others - totals, abs=1e-4) and earned.any()
    assert data.terminated.sum() == 20 * players and data.agents == ("greedy-v0",) * players


def test_the_seed_decides_everything():
    def made(seed):
        return collect(["random", "ppo:sample=true"], 20, seed, explore=0.2, num_rounds=1)

    assert same(made(1), made(1)) and not same(made(1), made(2))


def test_batches_do_not_repeat_one_anothers_randomness(monkeypatch):
    monkeypatch.setattr(collecting, "_BATCH", 16)
    data = collect(["random"], 32, num_rounds=1)
    assert not np.array_equal(*data.action[data.time == 0].reshape(2, 16))


def test_each_agent_plays_its_own_seat_and_is_asked_once_for_each_decision_in_order():
    asked = defaultdict(list)

    class Noting(Hasty):
        remembers, me = True, None

        def act(self, view):
            self.me = self.me or object()
            asked[self.me].append((golf_v0.observe(view).tobytes(), super().act(view)))
            return asked[self.me][-1][1]

    data = collect(["greedy", Noting()], 18, explore=0.3, num_rounds=2)
    episodes = [(data.table == game) & (data.seat == 1) for game in range(18)]
    assert sorted(asked.values()) == sorted(
        list(
            zip(map(np.ndarray.tobytes, data.observation[r]), data.intended_action[r], strict=True)
        )
        for r in episodes
    )


def test_exploration_plays_each_legal_action_equally_often():
    data = collect(["greedy"], 300, explore=0.5, num_rounds=1)
    assert data.action_mask[np.arange(data.action.size), data.action].all()
    others = 1 - 1 / data.action_mask.sum(axis=1)
    assert (data.action != data.intended_action).mean() == pytest.approx(
        others.mean() / 2, abs=0.02
    )
    opening = collect(["greedy"], 600, explore=1, num_rounds=1, max_turns=1).action[:600]
    assert np.bincount(opening)[3:] == pytest.approx([100] * 6, abs=35)
    assert collect(["greedy"], 1).intended_action is None


@pytest.mark.parametrize(
    ("agents", "judge"),
    [
        (["champion"], None),
        (["greedy", "champion", "random"], None),
        (["champion:sample=true", "greedy"], "champion:sample=true"),
        (["champion", "greedy"], "champion:objective=margin"),
    ],
)
def test_values_are_those_of_play_for_margin_and_change_no_move(agents, judge):
    data = collect(agents, 3, values=True, judge=judge, explore=0.1, num_rounds=2)
    champion = golf_agents.load("champion:objective=margin")
    for env, rows, _, _ in batch_run(data):
        expected = champion.action_values(env.decisions())[data.table[rows]]
        np.testing.assert_allclose(data.action_values[rows], expected, atol=1e-4)
    assert np.array_equal(np.isnan(data.action_values), ~data.action_mask)
    plain = collect(agents, 3, explore=0.1, num_rounds=2)
    assert plain.action_values is None and same(plain, data)


@pytest.mark.parametrize("judge", ["champion", "champion:objective=margin"])
def test_a_judge_that_plays_searches_again_only_where_its_aim_matters(judge):
    with mock.patch.object(Champion, "_search", autospec=True, side_effect=Champion._search) as spy:
        data = collect([judge, judge], 2, judge=judge, num_rounds=1)
    piles = data.action_mask[:, 0].sum() * (judge == "champion")
    assert sum(len(call.args[1]) for call in spy.call_args_list) == data.action.size + piles


def test_values_under_a_low_turn_cap_are_refused():
    with pytest.raises(ValueError, match=r"max_turns=3; .* or leave out --values"):
        collect(["greedy"], 1, values=True, num_rounds=1, max_turns=3)


def test_a_bot_that_keeps_its_plan_gets_the_transitions_and_values_of_its_own_games():
    class Planner:
        """It picks its slot when it picks the pile."""

        def act(self, view):
            if view.held is None:
                self.slot = 3 + view.grids[view.seat].index(-1)
                return view.legal_actions[0]
            return self.slot

    class Forgetful:
        remembers = False

        def act(self, view):
            if view.held is None:
                return view.legal_actions[0]
            return 3 + view.grids[view.seat].index(-1)

    given = {"judge": "champion", "num_rounds": 2}
    ours, theirs = (collect([bot, "champion"], 5, **given) for bot in (Planner(), Forgetful()))
    assert same(ours, theirs)


def test_a_file_has_plain_arrays_and_says_how_it_was_made(tmp_path):
    data = collect(["greedy", "random"], 2, seed=2**64 - 1, values=True, num_rounds=2)
    data.save(tmp_path / "data.npz")
    with np.load(tmp_path / "data.npz", allow_pickle=False) as file:
        assert set(file) == {
            *golf_v0.Transitions._fields,
            "action_values",
            "round_scores",
            "metadata",
        }
        for name, array in data.arrays().items():
            np.testing.assert_array_equal(file[name], array, strict=True)
        about = json.loads(file["metadata"].item())
    assert Rules(**about["rules"]) == Rules(num_rounds=2) and about["seed"] == 2**64 - 1
    assert (about["agents"], about["judge"]) == (["greedy-v0", "random-v0"], "champion-v0")
    twin = pickle.loads(pickle.dumps(data))
    assert same(data, twin) and twin.metadata() == about


def test_the_stated_size_is_true_and_nothing_is_copied(tmp_path):
    collect(["greedy"], 1).save(tmp_path / "warm.npz")
    tracemalloc.start()
    try:
        with mock.patch.object(Size, "of", wraps=Size.of) as estimate:
            data = collect(["greedy"], 100)
        collecting_peak = tracemalloc.get_traced_memory()[1]
        data.save(tmp_path / "data.npz")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    size = sum(array.nbytes for array in data.arrays().values())
    least, *later = (Size.of(*call.args).arrays for call in estimate.call_args_list)
    assert least < size and later == pytest.approx([size, size], rel=0.1)
    assert size < collecting_peak and peak < 1.4 * size


def test_data_too_large_for_any_memory_is_refused_before_a_game(monkeypatch):
    monkeypatch.delattr(collecting, "play_games")
    with pytest.raises(ValueError, match=r"at least [\d,]+ transitions, would need [\d,.]+ TB"):
        collect(["greedy"], 2**24, num_rounds=1000, num_players=4)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"agents": "greedy"}, "agents must be a list"),
        ({"agents": ["greedy"] * 5}, "1 to 4 entries"),
        ({"agents": ["greedy"] * 3, "num_players": 2}, "3 agents are at the table"),
        ({"games": 0}, "games must be from 1"),
        ({"seed": -1}, "seed must be from 0"),
        ({"values": "yes"}, "values must be true or false"),
        ({"explore": 1.5}, "explore must be a chance"),
        ({"explore": float("nan")}, "explore must be a chance"),
        ({"explore": True}, "explore must be a chance"),
        ({"explor": 0.1}, "did you mean 'explore'"),
        ({"reward": "points"}, "reward cannot be"),
        ({"progress": 1}, "progress must be a function"),
        ({"judge": "ppo"}, "only a champion can"),
        ({"values": True, "jokers": 5}, "no weights for these house rules"),
    ],
)
def test_bad_arguments_are_refused(arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        collect(**{"agents": ["greedy"], "games": 1} | arguments)


def test_an_agent_that_plays_illegally_is_named_with_its_game():
    stubborn = golf_agents.from_policy(
        lambda seen, _: np.zeros(len(seen), int), name="stubborn", single_round=False
    )
    with pytest.raises(golf_agents.AgentError, match="stubborn played illegally") as caught:
        collect(["greedy", stubborn], 2, explore=1)
    assert caught.value.record is not None
