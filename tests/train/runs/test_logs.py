"""What a run shows of an evaluation."""

from tiny_runs import TINY, history

from golf_agents import evaluate
from golf_train import train


def test_the_share_of_wins_is_logged_and_printed_with_the_matchs_interval(tmp_path, capfd):
    rules = {"num_rounds": 1, "jokers": 1}  # No judge knows these, so the line has no regret.
    train(TINY, tmp_path, {"rules": rules, "eval.games": 40, "eval.seed": 5})
    share = evaluate([tmp_path, "greedy"], 40, 5, luck=False, **rules).agents[0].win_rate
    last = history(tmp_path)[-1]
    assert tuple(float(last[f"eval/win_rate{end}"]) for end in ("", "_low", "_high")) == share
    line = [line for line in capfd.readouterr().err.splitlines() if "768 steps" in line][-1]
    assert line.endswith(f"won {share.value:.0%} ({100 * share.low:.0f} to {share.high:.0%})")
    assert share.low < share.high and len(line) <= 80
