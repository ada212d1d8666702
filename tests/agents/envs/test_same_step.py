"""The vector form can reset a finished table in the same step, as Gymnasium's own does."""

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode


@pytest.mark.parametrize("limit", [None, 5])
@pytest.mark.parametrize("mode", ["SameStep", AutoresetMode.SAME_STEP])
def test_it_steps_as_gymnasiums_own_vector_environment(mode, limit):
    given = {"num_rounds": 1, "max_turns": 3, "max_episode_steps": limit}
    native = gymnasium.make_vec("golf_agents:Golf-v0", 4, autoreset_mode=mode, **given)
    synchronous = gymnasium.make_vec(
        "golf_agents:Golf-v0", 4, "sync", {"autoreset_mode": AutoresetMode.SAME_STEP}, **given
    )
    assert native.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    listed = [gymnasium.wrappers.vector.DictInfoToList(env) for env in (native, synchronous)]
    (_, infos), _ = (env.reset(seed=[0, 1, 2, 3]) for env in listed)
    rng, endings = np.random.default_rng(0), 0
    for _ in range(30):
        actions = np.array([rng.choice(info["action_mask"].nonzero()[0]) for info in infos])
        ours, theirs = (env.step(actions) for env in listed)
        np.testing.assert_equal(ours, theirs)
        infos = ours[4]
        endings += sum("final_obs" in info for info in infos)
    assert endings >= 12


def test_other_environments_keep_their_mode_and_an_unknown_one_is_refused():
    gymnasium.make_vec("golf_agents:Golf-v0", 2, autoreset_mode="SameStep")
    usual = gymnasium.make_vec("golf_agents:Golf-v0", 2)
    assert usual.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    with pytest.raises(ValueError, match="autoreset_mode cannot be 'Disabled'"):
        gymnasium.make_vec("golf_agents:Golf-v0", 2, autoreset_mode="Disabled")
