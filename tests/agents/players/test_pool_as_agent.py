"""A `Pool` wherever an agent is taken."""

import math
from collections import defaultdict

import numpy as np
import pytest
from tiny_runs import tiny_run

from golf_agents import Agent, Pool, collect, compare, evaluate, from_text, grade, load
from golf_env import golf_v0
from golf_train import exploit


class Witness(Agent):
    """Plays as `greedy`, and notes the seats that it is asked about."""

    def __init__(self, name, asked):
        super().__init__(0)
        self.name, self.asked, self.greedy = name, asked, load("greedy")

    def choose(self, decisions):
        for place in zip(decisions.tables.tolist(), decisions.movers.tolist(), strict=True):
            self.asked[place].add(self.name)
        return self.greedy.choose(decisions)


def test_its_margin_is_the_weighted_mean_of_its_members():
    pool = Pool(["greedy", "ppo"], [1, 3])
    result = compare([pool, "greedy", "ppo"], "ppo-v0", games=3000, luck=False, num_rounds=2)
    mixed, weak, strong = (agent.margin for agent in result.agents)
    doubt = math.hypot(mixed.half_width, weak.half_width / 4, strong.half_width * 3 / 4)
    assert mixed.value == pytest.approx(weak.value / 4 + strong.value * 3 / 4, abs=doubt)
    assert weak.high < mixed.low and mixed.high < strong.low
    assert result.agents[0].name == "pool(greedy-v0 25%, ppo-v1 75%)"
    assert set(result.setup.checkpoints) == {"ppo-v1", "ppo-v0"}


def test_a_member_keeps_its_seat_for_a_game_and_each_seat_has_a_draw_of_its_own():
    asked = defaultdict(set)
    pool = Pool([Witness("often", asked), Witness("seldom", asked)], [3, 1]).seeded(0)
    batch = golf_v0.BatchEnv(400, seed=0, num_rounds=9)
    batch.reset()
    for _ in range(80):
        step = batch.step(pool.act_batch(batch))
        assert not step.terminated.any()
    assert step.totals.any(axis=1).all() and {len(names) for names in asked.values()} == {1}
    often = np.array([[asked[table, seat] == {"often"} for seat in (0, 1)] for table in range(400)])
    assert often.mean() == pytest.approx(0.75, abs=0.05)
    assert often.all(axis=1).mean() == pytest.approx(0.75**2, abs=0.08)


def test_a_plain_member_plays_in_person_and_one_game_at_a_time():
    class Planner:
        moves = 0

        def act(self, view):
            self.moves += 1
            if view.held is None:
                self.slot = 3 + view.grids[view.seat].index(-1)
                return 0 if 0 in view.legal_actions else self.slot
            return self.slot

    planner, games = Planner(), {"games": 20, "luck": False, "num_rounds": 2}
    pooled = evaluate([Pool([planner]), "greedy"], **games).agents[0]
    assert planner.moves > 0 and pooled.illegal_rate is None
    assert pooled.score == evaluate([Planner(), "greedy"], **games).agents[0].score


def test_a_seed_decides_its_match_on_any_number_of_workers():
    pool, games = Pool(["greedy", "random", Pool(["ppo"])]), {"luck": False, "num_rounds": 1}
    one, two = (evaluate([pool, "greedy"], 40, workers=n, **games).agents[0] for n in (1, 2))
    assert one == two and one.illegal_rate == 0


def test_it_brings_its_members_rules_and_refuses_those_that_one_cannot_play(tmp_path):
    pool = Pool(["greedy", tiny_run(tmp_path)])
    assert evaluate([pool, "greedy"], 2, luck=False).setup.rules.max_turns == 10
    with pytest.raises(ValueError, match="another kind of table"):
        evaluate([pool, "greedy"], 2, jokers=2)
    with pytest.raises(ValueError, match="input"):
        exploit(pool, tmp_path, overwrite=True)


def test_the_replies_of_a_language_model_in_a_pool_are_counted():
    mute = from_text(lambda prompts: [""] * len(prompts))
    match = evaluate([Pool([mute, "greedy"]), "greedy"], 16, luck=False, num_rounds=1)
    assert match.agents[0].illegal_rate == 1 and "no legal move" in " ".join(str(match).split())


def test_namesakes_are_numbered_and_other_members_give_another_name(tmp_path):
    twins = Pool([load("greedy"), load("greedy")], [999, 1])
    assert twins.name == "pool(greedy-v0 #1 99.9%, greedy-v0 #2 0.1%)"
    small = {"steps": 64, "eval.games": 2, "ppo.tables": 16, "ppo.rollout_steps": 4}
    given = {"games": 2, "show_training": False, "num_rounds": 1}
    exploit(Pool(["greedy"] * 5), tmp_path, small, **given)
    with pytest.raises(ValueError, match="give the agent and the settings that the run began with"):
        exploit(Pool(["random"] * 5), tmp_path, small, resume=True, **given)


def test_it_is_graded_and_recorded():
    pool = Pool(["greedy", "ppo"])
    mixed, weak, strong = (x.regret.value for x in grade([pool, "greedy", "ppo"], 200).agents)
    assert strong + 1 < mixed < weak - 1
    data = collect([pool], 4, num_rounds=1)
    assert data.metadata()["agents"] == [pool.name] * 2
    assert data.action_mask[np.arange(data.action.size), data.action].all()


@pytest.mark.parametrize(
    ("method", "small"),
    [
        ("ppo", {"ppo.tables": 16, "ppo.rollout_steps": 4}),
        ("search", {"champion.tables": 4, "champion.updates": 1}),
    ],
)
def test_it_is_exploited(method, small):
    pool, small = Pool(["greedy", "random"]), small | {"steps": 64, "eval.games": 2}
    result = exploit(pool, None, small, method=method, games=4, show_training=False, num_rounds=1)
    assert result.agents[1].name == pool.name
