"""A rollout has the logits under which each of its decisions was made."""

from pathlib import Path

import pytest
import torch
from tiny_runs import tiny_run

from golf_agents.run_folders import read_state
from golf_train.algorithms import masked, resumable

pytestmark = pytest.mark.filterwarnings("ignore:.*reached the turn cap")

RELEASED = Path(__file__).parents[2] / "released"


def assert_fit(logits, masks, actions, log_probs):
    """Check that logits rule out the illegal actions, and give the actions these chances."""
    assert torch.equal(logits > -1e8, masks)
    chosen = logits.log_softmax(dim=1).gather(1, actions[:, None])[:, 0]
    torch.testing.assert_close(chosen, log_probs)


@pytest.mark.parametrize("episodes", [False, True])
@pytest.mark.parametrize("seats", ["all", "one"])
def test_they_are_the_networks_also_for_decisions_that_a_save_has_held(seats, episodes, tmp_path):
    checked = []

    @resumable
    def learn(run):
        for rollout in run.self_play(episodes=episodes):
            real = rollout.valid
            logits, masks = rollout.logits[real], rollout.action_mask[real]
            expected = masked(run.network(rollout.observation[real])[0], masks)
            torch.testing.assert_close(logits, expected)
            assert_fit(logits, masks, rollout.action[real], rollout.log_prob[real])
            checked.append(len(logits))

    changes = {"ppo.seats": seats, "rules.max_turns": 3}
    tiny_run(tmp_path, changes | {"steps": 256}, algorithm=learn)
    tiny_run(tmp_path, changes, algorithm=learn, resume=True)
    assert sum(checked) > 400


def test_the_decisions_that_wait_in_a_stored_state_get_logits_that_fit_them():
    found = set()
    for state in RELEASED.glob("*/runs/*/state.safetensors"):
        tensors = read_state(state.parent).tensors
        for part, *names in ("open", "actions", "log_probs"), ("waiting", "action", "log_prob"):
            if f"games/{part}/action_mask" in tensors:
                fields = "logits", "action_mask", *names
                assert_fit(*(torch.tensor(tensors[f"games/{part}/{name}"]) for name in fields))
                found.add(part)
    assert found == {"open", "waiting"}
