"""Whole episodes, from decisions that come a few at a time."""

import tracemalloc

import numpy as np
import pytest
from tiny_runs import tiny_run


def test_a_rollout_copies_no_more_late_in_a_long_game_than_early(tmp_path):
    def stall(observations, masks):
        if run_so_far[0].steps > 256 * (len(passing) + 1):  # A rollout begins, and not the first.
            now, peak = tracemalloc.get_traced_memory()
            passing.append(peak - now)
            tracemalloc.start()
            tracemalloc.reset_peak()
        if len(passing) == 50:
            raise KeyboardInterrupt
        return masks.int().argmax(dim=1)

    def learn(run):
        run_so_far.append(run)
        list(run.self_play(stall, episodes=True))

    run_so_far, passing = [], []
    changes = {"episode_rounds": 90, "steps": 10**6, "save_every": 10**6, "eval.every": 10**6}
    try:
        with pytest.raises(KeyboardInterrupt):
            tiny_run(tmp_path, changes, algorithm=learn)
    finally:
        tracemalloc.stop()
    assert np.median(passing[-10:]) < 1.5 * np.median(passing[2:12])


def test_episodes_hold_the_same_transitions_as_single_decisions(tmp_path):
    def collected(episodes):
        found = []
        learn = lambda run: found.extend(run.self_play(episodes=episodes))  # noqa: E731
        tiny_run(tmp_path / str(episodes), {"steps": 3072}, algorithm=learn)
        names = [name for name in vars(found[0]) if name[0] != "_"]
        columns = {n: np.concatenate([getattr(r, n)[r.valid] for r in found]) for n in names}
        return columns, columns["time"] * 32 + columns["table"]

    (single, keys), (whole, wanted) = collected(False), collected(True)
    rows = keys.argsort()[np.sort(keys).searchsorted(wanted)]
    assert len(set(wanted)) == len(wanted) > 1500
    for name, column in whole.items():
        np.testing.assert_array_equal(column, single[name][rows], err_msg=name)
