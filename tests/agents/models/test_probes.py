import numpy as np
import pytest
from released_data import plain

from golf_agents.models import probe_positions, same_outputs
from golf_env import Rules, golf_v0


def test_the_probe_positions_cover_a_game_and_never_change():
    observations, masks = probe_positions(Rules(), "full")
    layout = golf_v0.observation_layout()
    assert observations[:, layout["phase"]].any(axis=0)[:4].all()
    assert observations[:, layout["totals"]].any() and len(np.unique(observations, axis=0)) == 32
    assert plain([observations, masks]) == [
        ["float32[32, 324]", pytest.approx(2050.0803)],
        ["bool[32, 9]", pytest.approx(207.4633)],
    ]


def test_outputs_in_16_bits_may_differ_by_their_own_rounding():
    exact = np.random.default_rng(0).normal(size=(32, 10))
    short = exact.astype(np.float16)
    assert same_outputs(short * 1.004, short) and not same_outputs(exact * 1.004, exact)
    assert not same_outputs(short * 1.5, short)


def test_a_huge_output_does_not_hide_a_change_in_the_others():
    outputs = np.random.default_rng(0).normal(size=(32, 10))
    edited = outputs * 1.1
    outputs[:, 0] = edited[:, 0] = -1e8
    assert not same_outputs(edited, outputs)
