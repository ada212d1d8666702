import random
from dataclasses import replace

import numpy as np
import pytest
from expectations import plain_observation
from positions import finished_game, new_game, random_moves, referee_for
from referee import random_rules

from golf_env import Rules, golf_v0, render_ansi
from golf_env.core.observation import RELATION_BLOCKS


def check_observation(env, agent):
    view, seen = env.view(agent), env.observe(agent)
    layout, plain = golf_v0.observation_layout(env.rules), plain_observation(view)
    assert list(layout) == list(plain)
    for name, block in layout.items():
        found = seen["observation"][block]
        assert found.shape == np.shape(plain[name]), name
        assert np.abs(found - plain[name]).max() < 1e-5, name
    assert env.observation_space(agent).contains(seen)
    assert np.array_equal(golf_v0.observe(view), seen["observation"])


@pytest.mark.parametrize("seed", range(24))
def test_every_block_is_what_a_plain_computation_gives(seed):
    env, rng = new_game(seed, rules=random_rules(seed)), random.Random(seed)
    for step, _ in enumerate(random_moves(env, seed)):
        if rng.random() < 10 / (step + 20):
            check_observation(env, rng.choice(env.agents))
    check_observation(env, "player_1")


def test_blocks_stay_exact_around_reshuffles():
    env, checked = new_game(2, num_players=4, num_rounds=1, max_turns=20), 0
    for _ in random_moves(env, 2):
        if not 2 <= env.view("player_0").stock_size <= 25:
            for agent in env.agents:
                check_observation(env, agent)
            checked += bool(env.record().rounds[0].reshuffles)
    assert checked > 4


def test_the_raw_observation_is_the_full_one_without_relations():
    rules = Rules(num_players=3, jokers=2, num_rounds=1)
    full, raw = golf_v0.observation_layout(rules), golf_v0.observation_layout(rules, "raw")
    assert full.keys() - raw.keys() == {block.name for block in RELATION_BLOCKS}
    env = new_game(0, rules=rules, observation="raw")
    for _ in random_moves(env, 0):
        view, seen = env.view("player_1"), env.observe("player_1")["observation"]
        assert np.array_equal(seen, golf_v0.observe(view, "raw"))
        assert np.array_equal(seen, np.concatenate([golf_v0.observe(view)[full[n]] for n in raw]))


def test_the_space_does_not_depend_on_the_length_of_the_game():
    short, long = golf_v0.env(num_rounds=1, max_turns=1), golf_v0.env(num_rounds=1000)
    assert short.observation_space("player_0") == long.observation_space("player_0")


def test_extreme_scores_stay_within_the_bounds():
    rules = Rules(jokers=8, joker_value=100, num_rounds=1000, max_turns=1, initial_flips=0)
    env = finished_game(0, rules=rules)
    assert env.observation_space("player_0").contains(env.observe("player_0"))
    assert max(env.view("player_0").totals) > 50_000


@pytest.mark.parametrize("seed", range(12))
def test_games_that_differ_only_in_cards_a_seat_has_not_seen_look_the_same_to_it(seed):
    rng, rules = random.Random(seed), replace(random_rules(seed), num_rounds=1, max_turns=100)
    record = finished_game(seed, rules=rules).record()
    referee, seat = referee_for(record), rng.randrange(rules.num_players)
    actions = record.actions[: min(len(record.actions) - 1, rules.num_players * 3 + 17)]
    for action in actions:
        referee.play(action)
    deck = [card.rank for card in referee.deck]
    unseen = [card.rank for card in referee.deck if seat not in card.seen_by]
    moved = iter(unseen[1:] + unseen[:1])  # Unlike a shuffle, this cannot leave all in place.
    other = [card.rank if seat in card.seen_by else next(moved) for card in referee.deck]
    assert other != deck

    def impressions(cards, seed):
        env, agent = golf_v0.env(rules=rules, render_mode="ansi"), f"player_{seat}"
        env.reset(seed=seed, options={"dealer": referee.dealer, "deals": [cards]})
        for action in actions:
            env.step(action)
            view = env.view(agent)
            yield env.observe(agent), env.infos[agent], view, render_ansi(view), env.render()

    np.testing.assert_equal(list(impressions(deck, 1)), list(impressions(other, 2)))
