"""`from_policy(batch_size=)` calls a function with one size of batch."""

import numpy as np
import pytest

from golf_agents import AgentError, evaluate, from_policy

GAMES = {"games": 40, "luck": False, "num_rounds": 1, "max_turns": 6}


@pytest.mark.parametrize("state", [None, np.zeros(2)], ids=["plain", "with a state"])
def test_it_plays_as_it_does_with_batches_as_they_come(state):
    sizes = set()

    def policy(observations, masks, states=None):
        sizes.add(len(masks))
        counts = 0 if states is None else states[:, :1]
        liking = np.sin(observations[:, 168:177] + observations[:, 296:305] + counts + range(9))
        actions = np.where(masks, liking, -2).argmax(axis=1)
        return actions if states is None else (actions, states + 1)

    fixed = evaluate([from_policy(policy, state=state, batch_size=7), "greedy"], **GAMES)
    assert sizes == {7}
    assert fixed.agents == evaluate([from_policy(policy, state=state), "greedy"], **GAMES).agents


def test_an_answer_of_the_wrong_shape_is_still_named():
    with pytest.raises(AgentError, match="actions must have shape"):
        evaluate([from_policy(lambda *_: 3, batch_size=8), "greedy"], **GAMES)
