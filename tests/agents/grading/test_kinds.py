import numpy as np
import pytest

from golf_agents import load
from golf_agents.grading.mistake_kinds import MISTAKE_KINDS, kinds_of
from golf_env import Decisions, Rules, view_of_table

STOCK, TAKE, THROW, SLOT = range(4)
EARLY = "7 8 ? / ? ? ?"


@pytest.mark.parametrize(
    ("kind", "own", "other", "discard", "held", "played"),
    [
        ("took_the_discard", "4 5 ? / ? ? ?", EARLY, "Q", "", TAKE),
        ("passed_up_the_discard", "Q 5 ? / ? ? ?", EARLY, "Q", "", STOCK),
        ("threw_a_good_card", "Q 5 ? / ? ? ?", EARLY, "J", "2", THROW),
        ("threw_a_good_card", "Q 7 ? / ? ? ?", EARLY, "J", "Q", THROW),
        ("kept_a_bad_card", "5 5 A / 5 5 ?", "2 K A / 2 K ?", "J", "Q", SLOT),
        ("covered_the_wrong_slot", "Q K ? / ? ? ?", EARLY, "J", "Q", SLOT + 1),
        ("went_out_too_early", "Q J 10 / 9 8 ?", "K A ? / K ? ?", "5", "4", SLOT + 5),
        ("went_out_too_late", "K A 4 / K A ?", "Q J ? / 9 ? ?", "5", "3", SLOT + 2),
        ("fed_the_next_player", "4 3 10 / 9 ? ?", "9 10 K / ? 10 K", "6", "4", SLOT + 3),
        ("fed_the_next_player", "K 4 ? / ? ? ?", "J 8 ? / ? ? ?", "5", "J", THROW),
    ],
)
def test_a_mistake_gets_the_name_that_a_player_would_give(kind, own, other, discard, held, played):
    judge = load("champion").under(Rules()).for_margin()
    decisions = Decisions.of(view_of_table(Rules(), [own, other], discard, held=held))
    values = judge.action_values(decisions)
    best, cost = np.nanargmax(values, axis=1), np.nanmax(values, axis=1) - values[:, played]
    assert cost[0] > 0.1
    assert MISTAKE_KINDS[kinds_of(judge, decisions, np.array([played]), best, cost)[0]] == kind


@pytest.mark.parametrize(
    ("kind", "own", "flipping", "played", "best"),
    [
        ("took_the_discard", EARLY, False, TAKE, SLOT + 2),
        ("passed_up_the_discard", EARLY, False, SLOT + 2, TAKE),
        ("turned_up_the_wrong_card", EARLY, False, SLOT + 2, SLOT + 3),
        ("flipped_needlessly", EARLY, False, SLOT + 2, STOCK),
        ("flipped_needlessly", EARLY, True, SLOT + 2, THROW),
        ("passed_up_a_flip", EARLY, False, STOCK, SLOT + 2),
        ("passed_up_a_flip", EARLY, True, THROW, SLOT + 2),
        ("went_out_too_early", "Q J 10 / 9 8 ?", False, SLOT + 5, STOCK),
        ("went_out_too_early", "Q J 10 / 9 8 ?", True, SLOT + 5, THROW),
        ("went_out_too_late", "K A 4 / K A ?", False, STOCK, SLOT + 5),
        ("went_out_too_late", "K A 4 / K A ?", True, THROW, SLOT + 5),
    ],
)
def test_a_flip_that_is_left_to_the_player_has_mistakes_of_its_own(
    kind, own, flipping, played, best
):
    rules = Rules(flip_as_turn=True, flip_on_discard="optional")
    decisions = Decisions.of(view_of_table(rules, [own, EARLY], "5", flipping=flipping))
    # Only the names of placings need a judge.
    found = kinds_of(None, decisions, np.array([played]), np.array([best]), np.ones(1))
    assert MISTAKE_KINDS[found[0]] == kind
