"""`Pool` and `set_opponents`, on each form of the one-seat environment."""

from collections import Counter

import gymnasium
import numpy as np
import pytest

from golf_agents import Pool
from golf_env import Phase
from golf_train.sb3 import GolfVecEnv


class Witness:
    """Plays its last legal action, and notes the seat at each of its opening flips."""

    remembers = False  # Its notes do not change its play, and the tests read them from this object.

    def __init__(self):
        self.moves, self.seats = 0, []

    def act(self, view):
        self.moves += 1
        if view.phase == Phase.OPENING:
            self.seats.append(view.seat)
        return view.legal_actions[-1]


class Form:
    """One table of any form, behind the same three calls."""

    def __init__(self, kind, **arguments):
        self.kind, self.over = kind, False
        if kind == "sb3":
            self.env = GolfVecEnv(1, seed=0, **arguments)
            self.env.reset()
        else:
            make = gymnasium.make if kind == "single" else gymnasium.make_vec
            self.env = make("golf_agents:Golf-v0", **arguments)
            self.env.reset(seed=0)

    def set_opponents(self, opponents):
        if self.kind == "sb3":
            self.env.env_method("set_opponents", opponents)
        else:
            self.env.set_opponents(opponents)

    def play(self, games=1):
        for _ in range(games):
            if self.over and self.kind == "single":
                self.env.reset()
            self.over = False
            while not self.over:
                self.over = bool(self.env.step(self.env.action_masks().argmax(axis=-1))[2])


@pytest.fixture(params=["single", "vector", "sb3"])
def kind(request):
    return request.param


def test_new_opponents_take_over_from_the_next_game(kind):
    old, new = Witness(), Witness()
    form = Form(kind, opponents=old, num_rounds=2)
    form.set_opponents(Pool([new]))
    form.play()
    assert len(old.seats) == 4  # two flips in each round
    moves = old.moves
    form.play()
    assert old.moves == moves
    assert len(new.seats) >= 4


def test_a_pool_is_drawn_from_for_each_game_by_its_weights(kind):
    often, seldom, never = Witness(), Witness(), Witness()
    pool = Pool([often, never, seldom], [3, 0, 1])
    Form(kind, opponents=pool, num_rounds=1, max_turns=1).play(200)
    assert never.moves == 0
    assert len(often.seats) / (len(often.seats) + len(seldom.seats)) == pytest.approx(0.75, abs=0.1)


def test_a_list_is_seated_clockwise_from_the_learner(kind):
    left, right = Witness(), Witness()
    Form(kind, opponents=[left, Pool([right])], num_players=3, seat=1, num_rounds=1).play()
    assert (set(left.seats), set(right.seats)) == ({2}, {0})


def test_each_seat_draws_for_itself_and_keeps_its_agent_for_the_game():
    one, other = Witness(), Witness()
    form = Form("single", opponents=Pool([one, other]), num_players=3, num_rounds=2, max_turns=1)
    held = set()
    for _ in range(40):
        form.play()
        assert set(Counter(one.seats).values()) <= {4}
        held.add(len(set(one.seats)))
        one.seats.clear()
    assert held == {0, 1, 2}


def test_refused_opponents_leave_the_old_ones_seated(kind):
    old = Witness()
    form = Form(kind, opponents=old, num_rounds=1)
    with pytest.raises(ValueError, match="one entry for each other seat"):
        form.set_opponents(["greedy", "random"])
    form.play(2)
    assert len(old.seats) >= 4


def test_weights_are_proportions_and_equal_by_default():
    assert Pool(["greedy", "random"]).weights == (0.5, 0.5)
    assert Pool(["greedy", "random"], np.array([1, 3])).weights == (0.25, 0.75)


@pytest.mark.parametrize(
    ("agents", "weights", "message"),
    [
        ([], None, "at least one agent"),
        ("greedy", None, "agents must be a list"),
        (["greedy"], [1, 1], "one number for each"),
        (["greedy"], ["much"], "weights must be numbers"),
        (["greedy"], [0], "not all 0"),
        (["greedy", "random"], [2, -1], "not negative"),
        (["greedy"], [np.nan], "finite"),
        ([3], None, "no method act"),
    ],
)
def test_a_bad_pool_is_refused(agents, weights, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Pool(agents, weights)
