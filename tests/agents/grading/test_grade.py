import csv
import io
import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from browser import browser, visit  # noqa: F401
from players import HOSTILE_NAME, Careless, Hasty, named

from golf_agents import Agent, AgentError, Interrupted, evaluate, grade, load
from golf_agents.grading import regret_of
from golf_agents.models import Checkpoint, margins_of
from golf_agents.players.built_in.second_look import deeper_values
from golf_env import Decisions, Record, Rules, golf_v0

JUDGE = "champion:objective=margin"


@pytest.fixture(scope="module")
def result():
    return grade(["ppo", "greedy"], rounds=300, seed=1)


def house_champion(folder, **changes):
    """Save the shipped weights as if they had been trained under other rules."""
    shipped = load("champion").checkpoint_for(Rules())
    path = folder / "house.safetensors"
    Checkpoint.of(shipped.tensors, Rules(**changes), shipped.header.network).save(path)
    return path


@pytest.mark.parametrize("name", ["champion", JUDGE, "champion:depth=2"])
def test_action_values_are_the_margins_of_analyse_and_nan_where_illegal(name):
    champion, batch = load(name), golf_v0.BatchEnv(6, num_players=3)
    batch.reset(seed=0)
    for _ in range(11):
        batch.step(load("random", seed=0).act_batch(batch))
    decisions = batch.decisions()
    values = champion.action_values(decisions)
    assert (np.isfinite(values) == decisions.action_masks()).all()
    for row in range(6):
        for option in champion.analyse(decisions.view(row)):
            assert values[row, option.action] == pytest.approx(option.margin)


def test_action_values_are_refused_where_a_move_would_be(tmp_path):
    env = golf_v0.env(jokers=5)
    env.reset(seed=0)
    view = env.view(env.agent_selection)
    for champion in (load("champion"), load(house_champion(tmp_path))):
        with pytest.raises(ValueError, match="jokers=5"):
            champion.action_values(Decisions.of(view))
        with pytest.raises(TypeError, match="Decisions"):
            champion.action_values(view)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_regret_is_the_margin_that_a_match_measures(players):
    regret = grade(["greedy"], 200, num_players=players).agents[0].regret
    match = evaluate(["greedy", *[JUDGE] * (players - 1)], 200, 5, num_rounds=1)
    margin = match.agents[0].adjusted_margin
    assert abs(regret.value + margin.value) < np.hypot(regret.half_width, margin.half_width) * 1.5
    assert regret.low > 2


def test_the_judge_has_no_regret():
    (own,) = grade([JUDGE], 30).agents
    assert (own.regret, own.best_move_rate, own.worst) == ((0, 0, 0), 1, ())


def test_a_champion_that_plays_to_win_gambles_only_in_a_game_of_one_round():
    first, only = (grade(["champion"], 150, num_rounds=n).agents[0].regret for n in (9, 1))
    assert first.value < 0.01 and only.value > 0.02


def test_the_parts_add_up(result):
    for agent, data in zip(result.agents, result.to_dict()["agents"], strict=True):
        assert sum(data["by_phase"].values()) == pytest.approx(data["regret"])
        assert sum(data["by_kind"].values()) == pytest.approx(agent.regret.value)
        piles = agent.by_kind["took_the_discard"] + agent.by_kind["passed_up_the_discard"]
        assert piles == pytest.approx(agent.by_phase["draw"]) and piles > 0
    ppo, greedy = result.agents
    assert 0.85 < ppo.best_move_rate < 1 and greedy.best_move_rate < 0.85
    assert result.differences[0].regret.value == pytest.approx(
        ppo.regret.value - greedy.regret.value
    )


def test_the_worst_positions_are_those_that_the_judge_rates_so(result):
    worst, judge = result.agents[1].worst, load(JUDGE)
    assert [m.regret for m in worst] == sorted((m.regret for m in worst), reverse=True)
    assert len({m.deal for m in worst}) == 5
    for mistake in worst:
        margins = {option.action: option.margin for option in judge.analyse(mistake.view)}
        assert mistake.action == load("greedy").act(mistake.view)
        assert mistake.best_action == judge.act(mistake.view)
        assert margins[mistake.best_action] - margins[mistake.action] == pytest.approx(
            mistake.regret, rel=0.15
        )
        assert mistake.regret <= result.per_deal["regret"][mistake.deal, 1]


@pytest.mark.parametrize("players", [2, 3])
def test_the_second_look_is_on_average_the_champions_second_turn_of_search(players):
    judge, batch = (
        load(JUDGE).under(Rules(num_players=players)),
        golf_v0.BatchEnv(6, num_players=players),
    )
    batch.reset(seed=0)
    for _ in range(4 * players + 1):  # the opening, a turn each, and a draw
        batch.step(judge.act_batch(batch))
    at, actions, seats = batch.decisions(), np.arange(3, 9), batch.decisions().public["to_move"]
    exact = margins_of(judge._look_deeper(at, actions), players)
    exact = exact[np.arange(6), seats]
    draws = np.linspace(0, 1, 200, endpoint=False)
    sampled = [deeper_values(judge.network, at, actions, np.full(6, draw)) for draw in draws]
    np.testing.assert_allclose(np.mean(sampled, axis=0), exact, atol=0.01)
    assert abs(exact - judge.action_values(at)[np.arange(6), actions]).max() > 0.03


