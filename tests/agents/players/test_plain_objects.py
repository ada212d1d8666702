"""An object with `act(view)` plays everywhere as it does in its author's own loop."""

import copy
import pickle
import random
import threading
from collections import Counter as Counts
from typing import ClassVar

import gymnasium
import numpy as np
import pytest

from golf_agents import (
    Agent,
    Pool,
    collect,
    compare,
    evaluate,
    from_text,
    grade,
    load,
    tournament,
)
from golf_agents.play import Exhibition
from golf_env import DOWN, Phase, Record, Rules, golf_v0

SHORT = {"num_rounds": 2, "max_turns": 8}
DRAW, TAKE, DISCARD, SLOT = 0, 1, 2, 3


def first_down(view):
    return SLOT + view.grids[view.seat].index(DOWN)


class Planner:
    """Picks its slot when it picks the pile."""

    def act(self, view):
        if view.phase is Phase.OPENING:
            return first_down(view)
        if view.phase is not Phase.DRAW:
            return self.plan
        grid = view.grids[view.seat]
        if view.discards[-1] < max(grid):
            self.plan = SLOT + grid.index(max(grid))
            return TAKE
        self.plan = first_down(view)
        return DRAW


class Queuer:
    """Lists the moves of a turn, and plays them one by one."""

    def __init__(self):
        self.queue = []

    def act(self, view):
        if not self.queue:
            draws = view.phase is Phase.DRAW
            self.queue = [view.discards[-1] % 2, first_down(view)] if draws else [first_down(view)]
        return self.queue.pop(0)


class Counter:
    """Throws its first three cards of a round away."""

    def act(self, view):
        if view.phase is Phase.OPENING:
            self.drawn = 0
        elif view.phase is Phase.DRAW:
            self.drawn += 1
            return DRAW
        elif self.drawn <= 3:
            return DISCARD
        return first_down(view)


class Tracker:
    """Takes a discard whose rank has been on top before in this round."""

    def act(self, view):
        if view.phase is Phase.OPENING:
            self.seen = set()
        if view.phase is not Phase.DRAW:
            return first_down(view)
        known = view.discards[-1] in self.seen
        self.seen.add(view.discards[-1])
        return TAKE if known else DRAW


class Sulker:
    """Takes the discard in any round after one in which its total rose by more than 25."""

    total, sulking = 0, False

    def act(self, view):
        if view.totals[view.seat] != self.total:
            self.sulking = view.totals[view.seat] - self.total > 25
            self.total = view.totals[view.seat]
        if view.phase is Phase.DRAW:
            return TAKE if self.sulking else DRAW
        return first_down(view)


class Diarist(Planner):
    """Starts a page for each game. Copies are listed too."""

    everyone: ClassVar = []

    def __init__(self):
        self.games = []

    def act(self, view):
        if not self.games:
            self.everyone.append(self)
        if not view.round_scores and set(view.grids[view.seat]) == {DOWN}:
            self.games.append([])
        self.games[-1].append(view)
        return super().act(view)


class Logger(Planner):
    def __init__(self, file):
        self.file, self.moves = file, 0

    def act(self, view):
        self.moves += 1
        print(view.turns, file=self.file)
        return super().act(view)


@pytest.fixture(autouse=True)
def diarists():
    Diarist.everyone.clear()
    return Diarist.everyone


@pytest.fixture
def logger(tmp_path):
    with open(tmp_path / "log", "w") as file:
        yield Logger(file)


def own_loop(record, by_seat):
    """Play a record's decks in the AEC environment, and return the totals."""
    env = golf_v0.replay(record, moves=0, seed=0)
    while (view := env.view(env.agent_selection)).to_move is not None:
        env.step(by_seat[view.seat].act(view))
    return view.totals


def in_order(views):
    """Tell whether views are one seat's, and each follows the one before."""
    times = [(len(view.round_scores), view.turns) for view in views]
    one_game = len({(view.seat, view._place()) for view in views}) == 1
    return one_game and times == sorted(times)


