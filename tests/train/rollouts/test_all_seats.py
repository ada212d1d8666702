import numpy as np
import pytest

from golf_agents import Pool, load
from golf_env import golf_v0
from golf_train import load_config
from golf_train.rollouts.all_seats import AllSeats
from golf_train.rollouts.buffer import SeatBuffer
from golf_train.rollouts.one_seat import OneSeat
from golf_train.rollouts.shaping import win_chance

GAMMA, LAMBDA, TABLES, PLAYERS, STEPS, ROLLOUTS = 0.97, 0.8, 3, 3, 7, 30
THREE = {"rules.num_players": PLAYERS, "ppo.tables": TABLES, "episode_rounds": 2}


def legal(masks, rng):
    return (rng.random(masks.shape) * masks).argmax(axis=1)


def plain_advantage(game, time, end):
    """Walk forward through one table's steps, for the seat that moved at `time`."""
    mine, reward, new_round = game[time], 0.0, False
    worth = mine["potential"] + mine["stake"] * mine["estimate"]
    for now in range(time, end):
        reward += game[now]["rewards"][mine["seat"]]
        new_round |= game[now]["round_ended"]
        if game[now]["terminated"]:
            return (reward - worth) / mine["stake"]
        if (after := game[now + 1])["seat"] == mine["seat"]:
            then = after["potential"] + after["stake"] * after["estimate"]
            later = 0 if new_round else plain_advantage(game, now + 1, end) or 0
            return (reward + GAMMA * then - worth) / mine["stake"] + GAMMA * LAMBDA * later
    return None


@pytest.mark.parametrize("changes", [{}, {"reward": "win", "shaping": "win_chance"}])
def test_every_seats_advantages_are_those_of_a_plain_loop_over_a_recorded_game(changes):
    config = load_config({}, THREE | changes | {"ppo.remove_luck": False})
    tables = AllSeats(config, win_chance(config.episode) if changes else None, True)
    tables.start(5)
    referee = golf_v0.BatchEnv(TABLES, 5, rules=config.episode, reward=config.reward)
    shown, rng = referee.reset(), np.random.default_rng(0)
    estimates = rng.normal(size=(STEPS * ROLLOUTS + 1, TABLES))
    games, found, carried = [[] for _ in range(TABLES)], {}, {}

    def look(time):
        _, masks, about = tables.look()
        for n, game in enumerate(games):
            potential = about["potentials"][n] if changes else 0
            entry = {"seat": shown.to_move[n], "potential": potential, "stake": about["stakes"][n]}
            game[time:] = [entry | {"estimate": estimates[time, n]}]
        return masks, about | {"estimates": estimates[time]}

    for end in range(STEPS, STEPS * ROLLOUTS + 1, STEPS):
        buffer = SeatBuffer(STEPS, TABLES, PLAYERS, GAMMA, LAMBDA)
        buffer.begin(carried)
        for time in range(end - STEPS, end):
            masks, about = look(time)
            actions, label = legal(masks, rng), np.array([[time, n] for n in range(TABLES)])
            buffer.add({"action_mask": masks, "label": label}, actions=actions, **about)
            buffer.pay(*tables.play(actions))
            shown = referee.step(actions)
            for n, game in enumerate(games):
                game[time] |= {name: rows[n] for name, rows in shown._asdict().items()}
                game[time]["action"] = actions[n]
        buffer.finish({}, **look(end)[1])
        carried = buffer.carry_over()
        closed, advantages = buffer.take(buffer.closed), buffer.advantages[buffer.closed]
        for row, (time, n) in enumerate(closed["label"].tolist()):
            assert (time, n) not in found and closed["actions"][row] == games[n][time]["action"]
            found[time, n] = expected = plain_advantage(games[n], time, end)
            assert advantages[row] == pytest.approx(expected, abs=1e-4)
            assert closed["estimates"][row] == pytest.approx(estimates[time, n], abs=1e-4)
    assert len(found) + len(carried["seats"]) == TABLES * STEPS * ROLLOUTS
    assert all(any(step.get("terminated") for step in game) for game in games)


@pytest.mark.parametrize("reward", ["margin", "win"])
def test_removing_luck_leaves_the_mean_reward_and_lowers_its_variance(reward):
    sums = []
    for remove in (False, True):
        changes = {"ppo.remove_luck": remove, "ppo.tables": 2000, "reward": reward}
        tables, bot = AllSeats(load_config({}, changes), None), load("greedy")
        tables.start(1)
        total, playing = np.zeros(2000), np.ones(2000, bool)
        while playing.any():
            rewards, _, over = tables.play(bot.choose(tables.tables.decisions(np.arange(2000))))
            total += rewards[:, 0] * playing
            playing &= ~over
        sums.append(total)
    luck = sums[0] - sums[1]
    assert abs(luck.mean()) < 3 * luck.std() / 2000**0.5
    assert sums[1].var() < 0.9 * sums[0].var()


def test_shaping_one_seat_changes_a_games_return_only_by_its_first_potential():
    def potential(observations):
        return observations.sum(axis=1)

    config = load_config({}, {"ppo.seats": "one", "episode_rounds": 2})
    plain, shaped = OneSeat(config, 4), OneSeat(config, 4, potential)
    for tables in (plain, shaped):
        tables.start(3, Pool(["greedy"]))
    first, rng = potential(plain.observe()), np.random.default_rng(0)
    added, playing = np.zeros(4), np.ones(4, bool)
    while playing.any():
        actions = legal(plain.decisions().action_masks(), rng)
        step = plain.step(actions, restart_at_once=True)
        added += (shaped.step(actions, restart_at_once=True).reward - step.reward) * playing
        playing &= ~step.terminated
    np.testing.assert_allclose(added, -first, atol=1e-3)


@pytest.mark.parametrize(
    ("totals", "rounds_left", "expected"),
    [
        ((0, 0), 8, 0),
        ((0, 23), 3, 0.6827),
        ((23, 0), 0, -0.9545),
        ((5, 5, 5), 1, 0),
        ((99, 0, 9), 0, -0.5),
    ],
)
def test_win_chance_is_the_normal_curve_of_the_lead_in_units_of_the_win_reward(
    totals, rounds_left, expected
):
    rules = load_config({}, {"rules.num_players": len(totals)}).game_rules
    layout, seen = golf_v0.observation_layout(rules), np.zeros((1, 1000))
    seen[0, layout["totals"]] = np.array(totals) / 100
    seen[0, layout["rounds_left"]] = rounds_left / (rounds_left + 8)
    assert win_chance(rules)(seen) == pytest.approx([expected], abs=1e-4)
