"""`optimal` wherever an agent or a judge is taken."""

import io
import json
import pickle
import shlex
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from command_line import golf
from tiny_runs import TINY, history, tiny_run

from golf_agents import collect, evaluate, grade, load
from golf_env import Record, Rules, view_of_table
from golf_train import exploit, load_config, sweep

SMALL = {"endless": True, "ranks": "2 5 K"}
OPTIONS = ["--set", "rules.endless=true", "--set", "rules.ranks=2 5 K"]
CONFIG = {"rules.endless": True, "rules.ranks": "2 5 K", "rules.max_turns": 20}


def test_exact_regret_is_what_an_agent_loses_by():
    grading = grade(["greedy", "optimal"], 3000, **SMALL)
    greedy, optimal = (agent.regret for agent in grading.agents)
    assert grading.exact and grading.judge == "optimal" and "regret is exact" in str(grading)
    assert tuple(optimal) == (0, 0, 0) and grading.to_dict()["exact"] is True
    match = evaluate(["optimal", "greedy"], 1000, seed=1, **SMALL)
    margin, adjusted = match.agents[0].margin, match.agents[0].adjusted_margin
    assert match.setup.value_function == "optimal" and adjusted.half_width < margin.half_width / 2
    for found in (margin, adjusted):
        assert abs(found.value - greedy.value) < 2 * np.hypot(found.half_width, greedy.half_width)


@pytest.mark.filterwarnings("error")
def test_a_folder_named_optimal_is_nothing_to_the_default_judge(tmp_path, monkeypatch, capfd):
    (tmp_path / "optimal").mkdir()
    monkeypatch.chdir(tmp_path)
    assert grade(["greedy"], 20, **SMALL).judge == "optimal"
    assert collect(["greedy"], 1, values=True, **SMALL).judge == "optimal"
    monkeypatch.setattr("sys.stdin", io.StringIO("q\n"))
    grids = ["--grid", "2 5 ? / ? ? ?"] * 2
    for words in (["play"], ["advise", *grids, "--discard", "K", "--json"]):
        ended = golf(capfd, *words, *OPTIONS)
        assert ended.code == 0 and "optimal" in ended.out and not ended.errors


def test_a_pickled_copy_plays_the_same_in_workers():
    copied = pickle.loads(pickle.dumps(load("optimal")))
    match = evaluate(["optimal", copied], 200, workers=2, **SMALL)
    assert abs(match.per_deal["adjusted_margin"]).max() < 1e-3


def test_a_champions_regret_is_not_called_exact():
    assert not grade(["greedy"], 8).exact


def test_decks_with_the_same_points_are_the_same_game():
    decks = [{"ranks": "2 5 10"}, {"ranks": "2 5 Q"}, {"ranks": "2 5 K", "card_values": {"K": 10}}]
    assert len({grade(["greedy"], 50, endless=True, **x).agents[0].regret for x in decks}) == 1


def test_a_dataset_has_its_values():
    for agent in ("optimal", "greedy"):
        data = collect([agent], 3, values=True, **SMALL)
        assert data.judge == "optimal" and data.metadata()["rules"]["ranks"] == "2 5 K"
        assert np.array_equal(np.isnan(data.action_values), ~data.action_mask)
        played = data.action_values[np.arange(data.action.size), data.action]
        assert (played == np.nanmax(data.action_values, axis=1)).all() == (agent == "optimal")


def test_it_is_an_opponent():
    env = gymnasium.make("golf_agents:Golf-v0", opponents="optimal", **SMALL)
    (_, info), over, earned = env.reset(seed=0), False, 0
    while not over:
        _, reward, over, _, info = env.step(info["action_mask"].argmax())
        earned += reward
    assert earned < 0


def test_a_position_that_no_opening_leads_to_is_refused():
    view = view_of_table(Rules(**SMALL), ["? ? ? / ? ? ?", "K ? ? / ? ? ?"], "5")
    with pytest.raises(ValueError, match="cannot occur"):
        load("optimal").act(view)