@pytest.mark.parametrize(
    ("bot", "opponent"),
    [
        (Planner, "greedy"),
        (Queuer, "greedy"),
        (Counter, "ppo"),
        (Tracker, "champion"),
        (Sulker, "greedy"),
    ],
)
def test_a_stateful_bot_gets_the_totals_of_its_own_loop(bot, opponent, tmp_path):
    match = evaluate([bot(), opponent], 12, record=tmp_path, **SHORT)
    player, other, totals = bot(), load(opponent), []
    for path in sorted(tmp_path.iterdir()):
        record = Record.load(path)
        seat = record.players.index(bot.__name__)
        played = own_loop(record, {seat: player, 1 - seat: other})
        assert played == record.totals
        totals.append(played[seat])
    assert match.agents[0].score.value == pytest.approx(np.mean(totals) / 2)


def test_all_figures_are_those_of_a_fresh_copy_for_each_game():
    remembering = type("Planner", (Planner,), {"remembers": True})
    ours, theirs = (evaluate([bot(), "greedy"], 12, **SHORT) for bot in (Planner, remembering))
    for name, figures in theirs.per_deal.items():
        np.testing.assert_allclose(ours.per_deal[name], figures, atol=1e-4)


@pytest.mark.parametrize(
    ("play", "games"),
    [
        (lambda bot: evaluate([bot, "greedy", "random"], 12, threads=2, luck=False, **SHORT), 12),
        (lambda bot: compare([bot, "random"], games=6, luck=False, **SHORT), 6),
        (lambda bot: compare(["greedy", "random"], bot, 6, luck=False, **SHORT), 12),
        (lambda bot: tournament([bot, "greedy", "random"], 6, **SHORT), 12),
        (lambda bot: grade([bot], 5), 5),
        (lambda bot: collect([bot, "greedy"], 5, **SHORT), 5),
    ],
    ids=["evaluate", "compare", "against", "tournament", "grade", "collect"],
)
def test_the_object_itself_sees_one_whole_game_after_another(play, games):
    play(bot := Diarist())
    assert len(bot.games) == games and all(map(in_order, bot.games))


def test_a_dataset_with_exploration_shows_the_object_the_moves_that_were_played():
    data = collect([bot := Diarist(), "greedy"], 4, explore=0.3, initial_flips=1, **SHORT)
    assert (data.action != data.intended_action).any()
    assert sum(map(len, bot.games)) == (data.seat == 0).sum()
    for views, scores in zip(bot.games, data.round_scores, strict=True):
        assert views[-1].round_scores[0] == tuple(scores[0])


def test_counters_count_and_open_files_work(logger):
    evaluate([logger, "greedy"], 4, luck=False, **SHORT)
    logger.file.flush()
    with open(logger.file.name) as file:
        assert len(file.readlines()) == logger.moves > 40


@pytest.mark.parametrize("games", [16, 22, 50])
def test_the_two_sides_of_a_deal_are_kept_apart(games):
    deals = []

    def waiting(view):
        return DRAW if DRAW in view.legal_actions else view.legal_actions[0]

    def noting(view):
        if view.phase is Phase.DRAW:  # Both turn up the same slots, and then keep their cards.
            deals.append(view.grids)
        return waiting(view)

    evaluate([noting, waiting], games, luck=False, num_rounds=1, max_turns=1)
    assert len(deals) == games
    assert all(deal in deals[n + 8 :] + deals[: max(n - 7, 0)] for n, deal in enumerate(deals))


def test_a_class_gives_each_seat_an_object_and_an_object_plays_all_its_seats(diarists):
    evaluate([Diarist, Diarist, "greedy"], 60, luck=False, num_rounds=1, max_turns=2)
    assert [len(diarist.games) for diarist in diarists] == [60, 60]
    assert all(in_order(views) for diarist in diarists for views in diarist.games)
    evaluate([bot := Diarist(), bot], 3, luck=False, **SHORT)
    assert len(bot.games) == 6


def test_a_bound_method_and_a_subclass_with_its_own_act_are_plain_objects_too():
    class Subclass(Planner, Agent):
        def choose(self, decisions):
            return np.array([self.act(decisions.view(row)) for row in range(len(decisions))])

    for bot in (Planner().act, Subclass()):
        match = evaluate([bot, Planner()], 8, luck=False, **SHORT)
        assert not match.per_deal["margin"].any()


