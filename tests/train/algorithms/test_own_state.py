"""Nothing that an algorithm has worked out is lost in silence: not on resuming, nor at its end."""

import copy
from collections import Counter, OrderedDict, defaultdict

import numpy as np
import pytest
import torch
from tiny_runs import contents, history, tiny_run

from golf_agents import evaluate, load
from golf_agents.models import Checkpoint
from golf_train.algorithms import Muon

LONGER = {"steps": 1024}


def until(steps):
    return [lambda row: row["steps"] < steps]


def step(run, rollout, optimizer):
    optimizer.zero_grad()
    (run.network(rollout.observation)[1] - rollout.reward).square().mean().backward()
    optimizer.step()


def forgets_adam(run):
    optimizer = torch.optim.Adam(run.network.parameters())
    for rollout in run.self_play():
        step(run, rollout, optimizer)


def forgets_muon(run):
    optimizer = Muon(run.network)
    for rollout in run.self_play():
        step(run, rollout, optimizer)


def forgets_the_schedule(run):
    optimizer = run.keep("optimizer", torch.optim.Adam(run.network.parameters()))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: 0.5**n)
    for rollout in run.self_play():
        step(run, rollout, optimizer)
        schedule.step()


@pytest.mark.parametrize(
    ("learn", "what", "steps"),
    [
        (forgets_adam, "optimizer", 256),
        (forgets_muon, "optimizer", 512),
        (forgets_the_schedule, "learning rate schedule", 512),
    ],
)
def test_a_run_whose_optimizer_or_schedule_was_not_kept_is_not_resumed(
    learn, what, steps, tmp_path
):
    tiny_run(tmp_path, algorithm=learn, callbacks=until(steps))
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=f"did not hand its {what} to run.keep.*--set init="):
        tiny_run(tmp_path, algorithm=learn, resume=True)
    assert contents(tmp_path) == before


def keeps_it_inside_something_else(run):
    class Learner:
        optimizer = Muon(run.network)

        def state_dict(self):
            return copy.deepcopy(self.optimizer.state_dict())

        def load_state_dict(self, state):
            self.optimizer.load_state_dict(state)

    learner = run.keep("learner", Learner())
    for rollout in run.self_play():
        step(run, rollout, learner.optimizer)


def needs_no_state(run):
    optimizer = torch.optim.SGD(run.network.parameters(), 0.01)
    for rollout in run.self_play():
        step(run, rollout, optimizer)


def makes_one_for_each_rollout(run):
    for rollout in run.self_play():
        optimizer = torch.optim.Adam(run.network.parameters())
        step(run, rollout, optimizer)


@pytest.mark.parametrize(
    "learn", [keeps_it_inside_something_else, needs_no_state, makes_one_for_each_rollout]
)
def test_an_algorithm_that_loses_nothing_resumes_to_the_same_bytes(learn, tmp_path):
    whole = tiny_run(tmp_path / "whole", LONGER, algorithm=learn)
    tiny_run(tmp_path / "cut", LONGER, algorithm=learn, callbacks=until(512))
    resumed = tiny_run(tmp_path / "cut", LONGER, algorithm=learn, resume=True)
    assert resumed.read_bytes() == whole.read_bytes()


def test_weights_that_are_swapped_in_after_the_loop_are_the_policy(tmp_path):
    def learn(run):
        optimizer = run.keep("optimizer", torch.optim.Adam(run.network.parameters(), 0.01))
        average = run.keep("average", torch.optim.swa_utils.AveragedModel(run.network))
        for rollout in run.self_play():
            step(run, rollout, optimizer)
            average.update_parameters(run.network)
        run.network.load_state_dict(average.module.state_dict())
        averages.append(average.module.value.weight.detach().numpy().copy())

    averages, whole, cut = [], tmp_path / "whole", tmp_path / "cut"
    policy = tiny_run(whole, algorithm=learn)
    data = policy.read_bytes()
    np.testing.assert_array_equal(Checkpoint.load(policy).tensors["value.weight"], averages[0])
    assert max((whole / "checkpoints").iterdir()).read_bytes() == data
    margin = evaluate([policy, "greedy"], 4, 1_000_003, load(policy).rules).agents[0].margin
    assert [row["steps"] for row in history(whole)] == ["256", "512", "768"]
    assert float(history(whole)[-1]["eval/margin"]) == margin.value
    assert tiny_run(whole, algorithm=learn, resume=True).read_bytes() == data

    tiny_run(cut, algorithm=learn, callbacks=until(512))
    assert tiny_run(cut, algorithm=learn, resume=True).read_bytes() == data


def test_kept_dicts_come_back_as_their_own_kinds(tmp_path):
    def learn(run):
        state = run.keep("state", {"early": defaultdict(lambda: 10)})
        for rollout in run.self_play():
            actions = rollout.action.tolist()
            state.setdefault("counts", Counter()).update(actions)
            state.setdefault("lists", defaultdict(list))[run.steps].append(actions[0])
            state.setdefault("order", OrderedDict(a=0, b=0)).move_to_end("ab"[run.steps // 256 % 2])
            state["early"][run.steps] += 1
        ends.append({key: (type(x), list(x.items())) for key, x in state.items()})

    ends = []
    tiny_run(tmp_path / "whole", algorithm=learn)
    tiny_run(tmp_path / "cut", algorithm=learn, callbacks=until(256))
    tiny_run(tmp_path / "cut", algorithm=learn, resume=True)
    assert ends[2] == ends[0] != ends[1]


def test_a_kind_of_dict_that_could_not_come_back_is_refused_at_the_save(tmp_path):
    def learn(run):
        state = run.keep("state", {})
        for _ in run.self_play():
            state.setdefault("late", defaultdict(lambda: 10))

    with pytest.raises(ValueError, match=r"cannot keep state\['late'\].*make it before the loop"):
        tiny_run(tmp_path, algorithm=learn)


def test_episodes_under_way_that_outgrow_the_state_are_never_written(tmp_path, monkeypatch):
    def learn(run):
        for _ in run.self_play(episodes=True):
            pass

    for module in ("golf_agents.models.checkpoints", "golf_train.runs.state"):
        monkeypatch.setattr(f"{module}.MAX_CHECKPOINT_BYTES", 900_000, raising=False)
    long_games = {"episode_rounds": 9, "steps": 2048}
    with pytest.raises(ValueError, match=r"for the episodes under way.*lower ppo\.tables"):
        tiny_run(tmp_path, long_games, algorithm=learn)
    assert Checkpoint.load(tmp_path / "state.safetensors").header.steps == 512
