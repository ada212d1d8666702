import json
import re
import shlex

import pytest
from command_line import golf
from players import STORED_POLICY, Hasty
from tiny_runs import history

from golf_agents import Interrupted, load
from golf_train import exploit, load_config
from golf_train.runs.saves import Saves

TINY = {"steps": 256, "threads": 1, "ppo.tables": 32, "ppo.rollout_steps": 8, "eval.games": 2}
QUICK = {"show_training": False, "num_rounds": 1, "luck": False}


def test_a_best_response_from_scratch_finds_how_weak_random_is(tmp_path):
    changes = TINY | {"steps": 40_000, "ppo.tables": 256, "ppo.minibatch": 256}
    result = exploit("random", tmp_path, changes | {"network.hidden": [32]}, games=400, **QUICK)
    data = json.loads(result.to_json())
    assert data["lower_bound"] == result.gain.low > 10
    assert data["checkpoints"]["best response"] == load(tmp_path).sha256
    assert "lower bound" in str(result)
    config = load_config(tmp_path / "config.toml")
    assert config.opponents.model_dump() == {"recent": 0, "older": 0, "bots": {"random-v0": 1}}
    assert config.eval.seed != result.setup.seed


def test_a_best_response_can_start_from_a_policy_against_a_users_agent():
    result = exploit(Hasty, None, TINY, init=STORED_POLICY, games=400, **QUICK)
    assert [agent.name for agent in result.agents] == ["best response", "Hasty"]
    assert result.gain.low > 10


def test_a_best_response_faces_a_whole_table_of_the_agent():
    result = exploit("greedy", None, TINY | {"rules.num_players": 3}, games=3, **QUICK)
    assert [agent.name for agent in result.agents[1:]] == ["greedy-v0"] * 2


def test_ctrl_c_in_the_final_match_still_gives_a_bound():
    def press_ctrl_c(done, planned):
        raise KeyboardInterrupt

    with pytest.raises(Interrupted) as caught:
        exploit("random", None, TINY, init=STORED_POLICY, progress=press_ctrl_c, **QUICK)
    assert caught.value.result.gain.low > 10


def test_a_start_without_weights_is_refused():
    with pytest.raises(ValueError, match="init must be a trained policy"):
        exploit("greedy", init="random")


@pytest.mark.parametrize(
    "options",
    [
        "--init ppo-v0 --set ppo.tables=8 --set ppo.rollout_steps=4",
        "--method search --set champion.tables=2 --set champion.rollout_steps=16",
    ],
)
def test_the_advice_after_an_interruption_is_a_command_that_goes_on(
    options, tmp_path, capfd, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    command = f"exploit greedy --out 'my run' --seed 3 --games 2 {options} --set steps=64"
    command += " --set save_every=32 --set eval.games=2 --set rules.num_rounds=1"
    save = Saves.save

    def save_and_stop(*arguments, **keywords):
        save(*arguments, **keywords)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Saves, "save", save_and_stop)
        stopped = golf(capfd, *shlex.split(command))
    refused = golf(capfd, "exploit", "random", "--out", "my run", "--resume")
    for advice in ("\n".join(stopped.errors), refused.error):
        pasted = shlex.split(re.search("run: golf (.*)", advice)[1])
        assert golf(capfd, *pasted, "--games", "2").code == 0
        assert [row["steps"] for row in history(tmp_path / "my run")] == ["32", "64"]
