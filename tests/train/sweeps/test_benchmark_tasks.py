"""The benchmark page states the tasks that its configs have."""

import json
import re
from pathlib import Path

from golf_train import Config, load_config
from golf_train.config.loading import shipped_configs

PAGE = Path(__file__).parents[3] / "docs" / "benchmark.md"


def test_each_tasks_config_has_the_budget_the_opponent_and_the_change_on_the_page():
    page = PAGE.read_text("utf-8")
    usual_opponent = re.search(r"Each run plays [\d,]+ games\sagainst `(.+?)`", page)[1]
    lines = [line for line in page.splitlines() if line.startswith("|")]
    rows = [[cell.strip(" `") for cell in line.strip("|").split("|")] for line in lines]
    tasks = {row[0]: row[1:4] for row in rows if "million" in row[2] and len(row) == 5}
    assert tasks.keys() == {name for name in shipped_configs() if name.startswith("task_")}
    for name, (change, steps, figure) in tasks.items():
        opponent = figure.partition(" against `")[2] or usual_opponent
        config, base = load_config(name), Config()
        assert (f"{config.steps / 1e6:g} million", config.eval.against) == (steps, opponent)
        ours, usual = (x.rules | {"observation": x.observation} for x in (config, base))
        usual |= {key: ours[key] for key in ("decks", "initial_flips") if ours["cards"] == 9}
        changed = {f"{key} = {json.dumps(x)}" for key, x in ours.items() if x != usual[key]}
        assert changed == set(filter(None, change.split("`, `")))
