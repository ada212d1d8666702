from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from command_line import golf

import golf_agents
from golf_agents import collect, evaluate, grade, load
from golf_agents.models import Checkpoint
from golf_agents.statistics import Estimate
from golf_env import Rules
from golf_train import load_config

WEIGHTS = Path(golf_agents.__file__).with_name("weights")
COMMON = Rules(final_turn=True, flip_as_turn=True, jokers=2, joker_value=-2)


@pytest.mark.parametrize(
    "rules",
    [
        COMMON,
        Rules(flip_on_discard="optional", initial_flips=0, decks=4, card_values="A:13 2:13 K:13"),
        Rules(flip_on_discard=True, initial_flips=3, jokers=4, card_values="10:-5 J:-5 Q:-5"),
    ],
    ids=["common", "high corner", "low corner"],
)
def test_it_beats_greedy_by_the_regret_that_it_finds(rules):
    rules = replace(rules, num_rounds=1)
    match = evaluate(["champion:objective=margin", "greedy"], 200, rules=rules)
    grading = grade(["greedy"], 200, rules=rules)
    margin, regret = match.agents[0].adjusted_margin, grading.agents[0].regret
    assert match.setup.value_function == grading.judge == "champion-v0"
    assert margin.low > 0.5
    assert "off by up to 20% of its size" in " ".join(grading.summary().split())
    error = grading.judges_error + 0.2 * regret.value
    assert abs(regret.value - margin.value) < error + margin.half_width + regret.half_width


@pytest.mark.parametrize("cards", [6, 9])
@pytest.mark.parametrize("players", [2, 3, 4])
def test_it_plays_and_judges_at_every_size_of_table(players, cards):
    rules = replace(COMMON, num_players=players, cards=cards, num_rounds=1)
    match = evaluate(["champion:objective=margin", *["greedy"] * (players - 1)], 48, rules=rules)
    assert match.setup.value_function == "champion-v0"
    assert match.agents[0].adjusted_margin.low > 0.5
    grading = grade(["greedy"], 24, rules=rules)
    assert grading.judge == "champion-v0" and grading.agents[0].regret.low > 0


def test_a_grade_at_a_table_with_weights_of_its_own_has_no_such_note():
    assert "of its size" not in " ".join(grade(["greedy"], 4, jokers=2).summary().split())


@pytest.mark.parametrize(("gap", "has_winner"), [(1.1, False), (1.3, True)])
def test_a_winner_must_lead_by_the_error_of_a_regret_as_large_as_its_own(gap, has_winner):
    grading = grade(["greedy", "random"], 4, rules=COMMON)
    agents = [
        replace(agent, regret=Estimate(regret, regret, regret))
        for agent, regret in zip(grading.agents, [5, 5 + gap], strict=True)
    ]
    difference = replace(grading.differences[0], regret=Estimate(-gap, -gap, -gap))
    summary = replace(grading, agents=tuple(agents), differences=(difference,)).summary()
    answer = " ".join(summary.split())
    assert ("has the lowest regret" in answer) == has_winner
    assert ("own error of about 1.2 can explain" in answer) != has_winner


def test_it_is_close_to_optimal_play_where_that_is_known():
    rules = Rules(endless=True, replace_face_up=False)
    grading = grade(["champion:objective=margin"], 300, rules=rules)
    assert grading.exact and grading.agents[0].regret.value < 0.12


def test_it_advises_and_gives_a_dataset_its_values(capfd):
    table = ["--grid", "* 5 ? / ? ? ?", "--grid", "2 5 ? / ? ? ?", "--discard", "5"]
    ran = golf(capfd, "advise", *table, "--set=rules.jokers=2", "--set=rules.joker_value=-2")
    assert ran.code == 0 and "1. take the 5 from the discard pile" in ran.out
    data = collect(["champion", "greedy"], 2, values=True, rules=replace(COMMON, num_rounds=1))
    assert (np.isfinite(data.action_values) == data.action_mask).all()


@pytest.mark.parametrize(
    ("rules", "ending"),
    [
        (Rules(max_turns=30, joker_value=-2), "2p"),
        (Rules(jokers=2, num_rounds=1), "2p-jokers"),
        (Rules(jokers=2, joker_value=-19), "2p-usual"),
    ],
)
def test_a_table_with_weights_of_its_own_keeps_them(rules, ending):
    file = Checkpoint.load(WEIGHTS / f"champion-v0-{ending}.safetensors")
    assert load("champion").checkpoint_for(rules).sha256 == file.sha256


def test_beyond_the_usual_rules_it_names_the_limit_and_a_specialist():
    with pytest.raises(ValueError, match=r"needs 0 to 4 jokers; .*golf train champion_specialist"):
        load("champion").check(Rules(jokers=5))
    assert load_config("champion_specialist").init == "champion"


def test_a_deck_that_it_judges_badly_is_refused():
    with pytest.raises(ValueError, match=r"add up to -56 or more, not -88; .*champion_specialist"):
        grade(["greedy"], 4, num_players=3, jokers=4)


def test_ppo_names_the_champion_only_where_that_plays():
    demo = "make some with: golf train demo --out DIR --set rules.jokers="
    with pytest.raises(ValueError, match=f"house rules; use champion, or {demo}1$"):
        load("ppo").check(Rules(jokers=1))
    with pytest.raises(ValueError, match=f"house rules; {demo}5$"):
        load("ppo").check(Rules(jokers=5))
