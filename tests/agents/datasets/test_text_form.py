"""Datasets as JSON lines for language models, and their reward."""

import json
import re

import numpy as np
import prompt_reader
import pytest
import torch
from command_line import golf

from golf_agents import collect, from_text, grade, text_reward, write_dataset

ONE = {"num_rounds": 1}
PILES, COSTS = ["[draw]", "[take]"], [0, 2.5]
# How byte-level tokenizers cut ASCII text into pieces, across which they never merge.
GPT_2_PIECES = r" ?[A-Za-z]+| ?\d+| ?[^\sA-Za-z\d]+|\s+(?!\S)|\s+"
GPT_4_PIECES = r"[^\nA-Za-z\d]?[A-Za-z]+|\d{1,3}| ?[^\sA-Za-z\d]+\n*|\s*\n+|\s+(?!\S)|\s+"


def columns(path):
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    return {name: [row[name] for row in rows] for name in rows[0]}


@pytest.fixture(scope="module")
def explored(tmp_path_factory):
    data = collect(["greedy"], 20, explore=0.5, num_rounds=2)
    data.save(file := tmp_path_factory.mktemp("lines") / "moves.jsonl")
    return data, columns(file)


def test_lines_have_the_score_card_and_the_move_that_was_meant(explored):
    data, found = explored
    for text, completion in list(zip(found["prompt"], found["completion"], strict=True))[:100]:
        assert completion == " " + prompt_reader.reply(text)
    last = data.round_scores[found["game"][-1], 0]
    assert f"Scores by round: {last[0]} {last[1]}." in found["prompt"][-1]
    with pytest.raises(ValueError, match="--values"):
        text_reward(completions=found["completion"], **found)


@pytest.mark.parametrize("pieces", [GPT_2_PIECES, GPT_4_PIECES])
def test_a_prompts_tokens_are_a_prefix_of_those_with_its_completion(explored, pieces):
    _, found = explored
    for text, completion in list(zip(found["prompt"], found["completion"], strict=True))[:100]:
        alone = re.findall(pieces, text)
        assert re.findall(pieces, text + completion)[: len(alone)] == alone


def test_the_first_lines_are_whole_games(explored):
    data, found = explored
    places = list(zip(found["game"], found["time"], strict=True))
    assert places == sorted(zip(data.table.tolist(), data.time.tolist(), strict=True))


def test_a_glimpse_is_not_saved_as_prompts(tmp_path):
    with pytest.raises(ValueError, match='cannot follow observation="glimpse"'):
        collect(["greedy"], 1, observation="glimpse", **ONE).save(tmp_path / "moves.jsonl")


def only_draws(prompts):
    return ["[draw]"] * len(prompts)


class AroundAModel:
    def __init__(self):
        self.model = from_text(only_draws)

    def act(self, view):
        return self.model.act(view)


@pytest.mark.parametrize("explore", [0, 0.3])
@pytest.mark.parametrize("model", [lambda: from_text(only_draws), AroundAModel])
def test_a_random_move_for_an_unreadable_reply_is_no_label(tmp_path, model, explore):
    given = {"explore": explore, "max_turns": 3, **ONE}
    data = collect([model(), "greedy"], 18, **given)
    unanswered = (data.seat == 0) & ~data.action_mask[:, 0]
    assert np.array_equal(data.intended_action == -1, unanswered)
    assert data.action_mask[np.arange(data.action.size), data.action].all()

    about = write_dataset([model(), "greedy"], 18, tmp_path / "moves.jsonl", **given)
    assert about["unanswered"] == data.metadata()["unanswered"] == unanswered.sum()
    found = columns(tmp_path / "moves.jsonl")
    assert len(found["seat"]) == (~unanswered).sum()
    assert {x for x, seat in zip(found["completion"], found["seat"], strict=True) if not seat} == {
        " [draw]"
    }


def test_the_command_counts_unreadable_replies_and_writes_no_empty_file(
    tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    code = "import golf_agents\nagent = golf_agents.from_text(lambda x: [''] * len(x))"
    (tmp_path / "mute_model.py").write_text(code)
    line = ["dataset", "mute_model:agent", "--games", "1", "--set", "rules.num_rounds=1", "--out"]
    assert "no reply had a legal move" in golf(capfd, *line, "moves.jsonl").error
    assert not (tmp_path / "moves.jsonl").exists()
    said = golf(capfd, *line, "moves.npz").out
    with np.load("moves.npz") as file:
        assert set(file["intended_action"]) == {-1}
        assert f"In {file['action'].size} of them a reply had no legal move" in said


def test_the_reward_of_a_datasets_own_moves_is_minus_its_agents_regret(tmp_path):
    file, rounds = tmp_path / "moves.jsonl", 200
    write_dataset(["greedy", "champion:objective=margin"], rounds, file, values=True, **ONE)
    found, regret = columns(file), grade(["greedy"], rounds, worst=0).agents[0].regret
    rewards = np.array(text_reward(completions=found["completion"], trainer_state=None, **found))
    assert not rewards[np.array(found["seat"]) == 1].any()
    assert -rewards.sum() / rounds == pytest.approx(regret.value, abs=2 * regret.half_width)


def test_the_reward_reads_plain_and_chat_completions():
    said, parts = {"role": "assistant", "content": "[take]"}, [{"type": "text", "text": "[take]"}]
    replies = ["[DRAW]", "[take]", [said], [said, {"role": "tool", "content": "[draw]"}]]
    replies += [[said | {"content": parts}], "", "[place 1]", [said | {"content": None}]]
    replies += ["<think>[draw]", [said | {"content": [{"type": "reasoning", "text": "[draw]"}]}]]
    assert text_reward(replies, [PILES] * 10, [COSTS] * 10) == [0, *[-2.5] * 4, *[-3.5] * 5]
    with pytest.raises(ValueError, match="one entry for each row"):
        text_reward(replies, [["[draw]"]], [[0]])
    with pytest.raises(TypeError, match="must be a text or a list of messages"):
        text_reward([[1, 2]], [PILES], [COSTS])


def test_a_row_of_another_task_gets_no_reward():
    assert text_reward(["[take]", "42"], [PILES, None], [COSTS, None]) == [-2.5, None]
    with pytest.raises(ValueError, match="--values"):
        text_reward(["[take]"], [PILES], [None])


def test_a_completion_may_have_any_number_of_parts_and_messages():
    parts = [{"type": "text", "text": text} for text in ["Hm. "] * 2000 + ["[ta", "ke]"]]
    chat = [{"role": "assistant", "content": parts}, *[{"role": "tool", "content": ""}] * 2000]
    assert text_reward([chat], [PILES], [COSTS]) == [-2.5]


def test_rewards_are_floats_whatever_the_columns_format():
    for regrets in torch.tensor([COSTS] * 2), np.array([COSTS] * 2, np.float32):
        rewards = text_reward(["[take]", ""], np.array([PILES] * 2), regrets)
        assert rewards == [-2.5, -3.5] and set(map(type, rewards)) == {float}
