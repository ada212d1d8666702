import copy
import functools
from dataclasses import replace

import numpy as np
import pytest
from expectations import expected_score, placed, without
from players import untrained
from positions import mover, new_game, random_moves
from referee import random_rules

from golf_agents import load
from golf_agents.models.checkpoints import Checkpoint, Network
from golf_agents.models.successors import successors_of
from golf_agents.models.value_network import value_layer_sizes
from golf_agents.players.built_in.champion import Champion
from golf_env import DOWN, Decisions, Phase, Rules, golf_v0, view_of_table


def untrained_champion(rules, **options):
    network, rng, tensors = (
        Network(kind="afterstates", hidden=[10, 6]),
        np.random.default_rng(0),
        {},
    )
    for layer, shape in value_layer_sizes(network, rules).items():
        tensors[f"{layer}.weight"] = rng.normal(0, 0.2, shape).astype(np.float32)
        tensors[f"{layer}.bias"] = np.zeros(shape[0], np.float32)
    return Champion(Checkpoint.of(tensors, rules, network), "untrained", **options)


@pytest.fixture
def any_cap(monkeypatch):
    """Let `analyse` show what the search finds under a turn cap that it would refuse."""
    monkeypatch.setattr("golf_agents.players.built_in.champion.fewest_turns", lambda _: 0)


def brute_force(view):
    """Return each action's margin for the mover, by trying every card until the turn cap."""
    rules, players = view.rules, view.rules.num_players
    reshuffled = sum(view.unseen) == sum(grid.count(DOWN) for grid in view.grids)
    pool = view.stock_size
    recycled = tuple(round(odds * pool) for odds in view.stock_odds) if reshuffled else None

    def over(counts, result):
        return sum(n / sum(counts) * result(rank) for rank, n in enumerate(counts) if n)

    def margins(grids, unseen):
        scores = np.array([expected_score(grid, unseen, rules) for grid in grids])
        return (scores.sum() - players * scores) / (players - 1)

    def best(options, seat):
        return max(options.values(), key=lambda result: result[seat])

    @functools.cache
    def after_turn(grids, top, unseen, stock, seat, turns):
        if turns + 1 == rules.max_turns * players or DOWN not in grids[seat]:
            return margins(grids, unseen)
        seat = (seat + 1) % players
        return best(piles(grids, top, unseen, stock, seat, turns + 1), seat)

    def placings(grids, held, drawn, unseen, stock, seat, turns):
        options = {2: after_turn(grids, held, unseen, stock, seat, turns)} if drawn else {}
        for slot, old in enumerate(grids[seat]):
            new = placed(grids, seat, placed(grids[seat], slot, held))

            def shown(card, new=new):
                return after_turn(new, card, without(unseen, card, rules), stock, seat, turns)

            known = old != DOWN
            options[3 + slot] = (
                after_turn(new, old, unseen, stock, seat, turns) if known else over(unseen, shown)
            )
        return options

    def piles(grids, top, unseen, stock, seat, turns):
        def draw(card):
            left = (
                (unseen, without(stock, card, rules))
                if stock
                else (without(unseen, card, rules), None)
            )
            return best(placings(grids, card, True, *left, seat, turns), seat)

        taking = best(placings(grids, top, False, unseen, stock, seat, turns), seat)
        options = {0: over(stock or unseen, draw), 1: taking}
        if rules.flip_as_turn:
            options |= flips(grids, top, unseen, stock, seat, turns)
        return options

    def flips(grids, top, unseen, stock, seat, turns):
        def flip(slot, card):
            new = placed(grids, seat, placed(grids[seat], slot, card))
            return after_turn(new, top, without(unseen, card, rules), stock, seat, turns)

        slots = [slot for slot, card in enumerate(grids[seat]) if card == DOWN]
        return {3 + slot: over(unseen, functools.partial(flip, slot)) for slot in slots}

    rest = (view.unseen, recycled, view.seat, view.turns)
    if view.phase is Phase.DRAW:
        options = piles(view.grids, view.discards[-1], *rest)
    elif view.phase is Phase.FLIP:
        position = (view.grids, view.discards[-1], *rest)
        options = {2: after_turn(*position)} | flips(*position)
    else:
        options = placings(view.grids, view.held, view.phase is Phase.HOLD_STOCK, *rest)
    return {action: result[view.seat] for action, result in options.items()}


