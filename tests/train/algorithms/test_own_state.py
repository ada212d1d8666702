"""Nothing that an algorithm has worked out is lost in silence: not on resuming, nor at its end."""

import copy
from collections import Counter, OrderedDict, defaultdict, deque
from functools import partial

import numpy as np
import pytest
import torch
from tiny_runs import contents, history, tiny_run

from golf_agents import evaluate, load
from golf_agents.models import Checkpoint
from golf_agents.run_folders import has_ended
from golf_train import load_config
from golf_train.algorithms import Muon, resumable
from golf_train.runs.own_code import can_resume

LONGER = {"steps": 1024}


def until(steps):
    return [lambda row: row["steps"] < steps]


def step(run, rollout, optimizer, baseline=0):
    optimizer.zero_grad()
    (run.network(rollout.observation)[1] - rollout.reward + baseline).square().mean().backward()
    optimizer.step()


def schedules_by_counting(run):
    optimizer = run.keep("optimizer", torch.optim.Adam(run.network.parameters()))
    for number, rollout in enumerate(run.self_play()):
        optimizer.param_groups[0]["lr"] = 0.01 / (1 + number)
        step(run, rollout, optimizer)


def with_a_critic(run, keep=lambda _, thing: thing):
    critic = keep("critic", torch.nn.Linear(run.spec.observation_size, 1))
    parameters = [*run.network.parameters(), *critic.parameters()]
    optimizer = run.keep("optimizer", torch.optim.Adam(parameters))
    for rollout in run.self_play():
        step(run, rollout, optimizer, critic(rollout.observation)[:, 0])


def with_an_average(run, keep=lambda _, thing: thing):
    optimizer = run.keep("optimizer", torch.optim.Adam(run.network.parameters()))
    average = keep("average", [weight.detach().clone() for weight in run.network.parameters()])
    for rollout in run.self_play():
        step(run, rollout, optimizer)
        for mean, weight in zip(average, run.network.parameters(), strict=True):
            mean.lerp_(weight.detach(), 0.1)
            weight.data.lerp_(mean, 0.5)


def with_a_plateau(run, keep=lambda _, thing: thing):
    optimizer = run.keep("optimizer", torch.optim.Adam(run.network.parameters()))
    plateau = keep("plateau", torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=1))
    for rollout in run.self_play():
        step(run, rollout, optimizer)
        plateau.step(run.steps)


WITH_STATE = [with_a_critic, with_an_average, with_a_plateau]


@pytest.mark.parametrize("learn", [schedules_by_counting, *WITH_STATE])
def test_an_algorithm_that_has_not_said_so_is_not_resumed(learn, tmp_path):
    tiny_run(tmp_path, algorithm=learn, callbacks=until(256))
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=r"not marked as resumable.*@resumable.*--set init="):
        tiny_run(tmp_path, LONGER, algorithm=learn, resume=True)
    assert contents(tmp_path) == before and has_ended(tmp_path)


def test_a_run_with_nothing_left_to_train_needs_no_declaration(tmp_path):
    policy = tiny_run(tmp_path, algorithm=schedules_by_counting).read_bytes()
    assert tiny_run(tmp_path, algorithm=schedules_by_counting, resume=True).read_bytes() == policy


def test_a_run_is_not_resumed_with_more_kept_than_its_save_has(tmp_path):
    @resumable
    def learn(run):
        with_a_critic(run, run.keep if run.steps else lambda _, thing: thing)

    tiny_run(tmp_path, algorithm=learn, callbacks=until(256))
    with pytest.raises(ValueError, match=r"its last save has no 'critic'.*--set init="):
        tiny_run(tmp_path, algorithm=learn, resume=True)


def test_the_declaration_holds_for_any_kind_of_callable():
    class Learner:
        @resumable
        def __call__(self, run): ...

        def learn(self, run): ...

    config, learner = load_config({"algorithm": "mine:learn"}), Learner()
    assert can_resume(config, learner) and not can_resume(config, learner.learn)
    assert can_resume(config, resumable(learner.learn)) and can_resume(load_config("demo"))
    assert can_resume(config, partial(needs_no_state))
    assert not can_resume(config, partial(schedules_by_counting))


def keeping_all(learn):
    return resumable(lambda run: learn(run, run.keep))


@resumable
def has_a_schedule_that_needs_no_state(run):
    optimizer = run.keep("optimizer", torch.optim.Adam(run.network.parameters()))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda _: 1 - run.progress)
    for rollout in run.self_play():
        schedule.step()
        step(run, rollout, optimizer)


@resumable
def replays_rollouts(run):
    optimizer = run.keep("optimizer", torch.optim.Adam(run.network.parameters()))
    replay = run.keep("replay", deque(maxlen=3))
    rewards = run.keep("rewards", [torch.zeros(())] * 2)
    for rollout in run.self_play():
        replay.append(rollout)
        rewards[run.steps // 256 % 2] = rollout.reward.abs().mean()
        for old in replay:
            values = run.forward(old.inputs(torch.arange(len(old))))[1]
            optimizer.zero_grad()
            (values - old.advantages() - rewards[0] + rewards[1]).square().mean().backward()
            optimizer.step()


@resumable
def keeps_its_first_rollout(run):
    optimizer, first = run.keep("optimizer", torch.optim.Adam(run.network.parameters())), None
    for rollout in run.self_play():
        first = first or run.keep("first", rollout)
        step(run, first, optimizer)


@resumable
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


@resumable
def needs_no_state(run):
    optimizer = torch.optim.SGD(run.network.parameters(), 0.01)
    for rollout in run.self_play():
        step(run, rollout, optimizer)


@resumable
def makes_one_for_each_rollout(run):
    for rollout in run.self_play():
        optimizer = torch.optim.Adam(run.network.parameters())
        step(run, rollout, optimizer)


@pytest.mark.parametrize(
    "learn",
    [
        keeps_it_inside_something_else,
        needs_no_state,
        makes_one_for_each_rollout,
        has_a_schedule_that_needs_no_state,
        replays_rollouts,
        keeps_its_first_rollout,
        *map(keeping_all, WITH_STATE),
    ],
)
@pytest.mark.filterwarnings("ignore:Detected call of `lr_scheduler.step")
def test_an_algorithm_that_loses_nothing_resumes_to_the_same_bytes(learn, tmp_path):
    whole = tiny_run(tmp_path / "whole", LONGER, algorithm=learn)
    tiny_run(tmp_path / "cut", LONGER, algorithm=learn, callbacks=until(512))
    resumed = tiny_run(tmp_path / "cut", LONGER, algorithm=learn, resume=True)
    assert resumed.read_bytes() == whole.read_bytes()


def test_weights_that_are_swapped_in_after_the_loop_are_the_policy(tmp_path):
    @resumable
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
    @resumable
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
