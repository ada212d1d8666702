"""A policy under rules that it was not trained for."""

from dataclasses import replace

import numpy as np
import pytest
from tiny_runs import tiny_run

from golf_agents import evaluate, load
from golf_env import Rules
from golf_train import export

OTHER = Rules(card_values={"K": 10}, replace_face_up=False, num_rounds=1)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return tiny_run(tmp_path_factory.mktemp("run"))


def test_it_plays_only_when_asked_and_the_result_says_so(run):
    with pytest.raises(ValueError, match="another kind of table"):
        evaluate([run, "greedy"], 2, rules=OTHER)
    caps = {load(run, transfer=True): 10, f"{run}:transfer=true": 10, "ppo:transfer=true": 100}
    for agent, cap in caps.items():
        match = evaluate([agent, "greedy"], 2, rules=replace(OTHER, max_turns=cap))
        (note,) = match.to_dict()["transfers"]
        assert note.endswith(
            "is transferred: it was trained with replace_face_up=True, card_values={}."
        )
        assert (
            "is transferred" in " ".join(str(match).split()) and "is transferred" in match.to_csv()
        )
    assert "transfers" not in evaluate([load(run, transfer=True), "greedy"], 2).to_dict()


def test_a_policy_and_its_export_play_alike_under_other_rules(tmp_path):
    agents = "ppo", export("ppo", tmp_path / "policy.onnx")
    ours, exported = (
        evaluate([load(agent, transfer=True), "greedy"], 40, rules=OTHER).per_deal
        for agent in agents
    )
    assert np.array_equal(ours["score"], exported["score"])


def test_the_rules_are_those_of_the_agent_that_is_not_transferred(run, tmp_path):
    local = tiny_run(tmp_path, {"rules.endless": True, "init": f"{run}:transfer=true"})
    assert evaluate([f"{run}:transfer=true", local], 2, luck=False).setup.rules.endless


def test_another_shape_is_refused_with_both_shapes(run):
    for agent in (run, "ppo"):
        with pytest.raises(ValueError, match="has 324 features and 9 actions, but this table 472 "):
            load(agent, transfer=True).check(Rules(jokers=2, cards=9))


def test_a_refusal_offers_a_transfer_only_where_the_shapes_allow_one(run):
    train = "train one for these rules: golf train demo --out DIR --set rules."
    with pytest.raises(ValueError, match=f":transfer=true, or {train}final_turn=true$"):
        load(run).check(Rules(final_turn=True))
    for transfer in (False, True):
        with pytest.raises(ValueError, match=f"; {train}jokers=2$"):
            load(run, transfer=transfer).check(Rules(jokers=2))


def test_only_a_policy_is_transferred_and_only_as_it_is_loaded(run, tmp_path):
    for agent in ("greedy", "champion", "optimal"):
        with pytest.raises(ValueError, match="transfer is for a trained policy"):
            load(agent, transfer=True)
    with pytest.raises(ValueError, match="an export has its own rules"):
        export(f"{run}:transfer=true", tmp_path / "policy.zip", OTHER)
    file = export(run, tmp_path / "policy.zip")
    assert evaluate([f"sb3:{file}:transfer=true", "greedy"], 2, rules=OTHER).setup.transfers
