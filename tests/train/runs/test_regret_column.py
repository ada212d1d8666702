import pytest
from tiny_runs import history, tiny_run

from golf_agents import grade


def test_an_evaluation_logs_the_regret_that_grading_gives(tmp_path):
    policy = tiny_run(tmp_path, {"eval.games": 24, "eval.seed": 5})
    regret = grade([policy], 6, 5, num_rounds=1, max_turns=10).agents[0].regret
    first, *_, last = history(tmp_path)
    logged = [float(last[f"eval/regret{end}"]) for end in ("", "_low", "_high")]
    assert logged == pytest.approx(list(regret)) and first["eval/regret"] == ""


def test_under_the_usual_rules_the_champion_gives_it(tmp_path):
    tiny_run(tmp_path, {"rules.jokers": 1, "rules.final_turn": True})
    assert float(history(tmp_path)[-1]["eval/regret"]) > 0


def test_beyond_the_usual_rules_there_is_no_such_column(tmp_path):
    tiny_run(tmp_path, {"rules.jokers": 5})
    assert "eval/margin" in history(tmp_path)[-1] and "eval/regret" not in history(tmp_path)[-1]