def test_an_object_that_keeps_nothing_plays_many_tables_at_once():
    class Forgetful:
        remembers, turns = False, []

        def act(self, view):
            self.turns.append(view.turns)
            return view.legal_actions[0]

    evaluate([Forgetful(), "greedy"], 4, luck=False, num_rounds=1)
    assert Forgetful.turns[:8] == [0] * 8


def test_a_shown_game_has_the_object_itself_and_a_resumed_one_shows_it_the_past():
    def played(bot, record=None, moves=200):
        agents = {0: load(bot), 1: load("greedy")}
        if record is None:
            game = Exhibition.deal(Rules(num_rounds=1), agents, 3)
        else:
            game = Exhibition.resume(record, agents, 3)
        while not game.over and len(game.record.actions) < moves:
            game.play(game.ask())
        return game.record

    played(whole := Diarist())
    played(resumed := Diarist(), played(Planner(), moves=9))
    assert len(whole.games) == 1 and resumed.games == whole.games


def step_vector(env, steps):
    _, info = env.reset(seed=0)
    for _ in range(steps):
        *_, info = env.step(info["action_mask"].argmax(axis=1))


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_each_table_of_a_vector_environment_has_a_copy_that_lasts(mode, diarists):
    env = gymnasium.make_vec("Golf-v0", 3, mode, opponents=Diarist(), num_rounds=1, max_turns=4)
    step_vector(env, 50)
    assert len(diarists) == 3
    assert all(len(d.games) > 2 and all(map(in_order, d.games)) for d in diarists)


def test_an_object_that_cannot_be_copied_is_refused_with_the_ways_out(logger):
    with pytest.raises(ValueError, match=r"its own Logger.*give its class.*remembers = False"):
        gymnasium.make_vec("Golf-v0", 2, opponents=logger)
    env = gymnasium.make("Golf-v0", opponents=lambda view: logger.act(view))
    env.reset(seed=0)
    for _ in range(6):
        env.step(env.action_masks().argmax())
    assert logger.moves >= 6


def test_a_second_environment_leaves_the_first_ones_bot_in_its_seat(diarists):
    first = gymnasium.make("Golf-v0", opponents=(bot := Diarist()), **SHORT)
    for seed in range(2):
        first.reset(seed=seed)
        for _ in range(4):
            first.step(first.action_masks().argmax())
            gymnasium.make("Golf-v0", opponents=bot, **SHORT)
    assert [len(diarist.games) for diarist in diarists] == [2] and not bot.games


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_each_table_has_its_own_object_behind_a_bound_method(mode, diarists):
    opponents = Diarist().act
    step_vector(gymnasium.make_vec("Golf-v0", 3, mode, opponents=opponents, **SHORT), 20)
    assert len(diarists) == 3 and all(in_order(views) for d in diarists for views in d.games)


@pytest.mark.parametrize("remembers", [None, True])
@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_a_class_that_holds_a_lock_makes_each_tables_object(mode, remembers, diarists):
    class Locking(Diarist):
        def __init__(self):
            super().__init__()
            self.lock, self.remembers = threading.Lock(), remembers

    step_vector(gymnasium.make_vec("Golf-v0", 3, mode, opponents=Locking), 10)
    assert len(diarists) == 3 and all(in_order(views) for d in diarists for views in d.games)


def test_a_function_that_always_gives_one_object_still_gets_a_copy_for_each_table(diarists):
    bot = Diarist()
    step_vector(gymnasium.make_vec("Golf-v0", 3, opponents=lambda: bot), 10)
    assert len(diarists) == 3


def test_an_opponent_that_holds_the_learners_network_follows_its_training():
    import torch

    network, seen = torch.nn.Linear(1, 1), []

    class Mirror:
        def __init__(self):
            self.network = network

        def act(self, view):
            seen.append(self.network.bias.item())
            return view.legal_actions[0]

    env = gymnasium.make_vec("Golf-v0", 2, opponents=Mirror())
    _, info = env.reset(seed=0)
    for step in range(6):
        network.bias.data.fill_(step)
        seen.clear()
        *_, info = env.step(info["action_mask"].argmax(axis=1))
        assert set(seen) <= {step}
    assert seen


