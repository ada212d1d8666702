"""A reader who lacks the manual can follow a report, on a phone too."""

import csv
import io
import re
from functools import partial

import pytest
from browser import browser, set_dark, set_viewport, visit  # noqa: F401
from players import HOSTILE_NAME, named

from golf_agents import compare, compare_groups, evaluate, grade, load, tournament
from golf_agents.grading.mistake_kinds import MISTAKE_KINDS
from golf_agents.grading.report import PART_MEANINGS
from golf_agents.grading.rounds import PHASES
from golf_agents.reports.document import Column, Document, Section, numbered
from golf_agents.reports.page import to_html
from golf_agents.reports.spreadsheet import to_csv
from golf_agents.reports.terminal import show, to_text
from golf_agents.reports.wrapping import wrapped

QUICK = {"games": 20, "num_rounds": 1}
LONG = "runs/a_very_long_experiment_name/rate={}/and_a_long_tail_of_words/policy.safetensors"
MEASURES = {
    "match": lambda agents: evaluate(agents, **QUICK),
    "comparison": lambda agents: compare(agents, "random", **QUICK),
    "tournament": lambda agents: tournament(agents, **QUICK),
    "grade": lambda agents: grade(agents, 10, worst=1),
    "groups": lambda agents: compare_groups({x.name: [x] for x in agents}, "random", **QUICK),
}
PLAIN_HEADINGS = {"of its regret"}


@pytest.fixture(scope="module", params=MEASURES)
def result(request):
    """A result in which the best agent was given last."""
    agents = [named(LONG.format(0.001)), named(LONG.format(0.003)), named(HOSTILE_NAME)]
    return MEASURES[request.param]([*agents, load("greedy")])


@pytest.fixture
def page(result, browser, tmp_path):  # noqa: F811
    (tmp_path / "report.html").write_text(result.to_html(), "utf-8")
    set_viewport(browser, 360)
    assert visit(browser, tmp_path / "report.html") == ([], [])
    return browser


def test_the_best_agent_comes_first(result):
    for rows in (result.answer().rows, result.document().sections[0].rows):
        assert "greedy-v0" in rows[0][0]


def test_the_whole_report_opens_with_the_answer(result):
    sentence = "".join(result.summary().partition("\nagent ")[0].split())
    assert "".join(str(result).split()).startswith(sentence) and "greedy-v0" in sentence
    assert re.match(r"<div [^>]*><h4>[^<]*greedy-v0", result._repr_html_())


def test_every_heading_is_explained_once(result):
    text, explained = " ".join(str(result).split()), []
    for section, meanings in result.document().explained_sections():
        explained += meanings
        assert all(f"{term}: {meaning}" in text for term, meaning in meanings.items())
        if section.compact:
            assert section.note
        else:
            assert {c.heading for c in section.filled_columns()} <= {*explained, *PLAIN_HEADINGS}
    assert len(explained) == len(set(explained))


def test_every_phase_and_kind_of_mistake_is_explained():
    assert set(PART_MEANINGS) == {*PHASES, *MISTAKE_KINDS}
    text = " ".join(str(grade(["greedy"], 20)).split())
    assert f"fed the next player: {PART_MEANINGS['fed_the_next_player']}" in text


def test_a_page_opens_with_the_answer_and_can_be_read_on_a_phone(result, page):
    assert page.find_element("tag name", "body").text.startswith(result.answer().sentence)
    assert page.execute_script("return document.documentElement.scrollWidth") <= 360
    rows = page.execute_script("""
        return [...document.querySelector("tbody").rows].map(row => {
            const [name, figure] = [...row.cells].map(cell => cell.getBoundingClientRect());
            return [row.cells[0].textContent, figure.top - name.top, figure.right];
        });
    """)
    assert all(below == 0 and right <= 360 for _, below, right in rows)
    for rate in (0.001, 0.003):
        assert sum(LONG.format(rate) in name for name, _, _ in rows) == 1
    smallest = page.execute_script("""
        const sizes = [...document.querySelectorAll("body *")].map(x => getComputedStyle(x));
        return Math.min(...sizes.map(style => parseFloat(style.fontSize)));
    """)
    assert smallest >= 12


@pytest.mark.parametrize("result", ["match"], indirect=True)
def test_a_page_follows_the_dark_setting(page):
    def brightness(name):
        colour = page.find_element("tag name", "body").value_of_css_property(name)
        return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3

    for dark in (True, False):
        set_dark(page, dark)
        lead = brightness("color") - brightness("background-color")
        assert lead > 180 if dark else lead < -180


def test_the_main_figure_is_the_margin_that_the_answer_gives():
    match = evaluate(["ppo-v0", "ppo-v1"], **QUICK)
    section = match.document().sections[0]
    column, (name, row) = section.filled_columns()[0], section.rows[0]
    assert column.key == "adjusted_margin" and f"{name} beats" in match.answer().sentence
    assert column.in_line(row[column.key]) in match.answer().sentence
    assert [agent.name for agent in match.agents] == ["ppo-v0", "ppo-v1"]


@pytest.mark.parametrize("kind", ["match", "comparison", "tournament", "grade"])
def test_an_agent_that_is_given_twice_gets_two_labels(kind):
    result = MEASURES[kind](["greedy", "greedy"])
    for section in result.document().sections:
        labels = [label for label, _ in section.rows]
        assert len(set(labels)) == len(labels)
    labels = {row["agent"] for row in csv.DictReader(io.StringIO(result.to_csv()))}
    assert "greedy-v0 minus greedy-v0" not in labels
    assert [agent["name"] for agent in result.to_dict()["agents"]] == ["greedy-v0"] * 2


def test_a_number_that_is_taken_is_passed_over():
    assert numbered(["a", "b", "a #1", "a"]) == ["a #2", "b", "a #1", "a #3"]


def test_a_name_is_broken_between_its_parts():
    lines = wrapped("runs/rate=0.001/policy is long", lambda line: len(line) <= 12).split("\n")
    assert lines == ["runs/rate=", "0.001/policy", "is long"]


def test_a_terminal_splits_no_value_of_a_name(result):
    assert not re.search(r"rate=0\.?0{0,2} ", str(result))


def test_a_judge_that_was_chosen_for_the_rules_is_not_said_to_have_brought_them():
    assert grade(["greedy"], 2, jokers=2).answer().remarks[-1] == "House rules: jokers=2."


def test_the_details_of_a_table_follow_it_and_keep_their_lines():
    details = {"Its <errors>": "first <b>\n\x1bsecond"}
    section = Section("x", "X", [Column("x", "x")], [("row", {"x": 1.0})], details=details)
    document = Document("Title", [], [section], {})
    assert "Its <errors>:\n  first <b>\n  \\x1bsecond" in to_text(partial(show, document))
    assert "<pre>first &lt;b&gt;\n\\x1bsecond</pre>" in to_html(document).partition("</table>")[2]
    assert "first <b>" in to_csv(document)
