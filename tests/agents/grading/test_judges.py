"""A judge is used only where its values are right, and names no winner within its own error."""

import io
import json
import re
import shlex
from dataclasses import replace

import pytest
import tomli_w
from command_line import golf
from players import untrained
from positions import finished_game, mover, new_game
from tiny_runs import history, tiny_run

from golf_agents import collect, evaluate, grade, load, solve
from golf_agents.models import Checkpoint
from golf_agents.play import choose_judge, judges
from golf_env import Decisions, Rules
from golf_env.core import BASE_RULES
from golf_train import load_config

SMALL = {"endless": True, "ranks": "2 5 K"}
# A joker is so rare and so good that optimal players wait hundreds of turns for one.
RARE = {"endless": True, "ranks": "5 9", "jokers": 1, "decks": 4, "joker_value": -100}
JUDGES = pytest.mark.parametrize(("judge", "rules"), [("champion", {}), ("optimal", SMALL)])
GRIDS = ["--grid", "2 5 ? / ? ? ?"] * 2


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def options(**rules):
    return [f"--set=rules.{name}={json.dumps(value)}" for name, value in rules.items()]


def save_champion(path, scale=1, rules=BASE_RULES, **header):
    """Save the shipped champion's weights, with its outputs scaled, under another header."""
    shipped = load("champion").checkpoint_for(Rules())
    tensors = {k: x * scale if "outputs" in k else x for k, x in shipped.tensors.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    Checkpoint.of(tensors, rules, shipped.header.network, **header).save(path)
    return path


@JUDGES
def test_a_grade_under_a_low_cap_is_refused_with_two_ways_that_go_on(judge, rules, capfd):
    grading = ["grade", "greedy", "--rounds=20", *options(**rules, max_turns=3)]
    error = golf(capfd, *grading).error
    assert f"{judge}" in error and "wrong with max_turns=3" in error
    more_turns, match = re.search(
        r"with (--set \S+), or play a match instead: golf (.*)", error
    ).groups()
    assert golf(capfd, *grading, *more_turns.split()).code == 0
    played = json.loads(golf(capfd, *shlex.split(match), "--games=2", "--json").out)
    assert Rules(**played["rules"]) == Rules(**rules, max_turns=3)


def test_an_agent_that_trained_under_a_low_cap_is_graded_only_under_a_higher_one(tmp_path):
    untrained(Rules(max_turns=3)).save(path := tmp_path / "policy.safetensors")
    with pytest.raises(ValueError, match=f"--set rules.max_turns=10, or .* golf eval {path} "):
        grade([path], 4)
    assert grade([path], 4, max_turns=10).agents[0].regret.value > 0


@JUDGES
@pytest.mark.filterwarnings("ignore:optimal does not see")
def test_values_are_refused_under_a_low_cap_and_moves_are_not(judge, rules, capfd):
    view, agent = mover(new_game(0, max_turns=3, **rules)), load(judge)
    for ask in (
        lambda: collect(["greedy"], 1, values=True, rules=view.rules),
        lambda: agent.analyse(view),
        lambda: agent.action_values(Decisions.of(view)),
    ):
        with pytest.raises(ValueError, match="wrong with max_turns=3"):
            ask()
    advice = golf(capfd, "advise", *GRIDS, "--discard", "K", *options(**rules, max_turns=3))
    assert "wrong with max_turns=3" in advice.error
    assert evaluate([agent, "random"], 40, rules=view.rules).agents[0].adjusted_margin.low > 0


@JUDGES
def test_a_game_under_a_low_cap_has_no_hints_and_refuses_a_judge(judge, rules, capfd, monkeypatch):
    game = ["play", "greedy", "--seed=1", *options(**rules, max_turns=3, num_rounds=1)]
    assert "or leave out --judge" in golf(capfd, *game, "--judge", judge).error
    monkeypatch.setattr("sys.stdin", io.StringIO("h\n1\n2\n" + "d\nx\n" * 3))
    ran = golf(capfd, *game)
    said = " ".join(ran.out.split())
    assert ran.code == 0 and "Game over" in said and "Cost:" not in said
    assert "No moves are rated, as no judge sees the turn cap of 3 coming" in said


@JUDGES
def test_a_replay_under_a_low_cap_rates_no_moves(judge, rules, capfd, tmp_path):
    finished_game(0, num_rounds=1, max_turns=3, **rules).record().save("game.json")
    replay = ["watch", "game.json", "--html", "game.html"]
    assert "wrong with max_turns=3" in golf(capfd, *replay, "--judge", judge).error
    code, _, (warning,) = golf(capfd, *replay)
    assert code == 0 and "rates no moves, as no judge sees the turn cap" in warning
    assert f"How {judge}" not in (tmp_path / "game.html").read_text()


@JUDGES
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_run_under_a_low_cap_logs_no_regret(judge, rules, tmp_path):
    changes = {f"rules.{name}": value for name, value in rules.items()}
    tiny_run(tmp_path / "run", changes | {"rules.max_turns": 3, "steps": 256})
    last = history(tmp_path / "run")[-1]
    assert last["eval/margin"] and not last.get("eval/regret")


@pytest.mark.parametrize(
    ("task", "judge"),
    [("short_deck", "optimal"), ("face_down_only", "optimal"), ("memory", None)],
)
def test_the_solved_tasks_have_an_exact_regret_unless_their_cap_is_low(task, judge):
    chosen = choose_judge(load_config(f"task_{task}").game_rules)
    assert (chosen.name if chosen else None) == judge


def test_a_cap_that_optimal_players_would_reach_is_refused_with_one_that_they_do_not():
    assert choose_judge(Rules(**RARE)).reason == "no judge sees the turn cap of 100 coming"
    with pytest.raises(ValueError, match="wrong with max_turns=100"):
        solve(**RARE)
    with pytest.raises(ValueError, match="wrong with max_turns=100") as refusal:
        grade(["greedy"], 100, **RARE)
    enough = int(re.search(r"--set rules.max_turns=(\d+)", str(refusal.value))[1])
    assert grade(["greedy"], 100, max_turns=enough, **RARE).exact


def test_a_cap_that_ends_only_rounds_with_nothing_at_stake_is_no_obstacle():
    assert solve(endless=True, ranks="5").first_margin == 0


def test_a_judge_that_loses_a_short_match_is_refused_before_the_work(capfd, tmp_path):
    weak = str(save_champion(tmp_path / "weak.safetensors", scale=0))
    for command in (
        ["grade", "ppo"],
        ["dataset", "ppo", "--games=1", "--out", "data.npz"],
        ["advise", *GRIDS, "--discard", "K"],
        ["play"],
    ):
        error = golf(capfd, *command, "--judge", weak).error
        assert re.search(
            "too weak to judge: .* lost .* to champion-v0; .* leave out --judge", error
        )
    assert not (tmp_path / "data.npz").exists()
    assert choose_judge(Rules(), save_champion(tmp_path / "close.safetensors", scale=0.98))


def test_beyond_the_usual_rules_a_weak_judge_is_told_how_to_train_one(tmp_path):
    rules = Rules(initial_flips=4)
    weak = save_champion(tmp_path / "weak.safetensors", scale=-1, rules=rules)
    with pytest.raises(ValueError, match=r"too weak to judge.*golf train .*initial_flips=4"):
        choose_judge(rules, weak)


def test_a_judge_that_an_agents_margin_proves_wrong_gives_no_grade(tmp_path, monkeypatch):
    monkeypatch.setattr(judges, "_refuse_if_weak", lambda *_: None)  # as if it had passed its trial
    wrong = save_champion(tmp_path / "wrong.safetensors", scale=-1)
    with pytest.raises(ValueError, match=r"wrong about ppo-v1.* was \+.*golf eval ppo-v1"):
        grade(["ppo"], 100, judge=wrong)


def test_no_winner_is_named_within_the_judges_own_error():
    grading = grade(["champion:objective=margin", "champion:depth=2"], 60)
    answer = " ".join(grading.summary().split())
    assert answer.startswith("No clear winner") and "lowest regret" not in answer
    assert "judge's own error of about 0.1 " in answer


@pytest.mark.parametrize(
    ("rules", "error", "has_winner"),
    [
        ({}, 0.1, True),
        ({"cards": 9}, 0.15, False),
        ({"final_turn": True}, 0.2, False),
        (SMALL, 0, True),
    ],
    ids=str,
)
def test_the_judges_error_depends_on_the_rules(rules, error, has_winner):
    grading = grade(["greedy", "random"], 4, **rules)
    gap = grading.differences[0]
    narrow = replace(gap, regret=gap.regret._make([-0.13, -0.14, -0.12]))
    answer = " ".join(replace(grading, differences=(narrow,)).summary().split())
    assert ("has the lowest regret" in answer) == has_winner
    assert (f"own error is about {error} points" in answer) == (error > 0)
    assert grading.to_dict()["judges_error"] == error


def test_only_the_judge_itself_has_a_regret_with_an_interval_of_no_width():
    class Echo:
        def act(self, view):
            return load("optimal").act(view)

    grading = grade(["optimal", Echo], 10, **SMALL)
    own, echo = (agent.regret for agent in grading.agents)
    assert own == (0, 0, 0) and echo.value == 0 < echo.high
    assert grading.differences[0].regret.half_width > 0


def test_a_best_response_is_no_judge(capfd, tmp_path):
    path = str(save_champion(tmp_path / "response.safetensors", responds_to=["greedy-v0"]))
    finished_game(0, num_rounds=1).record().save("game.json")
    for command in (
        ["grade", "ppo"],
        ["dataset", "ppo", "--games=1", "--out", "data.npz"],
        ["advise", *GRIDS, "--discard", "K"],
        ["play"],
        ["watch", "game.json", "--html", "game.html"],
    ):
        assert "is a best response to greedy-v0" in golf(capfd, *command, "--judge", path).error
    assert grade([path], 4).rounds == 4


@pytest.mark.parametrize(
    "file", ["policy.safetensors", "checkpoints/step_000000000512.safetensors"]
)
def test_a_best_response_without_the_mark_is_known_by_its_runs_config(tmp_path, file):
    def write_config(**opponents):
        config = {"algorithm": "champion", "init": "champion-v0", "opponents": opponents}
        (tmp_path / "run" / "config.toml").write_text(tomli_w.dumps(config))

    judge = load(save_champion(tmp_path / "run" / file))
    write_config(recent=0.0, older=0.0, bots={"greedy": 1.0})
    with pytest.raises(ValueError, match="is a best response to greedy"):
        grade(["ppo"], 4, judge=judge)
    write_config(recent=0.7, older=0.3, bots={})
    assert grade(["ppo"], 4, judge=judge).rounds == 4


@pytest.mark.parametrize(
    ("rules", "reason", "advice"),
    [
        ({"max_turns": 3}, "no judge sees the turn cap of 3", "--set rules.max_turns=10"),
        (SMALL | {"max_turns": 3}, "no judge sees the turn cap of 3", "--set rules.max_turns=20"),
        ({"jokers": 5}, "no champion knows", "golf train champion_specialist"),
        ({"jokers": 5, "max_turns": 3}, "turn cap of 3", "--set rules.max_turns=10"),
        ({"endless": True, "ranks": "A 2 3 4 5 6 7"}, "too large", "give --judge optimal"),
    ],
    ids=str,
)
def test_where_there_is_no_judge_the_chooser_says_why_and_what_to_do(rules, reason, advice):
    none = choose_judge(Rules(**rules))
    assert not none and reason in none.reason and advice in none.advice


@JUDGES
def test_a_judge_that_only_plays_or_measures_luck_takes_any_turn_cap(judge, rules):
    assert choose_judge(Rules(**rules, max_turns=3), any_turn_cap=True).name == load(judge).name


@pytest.mark.parametrize(
    ("given", "rules", "refusal"),
    [
        ("ppo", {"jokers": 5}, "ppo-v1 cannot rate moves"),
        ("champion", SMALL, "^Leave out --judge: optimal knows"),
        ("optimal", {}, "cannot be solved: .*Leave out --judge: the shipped champion knows"),
        (None, {"jokers": 5}, r"no weights .*golf train .*\(and then give --judge DIR\)"),
    ],
    ids=str,
)
def test_a_judge_that_does_not_fit_is_refused_with_one_that_would(given, rules, refusal):
    with pytest.raises(ValueError, match=refusal):
        choose_judge(Rules(**rules), given, required=True)


@pytest.mark.parametrize("players", [2, 3])
def test_a_grade_names_its_judge_with_its_options(players):
    grading = grade(["greedy"], 2, judge="champion:depth=2", num_players=players)
    assert grading.judge == "champion-v0:depth=2"
