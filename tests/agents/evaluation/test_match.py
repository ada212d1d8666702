import json
import tracemalloc

import numpy as np
import pytest
from players import STORED_POLICY, Careless, Hasty
from positions import referee_for

from golf_agents import evaluate, load, tournament
from golf_env import Record, Rules

# No champion knows these rules, so luck is measured by expected scores, which is quick.
QUICK = {"num_rounds": 1, "final_turn": True, "card_values": {"Q": 14}}


def recorded(folder, agents, **keywords):
    match = evaluate(agents, record=folder, luck=False, **keywords)
    return match, [Record.load(path) for path in sorted(folder.iterdir())]


def figures_by_referee(record, name):
    """Return the figures of each seat at which the named agent sits in a game."""
    referee, rules = referee_for(record), record.rules
    opener, grids = referee.mover, []
    for played in record.rounds:
        for action in played.actions:
            referee.play(action)
        grids.append(referee.last_grids)
    totals, scores = np.array(referee.totals), np.array(referee.round_scores)
    lowest = scores == scores.min(axis=1, keepdims=True)
    for seat in np.flatnonzero(np.array(record.players) == name):
        out = np.array([who == seat for who, _ in referee.endings])
        yield {
            "place": (seat - opener) % rules.num_players,
            "win_rate": (totals[seat] == totals.min()) / (totals == totals.min()).sum(),
            "score": scores[:, seat].mean(),
            "margin": np.delete(scores, seat, axis=1).mean() - scores[:, seat].mean(),
            "turns_per_round": np.mean([turns[seat] for _, turns in referee.endings]),
            "pairs_per_round": np.mean(
                [sum(len(set(g[seat][c::3])) == 1 for c in range(3)) for g in grids]
            ),
            "goes_out_rate": out.mean(),
            "out_and_won": (out * lowest[:, seat] / lowest.sum(axis=1)).mean(),
            "capped_rate": np.mean([who is None for who, _ in referee.endings]),
        }


