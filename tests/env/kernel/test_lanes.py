"""Vector code gives what plain numbers do, whichever instructions the processor has."""

import hashlib
import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from golf_env import golf_v0
from golf_env.kernel.lanes import add_up, counting, load, pick, store, where

TABLE = np.dtype([("numbers", "f8", (3, 16))])


@numba.njit
def mixed(table, places, length, out):
    index = load(places, 0, 8)
    picked = pick(table[0].numbers, index)
    store(out, 1, where((index < 20) | (counting(8) == 7), picked * 0.1, 2 - index), length)
    return add_up(picked, 7)


def test_lanes_compute_as_numpy_does_and_a_store_stops_at_its_length():
    rng, table = np.random.default_rng(0), np.zeros(1, TABLE)
    table["numbers"] = rng.normal(size=(3, 16))
    for length in range(9):
        places, out = rng.integers(48, size=8, dtype=np.int8), np.full(10, np.nan, np.float32)
        picked, wanted = table["numbers"].ravel()[places], out.copy()
        lanes = np.where((places < 20) | (np.arange(8) == 7), picked * 0.1, 2 - places)
        wanted[1 : 1 + length] = lanes[:length]
        assert mixed(table, places, length, out) == picked[:7].cumsum()[-1]
        assert np.array_equal(out, wanted, equal_nan=True)


def digest():
    found, rng = hashlib.sha256(), np.random.default_rng(0)
    for rules in {}, {"cards": 9, "num_players": 3, "jokers": 2}:
        env = golf_v0.BatchEnv(16, seed=0, **rules)
        step = env.reset()
        for _ in range(100):
            step = env.step((rng.random(step.action_mask.shape) + step.action_mask).argmax(axis=1))
            found.update(b"".join(array.tobytes() for array in step))
    return found.hexdigest()


@pytest.mark.slow
def test_the_plainest_processor_sees_the_same_bytes():
    command = [sys.executable, "-c", "from test_lanes import digest; print(digest())"]
    plain = os.environ | {"NUMBA_CPU_NAME": "generic"}
    output = subprocess.check_output(command, cwd=os.path.dirname(__file__), env=plain, text=True)
    assert output.strip() == digest()
