from pathlib import Path

import numpy as np
import pytest

import golf_agents
from golf_agents import load
from golf_agents.models import (
    SHARED,
    Checkpoint,
    Network,
    ValueNetwork,
    folded,
    for_more_players,
    unfolded,
    value_layer_sizes,
)
from golf_agents.models.shared_inputs import ordinary_inputs
from golf_env import Rules, golf_v0

SIZES = [Rules(num_players=players, cards=cards) for players in (2, 3, 4) for cards in (6, 9)]


def random_weights(table):
    network, rng, tensors = Network(kind=SHARED, hidden=[8]), np.random.default_rng(0), {}
    for name, shape in value_layer_sizes(network, table).items():
        tensors[f"{name}.weight"] = rng.normal(size=shape).astype(np.float32)
        tensors[f"{name}.bias"] = rng.normal(size=shape[0]).astype(np.float32)
    return Checkpoint.of(tensors, table, network)


def network_of(weights):
    return ValueNetwork(weights.header.network, weights.rules, weights.tensors)


def positions(rules):
    """Return tables at which the opening is over, and each player has had three turns."""
    batch, greedy = golf_v0.BatchEnv(16, rules=rules), load("greedy")
    batch.reset(seed=0)
    for _ in range(rules.num_players * (rules.initial_flips + 6)):
        batch.step(greedy.act_batch(batch))
    return batch.decisions()


def weights_of(rules, name, *cards):
    """Return the folded weights of the first of the mover's inputs with this name and cards."""
    number = ordinary_inputs(rules).index((0, name, 0, cards, ""))
    return folded(random_weights(rules), rules).tensors["hidden0.weight"][:, number]


@pytest.mark.parametrize("rules", [Rules(), Rules(cards=9, jokers=4, num_players=3)])
def test_the_inputs_are_listed_as_the_compiled_code_numbers_them(rules):
    at, listed = positions(rules), ordinary_inputs(rules)
    numbers, amounts, _ = network_of(folded(random_weights(rules), rules)).describe(at.public)
    for row in range(len(at)):
        view = at.view(row)
        told = [listed[number] for number in numbers[row][amounts[row] != 0]]
        grid = np.reshape(view.grids[view.seat], (-1, 3))
        columns = [zip(*np.unique(x[x >= 0], return_counts=True), strict=True) for x in grid.T]
        own = [x for x in told if x.seat == 0]
        assert [x.cards for x in own if x.name == "column"] == list(map(tuple, columns))
        assert [x.level for x in own if x.name == "face down"] == [(grid < 0).sum()]
        loose = [rank for column in grid.T if len(set(column)) > 1 for rank in column if rank >= 0]
        assert [x.cards for x in own if x.name == "loose"] == [((rank, 1),) for rank in loose]
        assert [x.cards for x in told if x.name == "top"] == [((view.discards[-1], 1),)]


def test_cards_count_by_their_points_and_pair_by_their_rank():
    five, ten, jack, queen, joker = 4, 9, 10, 11, 13
    rules = Rules(jokers=2, joker_value=-5, card_values={"5": -5})
    assert (weights_of(rules, "loose", (five, 1)) == weights_of(rules, "loose", (joker, 1))).all()
    mixed = weights_of(rules, "column", (jack, 1), (queen, 1))
    assert (mixed == weights_of(rules, "column", (ten, 1), (jack, 1))).all()
    assert (mixed != weights_of(rules, "column", (jack, 2))).all()


def test_points_without_weights_of_their_own_lie_between_their_neighbours():
    at_10, at_11, at_13 = (
        weights_of(Rules(card_values={"A": points}), "column", (0, 1)) for points in (10, 11, 13)
    )
    assert at_11 == pytest.approx(at_10 + (at_13 - at_10) / 3, abs=1e-5)


@pytest.mark.parametrize(
    "change",
    [
        {"final_turn": True},
        {"flip_on_discard": True},
        {"flip_on_discard": "optional"},
        {"flip_as_turn": True},
        {"replace_face_up": False},
        {"endless": True},
        {"decks": 2},
        {"initial_flips": 1},
    ],
    ids=str,
)
def test_the_network_is_told_of_each_rule(change):
    shared = random_weights(Rules())
    base, other = (folded(shared, x).tensors["hidden0.weight"] for x in (Rules(), Rules(**change)))
    assert (base != other).any()


def test_unfolding_and_folding_keeps_a_champions_values():
    original, at = load("champion").checkpoint_for(Rules()), positions(Rules())
    again = folded(unfolded(original), Rules())
    before, after = (network_of(weights).margins(at) for weights in (original, again))
    assert before.std() > 3 and abs(after - before).mean() < 0.1


def test_a_start_for_more_players_takes_the_opponents_for_their_mean():
    two, three = Rules(cards=9), Rules(cards=9, num_players=3)
    shared = random_weights(two)
    before = folded(shared, two).tensors
    after = folded(for_more_players(shared, three), three).tensors
    seats = [np.array([x.seat for x in ordinary_inputs(rules)]) for rules in (two, three)]
    for seat, source, share in ((0, 0, 1), (1, 1, 0.5), (2, 1, 0.5)):
        expected = share * before["hidden0.weight"][:, seats[0] == source]
        assert np.allclose(after["hidden0.weight"][:, seats[1] == seat], expected)
    assert (after["outputs.weight"] == before["outputs.weight"][[0, 1, 1, 2]]).all()


def test_the_shared_weights_of_all_six_sizes_fit_in_twelve_megabytes():
    files = list(Path(golf_agents.__file__).with_name("weights").glob("*-usual.safetensors"))
    assert {Checkpoint.load(file).rules for file in files} == set(SIZES)
    assert sum(file.stat().st_size for file in files) <= 12_000_000
