"""Golf in the real OpenSpiel, checked against the environment."""

import copy
import pickle
import re
import subprocess
import sys
from collections import Counter
from dataclasses import asdict, fields
from pathlib import Path

import numpy as np
import pyspiel
import pytest
from open_spiel.python import rl_environment
from open_spiel.python.algorithms import ismcts, mcts, outcome_sampling_mccfr
from open_spiel.python.observation import make_observation

import golf_agents
from golf_env import DOWN, IllegalAction, Phase, Rules, golf_v0
from golf_env.core import RULE_NAMES
from golf_env.open_spiel import state_from_view
from golf_env.open_spiel.nodes import REVEAL, STOCK, UNCOVER, UPCARD
from golf_env.recording import walk

TABLES = [
    {},
    {"num_players": 3},
    {"num_players": 4},
    {"max_turns": 2},
    {"cards": 9},
    {"decks": 2},
    {"jokers": 3, "joker_value": -5},
    {"initial_flips": 0},
    {"final_turn": True},
    {"flip_on_discard": True},
    {"flip_on_discard": "optional", "flip_as_turn": True},
    {"replace_face_up": False},
    {"ranks": "A 2 5 8 10 K", "card_values": "5:-5 K:20"},
    {"endless": True, "ranks": "A 5 K", "num_players": 3},
    {"num_players": 4, "cards": 9, "decks": 1, "flip_on_discard": True, "final_turn": True},
]
CHANCE = pyspiel.PlayerId.CHANCE
ACE, FIVE, NINE, KING = 0, 4, 8, 12

MANUAL = (Path(__file__).parents[2] / "docs/pipelines.md").read_text("utf-8")


def load(**params):
    if params.get("flip_on_discard") == "optional":
        params |= {"flip_on_discard": False, "optional_flip_on_discard": True}
    return pyspiel.load_game("python_six_card_golf", {"num_rounds": 2} | params)


def after(*choices, **params):
    state = load(**params).new_initial_state()
    for choice in choices:
        state.apply_action(choice)
    return state


def holding(card):
    """Seat 1 deals, the upcard is a king, and seat 0 draws this card."""
    return after(1, KING, 0, card, initial_flips=0)


def dawdle(rules, reward, seed):
    """Play a game that mostly draws and discards, so that stocks run out. Give what it paid."""
    env, rng = golf_v0.env(rules=rules, reward=reward), np.random.default_rng(seed)
    env.reset(seed=seed)
    paid = np.zeros(rules.num_players)
    while not any(env.terminations.values()):
        legal = env.view(env.agent_selection).legal_actions
        env.step(legal[0] if rng.random() < 0.6 else int(rng.choice(legal)))
        paid += [env.rewards[agent] for agent in env.possible_agents]
    return env.record(), paid


def follow(state, record):
    """Play a record, with its cards as the outcomes. Yield the real game at each decision."""
    games, rules = walk(record), record.rules
    game = next(games)
    state.apply_action(game.first_dealer)
    for action in [*record.actions, None]:
        if state.position.kind == UPCARD:
            state.apply_action(game.view(0).discards[0])
        yield game
        if action is None:
            return
        deck, mover = game.deck.copy(), game.to_move
        # The real cards that chance could still name are the true odds.
        stock, grids = game.stock.tolist(), np.ravel(game.view(0).grids)
        down = deck[: grids.size][grids == DOWN].tolist()
        reshuffled = bool(game.history[-1].reshuffles)
        state.apply_action(action)
        while state.position.kind in (STOCK, UNCOVER, REVEAL):
            if state.position.kind == STOCK:
                card, pool = stock[0], stock if reshuffled else stock + down
            else:
                pool = list(down) if reshuffled else stock + down
                now = np.ravel(state.position.decisions(0).view(0).grids).tolist()
                uncovers = state.position.kind == UNCOVER
                card = int(deck[mover * rules.cards + action - 3 if uncovers else now.index(DOWN)])
                down.remove(card)
            pool = np.repeat(range(14), rules.copies).tolist() if rules.endless else pool
            assert state.chance_outcomes() == [
                (rank, count / len(pool)) for rank, count in sorted(Counter(pool).items())
            ]
            state.apply_action(card)
        next(games)


