import json
import shutil

from command_line import golf
from players import STORED_POLICY

import golf_agents


def test_grade_prints_json_and_writes_both_files(capfd, tmp_path):
    files = [f"--{form}={tmp_path / form}" for form in ("csv", "html")]
    ran = golf(capfd, "grade", "greedy", "random", "--rounds=7", "--seed=3", "--json", *files)
    assert json.loads(ran.out) == golf_agents.grade(["greedy", "random"], 7, 3).to_dict()
    assert '"by_kind"' in (tmp_path / "csv").read_text()
    assert "Worst positions of random-v0" in (tmp_path / "html").read_text("utf-8")


def test_house_rules_name_the_command_that_trains_a_judge(capfd):
    error = golf(capfd, "grade", "greedy", "--set", "rules.jokers=5").error
    assert "golf train champion_specialist --out DIR --set rules.jokers=5" in error


def test_grade_writes_over_neither_an_agent_nor_the_judge(capfd, tmp_path):
    path = str(shutil.copy(STORED_POLICY, tmp_path))
    for arguments in ([path], ["greedy", "--judge", path]):
        assert "input" in golf(capfd, "grade", *arguments, "--csv", path).error
