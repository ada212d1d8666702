import numpy as np
import pytest
from positions import finished_game, new_game, referee_for
from referee import random_rules

from golf_env import golf_v0


@pytest.mark.parametrize("seed", range(9))
def test_the_state_is_seat_0s_observation_and_then_the_hidden_cards(seed):
    rules = random_rules(seed)
    record = finished_game(seed, rules=rules).record()
    env, referee = new_game(seed, rules=rules), referee_for(record)
    for action in record.actions[:250]:
        env.step(action)
        referee.play(action)
        state, seen = env.state(), env.observe("player_0")["observation"]
        assert env.state_space.contains(state)
        assert np.array_equal(state[: seen.size], seen)
        cards = [card for grid in referee.grids for card in grid]
        cards += [referee.held, *(referee.stock + [None] * 8)[:8]]
        rows = state[seen.size :].reshape(len(cards), -1)
        assert [row.argmax() if row.any() else None for row in rows] == [
            c and c.rank for c in cards
        ]


def test_a_batch_has_the_same_state():
    batch = golf_v0.BatchEnv(3, 5, num_players=3)
    batch.reset()
    assert np.array_equal(batch.state()[0], new_game(5, num_players=3).state())
