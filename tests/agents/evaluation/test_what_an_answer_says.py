"""An answer names the rules that were played, and leads with the margin that is known best."""

from dataclasses import replace

import pytest

from golf_agents import Agent, Estimate, compare, evaluate, tournament
from golf_env import Rules

QUICK = {"games": 2, "luck": False, "num_rounds": 1}


class Trained(Agent):
    name = "trained"

    def __init__(self, **rules):
        super().__init__(0)
        self.rules = Rules(**rules)

    def choose(self, decisions):
        return decisions.action_masks().argmax(axis=1)


@pytest.mark.parametrize("measure", [evaluate, compare, tournament])
def test_it_names_the_house_rules_and_the_agent_that_brought_them(measure):
    result = measure(["greedy", Trained(final_turn=True, jokers=2)], **QUICK)
    assert "House rules, from trained: jokers=2, final_turn=True." in result.answer().remarks
    assert result.to_dict()["rules_from"] == "trained"


@pytest.mark.parametrize(
    ("agent", "changes", "remarks"),
    [
        ("random", {}, []),
        (Trained(), {}, ["Base rules, from trained."]),
        ("random", {"cards": 9, "max_turns": 5}, ["House rules: cards=9, max_turns=5."]),
        (
            Trained(),
            {"final_turn": True},
            ["House rules: final_turn=True.", "trained was trained with final_turn=False."],
        ),
    ],
)
def test_it_says_whose_the_rules_are(agent, changes, remarks):
    assert evaluate([agent, "greedy"], **QUICK, **changes).answer().remarks[1:] == remarks


@pytest.mark.parametrize(("width", "leads"), [(0.16, "5.00 ± 0.06"), (0.02, "5.05 ± 0.02")])
def test_it_leads_with_the_narrower_interval(width, leads):
    match = evaluate(["greedy", "random"], 20, num_rounds=1)
    margin, adjusted = Estimate(5.0, 4.94, 5.06), Estimate(5.05, 5.05 - width, 5.05 + width)
    first = replace(match.agents[0], margin=margin, adjusted_margin=adjusted)
    sentence = replace(match, agents=(first, match.agents[1])).answer().sentence
    assert leads in sentence and ("luck-adjusted" in sentence) == (width < 0.06)
