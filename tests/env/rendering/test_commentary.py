"""What is said of a round's end, of a last turn and of the result, and how seats are named."""

import pytest
from positions import finished_game, mover, new_game, random_moves

from golf_env import DOWN, Phase, render_ansi
from golf_env.rendering import (
    describe_result,
    explain_last_turn,
    explain_round_end,
    short_names,
)

NAMES = ["you", "b", "c"]


@pytest.mark.parametrize("final_turn", [False, True])
def test_the_reasons_that_are_given_are_what_happened(final_turn):
    reasons = set()
    for seed in range(30):
        env = new_game(seed, num_players=3, num_rounds=1, max_turns=7, final_turn=final_turn)
        out, warned, own_turns = None, set(), [set(), set(), set()]
        for action in random_moves(env, seed):
            view = mover(env)
            out = out or next((NAMES[s] for s in range(3) if DOWN not in view.grids[s]), None)
            if view.phase is not Phase.OPENING:
                own_turns[view.seat].add(view.turns)
            if notice := explain_last_turn(view, NAMES):
                warned.add(view.turns)
                assert notice.lower().startswith(f"{out} went out" if out else "a round has")
                assert ("your last turn" in notice) == (view.seat == 0)
            reason = explain_round_end(view, action, NAMES).lower()  # The last one holds.
        assert warned <= {max(turns) for turns in own_turns}
        if "limit of 7 turns" in reason:
            assert view.turns == 20 and warned >= {18, 19, 20}
        elif final_turn:
            assert reason.startswith(f"{out} went out") and warned >= {view.turns - 1, view.turns}
        else:
            assert reason.startswith(f"{NAMES[view.seat]} went out")
        reasons.add("went out" in reason)
    assert reasons == {False, True}


def test_the_result_has_the_winners_total_and_the_persons():
    view = finished_game(0, num_rounds=1).view("player_0")
    low, high = sorted(view.totals)
    names = ["you", "b"] if view.totals[0] == low else ["b", "you"]
    assert describe_result(view, names) == f"Game over: you won with {low} points."
    lost = describe_result(view, names[::-1])
    assert lost == f"Game over: b won with {low} points. You had {high}."


RUN = "runs/a-long-study/{}/policy.safetensors"


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["you", "champion-v0 #2", "ゴルフ"], ["you", "champion-v0 #2", "ゴルフ"]),
        ([RUN.format("rate=0.005"), RUN.format("rate=0.02")], ["rate=0.005", "rate=0.02"]),
        ([f"{'x' * 20}{n}{'y' * 20}" for n in "12"], ["..xxxxx1yyyyyy..", "..xxxxx2yyyyyy.."]),
        (["bot", "bot ", "b"], ["bot #1", "bot  #2", "b #3"]),
        (["x" * 30] * 2, ["xxxxx..xxxxxx #1", "xxxxx..xxxxxx #2"]),
    ],
)
def test_short_names_keep_what_differs(names, labels):
    assert short_names(names, 16) == labels


def test_a_table_in_text_keeps_long_names_apart():
    text = render_ansi(mover(new_game(0)), names=[RUN.format("first"), RUN.format("second")])
    seats = text.splitlines()[2]
    assert "first" in seats and "second" in seats
