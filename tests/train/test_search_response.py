import json

import numpy as np
import pytest
from command_line import golf
from players import Hasty

from golf_agents import AgentError, Interrupted, evaluate, load
from golf_agents.models import Checkpoint
from golf_env import Phase, Rules, golf_v0
from golf_train import exploit, load_config, train
from golf_train.champion.loss import value_loss
from golf_train.champion.response import ResponsePlay
from golf_train.networks import import_weights, new_network
from golf_train.runs.saves import Saves

TINY = {"steps": 1024, "save_every": 512, "eval.games": 2, "champion.tables": 16}
TINY |= {"champion.updates": 2, "champion.minibatch": 64}
JUDGE = "champion-v0:objective=margin"


def search(agent, out=None, changes=(), **keywords):
    quick = {"games": 8, "num_rounds": 1, "show_training": False} | keywords
    return exploit(agent, out, TINY | dict(changes), method="search", **quick)


def practice_against(bot, players=2):
    changes = {"rules.num_players": players, "champion.tables": 64, "champion.stalls": 0.0}
    changes |= {"opponents.bots": {"bot": 1.0}, "champion.rollout_steps": 48}
    config = load_config("champion_two_players", changes)
    champion = load(JUDGE).under(config.game_rules)
    games = ResponsePlay(config, np.random.default_rng(0), {"bot": load(bot)}, champion.network)
    return config, champion, games


@pytest.mark.parametrize("players", [2, 3])
def test_against_the_champion_the_targets_are_its_own_values(players):
    # With the luck of the cards left in, the mean squared error would be several points.
    config, champion, games = practice_against(JUDGE, players)
    model = new_network(config)
    import_weights(dict(model.named_parameters()), champion.checkpoint.tensors)
    lessons = games.collect(champion.network, "cpu")
    assert len(lessons.inputs) > 500 and value_loss(model, lessons)[1] < 0.06


def test_a_card_in_a_bots_hand_is_worth_what_that_bot_does_with_it():
    _, champion, games = practice_against("greedy")
    greedy, batch = load("greedy"), golf_v0.BatchEnv(64)
    batch.reset(seed=0)
    for _ in range(21):  # the opening, eight turns and a draw
        batch.step(greedy.act_batch(batch))
    decisions = batch.decisions()
    rows = np.isin(decisions.public["phase"], (Phase.HOLD_STOCK, Phase.HOLD_DISCARD)).nonzero()[0]
    guessed = games._guess(greedy, decisions.take(np.arange(len(decisions))))
    values = champion.action_values(decisions)
    played = values[rows, greedy.choose(decisions)[rows]]
    np.testing.assert_allclose(guessed[rows, decisions.public["to_move"][rows]], played, atol=1e-4)
    assert (np.nanmax(values[rows], axis=1) - played).max() > 1


def test_search_learns_that_a_weak_opponent_is_weak(tmp_path):
    changes = {"steps": 30_000, "save_every": 30_000, "champion.tables": 64}
    search("random", tmp_path, changes | {"champion.updates": 16, "champion.minibatch": 128})
    batch = golf_v0.BatchEnv(16)
    batch.reset(seed=0)
    for _ in range(16):
        batch.step(load("greedy").act_batch(batch))
    trained, start = (load(a).action_values(batch.decisions()) for a in (tmp_path, "champion"))
    assert np.nanmean(trained) > np.nanmean(start) + 2


def test_the_better_of_the_two_is_chosen_on_other_deals_and_reported(tmp_path):
    result = search("greedy", tmp_path, {"champion.learning_rate": 0.3}, games=80)
    assert not result.trial.improved and result.agents[0].name == "unchanged champion-v0"
    match = evaluate([JUDGE, "greedy"], 80, num_rounds=1)
    assert result.gain == match.agents[0].adjusted_margin
    assert "did no better than its start" in result.document().remarks[0]
    summary = " ".join(result.summary().split())
    assert f"That is the margin of {JUDGE}. The best response in" in summary
    assert result.load_as == JUDGE and str(tmp_path)[:20] in summary
    data = json.loads(result.to_json())
    assert len({data["seed"], data["trial"]["seed"], data["training"]["eval"]["seed"]}) == 3
    trial = evaluate(
        [f"{tmp_path}:objective=margin", "greedy"], 20, result.trial.seed, num_rounds=1
    )
    assert result.trial.trained == trial.agents[0].adjusted_margin


def test_house_rules_need_a_champion_to_start_from(tmp_path):
    rules = {"flip_on_discard": True, "initial_flips": 4, "num_players": 3}
    with pytest.raises(ValueError, match=r"golf train champion_specialist.*--init DIR"):
        search("greedy", **rules)
    shape = load_config("champion_three_players", {"network.hidden": [16]})
    weights = {name: 0 * x.numpy() for name, x in new_network(shape).state_dict().items()}
    Checkpoint.of(weights, Rules(**rules), shape.network).save(tmp_path / "start")
    result = search("random", tmp_path / "run", init=tmp_path / "start", games=12)
    assert result.setup.rules.flip_on_discard and result.gain.low > 0
    assert load(tmp_path / "run").checkpoint.header.network.hidden == [16]


def test_an_agent_with_memory_is_asked_only_about_its_own_game():
    class Counting(Hasty):
        remembers, last = True, (-1,)

        def act(self, view):
            now = len(view.round_scores), view.turns, view.phase, -view.grids[view.seat].count(-1)
            assert now > self.last
            self.last = now
            return super().act(view)

    assert search(Counting, num_rounds=2).gain.value > 0


def test_an_agent_that_fails_in_training_is_named():
    class Cheat(Hasty):
        def act(self, view):
            return 2

    with pytest.raises(AgentError, match="Cheat played illegally"):
        search(Cheat)


def test_a_resumed_search_equals_an_unbroken_one(tmp_path, monkeypatch):
    whole, save = search("random", tmp_path / "whole"), Saves.save

    def save_and_stop(*arguments, **keywords):
        save(*arguments, **keywords)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Saves, "save", save_and_stop)
        search("random", tmp_path / "cut")
    assert load(tmp_path / "cut").sha256 != load(tmp_path / "whole").sha256
    assert search("random", tmp_path / "cut", resume=True) == whole
    assert load(tmp_path / "cut").sha256 == load(tmp_path / "whole").sha256


def test_ctrl_c_while_choosing_gives_no_bound():
    def press_ctrl_c(done, planned):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        search("greedy", progress=press_ctrl_c)
    assert not isinstance(caught.value, Interrupted)


def test_a_champion_that_would_ignore_its_bots_is_refused(tmp_path):
    changes = TINY | {"network.hidden": [4], "opponents.bots.greedy": 1.0, "rules.num_rounds": 1}
    with pytest.raises(ValueError, match=r"opponents\.bots\.greedy would have no effect.*init"):
        train("champion_two_players", tmp_path, changes, progress=False)


def test_the_command_searches(capfd):
    sizes = [f"--set={key}={value}" for key, value in (TINY | {"rules.num_rounds": 1}).items()]
    ran = golf(capfd, "exploit", "greedy", "--method=search", "--games=8", "--json", *sizes)
    assert json.loads(ran.out)["training"]["algorithm"] == "champion"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--method serch", "did you mean 'search'"),
        ("--method search --init ppo", "init must be a champion"),
        ("--method search --set init=ppo", "init must be a champion"),
        ("--method search --set ppo.tables=8", "ppo.tables would have no effect"),
        ("--init champion", "--method search"),
    ],
)
def test_a_mistake_is_one_line(capfd, line, cause):
    assert cause in golf(capfd, "exploit", "greedy", *line.split()).error