def test_the_tables_cover_every_rule():
    assert {"num_rounds", *(name for table in TABLES for name in table)} == set(RULE_NAMES)


@pytest.mark.parametrize("params", [*TABLES, {"reward": "win"}, {"reward": "score"}], ids=str)
def test_open_spiels_own_checks_pass(params):
    pyspiel.random_sim_test(load(**params), num_sims=2, serialize=True, verbose=False)


@pytest.mark.parametrize("number", range(len(TABLES)), ids=lambda n: str(TABLES[n]))
def test_a_replayed_record_has_the_true_odds_and_our_views_observations_and_scores(number):
    rules, reward = Rules(num_rounds=2, **TABLES[number]), ("margin", "win", "score")[number % 3]
    record, paid = dawdle(rules, reward, seed=number)
    game = load(reward=reward, **TABLES[number])
    state = game.new_initial_state()
    for real in follow(state, record):
        for seat in range(rules.num_players):
            assert state.view(seat) == real.view(seat)
            seen = real.tables.decisions(real.tables.everyone, np.array([seat])).observe()[0]
            assert np.array_equal(state.observation_tensor(seat), seen)
        assert state.legal_actions() == list(state.view().legal_actions)
    assert state.is_terminal() and state.view().totals == record.totals
    assert state.returns() == pytest.approx(paid, abs=1e-5)
    chances = sum(step.player == CHANCE for step in state.full_history())
    assert chances <= game.max_chance_nodes_in_history()
    assert len(record.actions) == len(state.history()) - chances <= game.max_game_length()
    if number in (2, len(TABLES) - 1):
        assert any(played.reshuffles for played in record.rounds)


def test_the_longest_game_has_exactly_the_stated_length():
    state = after(max_turns=3, flip_on_discard=True)
    while not state.is_terminal():
        state.apply_action(state.legal_actions()[0])
    game = state.get_game()
    assert len(state.history()) == game.max_game_length() + game.max_chance_nodes_in_history()


def test_utilities_are_bounded_by_the_best_and_the_worst_grid():
    def bounds(**params):
        return load(**params).min_utility(), load(**params).max_utility()

    assert bounds() == (-14.4, 14.4) and bounds(reward="score") == (-12, 2.4)
    assert bounds(jokers=2, joker_value=50, reward="score") == (-60, 2.4)
    assert bounds(reward="win", num_players=3) == (-0.5, 1)


def test_every_rule_is_a_parameter_and_defaults_follow_the_number_of_cards():
    game = pyspiel.load_game("python_six_card_golf(cards=9,final_turn=True,card_values=3:-5)")
    assert game.rules == Rules(cards=9, final_turn=True, card_values={"3": -5})
    assert game.get_parameters().items() >= (asdict(game.rules) | {"card_values": "3:-5"}).items()
    assert {rule.name for rule in fields(Rules)} <= set(game.get_type().parameter_specification)
    assert pyspiel.load_game(str(game)).rules == game.rules
    raw = load(observation="raw").observation_tensor_size()
    assert raw == golf_v0.observation_layout(observation="raw")["turns_left"].stop


def test_an_optional_flip_has_a_parameter_of_its_own():
    game = pyspiel.load_game("python_six_card_golf(optional_flip_on_discard=True)")
    assert game.rules == pyspiel.load_game(str(game)).rules == Rules(flip_on_discard="optional")
    with pytest.raises(ValueError, match="forces the flip that optional_flip_on_discard"):
        load(flip_on_discard=True, optional_flip_on_discard=True)


def test_players_is_another_name_for_num_players():
    game = pyspiel.load_game("python_six_card_golf(players=3)")
    assert game.num_players() == pyspiel.load_game(str(game)).num_players() == 3
    assert load().num_players() == 2
    with pytest.raises(ValueError, match="players is 3, but num_players is 2"):
        load(players=3, num_players=2)


