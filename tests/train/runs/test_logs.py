"""What a run shows of an evaluation."""

import pytest
from tiny_runs import TINY, history, tiny_run

from golf_agents import evaluate
from golf_train import train
from golf_train.runs import logs


def test_the_share_of_wins_is_logged_and_printed_with_the_matchs_interval(tmp_path, capfd):
    rules = {"num_rounds": 1, "jokers": 5}  # No judge knows these, so the line has no regret.
    train(TINY, tmp_path, {"rules": rules, "eval.games": 40, "eval.seed": 5})
    share = evaluate([tmp_path, "greedy"], 40, 5, luck=False, **rules).agents[0].win_rate
    last = history(tmp_path)[-1]
    assert tuple(float(last[f"eval/win_rate{end}"]) for end in ("", "_low", "_high")) == share
    line = [line for line in capfd.readouterr().err.splitlines() if "768 steps" in line][-1]
    assert line.endswith(f"won {share.value:.0%} ({100 * share.low:.0f} to {share.high:.0%})")
    assert share.low < share.high and len(line) <= 80


@pytest.mark.parametrize(("pause", "evaluations_drawn"), [(0, [1, 2]), (3600, [2])])
def test_the_curve_waits_between_drawings_but_always_ends_up_to_date(
    pause, evaluations_drawn, tmp_path, monkeypatch
):
    drawn = []
    monkeypatch.setattr(logs, "_SECONDS_BETWEEN_CURVES", pause)
    monkeypatch.setattr(logs, "_curve", lambda rows, _: drawn.append(len(rows)) or b"")
    tiny_run(tmp_path)
    assert drawn == evaluations_drawn