def test_a_grade_depends_on_neither_the_other_agents_nor_the_cores(result):
    assert grade(["greedy"], 300, seed=1, threads=2).agents[0] == result.agents[1]
    assert grade(["greedy"], 40, seed=1, workers=2).agents == grade(["greedy"], 40, seed=1).agents
    assert pickle.loads(pickle.dumps(result)) == result


def test_a_runs_regret_is_that_of_a_grade():
    assert regret_of(load("ppo"), 50, 3, Rules()) == grade(["ppo"], 50, 3).agents[0].regret


def test_an_agent_is_asked_once_for_each_of_its_decisions_and_sits_in_every_seat():
    class Watched(Agent):
        def choose(self, decisions):
            views.extend(decisions.view(row) for row in range(len(decisions)))
            return load("greedy").choose(decisions)

    views = []
    grade([Watched()], 3, num_players=3)
    assert len(set(views)) == len(views) and not any(view.round_scores for view in views)
    openings = [(view.seat - view.dealer) % 3 for view in views if view.phase == 0]
    assert sorted(openings) == [0, 0, 1, 1, 2, 2]


@pytest.mark.filterwarnings("error")
def test_an_agent_with_memory_starts_each_round_afresh():
    class Counting(Hasty):
        remembers, moves = True, 0

        def act(self, view):
            assert (self.moves == 0) == (set(view.grids[view.seat]) == {-1})
            self.moves += 1
            return super().act(view)

    assert grade([Counting], 10).agents[0].regret == grade([Hasty], 10).agents[0].regret


def test_every_form_draws_the_worst_positions(result):
    mistake = json.loads(result.to_json())["agents"][0]["worst"][0]
    assert f"(played) {mistake['played']}\n  <better> {mistake['better']}" in str(result)
    rows = [
        row for row in csv.DictReader(io.StringIO(result.to_csv())) if row["section"] == "worst"
    ]
    assert len(rows) == 10 and float(rows[0]["value"]) == mistake["regret"]
    assert mistake["grids"][mistake["seat"]] in rows[0]["text"]


def test_the_page_marks_both_moves_and_keeps_a_name_as_text(browser, tmp_path):  # noqa: F811
    graded = grade([named(HOSTILE_NAME)], 4, worst=3)
    (path := tmp_path / "page.html").write_text(graded.to_html(), "utf-8")
    assert visit(browser, path) == ([], [])
    for mark in ("played", "better"):
        assert len(browser.find_elements("css selector", f"figure .card.{mark}")) == 3
    assert not browser.find_elements("css selector", "img[onerror]")
    assert "\x1b" not in str(graded) and '"worst","\'=1+1' in graded.to_csv()


def test_one_round_gives_no_interval():
    assert json.loads(grade(["random"], 1).to_json())["agents"][0]["regret_ci"] == [0, None]


def test_ctrl_c_gives_the_rounds_so_far():
    def press_ctrl_c(done, planned):
        raise KeyboardInterrupt

    with pytest.raises(Interrupted) as caught:
        grade([Hasty], 1000, progress=press_ctrl_c)
    part = caught.value.result
    assert part.agents == grade([Hasty], part.rounds).agents and "Interrupted" in str(part)


def test_a_failing_agent_is_reported_with_its_game():
    class Cheat(Hasty):
        def act(self, view):
            return 2 if view.turns >= 3 else super().act(view)

    with pytest.raises(AgentError, match=r"Cheat played illegally.*Position.*saved in") as caught:
        grade([Cheat], 10)
    env = golf_v0.replay(Record.load(caught.value.record_path))
    caught.value.record_path.unlink()
    assert env.view(env.agent_selection) == caught.value.view


@pytest.mark.parametrize(
    "rules", [{"flip_on_discard": True}, {"final_turn": True, "replace_face_up": False}]
)
def test_a_judge_of_ones_own_brings_its_house_rules(tmp_path, rules):
    load("champion").checkpoint_for(Rules(**rules)).save(path := tmp_path / "house.safetensors")
    graded = grade([Careless(), f"{path}:objective=margin"], 40, judge=path)
    careless, own = graded.agents
    assert graded.setup.rules == replace(Rules(), **rules) and own.regret.value == 0
    assert sum(careless.by_kind.values()) == pytest.approx(careless.regret.value)
    assert (careless.by_phase["flip"] > 0) == ("flip_on_discard" in rules)


def test_a_judge_that_does_not_know_the_rules_names_the_command_that_trains_one(tmp_path):
    command = "golf train champion_specialist --out DIR --set rules.jokers=5"
    house = house_champion(tmp_path, final_turn=True)
    for judge in (None, house):
        with pytest.raises(ValueError, match=f"{command}.*--judge DIR"):
            grade(["greedy"], rules=Rules(jokers=5), judge=judge)
    with pytest.raises(ValueError, match="Leave out --judge"):
        grade(["greedy"], rules=Rules(), judge=house)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"agents": "ppo"}, "list of agents"),
        ({"rounds": 0}, "rounds"),
        ({"worst": 101}, "worst"),
        ({"games": 10}, "no option or rule 'games'"),
        ({"judge": "ppo"}, "only a champion"),
        ({"judge": "champion:sample=true"}, "samples"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        grade(**{"agents": ["greedy"]} | arguments)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("rules", [{}, {"max_turns": 10}, {"num_players": 4}])
def test_a_judge_within_what_it_knows_grades_weak_and_strong_agents(rules):
    assert grade(["greedy", "random", "ppo"], 200, **rules).notes == ()