@pytest.mark.parametrize("ranks", ["5", "10", "K"])
def test_a_game_of_one_rank_loads_from_its_own_name(ranks):
    assert pyspiel.load_game(str(load(ranks=ranks, endless=True))).rules.ranks == ranks


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"num_players": 5}, "num_players must be from 2 to 4"),
        ({"decks": -2}, "decks must be from 1"),
        ({"reward": "points"}, "reward cannot be 'points'"),
    ],
)
def test_bad_parameters_are_refused(params, words):
    with pytest.raises(ValueError, match=words):
        load(**params)


def test_a_stock_card_is_private_until_it_is_played():
    def known(state, seat):
        texts = state.information_state_string(seat), state.observation_string(seat)
        return *texts, state.information_state_tensor(seat), state.observation_tensor(seat)

    def all_differ(first, second):
        return all(a != b for a, b in zip(first, second, strict=True))

    five, nine = holding(FIVE), holding(NINE)
    assert known(five, 1) == known(nine, 1) and five.view(1) == nine.view(1)
    assert all_differ(known(five, 0), known(nine, 0))
    for state in (five, nine):
        state.apply_action(3)
        state.apply_action(ACE)
    assert all_differ(known(five, 1), known(nine, 1))


def test_the_information_state_recalls_the_order_of_moves():
    first, second = after(1, KING, 3, ACE, 4, FIVE), after(1, KING, 4, FIVE, 3, ACE)
    assert first.observation_string(0) == second.observation_string(0)
    assert first.information_state_string(0) != second.information_state_string(0)


@pytest.mark.parametrize(
    ("private", "sees"), [("NONE", []), ("SINGLE_PLAYER", [0]), ("ALL_PLAYERS", [0, 1])]
)
def test_other_observers_show_the_card_to_whom_they_should(private, sees):
    private_info = getattr(pyspiel.PrivateInfoType, private)
    kind = pyspiel.IIGObservationType(perfect_recall=False, private_info=private_info)
    observer = make_observation(holding(FIVE).get_game(), kind)

    def shown(card, seat):
        observer.set_from(holding(card), seat)
        return observer.string_from(holding(card), seat), np.array(observer.tensor).tolist()

    assert [seat for seat in (0, 1) if shown(FIVE, seat) != shown(NINE, seat)] == sees


@pytest.mark.parametrize(
    ("choices", "bad", "words"),
    [
        ([], 2, "cannot be the first dealer"),
        ([0], 13, "cannot be the upcard"),
        ([0, KING], 0, "must be flipped"),
        ([0, KING], 2**40, "actions run from 0 to 8"),
        ([0, KING, 3], -2, "cannot be the card that is turned up"),
        ([0, KING, 3, KING, 4, KING, 3, KING, 4], KING, "cannot be the card that is turned up"),
    ],
)
def test_an_impossible_choice_is_refused_and_changes_nothing(choices, bad, words):
    state = after(*choices)
    with pytest.raises(IllegalAction, match=words):
        state.apply_action(bad)
    assert state.history() == choices and str(state) == str(after(*choices))


def test_a_finished_game_takes_no_action_and_a_chance_node_has_no_view():
    state = after(max_turns=1)
    with pytest.raises(ValueError, match="chance node has no view"):
        state.view()
    while not state.is_terminal():
        state.apply_action(state.legal_actions()[0])
    with pytest.raises(IllegalAction, match="game is over"):
        state.apply_action(0)


@pytest.mark.parametrize(
    "twin_of",
    [
        lambda state: state.clone(),
        copy.deepcopy,
        lambda state: pickle.loads(pickle.dumps(state)),
        lambda state: state.get_game().deserialize_state(state.serialize()),
    ],
)
def test_a_copy_goes_on_by_itself(twin_of):
    state = holding(FIVE)
    twin = twin_of(state)
    assert twin.history() == state.history() and twin.view() == state.view()
    twin.apply_action(2)
    assert twin.view().discards == (KING, FIVE) and state.view() == holding(FIVE).view()
    assert twin.observation_tensor(0) != state.observation_tensor(0)


