"""The object that an algorithm gets, and what happens when the algorithm goes wrong."""

import warnings

import numpy as np
import pytest
import torch
from command_line import golf
from tiny_runs import history, tiny_config, tiny_run, tiny_settings
from torch import nn

from golf_agents import evaluate, load
from golf_agents.models import Checkpoint
from golf_env import golf_v0
from golf_train import export, sweep
from golf_train.algorithms import BuiltIn, masked, resumable


def rollouts_of(folder, changes=(), network=None, **keywords):
    found = []
    tiny_run(
        folder,
        changes,
        algorithm=lambda run: found.extend(run.self_play(**keywords)),
        network=network,
    )
    return found


def joined(rollouts, name):
    return torch.cat([getattr(r, name)[r.valid] for r in rollouts]).numpy()


@pytest.mark.parametrize("players", [2, 3])
def test_rollouts_are_the_transitions_of_the_same_games_in_a_batch(players, tmp_path):
    changes = {"rules.num_players": players, "ppo.remove_luck": True}
    steps, actions, seeds = [], [], []

    def learn(run):
        def act(observations, masks):
            seeds.append(int(run._games.seats.tables.hidden["seed"][0]))
            assert np.array_equal(run.decisions().observe(), observations)
            actions.append(torch.multinomial(masks.float(), 1)[:, 0].numpy())
            return actions[-1]

        steps.extend(run.self_play(act))

    tiny_run(tmp_path, changes | {"ppo.rollout_steps": 32, "steps": 3072}, algorithm=learn)
    batch = golf_v0.BatchEnv(
        32, seeds[0], num_players=players, num_rounds=1, max_turns=10, remove_luck=True
    )
    expected = golf_v0.seat_transitions([batch.reset(), *map(batch.step, actions)], actions)
    order = np.lexsort((joined(steps, "table"), joined(steps, "time")))
    assert expected.terminated.any()
    for name, wanted in expected._asdict().items():
        np.testing.assert_allclose(joined(steps, name)[order], wanted, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("seats", [{}, {"opponents.bots.greedy": 1}])
def test_the_network_gave_the_values_and_shaping_is_in_the_rewards(seats, tmp_path):
    changes = seats | {"ppo.gae_lambda": 0.0, "ppo.gamma": 0.9, "ppo.rollout_steps": 32}

    def learn(run):
        for r in run.self_play():
            logits, values = run.network(r.observation)
            chosen = masked(logits, r.action_mask).log_softmax(1).gather(1, r.action[:, None])[:, 0]
            later = run.network(r.next_observation)[1] * ~r.terminated
            torch.testing.assert_close((chosen, values), (r.log_prob, r.value))
            torch.testing.assert_close(r.advantages(), r.reward + 0.9 * later - r.value)
            assert set(r.seat.tolist()) == {0, 1}

    tiny_run(tmp_path, changes, algorithm=learn, shaping=lambda seen: seen[:, -1] + 1)


class Counter(nn.Module):
    """Its value is the number of decisions that its seat has made. It returns one thing more."""

    def __init__(self, spec):
        super().__init__()
        self.logits = nn.Linear(spec.observation_size, spec.num_actions)

    def first_state(self):
        return torch.ones(1)

    def forward(self, observations, states):
        self.asked.extend(states[:, 0].tolist())
        return self.logits(observations), states[:, 0], states + 1, "more"

    asked = []  # noqa: RUF012


def test_episodes_are_whole_and_each_seat_has_its_own_memory(tmp_path):
    rollouts = rollouts_of(tmp_path, {"steps": 4096}, Counter, episodes=True)
    assert len(joined(rollouts, "action")) > 3000
    assert len(set(zip(joined(rollouts, "time"), joined(rollouts, "table"), strict=True))) == len(
        joined(rollouts, "time")
    )
    for r in rollouts:
        lengths, places = r.valid.sum(dim=1), torch.arange(r.valid.shape[1])
        assert torch.equal(r.value, (places + 1.0) * r.valid) and not r.observation[~r.valid].any()
        assert torch.equal(r.terminated, places == lengths[:, None] - 1)
        assert torch.equal(r.next_time[:, :-1][r.valid[:, 1:]], r.time[:, 1:][r.valid[:, 1:]])
        assert lengths.tolist() == sorted(lengths.tolist(), reverse=True)

    agent, Counter.asked = load(tmp_path, network=Counter), []
    evaluate([agent, "greedy"], 2, num_rounds=2, max_turns=1, luck=False)
    assert sorted(Counter.asked) == sorted([1, 2, 3, 4] * 4)  # Each round begins afresh.
    with pytest.raises(ValueError, match="has memory"):
        export(agent, tmp_path / "policy.pt2")
    with pytest.raises(ValueError, match="has memory"):
        agent.logits(np.zeros((1, 324)))


def test_a_recurrent_network_is_never_trained_without_its_memory(tmp_path):
    with pytest.raises(ValueError, match="the built-in PPO trains no memory"):
        tiny_run(tmp_path / "a", network=Counter)
    with pytest.raises(ValueError, match=r"needs self_play\(episodes=True\)"):
        rollouts_of(tmp_path / "b", network=Counter)


def test_all_that_is_kept_comes_back_in_place(tmp_path):
    ends = []

    @resumable
    def learn(run):
        nn.init.zeros_(run.network.value.bias)  # On resuming, such a set-up is undone.
        optimizer = run.keep("optimizer", torch.optim.AdamW(run.network.parameters()))
        schedule = run.keep("schedule", torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5))
        rng, scale = run.keep("rng", np.random.default_rng(0)), torch.ones((), dtype=torch.bfloat16)
        state = run.keep(
            "state", {"scale": (scale,), 3: (np.inf, None, "x"), "seen": [], "n": np.int8(0)}
        )
        state["empty"], state["flags"] = torch.zeros(0, 2), np.zeros((2, 3), bool).T
        for rollout in run.self_play():
            (run.network(rollout.observation)[1] * rng.random() * scale).mean().backward()
            optimizer.step(), schedule.step(), optimizer.zero_grad()
            scale *= 2
            state["n"] += 1
            state["seen"].append(np.random.rand() + torch.rand(1).item())
        ends.append(repr(state))

    whole = tiny_run(tmp_path / "whole", algorithm=learn)
    tiny_run(tmp_path / "cut", algorithm=learn, callbacks=[lambda _: False])
    assert (
        tiny_run(tmp_path / "cut", algorithm=learn, resume=True).read_bytes() == whole.read_bytes()
    )
    assert ends[0] == ends[2] != ends[1]


