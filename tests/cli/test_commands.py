import json
import os
import tempfile
import warnings
from pathlib import Path

import command_line
import numpy as np
import pytest
from players import STORED_POLICY, untrained
from tiny_runs import tiny_config

import golf_agents
from golf_agents import evaluate
from golf_env import Record, Rules
from golf_env.support import extras

QUICK = "--games 6 --set rules.num_rounds=1 --no-luck"


@pytest.fixture
def golf(capfd, monkeypatch, tmp_path):
    """Run a command line in an empty folder. Return its exit code, output and lines of errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.delenv("GOLF_TRACEBACK", raising=False)

    return lambda line: command_line.golf(capfd, *line.split())


def test_eval_prints_a_table_with_full_names_and_the_rules(golf):
    code, out, errors = golf("eval greedy random --games 4 --no-luck --verbose")
    assert (code, errors) == (0, [])
    assert "greedy-v0" in out and "num_rounds=9" in out


def test_json_is_the_result_of_the_python_api(golf):
    data = json.loads(golf(f"eval random greedy greedy {QUICK} --seed 3 --json")[1])
    match = evaluate(["random", "greedy", "greedy"], 6, 3, num_rounds=1, luck=False)
    assert data == json.loads(match.to_json())
    for key in ("win_rate", "score", "margin"):
        low, high = data["agents"][0][f"{key}_ci"]
        assert low <= data["agents"][0][key] < high


def test_what_an_agent_prints_stays_out_of_the_json(golf):
    _, out, errors = golf(f"eval players:Chatty greedy {QUICK} --json")
    assert json.loads(out)["games"] == 6
    assert {"thinking", "still thinking"} <= set(errors)


def test_eval_takes_house_rules_from_a_checkpoint_but_plays_nine_rounds(golf):
    untrained(Rules(cards=9, jokers=2, num_rounds=1)).save("nine.safetensors")
    out = golf("eval greedy nine.safetensors --games 2 --set rules.max_turns=3 --json")[1]
    assert Rules(**json.loads(out)["rules"]) == Rules(cards=9, jokers=2, max_turns=3)


def test_against_gives_differences_and_writes_the_files_that_were_asked_for(golf):
    files = "--csv a.csv --html a.html --record games"
    code, out, _ = golf(f"eval greedy random --against greedy {QUICK} {files}")
    for text in (out, Path("a.csv").read_text(), Path("a.html").read_text()):
        assert "greedy-v0 minus random-v0" in text
    assert (code, len([Record.load(path) for path in Path("games").iterdir()])) == (0, 12)


def test_precision_can_apply_to_the_adjusted_margin(golf):
    rules = "--set rules.num_rounds=1 --set rules.jokers=5"
    data = json.loads(golf(f"eval greedy random {rules} --precision 2 --adjusted --json")[1])
    assert (data["stopped"], data["precision_of"]) == ("precision", "adjusted_margin")


def test_train_then_eval_then_tournament(golf, tmp_path):
    code, out, errors = golf(f"train {tiny_config(tmp_path).name} --out run --set seed=2")
    assert (code, out.strip()) == (0, os.path.join("run", "policy.safetensors"))
    assert any("against greedy-v0" in line for line in errors)
    assert json.loads(golf(f"eval {out} greedy {QUICK} --json")[1])["games"] == 6
    assert "step_000000000768" in golf(f"tournament run {QUICK}")[1]
    assert golf("train tiny.toml --out run")[0] == 2


def test_exploit_prints_one_json_object(golf):
    sizes = "--set steps=64 --set ppo.tables=8 --set ppo.rollout_steps=8 --set eval.games=2"
    rules = "--set rules.num_rounds=1 --set rules.jokers=5"
    code, out, _ = golf(f"exploit greedy {sizes} {rules} --games 4 --json")
    assert (code, json.loads(out)["training"]["steps"]) == (0, 64)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evl greedy greedy", "evl"),
        ("eval", "AGENTS"),
        ("eval greedy", "2 to 4"),
        ("eval gredy random", "did you mean 'greedy'"),
        ("eval greedy random --games lots", "--games"),
        ("eval greedy random --games 0", "games must be"),
        ("eval greedy random --seed -1", "seed must be"),
        ("eval greedy random --precision nan", "precision must be"),
        ("eval greedy random --set jokers=2", "did you mean 'rules.jokers'"),
        ("eval greedy random --set rules.jokers=nine", "jokers must be an integer"),
        ("eval greedy random --set rules.initial_flips=6", "initial_flips"),
        ("eval greedy random --set rules.num_players=3", "2 agents"),
        ("eval greedy random --html missing/report.html", "cannot write"),
        ("eval greedy random --html a --csv ./a", "same file"),
        ("eval cut.safetensors random", "cut.safetensors: truncated"),
        ("eval whole.safetensors random random", "another kind of table"),
        ("eval players:Failing greedy --no-luck", "golf-failure-"),
        ("eval \x1b[2J greedy", "no agent"),
        ("exploit greedy --init ppo --set init=ppo-v0 --set steps=1", "init is given twice"),
        ("eval players:Picky greedy", "picky plays only at tables of three"),
        ("watch greedy players:Picky", "picky plays only"),
        ("dataset players:Picky --games 1 --out data.npz", "picky plays only"),
        ("train demo --out run --set eval.against=players:Picky", "picky plays only"),
        ("eval sb3: greedy", "there is no file"),
        ("tournament greedy", "two agents"),
        ("train dmeo --out run", "did you mean 'demo'"),
        ("train demo", "--out"),
        ("train demo --out run --set stpes=1", "did you mean 'steps'"),
        ("train demo --out run --resume", "no run to resume"),
        ("train demo --out cut.safetensors", "is a file"),
        ("exploit gredy", "did you mean 'greedy'"),
    ],
)
def test_a_mistake_prints_one_line_and_exits_with_2(golf, line, cause):
    Path("whole.safetensors").write_bytes(STORED_POLICY.read_bytes())
    Path("cut.safetensors").write_bytes(STORED_POLICY.read_bytes()[:999])
    code, out, errors = golf(line)
    assert (code, out, len(errors)) == (2, "", 1)
    assert cause.lower() in errors[0].lower() and errors[0].isprintable()
    assert not Path("run").exists()


@pytest.mark.parametrize("kind", [ValueError, TypeError, KeyError])
def test_a_bug_of_ours_keeps_its_traceback_and_asks_for_a_report(golf, monkeypatch, kind):
    def broken(*_, **__):
        raise kind("a slip")

    monkeypatch.setattr("golf_agents.evaluate", broken)
    with pytest.raises(kind, match="please report it"):
        golf("eval greedy random")


def test_running_out_of_memory_is_one_line(golf, monkeypatch):
    monkeypatch.setattr("golf_agents.evaluate", lambda *_, **__: np.empty(2**60, np.uint8))
    assert "not enough memory: Unable to allocate" in golf("eval greedy random").error


@pytest.mark.filterwarnings("always")
def test_a_warning_is_one_line_and_comes_once(golf, monkeypatch):
    def warn_and_evaluate(*arguments, **keywords):
        for _ in range(2):
            warnings.warn("mind\nthe \x1bgap", stacklevel=1)
        return evaluate(*arguments, **keywords)

    monkeypatch.setattr(golf_agents, "evaluate", warn_and_evaluate)
    code, out, errors = golf(f"eval greedy random {QUICK} --json")
    assert (code, json.loads(out)["games"], errors) == (0, 6, ["golf: warning: mind the  gap"])


def test_ctrl_c_that_an_import_turns_into_an_error_exits_with_130(golf, monkeypatch):
    def interrupted_import(*arguments, **keywords):
        try:
            raise KeyboardInterrupt
        except KeyboardInterrupt as stop:
            raise ImportError("initialization failed") from stop

    monkeypatch.setattr(golf_agents, "evaluate", interrupted_import)
    assert golf("eval greedy random") == (130, "", [])


def test_a_missing_extra_says_how_to_install_it(golf, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    code, _, (error,) = golf("train demo --out run")
    assert code == 2 and "pip install" in error and "[train]" in error


def test_the_last_of_two_values_counts(golf):
    repeated = "--seed 1 --seed=4 --luck --set rules.max_turns=1 --set rules.max_turns=2"
    code, out, errors = golf(f"eval greedy random --games 2 --json {repeated} --no-luck")
    found = json.loads(out)
    assert (code, errors) == (0, [])
    assert (found["seed"], found["value_function"], found["rules"]["max_turns"]) == (4, None, 2)


def test_no_line_of_the_help_is_cut_short(golf):
    lines = golf("--help").out.partition("Commands:")[2].splitlines()
    assert len(lines) > 11 and not [line for line in lines if line.endswith("...")]
