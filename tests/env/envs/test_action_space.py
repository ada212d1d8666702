import numpy as np
import pytest
from gymnasium.spaces import Discrete

from golf_env import golf_v0


def test_it_samples_exactly_as_a_plain_discrete_space_does():
    ours, plain = golf_v0.env().action_space("player_0"), Discrete(9, seed=3)
    ours.seed(3)
    assert ours == plain
    for mask in [*(np.random.default_rng(0).random((300, 9)) < 0.3).astype(np.int8), None]:
        drawn, expected = ours.sample(mask), plain.sample(mask)
        assert (drawn, type(drawn)) == (expected, type(expected))


@pytest.mark.parametrize("mask", [np.ones(9, bool), np.ones(8, np.int8), np.full(9, 2, np.int8)])
def test_it_refuses_the_masks_that_a_plain_one_refuses(mask):
    with pytest.raises((AssertionError, TypeError, ValueError), match="mask"):
        golf_v0.env().action_space("player_0").sample(mask)
