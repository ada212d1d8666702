import numpy as np
import pytest
from positions import legal_choices

from golf_env import golf_v0


def collect(count, **arguments):
    batch, rng = golf_v0.BatchEnv(4, 0, num_rounds=2, **arguments), np.random.default_rng(0)
    steps, actions = [batch.reset()], []
    for _ in range(count):
        actions.append(legal_choices(steps[-1].action_mask, rng))
        steps.append(batch.step(actions[-1]))
    return steps, actions


def follow(steps, time, table):
    """Walk on from a decision to the seat's next one. Return that time and the reward so far."""
    seat, reward = steps[time].to_move[table], 0.0
    for later in range(time + 1, len(steps)):
        reward += steps[later].rewards[table, seat]
        if steps[later].terminated[table]:
            return -1, reward
        if steps[later].to_move[table] == seat:
            return later, reward
    return None, reward


@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_transition_runs_to_the_seats_own_next_decision(players):
    steps, actions = collect(300, num_players=players)
    found = golf_v0.seat_transitions(steps, actions)
    walked = {
        (time, table): follow(steps, time, table) for time in range(300) for table in range(4)
    }
    complete = [key for key, (later, _) in walked.items() if later is not None]
    assert list(zip(found.time, found.table, strict=True)) == complete
    for row, (time, table) in enumerate(complete):
        later, reward = walked[time, table]
        assert (found.next_time[row], found.terminated[row]) == (later, later == -1)
        assert abs(found.reward[row] - reward) < 1e-5
        assert found.seat[row] == steps[time].to_move[table]
        assert found.action[row] == actions[time][table]
        assert np.array_equal(found.observation[row], steps[time].observation[table])
        then = steps[later].observation[table] * (later != -1)
        assert np.array_equal(found.next_observation[row], then)
        assert found.next_action_mask[row].any() == (later != -1)
    assert found.terminated.sum() >= 4 * players


def test_a_seat_is_paid_for_a_round_that_another_player_ended():
    steps, actions = collect(200)
    found = golf_v0.seat_transitions(steps, actions)
    end = next(time for time, step in enumerate(steps) if step.terminated[0])
    for seat, (own, other) in enumerate([steps[end].totals[0], steps[end].totals[0, ::-1]]):
        rows = (found.table == 0) & (found.seat == seat) & (found.time < end)
        assert found.reward[rows].sum() == pytest.approx((other - own) / 10)


def test_steps_and_actions_that_do_not_belong_together_are_refused():
    steps, actions = collect(3)
    with pytest.raises(ValueError, match="one entry more"):
        golf_v0.seat_transitions(steps[1:], actions)
    with pytest.raises(ValueError, match=r"actions must have shape \(4,\)"):
        golf_v0.seat_transitions(steps, [row[:2] for row in actions])
    with pytest.raises(ValueError, match="copy=True"):
        golf_v0.seat_transitions(*collect(3, copy=False))


@pytest.mark.parametrize("kind", [np.array, list])
def test_actions_that_a_loop_wrote_into_one_place_are_refused(kind):
    steps, actions = collect(9, on_illegal="substitute")
    with pytest.raises(ValueError, match="one array more than once"):
        golf_v0.seat_transitions(steps, [kind(actions[-1])] * 9)


def test_actions_may_be_lists_or_the_rows_of_one_array():
    steps, actions = collect(30)
    wanted = golf_v0.seat_transitions(steps, actions).action
    for given in (np.array(actions), np.asfortranarray(actions), np.array(actions).tolist()):
        assert np.array_equal(golf_v0.seat_transitions(steps, given).action, wanted)


@pytest.mark.parametrize("field", ["observation", "action_mask", "to_move", "rewards"])
def test_a_reused_array_is_found_in_any_field_and_at_any_step(field):
    steps, actions = collect(9)
    steps[2] = steps[2]._replace(**{field: getattr(steps[5], field)[:]})
    with pytest.raises(ValueError, match=f"share their {field}"):
        golf_v0.seat_transitions(steps, actions)


@pytest.mark.parametrize("action", [0, -1, 9])
def test_a_forbidden_action_counts_only_where_the_step_flags_it(action):
    batch, wrong = golf_v0.BatchEnv(1, 0, on_illegal="substitute"), np.array([action])
    steps = [batch.reset(), batch.step(wrong)]
    assert golf_v0.seat_transitions(steps, [wrong]).action.tolist() == [action]
    steps[1].illegal[:] = False
    with pytest.raises(ValueError, match=r"actions\[0\] did not lead .* table 0"):
        golf_v0.seat_transitions(steps, [wrong])
