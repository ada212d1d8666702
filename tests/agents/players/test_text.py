"""Language models as agents, in `GolfText-v0`, and their datasets and reward."""

import json
from functools import partial

import gymnasium
import numpy as np
import prompt_reader
import pytest
from command_line import golf
from gymnasium.utils.env_checker import check_env

from golf_agents import (
    AgentError,
    collect,
    compare,
    compare_groups,
    evaluate,
    from_text,
    grade,
    text_reward,
    tournament,
)
from golf_env import IllegalAction, format_reply, prompt

ONE = {"num_rounds": 1}


def reader(prompts):
    return [f"Let me think. {prompt_reader.reply(text)}" for text in prompts]


def test_a_text_agent_is_asked_in_batches_and_plays_its_replies():
    sizes = []
    agent = from_text(lambda prompts: sizes.append(len(prompts)) or reader(prompts), name="mine")
    ours, theirs = (evaluate([x, "random"], 20, **ONE).agents[0] for x in (agent, "greedy"))
    assert (ours.name, ours.margin, ours.illegal_rate) == ("mine", theirs.margin, 0)
    assert max(sizes) >= 10


@pytest.mark.parametrize("junk", ["", "[place 99]", "\x1b[2J<script>" * 9999], ids=len)
def test_every_result_counts_the_replies_that_are_no_move(junk):
    given = []

    def sometimes(prompts):
        replies = [junk if "[draw]" in text else prompt_reader.reply(text) for text in prompts]
        given.extend(reply == junk for reply in replies)
        return replies

    agent = from_text(sometimes)
    for measure, rates in (
        (lambda: evaluate([agent, "greedy"], 6, **ONE), lambda found: found["agents"]),
        (lambda: compare([agent, "greedy"], games=6, **ONE), lambda found: found["agents"]),
        (lambda: grade([agent, "greedy"], 6), lambda found: found["agents"]),
        (lambda: tournament([agent, "greedy", "random"], 4, **ONE), lambda found: found["agents"]),
        (
            lambda: compare_groups({"a": [agent, "greedy"]}, games=4, **ONE),
            lambda found: found["groups"][0]["runs"],
        ),
    ):
        given.clear()
        result = measure()
        first, second, *_ = rates(json.loads(result.to_json()))
        assert 0.2 < first["illegal_rate"] == np.mean(given) and second["illegal_rate"] == 0
        assert f"no legal move in {np.mean(given):.1%}" in " ".join(str(result).split())
        assert "illegal_rate" in result.to_csv() and "script" not in str(result)


def test_workers_count_replies_too():
    agent = from_text(list)  # It echoes the prompt, whose last move is legal.
    mute = from_text(partial(np.strings.replace, old="[take]", new="[flip]"), name="mute")
    alone, shared = (
        evaluate([agent, mute], 600, luck=False, workers=n, max_turns=1, **ONE) for n in (1, 2)
    )
    assert alone.agents == shared.agents and alone.agents[0].illegal_rate == 0
    assert alone.agents[1].illegal_rate > 0


@pytest.mark.parametrize("fn", [lambda p: p[1:], lambda p: None, lambda p: [0] * len(p), str])
def test_a_function_that_breaks_its_contract_is_named(fn):
    with pytest.raises(AgentError, match=r"mine must return a list of \d+ strings"):
        evaluate([from_text(fn, name="mine"), "greedy"], 4)


@pytest.mark.parametrize("rules", [{}, {"num_players": 4, "cards": 9, "jokers": 8, "decks": 4}])
@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_passes(rules):
    check_env(gymnasium.make("golf_agents:GolfText-v0", **rules), skip_render_check=True)


def test_the_text_environment_plays_the_games_of_the_other():
    given = {"opponents": ["random", "greedy"], "num_players": 3, "num_rounds": 2, "jokers": 2}
    text, plain = (gymnasium.make(f"golf_agents:{n}-v0", **given) for n in ("GolfText", "Golf"))
    (seen, _), over = text.reset(seed=4), False
    plain.reset(seed=4)
    while not over:
        view = plain.view()
        assert seen == prompt(view) and seen in text.observation_space
        seen, reward, over, _, info = text.step(
            f"I say {format_reply(view.legal_actions[-1], view)}"
        )
        assert (reward, over) == plain.step(view.legal_actions[-1])[1:3] and not info["illegal"]
    assert "Game over" in seen
    text.reset()
    assert text.step("\N{PLAYING CARD BACK}")[4]["illegal"]
    strict = gymnasium.make("golf_agents:GolfText-v0", on_illegal="raise")
    strict.reset()
    with pytest.raises(IllegalAction, match="the reply 'pass' does not end in a legal move"):
        strict.step("pass")


def columns(path):
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    return {name: [row[name] for row in rows] for name in rows[0]}


def test_the_reward_of_a_datasets_own_moves_is_minus_its_agents_regret(tmp_path, capfd):
    out = ["--values", "--out", str(file := tmp_path / "moves.jsonl")]
    assert golf(capfd, "dataset", "champion", "--games", "3", *out).code == 0
    found = columns(file)
    assert -0.02 < np.mean(text_reward(completions=found["completion"], **found)) <= 0

    collect(["greedy", "champion:objective=margin"], 800, values=True, **ONE).save(file)
    found, regret = columns(file), grade(["greedy"], 800, seed=1).agents[0].regret
    rewards = np.array(text_reward(completions=found["completion"], trainer_state=None, **found))
    assert not rewards[np.array(found["seat"]) == 1].any()
    assert -rewards.sum() / 800 == pytest.approx(regret.value, abs=3 * regret.half_width)
    own = [n for n, seat in enumerate(found["seat"][:2000]) if seat == 0][::5]
    assert all(prompt_reader.reply(found["prompt"][n]) == found["completion"][n] for n in own)


def test_lines_have_the_score_card_and_the_move_that_was_meant(tmp_path):
    data = collect(["greedy"], 2, explore=0.5, num_rounds=2)
    data.save(tmp_path / "moves.jsonl")
    found = columns(tmp_path / "moves.jsonl")
    assert found["completion"] == list(map(prompt_reader.reply, found["prompt"]))
    last = data.round_scores[found["game"][-1], 0]
    assert f"Scores by round: {last[0]} {last[1]}." in found["prompt"][-1]
    with pytest.raises(ValueError, match="--values"):
        text_reward(completions=found["completion"], **found)


def test_the_reward_reads_plain_and_chat_completions():
    said, parts = {"role": "assistant", "content": "[take]"}, [{"type": "text", "text": "[take]"}]
    replies = ["[DRAW]", "[take]", [said], [said, {"role": "tool", "content": "[draw]"}]]
    replies += [[said | {"content": parts}], "", "[place 1]", [said | {"content": None}]]
    rewards = text_reward(replies, [["[draw]", "[take]"]] * 8, [[0, 2.5]] * 8)
    assert rewards == [0, *[-2.5] * 4, *[-3.5] * 3]
    with pytest.raises(ValueError, match="one entry for each row"):
        text_reward(replies, [["[draw]"]], [[0]])