def last_turns(seed, turns_left, **rules):
    """Yield the movers' views in the last turns before the cap."""
    env = new_game(seed, num_rounds=1, **rules)
    for _ in random_moves(env, seed):
        view = mover(env)
        cap = view.rules.max_turns * view.rules.num_players
        if view.turns == cap - turns_left and view.phase is not Phase.OPENING:
            yield view


@pytest.mark.parametrize(
    "rules",
    [
        {"max_turns": 2},
        {"max_turns": 3, "num_players": 3, "jokers": 2},
        pytest.param({"max_turns": 2, "cards": 9}, marks=pytest.mark.slow),
        {"max_turns": 2, "endless": True, "ranks": "A 2 5", "card_values": {"A": -7}},
        {"max_turns": 2, "flip_as_turn": True},
        {"max_turns": 10, "num_players": 4},  # The stock has been reshuffled by then.
    ],
)
def test_the_last_turn_is_rated_as_brute_force_rates_it(rules, any_cap):
    views = [view for seed in (2, 5, 8, 11) for view in last_turns(seed, 1, **rules)]
    champion = untrained_champion(views[0].rules, objective="margin")
    for view in views:
        rated = {option.action: option.margin for option in champion.analyse(view)}
        assert rated == pytest.approx(brute_force(view))
    if rules["max_turns"] == 10:
        assert any(view.stock_odds[0] != view.unseen[0] / sum(view.unseen) for view in views)


def test_an_optional_flip_in_the_last_turn_is_rated_as_brute_force_rates_it(any_cap):
    rules = Rules(num_rounds=1, max_turns=2, flip_on_discard="optional")
    view = view_of_table(rules, ["K 9 ? / ? 4 ?", "5 6 ? / ? ? ?"], "Q", flipping=True)
    view = replace(view, turns=3)
    options = untrained_champion(rules, objective="margin").analyse(view)
    assert {o.action: o.margin for o in options} == pytest.approx(brute_force(view))


def test_flips_and_declining_are_worth_the_positions_that_they_lead_to():
    rules = Rules(flip_as_turn=True, flip_on_discard="optional")
    champion = untrained_champion(rules, objective="margin")
    for flipping in (False, True):
        view = view_of_table(rules, ["K 9 ? / ? 4 ?", "5 6 ? / ? ? ?"], "Q", flipping=flipping)
        at = Decisions.of(view)
        for action in set(view.legal_actions) - {0, 1}:
            after = successors_of(at, np.array([action]))
            expected = after.chances @ champion.network.margins(after.positions)[:, 0]
            assert champion.action_values(at)[0, action] == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_the_second_turn_of_search_is_exact_when_it_is_the_last(monkeypatch, any_cap):
    monkeypatch.setattr("golf_agents.players.built_in.champion._DEEPER_WITHIN", 1e9)
    views = [v for seed in (0, 3) for v in last_turns(seed, 2, max_turns=2) if v.held is not None]
    assert views
    for view in views:
        options = untrained_champion(view.rules, depth=2, objective="margin").analyse(view)
        assert {o.action: o.margin for o in options} == pytest.approx(brute_force(view))


@pytest.mark.parametrize("seed", range(12))
def test_a_champion_rates_every_legal_action_under_any_rules(seed, any_cap):
    rules = replace(random_rules(seed), num_rounds=1)
    champion = untrained_champion(rules, depth=1 + seed % 2)
    env = new_game(seed, rules=rules)
    for number, _ in enumerate(random_moves(env, seed)):
        if number % 23 == 0:
            view = mover(env)
            options = champion.analyse(view)
            assert sorted(option.action for option in options) == list(view.legal_actions)
            assert champion.act(view) == options[0].action
            assert all(sum(option.win_chances) == pytest.approx(1) for option in options)


@pytest.mark.parametrize("seed", range(12))
def test_every_feature_is_an_input_of_the_network(seed):
    # The forward pass is beyond Numba's check of bounds.
    rules = replace(random_rules(seed), num_rounds=1)
    champion, env = untrained_champion(rules), new_game(seed, rules=rules)
    views = [mover(env) for _ in random_moves(env, seed)]
    records = [Decisions.of(view).public for view in views if view.held is None]
    inputs, _, _ = champion.network.describe(np.concatenate(records, dtype=records[0].dtype))
    assert 0 <= inputs.min() < inputs.max() < champion.checkpoint.tensors["hidden0.weight"].shape[1]


def test_it_counts_the_cards_that_could_still_make_a_pair():
    def margin(seen):
        view = view_of_table(Rules(), ["J ? ? / ? 4 ?", "5 ? ? / ? 6 ?"], "9", seen=seen)
        return load("champion").analyse(view)[0].margin

    assert margin("Q Q Q") > margin("J J J") + 0.3