def test_a_pickle_opens_in_a_process_that_has_not_registered_the_game():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).child(2).view().discards)"
    done = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(holding(FIVE)), capture_output=True
    )
    assert (done.returncode, done.stdout.strip()) == (0, b"(12, 4)")


@pytest.mark.parametrize("more", [[], [3]])
def test_resampling_draws_anothers_card_by_its_odds(more):
    state = holding(FIVE)
    for action in more:
        state.apply_action(action)
    assert str(state.resample_from_infostate(0, lambda: 0.0)) == str(state)
    twins = [state.resample_from_infostate(1, lambda n=n: (n + 0.5) / 51) for n in range(51)]
    assert Counter(t.history()[3] for t in twins) == dict.fromkeys(range(12), 4) | {KING: 3}
    assert {t.information_state_string(1) for t in twins} == {state.information_state_string(1)}


def test_a_state_from_a_view_shows_that_view_and_goes_on_alike():
    record, _ = dawdle(Rules(num_rounds=2, num_players=4), "margin", seed=2)
    state = load(num_players=4).new_initial_state()
    for _ in follow(state, record):
        view = state.view(0)
        built = state_from_view(view)
        if view.held == DOWN:
            odds = [(rank, chance) for rank, chance in enumerate(view.stock_odds) if chance]
            assert built.chance_outcomes() == odds or not view.stock_size
            built.apply_action(state.view().held)
        assert built.view(0) == view and built.returns() == state.returns()
        assert built.legal_actions() == state.legal_actions()
        for action in state.legal_actions()[-1:]:
            assert str(built.child(action)) == str(state.child(action))
    with pytest.raises(ValueError, match="must have the view's rules"):
        state_from_view(view, load())


@pytest.mark.parametrize("bot", [mcts.MCTSBot, ismcts.ISMCTSBot])
def test_search_finds_the_move_that_makes_a_pair(bot):
    # Seat 1 has the round's last turn, and has taken a ten. It has another in slot 0.
    opening = (1, KING, 3, 9, 4, NINE, 5, NINE, 6, 5, 3, 9, 4, ACE, 5, ACE, 6, 10)
    state = after(*opening, 1, 3, 1, initial_flips=4, num_rounds=1, max_turns=1)
    assert (state.view().seat, state.view().phase, state.view().held) == (1, Phase.HOLD_DISCARD, 9)
    rng = np.random.RandomState(0)
    options = {"uct_c": 2, "max_simulations": 300, "random_state": rng}
    search = bot(state.get_game(), evaluator=mcts.RandomRolloutEvaluator(1, rng), **options)
    policy = dict(search.step_with_policy(state)[0])
    assert max(policy, key=policy.get) == 6


def test_our_agents_play_in_open_spiels_learning_environment():
    environment, greedy = rl_environment.Environment(load()), golf_agents.load("greedy")
    environment.seed(0)
    step = environment.reset()
    while not step.last():
        step = environment.step([greedy.act(environment.get_state.view())])
    first, second = environment.get_state.view().totals
    assert step.rewards == pytest.approx([(second - first) / 10, (first - second) / 10])


def test_without_open_spiel_the_import_says_what_to_install():
    code = "import sys; sys.modules['pyspiel'] = None; import golf_env.open_spiel"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "install the openspiel extra" in done.stderr.splitlines()[-1]


def test_a_table_keyed_by_the_observation_string_serves_a_state_from_a_view():
    state, rng, compared = load(num_rounds=2).new_initial_state(), np.random.default_rng(0), 0
    while not state.is_terminal():
        if not state.is_chance_node():
            twin = state_from_view(state.view())
            assert twin.observation_string() == state.observation_string()
            compared += 1
        state.apply_action(rng.choice(state.legal_actions()))
    assert compared > 40 and "`observation_string()`" in MANUAL


def test_outcome_sampling_works_as_far_as_the_manual_says():
    np.random.seed(0)
    rounds = int(re.search(r"Outcome sampling.* up to (\d) rounds", MANUAL)[1])
    solver = outcome_sampling_mccfr.OutcomeSamplingSolver(load(num_rounds=rounds))
    with np.errstate(divide="raise", invalid="raise"):
        for _ in range(5):
            solver.iteration()