@pytest.mark.parametrize(
    ("thing", "words"),
    [
        ((1,), "cannot keep 'x', which is"),
        (torch.ones(1), "cannot keep 'x', which is"),
        ({"a": [{1}]}, r"cannot keep x\['a'\]\[0\], which is \{1\}: a save holds no pickle"),
        ({"a": np.array([None])}, r"cannot keep x\['a'\]"),
        ({"a": np.zeros(2**30, np.uint8)}, "the limit is 805,306,368"),
    ],
)
def test_what_cannot_be_saved_is_refused_when_it_is_handed_over(thing, words, tmp_path):
    with pytest.raises(ValueError, match=words):
        tiny_run(tmp_path, algorithm=lambda run: run.keep("x", thing))


def test_logs_options_and_an_early_end(tmp_path):
    def learn(run):
        for _ in run.self_play():
            (
                run.log(rate=run.options["rate"]),
                run.log(rate=torch.tensor(3.0), progress=run.progress),
            )
            if run.steps == 512:
                return run.stop()

    changes = {"options.rate": 1, "steps": 2560, "eval.every": 9999}
    tiny_run(tmp_path, changes, algorithm=learn)
    first, last = history(tmp_path)
    assert (first["rate"], last["progress"]) == ("2.0", "0.1") and last["eval/margin"]


def test_progress_advances_for_an_algorithm_that_plays_its_own_games(tmp_path):
    def learn(run):
        for segment in run.segments():
            while run.steps < segment.end:
                seen.append(run.progress)
                run.add_steps(128)

    seen = []
    tiny_run(tmp_path, {"steps": 512}, algorithm=learn)
    assert seen == [0, 0.25, 0.5, 0.75]


