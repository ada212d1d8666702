import itertools
import shutil

import numpy as np
import pytest
from players import STORED_POLICY, Careless, untrained

from golf_agents import evaluate, tournament
from golf_agents.evaluation.ratings import fit_ratings
from golf_env import Rules


@pytest.fixture
def few_resamples(monkeypatch):
    monkeypatch.setattr("golf_agents.evaluation.ratings._RESAMPLES", 49)


def test_a_round_robin_ranks_agents_by_strength_and_its_cross_table_is_their_matches():
    agents = [Careless(0.2), "greedy", Careless(0.6)]
    result = tournament(agents, 400, num_rounds=1)
    middling, best, worst = result.ratings
    assert best.low > middling.high and middling.low > worst.high
    assert best.value + middling.value + worst.value == pytest.approx(0, abs=1e-6)
    cross = {(pairing.first, pairing.second): pairing for pairing in result.pairings}
    assert cross.keys() == set(itertools.permutations(range(3), 2))
    match = evaluate(agents[:2], 400, num_rounds=1, luck=False)
    for pairing, agent in zip((cross[0, 1], cross[1, 0]), match.agents, strict=True):
        assert pairing.margin == pytest.approx(agent.margin)
        assert pairing.win_rate == pytest.approx(agent.win_rate)
    assert result.setbacks is None


def test_ratings_recover_the_strengths_that_made_the_results():
    truth, pairs = np.array([-150, 20, 130]), [(0, 1), (0, 2), (1, 2)]
    chances = [1 / (1 + 10 ** ((truth[b] - truth[a]) / 400)) for a, b in pairs]
    wins = np.random.default_rng(0).binomial(2, chances, (5000, 3)) / 2
    for rating, strength in zip(fit_ratings(wins, pairs, 3, 2, seed=0), truth, strict=True):
        assert abs(rating.value - strength) < 2 * rating.half_width
        assert 2.5 < rating.half_width < 5


def test_an_agent_that_never_loses_gets_a_finite_rating_with_an_interval():
    result = tournament(["greedy", "random"], 100)
    assert result.pairings[0].win_rate.value == 1
    assert 0 < result.ratings[0].low < result.ratings[0].value - 100 < 1000


@pytest.mark.usefixtures("few_resamples")
def test_at_a_larger_table_equal_agents_split_the_wins():
    result = tournament(["greedy", "greedy"], 30, num_players=3, num_rounds=1)
    assert (result.pairings[0].win_rate.value, result.pairings[0].margin.value) == (0.5, 0)


@pytest.mark.usefixtures("few_resamples")
@pytest.mark.parametrize(("trained_at", "setbacks"), [(1000, ()), (9, ((0, 1),))])
def test_a_runs_checkpoints_are_rated_in_order_and_a_setback_is_named(
    trained_at, setbacks, tmp_path
):
    (folder := tmp_path / "checkpoints").mkdir()
    untrained(Rules()).save(folder / "step_80.safetensors")
    shutil.copy(STORED_POLICY, folder / f"step_{trained_at}.safetensors")
    result = tournament(tmp_path, 40, num_rounds=1, max_turns=20)
    assert result.names == tuple(f"step_{steps}" for steps in sorted([80, trained_at]))
    assert result.setbacks == setbacks
    assert ("1 beats 2" in str(result)) == bool(setbacks)


@pytest.mark.usefixtures("few_resamples")
def test_a_long_run_is_thinned_but_keeps_its_first_and_last_checkpoint(tmp_path):
    (tmp_path / "checkpoints").mkdir()
    for steps in range(9):
        shutil.copy(STORED_POLICY, tmp_path / "checkpoints" / f"step_{steps}.safetensors")
    result = tournament(tmp_path, 2, checkpoints=3, num_rounds=1)
    assert result.names == ("step_0", "step_4", "step_8")


def test_a_folder_without_checkpoints_is_refused(tmp_path):
    with pytest.raises(ValueError, match="two checkpoints or more"):
        tournament(tmp_path)
