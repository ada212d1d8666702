import copy
import dataclasses
import importlib
import pickle
import re
import warnings

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, seed_test
from positions import (
    OPENING,
    PASS,
    finished_game,
    mover,
    new_game,
    play,
    position,
    random_moves,
    stacked,
    views,
)
from referee import DISCARD, DRAW, TAKE

from golf_env import IllegalAction, Phase, Rules, golf_v0, render_ansi

HAS_REGISTRY = hasattr(pettingzoo, "register")
TABLES = [
    {"num_players": 2},
    {"num_players": 3},
    {"num_players": 4},
    {"cards": 9, "jokers": 2, "final_turn": True, "flip_on_discard": True, "observation": "raw"},
]


@pytest.mark.parametrize("arguments", TABLES, ids=str)
def test_pettingzoo_checks_pass_without_a_warning(arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        if not HAS_REGISTRY:  # PettingZoo 1.26 says this of every dict observation.
            warnings.filterwarnings("ignore", "Observation is not a NumPy array")
            warnings.filterwarnings("ignore", "Observation space for each agent probably")
        api_test(golf_v0.env(**arguments), num_cycles=400)
        seed_test(lambda: golf_v0.env(**arguments), num_cycles=50)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("arguments", TABLES, ids=str)
def test_pettingzoo_accepts_the_state(arguments):
    env = golf_v0.env(on_illegal="substitute", **arguments)  # These checks ignore the masks.
    checks = importlib.import_module("pettingzoo.test.state_test")
    checks.test_state_space(env)  # The two parts of `state_test` that need no parallel form.
    checks.test_state(env, 50)


@pytest.mark.skipif(not HAS_REGISTRY, reason="this PettingZoo has no registry")
def test_the_registry_makes_it():
    assert pettingzoo.make("aec", "golf/golf-v0", num_players=3).unwrapped.rules.num_players == 3


@pytest.mark.parametrize("reward", ["margin", "score", "win"])
def test_rewards_through_last_add_up_to_the_score_card(reward):
    env, rng = new_game(5, num_players=3, reward=reward), np.random.default_rng(0)
    earned = dict.fromkeys(env.agents, 0.0)
    for agent in env.agent_iter():
        seen, paid, terminated, truncated, _ = env.last()
        earned[agent] += paid
        assert not truncated
        env.step(None if terminated else rng.choice(np.flatnonzero(seen["action_mask"])))
    totals = np.array(env.view("player_0").totals)
    card = {
        "margin": ((totals.sum() - totals) / 2 - totals) / 10,
        "score": -totals / 10,
        "win": np.where(totals == totals.min(), 1, -0.5),
    }
    assert list(earned.values()) == pytest.approx(card[reward])


def test_info_is_numeric_and_keeps_its_keys_and_shapes():
    env, forms = new_game(0, num_players=3, num_rounds=2), set()
    for _ in random_moves(env, 0):
        for info in env.infos.values():
            forms |= {tuple((k, np.shape(v), np.asarray(v).dtype.kind) for k, v in info.items())}
    (form,) = forms
    assert {("illegal", (), "b"), ("round_ended", (), "b")} <= set(form)
    assert {("round_scores", (3,), "i"), ("totals", (3,), "i")} <= set(form)


def test_returned_arrays_are_fresh():
    env = position("K", OPENING)
    first = env.last()
    kept = copy.deepcopy(first)
    env.observe("player_0")["observation"][:] = 7
    play(env, PASS * 3).last()
    np.testing.assert_equal(first, kept)
    env.infos["player_0"]["totals"][:] = 99
    assert not env.infos["player_1"]["totals"].any()
    assert not play(env, PASS).infos["player_0"]["totals"].any()


def test_off_turn_the_mask_is_all_zeros():
    seen = position("K").observe("player_1")
    assert (seen["action_mask"].dtype, seen["observation"].dtype) == (np.int8, np.float32)
    assert not seen["action_mask"].any()


@pytest.mark.parametrize(
    ("before", "action", "reason", "rules"),
    [
        ([], DRAW, "must be flipped", {}),
        ([3], 3, "slot 0 is already face up", {}),
        (OPENING, 5, "a turn begins by drawing", {}),
        ([*OPENING, DRAW], TAKE, "already in hand", {}),
        ([*OPENING, TAKE], DISCARD, "must be placed", {}),
        ([*OPENING, DRAW], 3, "only face-down cards", {"replace_face_up": False}),
        ([*OPENING, *PASS], DRAW, "must be flipped", {"flip_on_discard": True}),
        ([*OPENING, *PASS], 2, "must be flipped", {"flip_on_discard": True}),
        ([*OPENING, *PASS], DRAW, "or decline with action 2", {"flip_on_discard": "optional"}),
        (OPENING, 2, "taking the discard or flipping a card", {"flip_as_turn": True}),
        (OPENING, 3, "slot 0 is already face up", {"flip_as_turn": True}),
        ([*OPENING, DRAW], 9, "from 0 to 8", {}),
        ([*OPENING, DRAW], -1, "from 0 to 8", {}),
        ([*OPENING, DRAW], 2**64 + 3, "from 0 to 8", {}),
    ],
)
def test_an_illegal_action_is_explained_and_changes_nothing(before, action, reason, rules):
    env = position("K", before, **rules)
    was = views(env), env.record(), env.agent_selection
    with pytest.raises(IllegalAction, match=f"action {action} .*{reason}") as refusal:
        env.step(action)
    assert str(list(mover(env).legal_actions)) in str(refusal.value)
    assert isinstance(refusal.value, ValueError)
    assert (views(env), env.record(), env.agent_selection) == was


@pytest.mark.parametrize("on_illegal", ["raise", "substitute"])
@pytest.mark.parametrize(
    "action", [3.0, "3", None, True, np.True_, [3], np.array([3, 4])], ids=repr
)
def test_an_action_must_be_an_integer(action, on_illegal):
    with pytest.raises(TypeError, match="action must be an integer"):
        position("K", [action], on_illegal=on_illegal)


def test_any_kind_of_integer_is_an_action():
    actions = [np.int32(3), np.uint8(4), np.array(3), np.int64(4)]
    assert views(position("K", actions)) == views(position("K", OPENING))


def test_a_substitute_is_flagged_and_drawn_from_all_legal_actions():
    env, played = new_game(0, on_illegal="substitute"), set()
    for _ in range(60):
        env.reset()
        agent = env.agent_selection
        env.step(DRAW)
        assert [name for name, info in env.infos.items() if info["illegal"]] == [agent]
        played |= set(env.record().actions)
        env.step(mover(env).legal_actions[0])
        assert not env.infos[agent]["illegal"]
    assert played == set(range(3, 9))


@pytest.mark.parametrize(
    "call", ["step(0)", "last()", "observe('player_0')", "view('player_0')", "state()", "render()"]
)
def test_nothing_works_before_reset(call):
    with pytest.raises(RuntimeError, match="reset"):
        eval(f"env.{call}", {"env": golf_v0.env(render_mode="ansi")})


def test_after_the_end_agents_can_only_leave():
    env = finished_game(0, num_rounds=1)
    with pytest.raises(ValueError, match="game is over"):
        env.step(DRAW)
    assert play(env, [None, None]).agents == []
    with pytest.raises(RuntimeError, match=r"game is over.*reset"):
        env.step(None)


def decks(env):
    return [played.deck for played in env.record().rounds]


def test_deals_depend_on_the_seed_and_never_on_the_play():
    hasty, slow = new_game(7, num_rounds=3), new_game(7, num_rounds=3)
    assert len(list(random_moves(hasty, 0))) < len(list(random_moves(slow, 2)))
    assert slow.record().rounds[0].reshuffles
    assert decks(hasty) == decks(slow)
    hasty.reset()
    slow.reset()
    assert decks(hasty) == decks(slow) != decks(new_game(7))


def test_seeds_games_and_rounds_share_no_deal():
    dealt = []
    for seed in [0, 1, 2, 2**32, 2**63, 2**64 - 1]:
        env = new_game(seed, num_rounds=3, max_turns=1, initial_flips=0)
        for _ in range(3):
            dealt += decks(play(env, PASS * 6))
            env.reset()
    assert len(set(dealt)) == len(dealt) == 54


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seed": -1}, "seed"),
        ({"seed": 2**64}, "seed"),
        ({"seed": 1.0}, "seed"),
        ({"options": [1]}, "options"),
        ({"options": {"dealer": 2}}, "dealer"),
        ({"options": {"deal": [stacked("K")]}}, "no option 'deal'; did you mean 'deals'"),
        ({"options": {"deals": "A 2 3"}}, "deals must be a list"),
        ({"options": {"deals": [stacked("K")[1:]]}}, r"deals\[0\] has 51 cards"),
        ({"options": {"deals": [stacked("K"), [0] * 52]}}, r"deals\[1\] has 52 cards of rank A"),
        ({"options": {"deals": [stacked("K")] * 10}}, "num_rounds"),
    ],
)
def test_a_bad_reset_is_refused_and_the_game_goes_on(arguments, message):
    env = position("K", OPENING)
    was = views(env)
    with pytest.raises((TypeError, ValueError), match=message):
        env.reset(**arguments)
    assert views(env) == was


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_whole_game_and_goes_its_own_way(clone):
    env = position("K", [*OPENING, DRAW], num_rounds=2, on_illegal="substitute")
    twin, was = clone(env), views(env)
    moves = [99, *random_moves(play(twin, [99]), 2)]
    assert views(env) == was
    assert play(env, moves).record() == twin.record()
    assert twin.record().rounds[0].reshuffles


def test_a_view_is_immutable_and_made_of_plain_values():
    view = mover(position("K", OPENING + PASS * 2, max_turns=1))
    with pytest.raises(dataclasses.FrozenInstanceError):
        view.seat = 1

    def plain(value):
        if isinstance(value, tuple):
            return all(map(plain, value))
        return type(value) in (int, float, type(None), Phase, Rules)

    assert all(map(plain, vars(view).values()))


def test_the_rendering_shows_face_up_cards_and_only_the_holder_sees_a_stock_card():
    deal = "* Q 3 / 3 3 3 / 4 4 4   J 5 5 / 5 5 6 / 6 6 6   4   K"
    env = position(deal, [3, 4, 5] * 2 + [DRAW], cards=9, jokers=1, render_mode="ansi")
    texts = [*map(render_ansi, views(env)), env.render()]
    holder, other, public = (re.findall(r"\[ ?(\S+)\]", text) for text in texts)
    for cards in (holder, other, public):
        assert {"*", "Q", "J"} <= set(cards)
        assert cards.count("?") >= 12
    assert "K" in holder
    assert "K" not in other + public
