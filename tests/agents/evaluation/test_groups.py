import csv
import io
import json
import math
import shutil
from html.parser import HTMLParser

import pytest
import tomli_w
from command_line import golf
from players import HOSTILE_NAME, Hasty, named, untrained

from golf_agents import compare, compare_groups, evaluate, load, tournament
from golf_env import Rules
from golf_env.support import printable

QUICK = {"games": 40, "luck": False, "num_rounds": 1, "max_turns": 20}
FLAGS = ["--games=40", "--no-luck", "--set=rules.num_rounds=1", "--set=rules.max_turns=20"]


def make_run(folder, seed, rules=None, done=100, **config):
    (folder / "checkpoints").mkdir(parents=True)
    untrained(rules or Rules(), seed=seed, steps=done).save(folder / "policy.safetensors")
    (folder / "config.toml").write_text(tomli_w.dumps({"steps": 100, "seed": seed} | config))


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["base_1", "base_2", "base_10", "mine_1", "mine_2"]):
        make_run(tmp_path / name, seed)


def test_each_run_plays_the_deals_of_a_plain_comparison_and_a_group_is_their_mean(tmp_path):
    result = compare_groups({"base": "base_*", "mine": [tmp_path / "mine_?"]}, seed=3, **QUICK)
    plain = compare(["base_1", "base_2", "base_10"], seed=3, **QUICK)
    (base, mine), (gap,) = result.groups, result.differences
    assert [run.name for run in base.runs] == ["base_1", "base_2", "base_10"]
    margins = [agent.margin.value for agent in plain.agents]
    assert [run.margin for run in base.runs] == pytest.approx(margins)
    assert base.margin.value == pytest.approx(sum(margins) / 3)
    assert gap.margin.value == pytest.approx(base.margin.value - mine.margin.value)
    assert (gap.first, gap.second, len(mine.runs), result.notes) == ("base", "mine", 2, ())
    assert 0 <= gap.chance.low < gap.chance.value < gap.chance.high <= 1
    assert 0 <= base.win_rate.low < base.win_rate.high <= 1
    assert "golf eval --group" in " ".join(str(plain).split())


def test_the_command_gives_the_same_as_python_and_a_name_may_come_twice(capfd):
    groups = ["--group=base=base_*", "--group=mine=mine_1", "--group=mine=mine_2"]
    ran = golf(capfd, "eval", *groups, "--against=random", "--json", *FLAGS)
    data = json.loads(ran.out)
    assert data == compare_groups({"base": "base_*", "mine": "mine_*"}, "random", **QUICK).to_dict()
    assert {"name", "margin", "margin_ci", "runs"} <= data["groups"][0].keys()
    assert {"first", "second", "margin", "margin_ci"} <= data["differences"][0].keys()
    assert "training seeds and deals" in data["intervals"]


def test_a_group_of_one_run_has_no_interval_in_any_form():
    result = compare_groups({"alone": "mine_1", "base": "base_*"}, **QUICK)
    data = json.loads(result.to_json())
    for row in (data["groups"][0], *data["groups"][0]["runs"], *data["differences"]):
        assert all(row[key] == [None, None] for key in row if key.endswith("_ci"))
    assert result.differences[0].chance is None and data["groups"][1]["margin_ci"][0] is not None
    rows = [row for row in csv.DictReader(io.StringIO(result.to_csv())) if "alone" in row["agent"]]
    assert rows and not any(row["low"] or row["high"] for row in rows)
    for text in (str(result), result.to_json(), result.to_csv(), result.to_html()):
        assert "nothing can be concluded about the method" in " ".join(text.split())
        assert "too few deals" not in text


@pytest.mark.parametrize(
    "again", ["base_1", "./base_1/policy.safetensors", "copy", "resaved.st", "base_1:sample=true"]
)
def test_the_same_weights_are_not_two_seeds(again):
    shutil.copytree("base_1", "copy")
    untrained(Rules(), seed=0, steps=7).save("resaved.st")
    with pytest.raises(ValueError, match=r"group 'base', base_1 and .* the same weights"):
        compare_groups({"base": ["base_*", again]}, **QUICK)


def test_checkpoints_of_one_run_are_not_seeds():
    untrained(Rules(), seed=9, steps=50).save("base_1/checkpoints/step_50.safetensors")
    assert compare_groups({"early": "base_1/checkpoints/*"}, **QUICK).notes[1:] == ()
    with pytest.raises(ValueError, match="are checkpoints of one run"):
        compare_groups({"base": ["base_1", "base_1/checkpoints/*"]}, **QUICK)


def test_two_objects_that_play_alike_are_not_two_seeds():
    result = compare_groups({"twins": [Hasty(), Hasty()]}, **QUICK | {"games": 100})
    assert math.isinf(result.groups[0].margin.half_width) and "scored alike" in result.notes[0]


def test_groups_that_share_a_run_have_no_interval_between_them():
    result = compare_groups({"all": "*_1", "base": "base_*"}, **QUICK)
    assert "all and base share a run" in result.notes[0]
    assert math.isinf(result.differences[0].margin.half_width)
    assert all(math.isfinite(group.margin.half_width) for group in result.groups)


@pytest.mark.parametrize(
    ("odd", "note"),
    [
        ({"done": 40}, "base_3 is unfinished: it has 40 of 100 steps"),
        ({"steps": 50, "done": 50}, "differ in more than their seed: in steps"),
        ({"opponents": {"bots": {"greedy": 0.5}}}, "their seed: in opponents.bots.greedy"),
        ({"init": "base_1"}, "differ in more than their seed: in init"),
    ],
)
def test_a_run_that_is_unlike_the_others_is_refused_unless_allowed(odd, note, tmp_path, capfd):
    make_run(tmp_path / "base_3", 9, **odd)
    for runs in ("base_*", [load("base_1"), load("base_3")]):
        with pytest.raises(ValueError, match=f"{note}.*--allow-mixed"):
            compare_groups({"base": runs}, **QUICK)
    assert golf(capfd, "eval", "--group=base=base_*", "--allow-mixed", *FLAGS).code == 0
    result = compare_groups({"base": "base_*"}, allow_mixed=True, **QUICK)
    assert note in result.to_dict()["notes"][0] and note in result.to_html()


