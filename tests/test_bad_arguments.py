"""Across the packages, a wrong type or a failure of the user's code is told in one way."""

import re
import threading

import pytest
import torch
from tiny_runs import tiny_run

import golf_agents
import golf_train
from golf_env import Record, golf_v0
from golf_env.support import is_users


def train(**keywords):
    return tiny_run("run", **keywords)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: golf_v0.replay(7), "record must be a golf_env.Record"),
        (lambda: Record.from_json(7), "text must be a str"),
        (lambda: golf_agents.from_text(7), "fn must be a function from prompts to replies"),
        (lambda: golf_agents.load("greedy").act_batch(7), "batch must be a golf_v0.BatchEnv"),
        (lambda: golf_agents.collect(["greedy"], 1, progress=7), "progress must be a function"),
        (lambda: golf_train.load_config(7), "config must be a path, a name, a dict or a Config"),
        (
            lambda: golf_train.load_config("demo", {7: 1}),
            "key must be a text such as 'ppo.entropy'",
        ),
        (lambda: train(callbacks=7), "callbacks must be a list of functions"),
        (lambda: train(callbacks=[7]), "the callback builtins:int must be a function or a class"),
    ],
)
def test_a_wrong_type_is_named_with_what_was_wanted(call, message):
    with pytest.raises(TypeError, match=re.escape(f"{message}, not 7")) as caught:
        call()
    assert is_users(caught.value)


class Uncopyable:
    remembers = True

    def __init__(self):
        self.lock = threading.Lock()

    def act(self, view):
        return view.legal_actions[0]


class NoFirstState(torch.nn.Module):
    def __init__(self, spec):
        super().__init__()

    def first_state(self):
        return 1 / 0


@pytest.mark.parametrize(
    ("call", "message", "cause"),
    [
        (
            lambda: golf_agents.load(Uncopyable()),
            "copy.deepcopy failed: TypeError: cannot pickle .*; give its class",
            TypeError,
        ),
        (
            lambda: train(network=NoFirstState),
            r"one tensor from first_state\(\), but that led to ZeroDivisionError: division by zero",
            ZeroDivisionError,
        ),
        (
            lambda: train(shaping=lambda observations: next(iter([]))),
            "observations into numbers, but raised StopIteration",
            StopIteration,
        ),
    ],
)
def test_a_failure_of_the_users_code_is_told_and_kept_as_the_cause(call, message, cause):
    with pytest.raises(ValueError, match=message) as caught:
        call()
    assert is_users(caught.value) and type(caught.value.__cause__) is cause