def test_one_table_and_a_batch_get_the_same_actions():
    champion, batch = load("champion"), golf_v0.BatchEnv(8, seed=0, num_players=3)
    step = batch.reset()
    for _ in range(40):
        actions = champion.act_batch(batch)
        alone = [champion.act(batch.view(table, seat)) for table, seat in enumerate(step.to_move)]
        assert actions.tolist() == alone
        step = batch.step(actions)


def test_the_order_of_columns_and_rows_does_not_matter():
    champion = load("champion")
    one = view_of_table(Rules(), ["K 9 ? / ? 4 ?", "Q ? 8 / 7 ? ?"], "5")
    other = view_of_table(Rules(), ["4 ? ? / 9 ? K", "? ? Q / ? 8 7"], "5")
    margins = [[option.margin for option in champion.analyse(view)] for view in (one, other)]
    assert margins[0] == pytest.approx(margins[1], abs=1e-4)


def test_it_pairs_a_nine_and_leaves_a_queen():
    grids, champion = ["K 9 A / K ? ?", "Q J 8 / 7 ? ?"], load("champion")
    assert champion.act(view_of_table(Rules(), grids, "9")) == 1
    assert champion.act(view_of_table(Rules(), grids, held="9", taken=True)) == 3 + 4
    assert champion.act(view_of_table(Rules(), grids, "Q")) == 0


def test_in_the_last_round_it_does_not_go_out_into_a_lost_game():
    # Going out wins the round by 28 points at most, which is not enough from 29 behind.
    grids = ["5 4 6 / 5 3 ?", "9 8 A / 7 6 ?"]
    view = view_of_table(Rules(), grids, "4", held="K", totals=[89, 60], round_number=9)
    going_out = 3 + 5
    assert load("champion", objective="margin").act(view) == going_out
    assert load("champion").act(view) != going_out
    assert load("champion").act(replace(view, totals=(60, 60))) == going_out


@pytest.mark.parametrize(("behind", "chance"), [(-2, 1), (11, 6 / 41), (14, 0)])
def test_going_out_in_the_last_round_has_its_exact_chance(behind, chance):
    # Of the 41 unseen cards, only the twelve that are worth 10 give the other player 11.
    grids = ["K 5 A / K 5 ?", "3 3 A / 3 3 ?"]
    totals = [60 + behind, 60]
    view = view_of_table(Rules(), grids, held="A", taken=True, totals=totals, round_number=9)
    (going_out,) = (option for option in load("champion").analyse(view) if option.action == 3 + 5)
    assert going_out.win_chance == pytest.approx(chance)


def test_a_lead_counts_for_more_as_the_rounds_run_out():
    def chance(totals, round_number):
        grids = ["K 9 ? / ? ? ?", "4 6 ? / ? ? ?"]
        view = view_of_table(Rules(), grids, "7", totals=totals, round_number=round_number)
        return load("champion").analyse(view)[0].win_chance

    assert (
        chance([30, 10], 9) < chance([30, 10], 2) < 0.5 < chance([10, 30], 2) < chance([10, 30], 9)
    )


def test_options_come_as_arguments_or_after_the_name():
    assert load("champion:depth=2,objective=margin").name == "champion-v0:depth=2,objective=margin"
    assert load("champion", depth=2).name == "champion-v0:depth=2"
    assert load("champion:depth=1").name == "champion-v0"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("champion:depth=3", "depth"),
        ("champion:dept=2", "did you mean 'depth'"),
        ("champion:objective=fun", "objective"),
        ("greedy:depth=2", "depth is for a champion"),
        ("ppo:objective=margin", "objective is for a champion"),
    ],
)
def test_a_bad_option_is_named(spec, message):
    with pytest.raises((TypeError, ValueError), match=message):
        load(spec)


def test_a_policy_file_takes_no_search_options(tmp_path):
    untrained(Rules()).save(tmp_path / "policy.safetensors")
    with pytest.raises(ValueError, match="depth is for a champion"):
        load(tmp_path, depth=2)


def test_analysing_changes_nothing_and_needs_the_movers_view():
    env = new_game(0)
    before = copy.deepcopy(env)
    load("champion", depth=2).analyse(mover(env))
    assert mover(env) == mover(before)
    waiting = next(agent for agent in env.agents if agent != env.agent_selection)
    with pytest.raises(ValueError, match="not to move"):
        load("champion").analyse(env.view(waiting))