@pytest.mark.parametrize(
    ("agents", "orders", "rules"),
    [
        (["greedy", Careless()], 2, {}),
        (["greedy", Hasty(), "random"], 6, {"final_turn": True, "max_turns": 4}),
        (["greedy", "random", "greedy", "random"], 6, {"cards": 9, "flip_on_discard": True}),
    ],
)
def test_every_figure_is_what_the_referee_counts_in_the_records(agents, orders, rules, tmp_path):
    match, records = recorded(tmp_path, agents, games=23, num_rounds=3, **rules)
    assert (match.games, len(records), match.setup.deals) == (24, 24, 24 // orders)
    assert sum(agent.win_rate.value for agent in match.agents) == pytest.approx(1)
    for agent in match.agents:
        rows = [row for record in records for row in figures_by_referee(record, agent.name)]
        mean = {key: np.mean([row[key] for row in rows]) for key in rows[0]}
        out = mean["goes_out_rate"]
        mean["goes_out_win_rate"] = mean["out_and_won"] / out if out else None
        assert agent.habits == pytest.approx({key: mean[key] for key in agent.habits})
        assert {key: getattr(agent, key) for key in agent.habits} == agent.habits
        for key in ("win_rate", "score", "margin"):
            assert getattr(agent, key).value == pytest.approx(mean[key])
            for place, seat in enumerate(agent.seats):
                there = [row[key] for row in rows if row["place"] == place]
                assert getattr(seat, key).value == pytest.approx(np.mean(there))


def test_each_deal_is_played_from_every_seat_whoever_plays(tmp_path):
    _, ours = recorded(tmp_path / "a", ["greedy", "random"], games=6, num_rounds=2)
    _, theirs = recorded(tmp_path / "b", [Hasty, Careless()], games=6, num_rounds=2)
    decks = [[played.deck for played in record.rounds] for record in ours + theirs]
    assert decks[:6] == decks[6:] and decks[0::2] == decks[1::2] and decks[0] != decks[2]
    assert [r.players for r in ours[0::2]] == [r.players[::-1] for r in ours[1::2]]


def test_records_are_never_written_over_others(tmp_path):
    recorded(tmp_path, ["greedy", "random"], games=2, **QUICK)
    with pytest.raises(ValueError, match="already holds records"):
        recorded(tmp_path, ["greedy", "random"], games=2, **QUICK)


def test_an_agent_against_itself_has_no_variance_but_going_first_pays():
    agent = evaluate(["greedy", "greedy-v0"], games=3000, num_rounds=1).agents[0]
    assert (agent.margin, agent.adjusted_margin) == ((0, 0, 0), (0, 0, 0))
    assert agent.win_rate == (0.5, 0.5, 0.5)
    assert agent.seats[0].margin.low > 0 > agent.seats[1].margin.high


def test_intervals_are_over_deals():
    match = evaluate([Careless(), "greedy"], games=600, **QUICK)
    for key in ("score", "margin", "adjusted_margin"):
        per_deal, estimate = match.per_deal[key][:, 0], getattr(match.agents[0], key)
        assert per_deal.shape == (300,)
        assert estimate.value == pytest.approx(per_deal.mean(), abs=1e-4)
        assert estimate.half_width == pytest.approx(1.968 * per_deal.std(ddof=1) / 300**0.5, 1e-3)


def test_an_agent_that_never_loses_gets_a_sensible_interval():
    share = evaluate(["greedy", "random"], games=100, luck=False).agents[0].win_rate
    assert 0.9 < share.low < 0.97 and share.value == share.high == 1


def test_the_seed_decides_the_result():
    first, again, other = (evaluate(["random", "greedy"], 20, s, **QUICK) for s in (1, 1, 2))
    assert first == again and first.agents != other.agents


@pytest.mark.parametrize("cores", [{"workers": 2}, {"threads": 3}], ids=str)
def test_more_cores_give_the_same_result(cores):
    agents = [load(STORED_POLICY, sample=True), "random"]
    alone, shared = (evaluate(agents, 1000, num_rounds=1, luck=False, **c) for c in ({}, cores))
    assert shared.to_json() == alone.to_json()
    np.testing.assert_equal(shared.per_deal, alone.per_deal)


def test_precision_plays_until_the_interval_is_narrow_enough():
    agents, progress = [Careless(), "greedy"], []
    raw = evaluate(agents, precision=0.6, progress=lambda *at: progress.append(at), **QUICK)
    adjusted = evaluate(agents, precision=0.6, precision_of="adjusted_margin", **QUICK)
    assert (raw.setup.stopped, adjusted.setup.stopped) == ("precision", "precision")
    assert 0.5 < raw.agents[0].margin.half_width <= 0.6
    assert adjusted.agents[0].adjusted_margin.half_width <= 0.6
    assert 400 <= adjusted.games < raw.games
    assert progress == sorted(progress) and progress[-1] == (raw.setup.deals,) * 2


@pytest.mark.parametrize("games", [2, 500])
def test_precision_says_when_it_stopped_at_the_limit(games):
    match = evaluate(["random", "greedy"], games, precision=1e-9, **QUICK)
    assert (match.games, match.setup.stopped) == (games, "limit")
    assert "limit" in str(match)


@pytest.mark.slow
def test_ten_times_the_games_take_little_more_memory():
    def peak(games):
        tracemalloc.start()
        evaluate(["greedy", "greedy"], games, num_rounds=1, luck=False)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(1)
    assert peak(40_000) < 1.5 * peak(4000)


def test_json_has_the_figures_and_how_to_reproduce_them():
    data = json.loads(evaluate([STORED_POLICY, "greedy"], 2, seed=7, num_rounds=1).to_json())
    assert [agent["name"] for agent in data["agents"]] == [str(STORED_POLICY), "greedy-v0"]
    assert data["agents"][0]["margin_ci"] == [None, None]
    assert (data["games"], data["seed"], Rules(**data["rules"])) == (2, 7, Rules(num_rounds=1))
    assert data["checkpoints"] == {str(STORED_POLICY): load(STORED_POLICY).sha256}
    assert data["versions"]["numpy"] == np.__version__
    assert "training seeds" in data["intervals"]


@pytest.mark.parametrize("measure", [evaluate, tournament])
def test_json_says_when_an_illegal_rate_is_unknown(measure):
    agents = json.loads(measure([Hasty(), "greedy"], 2, **QUICK).to_json())["agents"]
    rates = {agent["name"]: agent["illegal_rate"] for agent in agents}
    assert rates == {"Hasty": None, "greedy-v0": 0}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"agents": ["greedy"]}, "agents must have 2 to 4"),
        ({"agents": "greedy"}, "agents must be a list"),
        ({"games": 0}, "games"),
        ({"games": 1e3}, "games"),
        ({"seed": -1}, "seed"),
        ({"precision": 0}, "precision"),
        ({"precision": float("nan")}, "precision"),
        ({"precision": True}, "precision"),
        ({"precission": 1}, "did you mean 'precision'"),
        ({"precision_of": "adjusted_margin", "luck": False}, "luck is off"),
        ({"workers": 0}, "workers"),
        ({"record": True}, "record"),
        ({"progress": True}, "progress"),
        ({"num_players": 3}, "2 agents are at the table"),
        ({"rules": Rules(), "jokers": 2}, "not both"),
    ],
    ids=str,
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate(**{"agents": ["greedy", "random"], **arguments})
