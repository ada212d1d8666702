"""Every result answers in a few lines, with each interval on the line of its figure."""

import io
import json
import math
import re

import pytest
from command_line import golf
from rich.console import Console

from golf_agents import (
    Estimate,
    compare,
    compare_groups,
    evaluate,
    from_text,
    grade,
    load,
    tournament,
)
from golf_agents.reports.document import Answer, Column
from golf_agents.reports.terminal import show_answer

QUICK = {"games": 60, "num_rounds": 1}
RESULTS = {
    "greedy-v0 beats random-v0 by": lambda: evaluate(["random", "greedy"], **QUICK),
    "No clear winner. greedy-v0 #1 beats greedy-v0 #2": lambda: evaluate(
        ["greedy", "greedy"], **QUICK
    ),
    "greedy-v0 leads with a margin": lambda: evaluate(["random", "greedy", "random"], **QUICK),
    "Against random-v0, greedy-v0 has the highest margin:": lambda: compare(
        ["random", "greedy"], "random", **QUICK
    ),
    "Against random-v0, greedy-v0 has a margin of": lambda: compare(
        ["greedy"], "random", num_players=3, **QUICK
    ),
    "No clear winner. Against random-v0, b has the highest": lambda: compare_groups(
        {"a": ["random"], "b": ["ppo-v0", "ppo-v1"]}, "random", **QUICK
    ),
    "greedy-v0 has the highest rating:": lambda: tournament(["random", "greedy"], **QUICK),
    "ppo-v1 has the lowest regret,": lambda: grade(["greedy", "ppo"], 40),
}


@pytest.mark.parametrize("sentence", RESULTS)
def test_the_first_sentence_has_the_answer_with_its_interval(sentence):
    lines = RESULTS[sentence]().summary().splitlines()
    assert " ".join(lines).startswith(sentence)
    assert re.search(r"\d( ± \d| \(\S+ to \S+\))", "\n".join(lines[:2]))
    assert len(lines) <= 15 and max(map(len, lines)) <= 80


@pytest.mark.parametrize(
    "measure",
    [
        lambda twins: evaluate(twins, **QUICK),
        lambda twins: evaluate([*twins, "random"], **QUICK),
        lambda twins: compare([*twins, "random"], **QUICK),
        lambda twins: tournament([*twins, "random"], **QUICK),
        lambda twins: grade([*twins, "random"], 20),
    ],
)
def test_of_two_equal_leaders_neither_is_called_the_winner(measure):
    assert measure([load("greedy"), load("greedy")]).summary().startswith("No clear winner. ")


def test_the_figures_are_those_of_the_result():
    match = evaluate(["ppo-v1", "greedy"], **QUICK)
    first, _, row, *_ = match.summary().splitlines()
    margin, adjusted = match.agents[0].margin, match.agents[0].adjusted_margin
    assert f"by {adjusted.value:.2f} ± {adjusted.half_width:.2f} points a round, luck-adj" in first
    assert row.split()[:4] == ["ppo-v1", f"{margin.value:.2f}", "±", f"{margin.half_width:.2f}"]


def test_a_grade_names_the_costliest_kinds_of_mistake():
    grading = grade(["greedy"], 100)
    kinds = sorted((by_kind := grading.agents[0].by_kind), key=by_kind.get, reverse=True)
    assert [kind for kind in kinds if kind.replace("_", " ") in grading.summary()] == kinds[:3]


def test_what_spoils_a_figure_is_not_hidden():
    mute = from_text(lambda prompts: [""] * len(prompts), name="mute")
    assert "mute gave no legal move in 100.0%" in evaluate([mute, "greedy"], **QUICK).summary()
    assert "a has one run" in compare_groups({"a": ["greedy"]}, **QUICK).summary()


@pytest.mark.parametrize(
    ("estimate", "percent", "text"),
    [
        ((1, 0.5, 1.5), False, "1.00 ± 0.50"),
        ((0.2, 0, 1), False, "0.20 (0.00 to 1.00)"),
        ((0.5, 0.4, 0.6), True, "50.0% (40.0 to 60.0%)"),
        ((1, -float("inf"), float("inf")), False, "1.00 (too few deals)"),
    ],
)
def test_only_an_even_interval_is_written_as_plus_or_minus(estimate, percent, text):
    assert Column("x", "x", percent).in_line(Estimate(*estimate)) == text


@pytest.mark.parametrize(("encoding", "sign"), [("utf-8", "±"), ("ascii", r"\xb1")])
@pytest.mark.parametrize("length", range(60, 76, 3))
def test_no_name_parts_a_figure_from_its_interval(length, encoding, sign):
    name, file = (
        "[b]\x1b" + "n" * length,
        io.TextIOWrapper(io.BytesIO(), encoding, "backslashreplace"),
    )
    rows = [(name, {"x": Estimate(2, 1, 3)})]
    answer = Answer(f"{name} has 1.00 ± 0.50 points.", [Column("x", "x")], rows, [])
    show_answer(answer, Console(file=file, width=200))
    text = file.buffer.getvalue().decode()
    assert f"1.00 {sign} 0.50" in text and f"2.00 {sign} 1.00" in text
    assert "[b]" in text and "\x1b" not in text


@pytest.mark.parametrize("width", [30, 80, 200])
def test_an_answer_keeps_to_80_columns_and_loses_nothing(width):
    row = dict.fromkeys("ab", Estimate(-123.45, -math.inf, math.inf)) | {"c": Estimate(-1, -1, 1)}
    columns = [Column("a", "first"), Column("b", "second"), Column("c", "third", percent=True)]
    screen = io.StringIO()
    show_answer(Answer("", columns, [("z" * 90, row)], []), Console(file=screen, width=width))
    text = screen.getvalue()
    assert [text.count(part) for part in ("-123.45", "deals)", "-100.0", "100.0%)")] == [2, 2, 2, 1]
    assert text.count("z") == 90 and max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("measure", [evaluate, compare])
def test_one_game_is_not_called_games(measure):
    result = measure(["greedy", "greedy"], games=1, num_rounds=1, luck=False)
    assert "1 deal" in str(result)
    assert not re.search(r"\b1 (games|deals)", f"{result.summary()} {result}")


@pytest.mark.parametrize(
    "command",
    [
        "eval greedy random --games 4",
        "grade greedy --rounds 4",
        "tournament greedy random --games 4",
    ],
)
def test_verbose_adds_the_tables_and_the_setup_after_the_answer(capfd, command):
    brief, long = (golf(capfd, *command.split(), *more).out for more in ([], ["--verbose"]))
    assert long.startswith(brief) and "versions:" in long and "versions:" not in brief
    assert "versions" in json.loads(golf(capfd, *command.split(), "--json").out)


@pytest.mark.parametrize(("options", "drawn"), [("", 0), ("--worst 2", 2), ("--verbose", 5)])
def test_a_grade_draws_positions_only_when_asked(capfd, options, drawn):
    out = golf(capfd, "grade", "greedy", "--rounds", "20", *options.split()).out
    assert out.count("(played)") == drawn
