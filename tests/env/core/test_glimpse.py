"""The observation in which a card's rank shows for one turn."""

import itertools

import gymnasium
import numpy as np
import pytest
from positions import OPENING, PASS, mover, new_game, play, position, random_moves
from referee import DRAW, SLOT, random_rules

from golf_env import DOWN, Phase, Rules, golf_v0
from golf_env.core import OBSERVATIONS, observation_size


@pytest.mark.parametrize("seed", range(16))
def test_a_rank_shows_until_its_owners_next_turn_ends(seed):
    rules = random_rules(seed)
    env, ranks = new_game(seed, rules=rules, observation="glimpse"), rules.num_ranks
    layout, raw = (golf_v0.observation_layout(rules, kind) for kind in ("glimpse", "raw"))
    assert raw.keys() - layout.keys() == {"unseen", "stock_odds"}
    shown, rounds = {}, 0
    for action in random_moves(env, seed):
        view = mover(env)
        shown, rounds = shown if len(view.round_scores) == rounds else {}, len(view.round_scores)
        seats = np.roll(range(rules.num_players), -view.seat)
        symbols = [
            ranks if card == DOWN else card if slot in shown.get(seat, ()) else ranks + 1
            for seat in seats
            for slot, card in enumerate(view.grids[seat])
        ]
        seen, plain = env.observe(env.agent_selection), golf_v0.observe(view, "raw")
        assert env.observation_space("player_0").contains(seen)
        seen = seen["observation"]
        assert np.array_equal(seen[layout["grids"]], np.eye(ranks + 2)[symbols].ravel())
        assert all(np.array_equal(seen[layout[x]], plain[raw[x]]) for x in list(layout)[1:])
        assert np.array_equal(golf_v0.observe(view, "glimpse"), seen)

        if view.phase is Phase.OPENING:
            shown[view.seat] = [*shown.get(view.seat, ()), action - SLOT]
        elif (
            action >= SLOT
            or view.phase is Phase.FLIP
            or (action == PASS[1] and not rules.flip_on_discard)
        ):
            shown[view.seat] = [action - SLOT]


def test_games_that_differ_only_in_a_card_that_is_no_longer_shown_look_alike():
    deals = (f"{card} 9 A / 3 9 Q   5 J 2 / 5 Q 2   4   6 7 8" for card in "K7")
    first, second = games = [position(deal, OPENING, observation="glimpse") for deal in deals]

    def alike():
        return [
            np.array_equal(
                first.observe(agent)["observation"], second.observe(agent)["observation"]
            )
            for agent in first.agents
        ]

    for actions, expected in (([], False), ([DRAW], False), ([SLOT + 2], True), (PASS, True)):
        for env in games:
            play(env, actions)
        assert alike() == [expected] * 2


def test_every_environment_gives_the_same_glimpses():
    batch, env = golf_v0.BatchEnv(1, 3, observation="glimpse"), new_game(3, observation="glimpse")
    step = batch.reset()
    for action in random_moves(env, 3):
        assert np.array_equal(step.observation[0], env.last()[0]["observation"])
        step = batch.step([action])
    for opponents in ("greedy", "random"):
        seat = gymnasium.make("golf_agents:Golf-v0", opponents=opponents, observation="glimpse")
        seen, info = seat.reset(seed=0)
        for _ in range(30):
            assert np.array_equal(seen, golf_v0.observe(seat.unwrapped.view(), "glimpse"))
            seen, *_, info = seat.step(info["action_mask"].argmax())


def test_a_models_size_tells_its_kind_of_observation_at_any_table():
    for players, cards, jokers in itertools.product((2, 3, 4), (6, 9), (0, 1)):
        rules = Rules(num_players=players, cards=cards, jokers=jokers)
        assert len({observation_size(rules, kind) for kind in OBSERVATIONS}) == len(OBSERVATIONS)