def test_the_built_in_network_is_one_to_build_on(tmp_path):
    with warnings.catch_warnings(action="error", category=UserWarning):
        rollouts_of(tmp_path, {"network.options": {"kind": "slots", "hidden": [8]}}, BuiltIn)
    assert load(f"torch:{tmp_path}").model.module.hidden0.out_features == 8


FAULTY = """
import sys, torch

def after_a_save(fault):
    def learn(run):
        wrong = 9 * run.options["no"]
        for _ in run.self_play(lambda _, masks: masks.int().argmax(1) + wrong * (run.steps > 300)):
            if run.steps > 300 and fault(run):
                return
    learn.__qualname__ = "learn"
    return learn

def divide(run):
    return 1 / 0

raises = after_a_save(divide)
exits = after_a_save(lambda run: sys.exit(0))
returns = after_a_save(lambda run: True)
illegal = after_a_save(lambda run: False)
nan = after_a_save(lambda run: run.network.value.bias.data.fill_(torch.nan) is None)
lacks = after_a_save(lambda run: run.options["rate"])
logs = after_a_save(lambda run: run.log(steps=1))
idle = lambda run: run.self_play()
"""


@pytest.mark.parametrize(
    ("name", "words", "traceback"),
    [
        ("raises", "at line 14 of faulty.py, raised ZeroDivisionError", "return 1 / 0"),
        ("exits", "raised SystemExit", "sys.exit(0)"),
        ("returns", "it returned after 512 of 768 steps", None),
        ("illegal", "act chose the illegal action", None),
        ("nan", "made the weights NaN", None),
        ("lacks", "raised KeyError: 'rate'", 'run.options["rate"]'),
        ("logs", "cannot log 'steps'", None),
        ("idle", "faulty:idle: it returned with no loop over run.self_play()", None),
        ("absent", "there is no 'absent' in faulty", None),
    ],
)
def test_a_fault_names_the_function_and_leaves_the_last_save(
    name, words, traceback, tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "faulty.py").write_text(FAULTY)
    options = ["--set", f"algorithm=faulty:{name}", "--set", f"options.no={int(name == 'illegal')}"]
    ran = golf(capfd, "train", str(tiny_config(tmp_path, options[1::2])), "--out", "run", *options)
    assert ran.code == 2 and f"faulty:{name}" in ran.errors[-1] and words in ran.errors[-1]
    above = "\n".join(ran.errors[:-1])
    assert traceback in above if traceback else "Traceback" not in above
    if name not in ("idle", "absent"):
        saved = Checkpoint.load(tmp_path / "run/state.safetensors")
        assert saved.header.steps == (512 if name == "illegal" else 256)


def test_a_module_that_fails_to_import_shows_its_traceback(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.py").write_text("rate = undefined_name\n")
    ran = golf(capfd, "train", "demo", "--out", "run", "--set", "algorithm=broken:learn")
    assert (
        "broken:learn: cannot import" in ran.errors[-1]
        and "    rate = undefined_name" in ran.errors
    )
    assert ran.code == 2 and not (tmp_path / "run").exists()


def test_options_need_an_algorithm_that_can_read_them(tmp_path):
    with pytest.raises(ValueError, match="options are for an algorithm of your own, not for 'ppo'"):
        tiny_run(tmp_path, {"options.rate": 1})


def test_a_sweep_keeps_the_traceback_of_a_run_that_fails(tmp_path):
    def learn(run):
        return [1 / run.options["by"] for _ in run.self_play()]

    with pytest.warns(UserWarning, match="1 of 2 runs failed"):
        study = sweep(
            tiny_settings(algorithm=learn),
            tmp_path,
            seeds=1,
            vary=["options.by=0,1"],
            algorithm=learn,
            games=2,
            progress=False,
        )
    ((name, error),) = study.failures.items()
    assert "ZeroDivisionError" in error and error.endswith("its folder has the traceback.txt")
    assert "1 / run.options" in (tmp_path / name / "traceback.txt").read_text()
