"""What the page is told of the course of a game, and how its moves are rated."""

from contextlib import closing
from types import SimpleNamespace

import pytest
from positions import OPENING, PASS, mover, position

from golf_agents import load
from golf_agents.play import Exhibition, choose_judge, measure_of, rate_moves
from golf_cli.game_file import GameFile
from golf_cli.session import Session
from golf_cli.web.game import WebGame
from golf_cli.words import verdict
from golf_env import Rules, view_of_table

DRAW, TAKE, DISCARD, FIRST_SLOT = range(4)
CARDS = "5 9 A / 4 8 Q   5 J 3 / 6 Q 3   4   7 7 7 K K K 9 9 10 10"


@pytest.fixture
def resume(tmp_path):
    """Go on with an environment's game as the page does, in seat 0 against greedy bots."""
    with closing(GameFile(tmp_path / "game.json")) as file:

        def begin(env):
            bots = {seat: load("greedy") for seat in range(1, env.rules.num_players)}
            table = Exhibition.resume(env.record(), bots, 0)
            return WebGame(Session(table, choose_judge(env.rules), file))

        yield begin


def texts(shown):
    return [turn["text"] for turn in shown["turns"]]


def opponent_goes_out(**rules):
    hasty = [action for slot in range(2, 6) for action in (*PASS, DRAW, FIRST_SLOT + slot)]
    return position(CARDS, [*OPENING, *hasty], max_turns=6, **rules)


def test_the_end_of_a_round_says_who_went_out(resume):
    state = resume(opponent_goes_out()).state()
    end = state["round_end"]
    assert end["news"] == "greedy-v0 went out with all cards face up, which ends the round."
    assert texts(end) == [
        "greedy-v0 drew from the stock, then put the 9 over the face-down card at bottom right."
    ]
    assert (state["news"], state["turns"]) == ("", [])  # The next round has none yet.


def test_a_last_turn_is_announced_until_it_is_over(resume):
    game = resume(opponent_goes_out(final_turn=True))
    for action in PASS:
        state = game.state()
        assert (
            state["news"] == "greedy-v0 went out with all cards face up, so this is your last turn."
        )
        assert state["prompt"].startswith("Your last turn.")
        game.move(action)
    end = game.state()["round_end"]
    assert end["news"].endswith("and the others have had their last turn.")
    assert texts(end) == ["You drew from the stock, then discarded the 10."]


def test_the_turn_cap_is_announced_and_then_given_as_the_reason(resume):
    game = resume(position(CARDS, OPENING, max_turns=1, num_rounds=1))
    assert game.state()["news"] == "A round has at most 1 turn each, so this is your last turn."
    for action in PASS:
        game.move(action)
    assert game.state()["prompt"] == "greedy-v0 is thinking…"
    while game.let_opponent_move():
        pass
    end = game.state()["round_end"]
    assert end["news"] == "Everyone has had the limit of 1 turn, so the round ends."
    assert end["prompt"].startswith("Game over:")


def test_each_opponents_turn_stays_listed_without_a_judge(resume):
    game = resume(position("", OPENING * 2, num_players=4, max_turns=3))
    for action in PASS:
        game.move(action)
    while game.let_opponent_move():
        pass
    listed = texts(game.state())
    assert [text[:12] for text in listed] == [f"greedy-v0 #{seat}" for seat in (2, 3, 4)]
    assert all(", then " in text for text in listed)
    game.move(DRAW)
    assert texts(game.state()) == listed


def test_a_move_that_throws_away_the_game_for_points_is_rated_as_a_mistake():
    """Covering the 9 gains most points, but going out wins the game more often."""
    grids = ["K 2 9 / K 3 ?", "5 6 4 / 5 3 ?"]
    view = view_of_table(Rules(), grids, "9", held="4", totals=[49, 45], round_number=9)
    moves = rate_moves(judge := choose_judge(Rules()), view)
    for_points = max(moves, key=lambda move: move.margin)
    assert moves[0].action == judge.analyse(view)[0].action != for_points.action
    assert for_points.cost > measure_of(judge).trifle
    assert (moves[0].rating, for_points.rating) == ("best", f"-{for_points.cost:.1f}%")


def test_the_review_has_the_costs_that_the_hints_showed(resume):
    game, costs = resume(position(CARDS, num_rounds=1)), []
    while not (state := game.state())["review"]:
        if not game.let_opponent_move():
            options = state["options"]
            assert options == sorted(options, key=lambda option: option["cost"])
            costs.append(options[-1]["cost"])
            game.move(options[-1]["action"])
    reviewed = [mistake["text"].rpartition("Cost: ")[2] for mistake in state["review"]["mistakes"]]
    worst = sorted(costs, reverse=True)[:3]
    assert reviewed == [f"{cost:.1f}% of the chance to win." for cost in worst]


def test_a_judge_that_plays_for_margin_rates_in_points():
    judge, view = load("champion:objective=margin"), mover(position(CARDS, [*OPENING, DRAW]))
    judge = choose_judge(Rules(), judge)
    best, *_, worst = rate_moves(judge, view)
    assert worst.cost == pytest.approx(best.margin - worst.margin)
    assert measure_of(judge).in_words(worst.cost) == f"{worst.cost:.1f} points"


@pytest.mark.parametrize(
    ("totals", "luck", "said"),
    [
        (
            (30, 30),
            0.01,
            "You finished level with your opponent. The luck of the cards changed nothing, "
            "and the difference in play changed nothing.",
        ),
        (
            (30, 20, 38),
            2.5,
            "You finished 1 point behind the average of your opponents. The luck of the cards "
            "gained you about 2.5 points, and the difference in play cost you about 3.5 points.",
        ),
    ],
)
def test_the_verdict_is_plain(totals, luck, said):
    assert verdict([SimpleNamespace(after=SimpleNamespace(totals=totals), luck=[luck])], 0) == said