@pytest.mark.parametrize(
    ("starts", "note"),
    [
        (["base_1", "base_2", "base_10"], None),
        (["ppo", "ppo", "ppo"], None),
        (["base_1", "base_1", "base_2"], "their seed: in init"),
        (["ppo-v0", "ppo-v1", "base_1"], "their seed: in init"),
        (["base_1", "tuned_0/policy.safetensors", "base_2"], "tuned_1 began from tuned_0"),
    ],
)
def test_fine_tuned_runs_are_seeds_if_they_share_one_start_or_have_their_own(
    starts, note, tmp_path
):
    for number, start in enumerate(starts):
        make_run(tmp_path / f"tuned_{number}", 20 + number, init=start)
    notes = compare_groups({"tuned": "tuned_*"}, allow_mixed=True, **QUICK).notes
    assert [note in found for found in notes] == ([] if note is None else [True])


def test_the_csv_has_each_runs_group_in_a_cell_of_its_own():
    result = compare_groups({"a": "base_*", "b": "mine_*"}, **QUICK)
    rows = [row for row in csv.DictReader(io.StringIO(result.to_csv())) if row["section"] == "runs"]
    assert [row["group"] for row in rows if row["measure"] == "margin"] == [*"aaabb"]


def test_runs_from_one_seed_are_refused(tmp_path):
    (tmp_path / "base_2/config.toml").write_text("steps = 100\nseed = 0")
    with pytest.raises(ValueError, match="base_1 and base_2 were trained from the same seed"):
        compare_groups({"base": "base_*"}, **QUICK)


def test_what_a_pattern_matches_is_a_path_even_with_a_built_in_agents_name(tmp_path):
    make_run(tmp_path / "ppo", 9)
    result = compare_groups({"mine": "pp*"}, **QUICK)
    assert list(result.setup.checkpoints.values()) == [load("./ppo").sha256]


def test_under_a_turn_cap_that_spoils_the_judge_a_group_has_margins_and_no_regret(tmp_path):
    for seed in (0, 1):
        make_run(tmp_path / f"short_{seed}", seed, Rules(endless=True, ranks="A 2", max_turns=3))
    result = compare_groups({"short": "short_*"}, games=4, luck=False)
    assert result.setup.rules.max_turns == 3 and result.groups[0].regret is None


def test_a_pattern_keeps_its_options_and_a_path_that_exists_is_no_pattern(tmp_path):
    make_run(tmp_path / "run[1]", 9)
    groups = compare_groups({"a": "mine_*:sample=true", "b": "run[1]"}, **QUICK).groups
    names = [run.name for group in groups for run in group.runs]
    assert names == ["mine_1:sample=true", "mine_2:sample=true", "run[1]"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "--group a=base_* --group b=none_*",
            "group 'b' has no runs: no file matches 'none_*'",
        ),
        (
            "--group a=base_* --group b=jokers",
            "different rules cannot be compared: base_10 has",
        ),
        ("--group base_1", "--group must look like NAME="),
        ("--group a=base_1 base_2", "with the pattern in quotes"),
        ("", "give either agents, or groups"),
        ("--group a=base_* --precision 0.1", "give --games"),
        ("--group a=base_* --csv base_2/config.toml", "would replace this command's input"),
    ],
)
def test_a_mistake_is_one_line_before_any_game(line, message, tmp_path, capfd, monkeypatch):
    make_run(tmp_path / "jokers", 9, Rules(jokers=2))
    monkeypatch.setattr("golf_agents.methods.groups.run", None)
    assert message in golf(capfd, "eval", *line.split()).error


@pytest.mark.parametrize("groups", [{}, {"a": []}, ["base_1"], {1: "base_1"}])
def test_groups_must_be_named_and_have_runs(groups):
    with pytest.raises((TypeError, ValueError), match="group"):
        compare_groups(groups)


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, data):
        self.text += data


def test_names_of_groups_and_runs_stay_text():
    groups = {HOSTILE_NAME: [named(HOSTILE_NAME), load("base_1")], "mine": "mine_*"}
    result = compare_groups(groups, **QUICK)
    assert json.loads(result.to_json())["groups"][0]["name"] == HOSTILE_NAME
    assert "\x1b" not in str(result)
    cells = [cell for row in csv.reader(io.StringIO(result.to_csv())) for cell in row]
    assert f"'{printable(HOSTILE_NAME)}" in cells and not any(c.startswith("=") for c in cells)
    page = Parsed(result.to_html())
    assert printable(HOSTILE_NAME) in page.text and "onerror" not in page.tags


@pytest.mark.parametrize(
    "run", [evaluate, compare, tournament, lambda runs, **k: compare_groups({"a": runs}, **k)]
)
def test_a_notebook_gets_escaped_tables_and_no_styles(run):
    result = run([named(HOSTILE_NAME), "greedy"], **QUICK)
    fragment = Parsed(result._repr_html_())
    assert "table" in fragment.tags and printable(HOSTILE_NAME) in fragment.text
    assert not fragment.tags & {"html", "style", "img", "script"}
    section = result.document().sections[0]
    column = section.filled_columns()[-1]
    assert "{} ({})".format(*column.texts(section.rows[0][1][column.key])) in fragment.text
