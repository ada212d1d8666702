"""Language models as agents, and in `GolfText-v0`."""

import itertools
import json
from contextlib import closing
from functools import partial

import gymnasium
import numpy as np
import prompt_reader
import pytest
from gymnasium.utils.env_checker import check_env

from golf_agents import (
    AgentError,
    compare,
    compare_groups,
    evaluate,
    from_text,
    grade,
    tournament,
)
from golf_env import IllegalAction, format_reply, prompt

ONE = {"num_rounds": 1}


def reader(prompts):
    return [f"Let me think. {prompt_reader.reply(text)}" for text in prompts]


def first_move(text):
    return text[text.index("[") : text.index("]") + 1]


def test_a_text_agent_is_asked_in_batches_and_plays_its_replies():
    sizes = []
    agent = from_text(lambda prompts: sizes.append(len(prompts)) or reader(prompts), name="mine")
    ours, theirs = (
        evaluate([x, "random"], 10, luck=False, **ONE).agents[0] for x in (agent, "greedy")
    )
    assert (ours.name, ours.margin, ours.illegal_rate) == ("mine", theirs.margin, 0)
    assert max(sizes) >= 5


def test_every_result_counts_the_replies_that_are_no_move():
    given, junk = [], itertools.cycle(["", "[place 99]", "\x1b[2J<script>" * 9999])

    def sometimes(prompts):
        given.extend("[draw]" in text for text in prompts)
        return [next(junk) if "[draw]" in text else first_move(text) for text in prompts]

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
        listed = rates(json.loads(result.to_json()))
        first, second, *_ = sorted(listed, key=lambda found: found.get("name") != agent.name)
        assert 0.2 < first["illegal_rate"] == np.mean(given) and second["illegal_rate"] == 0
        assert f"no legal move in {np.mean(given):.1%}" in " ".join(str(result).split())
        assert "illegal_rate" in result.to_csv() and "script" not in str(result)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_workers_count_replies_too():
    agent = from_text(list)
    hasty = from_text(partial(np.strings.replace, old="moves: [draw]", new="!"), name="hasty")
    agent.worker_safe = hasty.worker_safe = True
    alone, shared = (
        evaluate([agent, hasty], 600, luck=False, workers=n, max_turns=1, **ONE) for n in (1, 2)
    )
    assert alone.agents == shared.agents and alone.agents[0].illegal_rate == 1
    assert 0 < alone.agents[1].illegal_rate < 1


@pytest.mark.parametrize("fn", [lambda p: p[1:], lambda p: None, lambda p: [0] * len(p), str])
def test_a_function_that_breaks_its_contract_is_named(fn):
    with pytest.raises(AgentError, match=r"mine must return a list of \d+ string"):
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


def test_a_reply_of_none_is_unreadable():
    agent = from_text(lambda prompts: [None, *reader(prompts[1:])])
    assert 0 < evaluate([agent, "greedy"], 8, luck=False, **ONE).agents[0].illegal_rate < 1
    env = gymnasium.make("golf_agents:GolfText-v0")
    env.reset()
    assert env.step(None)[4]["illegal"]


def test_a_model_that_echoes_its_prompt_has_no_legal_reply():
    assert evaluate([from_text(list), "greedy"], 4, luck=False, **ONE).agents[0].illegal_rate == 1


def test_a_glimpse_is_refused_as_prompts_show_every_card():
    with pytest.raises(ValueError, match='cannot follow observation="glimpse"'):
        gymnasium.make("golf_agents:GolfText-v0", observation="glimpse")


@pytest.mark.parametrize("copy", [True, False])
def test_an_asynchronous_vector_environment_gives_the_prompts(copy):
    make = partial(gymnasium.make_vec, "golf_agents:GolfText-v0", 2, vector_kwargs={"copy": copy})
    seen = []
    for mode in "sync", "async":
        with closing(make(vectorization_mode=mode)) as env:
            first = tuple(env.reset(seed=0)[0])
            seen.append([first, tuple(env.step(("[flip 1]", "[flip 2]"))[0])])
    assert seen[0] == seen[1] and len({*seen[1][0], *seen[1][1]}) == 4
