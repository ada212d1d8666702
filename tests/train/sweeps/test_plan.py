"""What a sweep will train, and what it refuses before any work starts."""

import re
from pathlib import Path

import numpy as np
import pytest
from command_line import golf

from golf_train.sweeps.plan import plan


def planned(vary, seeds=1, overrides=()):
    return plan("demo", Path("study"), overrides, seeds, vary, {})


def test_variations_and_seeds_multiply():
    trials = planned(["ppo.entropy=0.005,0.02", "ppo.epochs=1,2,3"], 2, ["seed=7", "steps=5_000"])
    found = {(t.config.ppo.entropy, t.config.ppo.epochs, t.config.seed) for t in trials}
    assert found == {(e, n, seed) for e in (0.005, 0.02) for n in (1, 2, 3) for seed in (7, 8)}
    assert len({t.path for t in trials}) == 12 and {t.config.steps for t in trials} == {5000}
    assert trials[0].group == "ppo.entropy=0.005 ppo.epochs=1"
    assert trials[0].path == Path("study/ppo.entropy=0.005,ppo.epochs=1/seed_7")


@pytest.mark.parametrize(
    ("vary", "values"),
    [
        ("network.hidden=[64, 64],[128]", [[64, 64], [128]]),
        ({"network.hidden": [(64, 64), np.array([128])]}, [[64, 64], [128]]),
        ("ppo.remove_luck=true,False", [True, False]),
        ({"ppo.entropy": np.array([0.0, 0.5])}, [0.0, 0.5]),
        ("opponents.bots={greedy = 1.0, random = 2.0},{}", [{"greedy": 1, "random": 2}, {}]),
        ("""init="a,b", 'c,[d',it's,""", ["a,b", "c,[d", "it's", ""]),
    ],
)
def test_values_may_be_lists_tables_and_text_with_commas(vary, values):
    key = next(iter(vary)) if isinstance(vary, dict) else vary.partition("=")[0]
    found = [trial.config.model_dump() for trial in planned(vary)]
    for part in key.split("."):
        found = [table[part] for table in found]
    assert found == values


def test_any_value_gets_a_plain_folder_of_its_own():
    values = ["../../up", "a/b", "a_b", "A_B", "a b", "名", "x" * 300, "x" * 301, "dot."]
    folders = [trial.name.removesuffix("/seed_0") for trial in planned({"init": values})]
    assert len({folder.lower() for folder in folders}) == len(values)
    assert all(re.fullmatch(r"init[\w.=-]{,110}\w", folder, re.ASCII) for folder in folders)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--vary ppo.entropi=1,2", "unknown key 'ppo.entropi'; did you mean 'entropy'?"),
        ("--vary ppo.entropy=0.1,-1", "ppo.entropy: input should be greater than or equal to 0"),
        ("--vary ppo.entropy", "must look like key=value,value"),
        ("--vary ppo.entropy=0.1,0.10", "are the same setting"),
        ("--vary ppo.epochs=1 --vary ppo.epochs=2", "ppo.epochs is varied twice"),
        ("--vary ppo.epochs=1,2 --set ppo.epochs=3", "would undo the setting ppo.epochs"),
        ("--vary seed=1,2", "give --seeds"),
        ("--vary rules.jokers=0,2", "have different rules"),
        ("--vary eval.against=greedy,random", "the same opponent"),
        ("--seeds 501 --vary ppo.epochs=1,2", "1,002 runs, and the limit is 1,000"),
        ("--seeds 0", "seeds must be from 1"),
        ("--workers 0", "workers must be from 1"),
        ("--games 0", "games must be from 1"),
        ("--against gredy", "did you mean 'greedy'?"),
        ("--against ppo --set rules.jokers=1", "ppo"),
        ("--ray nowhere", 'ray must be "host:port"'),
        ("--ray auto --set algorithm=rllib", "set rllib.address instead"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_no_folder(line, message, tmp_path, capfd):
    ran = golf(capfd, "sweep", "demo", "--out", str(tmp_path / "study"), *line.split())
    assert message in ran.error and not list(tmp_path.iterdir())
