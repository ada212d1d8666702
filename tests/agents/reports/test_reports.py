import csv
import io

import pytest
from browser import browser, visit  # noqa: F401
from players import HOSTILE_NAME, STORED_POLICY, named
from rich.console import Console

from golf_agents import compare, evaluate, load, tournament
from golf_agents.reports.terminal import show
from golf_env.support.arguments import printable


@pytest.fixture(scope="module", params=[evaluate, compare, tournament])
def result(request):
    agents = [named(HOSTILE_NAME), STORED_POLICY]
    return request.param(agents, games=20, seed=4242, num_rounds=1, max_turns=77, luck=True)


def test_every_form_says_how_to_reproduce_it(result):
    facts = ("4242", "max_turns", "numba", load(STORED_POLICY).sha256, "training seeds")
    for text in (str(result), result.to_json(), result.to_csv(), result.to_html()):
        assert [fact for fact in facts if fact not in text] == []


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_a_name_stays_text_in_a_terminal(result, encoding):
    screen = io.TextIOWrapper(io.BytesIO(), encoding, "backslashreplace")
    show(result.document(), Console(file=screen, width=250, force_terminal=True))
    screen.seek(0)
    text = screen.read()
    assert r"[red]a[/b] \x1b[2J" in text and "\x1b[2J" not in text


def test_a_name_stays_text_in_a_spreadsheet(result):
    rows = list(csv.DictReader(io.StringIO(result.to_csv())))
    assert any(printable(HOSTILE_NAME) in row["agent"] for row in rows)
    assert not any(row[key].startswith("=") for row in rows for key in ("agent", "measure", "text"))


@pytest.mark.parametrize("name", ["+1", "-1", "@SUM(1)", " =1", "\t=1", "\uff1d1"])
def test_no_kind_of_formula_reaches_a_spreadsheet(name):
    match = evaluate([named(name), "greedy"], 2, num_rounds=1, luck=False)
    labels = {row["agent"] for row in csv.DictReader(io.StringIO(match.to_csv()))}
    labels = {label for label in labels if label and not label.startswith("greedy")}
    assert len(labels) == 3 and all(label[0] in "'\\" for label in labels)


def test_the_table_and_the_csv_carry_the_figures():
    match = evaluate(["random", "greedy"], 20, num_rounds=1, luck=False)
    margin = match.agents[0].margin
    assert f"{margin.value:.2f}" in str(match) and f"{margin.low:.2f} to" in str(match)
    rows = {tuple(row[:3]): row[3:6] for row in csv.reader(io.StringIO(match.to_csv()))}
    assert tuple(map(float, rows["results", "random-v0", "margin"])) == margin


@pytest.mark.parametrize("name", ["short", "runs/a_long_name_for_a_run/policy.safetensors"])
def test_a_narrow_terminal_folds_a_long_name_and_no_interval(name):
    match, screen = evaluate([named(name), "greedy"], 20, num_rounds=1), io.StringIO()
    show(match.document(), Console(file=screen, width=80))
    results = screen.getvalue().partition("Results")[2].partition("How they play")[0]
    _, low, high = match.agents[0].adjusted_margin
    first_column = "".join(line.partition(" ")[0] for line in results.splitlines())
    assert name in first_column and f"{low:.2f} to {high:.2f}" in results


@pytest.mark.parametrize("name", ["runs/demo/policy.safetensors", "runs/" + "long" * 9])
def test_figures_stand_under_their_headings_and_clear_of_the_names(name):
    match, screen = evaluate([named(name), "greedy"], 20, num_rounds=1, luck=False), io.StringIO()
    show(match.document(), Console(file=screen, width=80))
    table = screen.getvalue().partition("By seat")[2].partition("\n\n")[0]
    _, heading, rule, *lines = table.splitlines()
    assert name[:25] in table and max(map(len, lines)) <= len(rule) <= 80
    beside = [line for line in lines if line.startswith("greedy-v0, seat")]
    assert len(beside) == 2
    for title in ("games won", "score", "margin"):
        end = heading.index(title) + len(title)
        assert all(line[end - 1] in "0123456789%" and line[end:][:1] in " " for line in beside)


def test_a_terminal_that_is_too_narrow_loses_no_figure():
    match, screen = evaluate(["random", "greedy"], 20, num_rounds=1), io.StringIO()
    show(match.document(), Console(file=screen, width=50))
    for _, low, high in (match.agents[0].margin, match.agents[0].adjusted_margin):
        assert f"{low:.2f} to {high:.2f}" in screen.getvalue()


@pytest.mark.parametrize("play", [evaluate, tournament])
def test_a_single_deal_is_reported_without_intervals(play):
    result = play(["random", "greedy"], 1, num_rounds=1, luck=False)
    assert "too few deals" in str(result) and "too few deals" in result.to_html()
    assert '"inf' not in result.to_csv() and "null" in result.to_json()


def test_the_page_loads_in_a_browser_with_no_errors_and_no_network(result, browser, tmp_path):  # noqa: F811
    (tmp_path / "report.html").write_text(result.to_html(), "utf-8")
    assert visit(browser, tmp_path / "report.html") == ([], [])
    assert printable(HOSTILE_NAME) in browser.find_element("tag name", "tbody").text
    assert not browser.find_elements("css selector", "script, [onerror]")
    assert not browser.find_elements("tag name", "img")
    assert browser.find_elements("css selector", ".chart .dot")


def test_the_browser_would_notice_a_page_that_loads_another_file(browser, tmp_path):  # noqa: F811
    (tmp_path / "leaky.html").write_text(
        '<!doctype html><img src="missing.png"><script>oops()</script>'
    )
    errors, requests = visit(browser, tmp_path / "leaky.html")
    assert errors and requests == [(tmp_path / "missing.png").as_uri()]


@pytest.mark.parametrize("form", ["csv", "json", "html"])
def test_a_form_goes_to_the_path_or_the_open_file_that_it_is_given(form, tmp_path):
    write = getattr(evaluate(["greedy", "random"], 4, luck=False, num_rounds=1), f"to_{form}")
    assert write(tmp_path / "result") is write(file := io.StringIO()) is None
    assert (tmp_path / "result").read_bytes().decode() == file.getvalue() == write()