@pytest.mark.parametrize("players", [2, 3])
def test_a_plain_function_plays_one_tables_whole_turn_before_the_next(players):
    planner = Planner()  # In a closure, all tables share it.

    def observations(opponent):
        opponents = Pool([opponent, "greedy"], [3, 1])
        env = gymnasium.make_vec("Golf-v0", 6, opponents=opponents, num_players=players, **SHORT)
        steps = [env.reset(seed=0)]
        for _ in range(60):
            steps.append(env.step(steps[-1][-1]["action_mask"].argmax(axis=1)))
        return [step[0] for step in steps]

    np.testing.assert_equal(observations(lambda view: planner.act(view)), observations(Planner()))


def test_a_copied_environment_goes_on_with_its_own_object():
    env = gymnasium.make("Golf-v0", opponents=Counter)
    env.reset(seed=0)
    for _ in range(5):
        env.step(env.action_masks().argmax())
    envs = env, pickle.loads(pickle.dumps(env)), copy.deepcopy(env)
    for _ in range(20):
        assert len({e.step(e.action_masks().argmax())[0].tobytes() for e in envs}) == 1


def test_each_table_of_each_batch_has_its_own_copies(diarists):
    agent, batches = load(Diarist()), [golf_v0.BatchEnv(2, seed, **SHORT) for seed in range(2)]
    for batch in batches:
        batch.reset()
    for _ in range(100):
        for batch in batches:
            batch.step(agent.act_batch(batch))
    assert len(diarists) == 8 and all(in_order(views) for d in diarists for views in d.games)


def test_copies_share_generators_and_built_in_agents():
    seen = []

    class Gambler:
        def __init__(self):
            self.random, self.helper = random.Random(0), load("greedy")

        def act(self, view):
            seen.append((self.random.random(), self.helper))
            return self.helper.act(view)

    batch = golf_v0.BatchEnv(5, 0)
    batch.reset()
    load(Gambler()).act_batch(batch)
    assert [len(set(column)) for column in zip(*seen, strict=True)] == [5, 1]


def test_the_illegal_rate_is_0_only_where_it_is_known():
    mute = from_text(lambda prompts: ["no idea"] * len(prompts))

    class Wrapper:
        def act(self, view):
            return mute.act(view)

    match = evaluate([Wrapper(), mute, "greedy"], 6, luck=False, num_rounds=1, max_turns=2)
    assert [agent.illegal_rate for agent in match.agents] == [None, 1, 0]


@pytest.mark.parametrize("remembers", [None, True])
def test_any_agent_can_count_events_which_its_result_sums(remembers):
    class Counting(Agent):
        def __init__(self):
            super().__init__()
            self.event_counts, self.remembers = Counts(), remembers

        def choose(self, decisions):
            self.event_counts["moves"] += len(decisions)
            return decisions.action_masks().argmax(axis=1)

    match = evaluate([Counting(), "greedy"], 300, luck=False, num_rounds=1, max_turns=1)
    assert match.agents[0].event_counts == {"moves": 300 * 4}  # two flips, a draw and a discard
    assert [agent.get("event_counts") for agent in match.to_dict()["agents"]] == [
        {"moves": 1200},
        None,
    ]


def test_no_piece_of_a_match_to_a_precision_brings_a_deals_sides_together():
    finished = [0]
    rules = {"num_rounds": 1, "max_turns": 1, "luck": False}
    evaluate(
        [Planner(), "greedy"],
        406,
        precision=1e-3,
        progress=lambda n, _: finished.append(n),
        **rules,
    )
    assert finished[-1] == 203 and min(np.diff(finished)) >= 8


@pytest.mark.parametrize("games", [4, 10])
def test_in_a_short_match_all_other_deals_come_between_a_deals_sides(games):
    evaluate([bot := Diarist(), "greedy"], games, luck=False, num_rounds=1)
    upcards = [views[0].discards[0] for views in bot.games]
    assert upcards[: games // 2] == upcards[games // 2 :] and len(set(upcards)) > 1