def test_advice_under_solvable_rules_is_exact(capfd):
    table = ["advise", "--grid", "K 5 2 / K 5 ?", "--grid", "5 5 5 / K K ?", "--discard", "2"]
    table += ["--held", "K", *OPTIONS, "--set", "rules.card_values.5=8"]
    advice = json.loads(golf(capfd, *table, "--json").out)
    best = advice["actions"][0]
    # Going out leaves -2 against 8 + 8, and a five over a two, a five or a king.
    assert (advice["agent"], best["action"], best["win_chance"]) == ("optimal", 8, None)
    assert best["margin"] == pytest.approx(16 + (6 + 0 + 8) / 3 + 2)
    assert "wins" not in golf(capfd, *table).out


def test_it_plays_a_person_and_rates_the_replay(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("h\n" + "d\n1\n2\n3\n4\n5\n6\n" * 99))
    ran = golf(capfd, "play", *OPTIONS, "--set", "rules.num_rounds=1", "--seed", "1")
    assert ran.code == 0 and "stock: endless" in ran.out and "Cost: " in ran.out
    assert Record.load("golf-game.json").players == ("you", "optimal")
    assert golf(capfd, "watch", "golf-game.json", "--html", "game.html").code == 0
    page = (tmp_path / "game.html").read_text()
    assert "How optimal rates" in page and "Chance to win" not in page


def test_a_run_logs_exact_regret_and_plays_no_other_deck(tmp_path):
    policy = tiny_run(tmp_path, CONFIG | {"rules.card_values.K": 3, "eval.seed": 5})
    rules = load_config(tmp_path / "config.toml").game_rules
    regret = grade([policy], 40, 5, rules).agents[0].regret
    assert float(history(tmp_path)[-1]["eval/regret"]) == pytest.approx(regret.value)
    for change in ({"ranks": "2 5 Q"}, {"card_values": {}}, {"endless": False, "decks": 2}):
        with pytest.raises(ValueError, match=f"trained with .*{next(iter(change))}="):
            load(policy).check(replace(rules, **change))


def test_a_sweep_reports_regret_over_its_seeds(tmp_path):
    study = sweep(
        TINY, tmp_path, CONFIG, seeds=2, vary={"ppo.epochs": [1, 2]}, games=6, progress=False
    )
    group, (difference,) = study.groups[0], study.differences
    graded = grade([tmp_path / run.name for run in group.runs], 60, num_rounds=1, max_turns=20)
    assert [run.regret for run in group.runs] == pytest.approx(
        [a.regret.value for a in graded.agents]
    )
    assert 0 <= group.regret.low < group.regret.value < group.regret.high < np.inf
    assert difference.regret.value == pytest.approx(
        group.regret.value - study.groups[1].regret.value
    )
    assert (
        "regret" in study.to_csv().splitlines()[0] and "regret_ci" in study.to_dict()["groups"][0]
    )
    assert study.curves[group.name][0].shape[1] == 4


def test_it_can_be_a_target_but_no_start():
    tiny = {"steps": 256, "ppo.tables": 16, "eval.games": 2, "rules.card_values.K": 3}
    assert exploit("optimal", None, tiny, games=20, show_training=False, **SMALL).gain.high < 0
    with pytest.raises(ValueError, match="init must be a champion"):
        exploit("greedy", method="search", init="optimal", **SMALL)


def test_the_command_that_trains_for_a_deck_names_that_deck():
    rules = Rules(ranks="A 2 5 10 K", card_values={"10": -5, "K": 1})
    with pytest.raises(ValueError, match="no weights") as refusal:
        load("ppo").check(rules)
    words = shlex.split(str(refusal.value).partition("--out DIR")[2])
    assert load_config("two_players", words[1::2]).game_rules == rules
