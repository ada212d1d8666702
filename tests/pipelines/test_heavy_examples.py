"""Runs briefly each example that needs a heavy library or starts processes."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.pipelines
@pytest.mark.parametrize(
    "words",
    [
        ["sb3_single", "--processes=2"],
        ["sb3_supersuit"],
        ["torchrl_ppo"],
        ["tianshou_ppo"],
        ["rllib_ppo"],
    ],
    ids=lambda words: words[0],
)
def test_an_example_ends_in_a_match_against_greedy(words, loopback, tmp_path):
    said = output_of(words[0], tmp_path, *words[1:], "--steps", "200", "--games", "2")
    assert re.search(r"vs greedy-v\d+\n2 games", said)


def output_of(name, folder, *arguments):
    command = [sys.executable, EXAMPLES / f"{name}.py", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.jax
def test_the_jax_example_learns(tmp_path):
    said = output_of("jax_ppo", tmp_path, "--steps", "800000", "--seeds", "2", "--games", "100")
    margin = float(re.search(r"^jax_ppo +(\S+) +2 +\S+%", said, re.M)[1])
    assert margin > 0


@pytest.mark.jax
def test_the_search_example_ends_in_a_grade(tmp_path):
    said = output_of("jax_search", tmp_path, "--trees", "4", "--rounds", "4")
    assert "ppo-v0 with search minus ppo-v0" in said and "4 rounds, judged" in said


@pytest.mark.language
def test_the_trl_example_trains_the_first_layers_of_a_real_model(tmp_path, monkeypatch):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name, folder = "HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path / "two_layers"
    AutoModelForCausalLM.from_pretrained(name, num_hidden_layers=2).save_pretrained(folder)
    AutoTokenizer.from_pretrained(name).save_pretrained(folder)
    monkeypatch.setenv("HF_DATASETS_CACHE", str(tmp_path / "cache"))
    steps = ["--sft-steps", "2", "--grpo-steps", "2", "--batch", "2", "--rounds", "1"]
    said = output_of("trl_grpo", tmp_path, folder, *steps)
    stages = re.findall(r"^(.+): regret [\d.]+ .* illegal_rate [\d.]+$", said, re.M)
    assert stages == ["before", "after supervised training", "after GRPO"]
    assert "rewards/text_reward/mean" in said and (tmp_path / "runs/trl/model/config.json").exists()
