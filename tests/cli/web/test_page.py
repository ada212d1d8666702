"""`golf play --web`, from the command to a real browser."""

import io
import signal
import sys

import pytest
from browser import browser, console  # noqa: F401
from command_line import golf
from selenium.webdriver import ActionChains, Keys
from web_table import Page, served

from golf_agents.play import review_game
from golf_env import Record, golf_v0

TWO_ROUNDS = ["--seed", "1", "--set", "rules.num_rounds=2"]
DRAW, TAKE, DISCARD, FIRST_SLOT = range(4)


def test_a_whole_game_by_clicks_and_keys_with_a_reload(tmp_path, browser):  # noqa: F811
    with served(tmp_path, "ppo", *TWO_ROUNDS) as (server, address):
        page = Page(browser, address)
        assert "face-down cards to turn up" in page.text("#prompt")
        with page.moving():
            page.press("1")
        with page.moving():  # The focus is one Tab before the first of five cards.
            page.press(Keys.TAB)
            page.press(Keys.ENTER)
        assert page.actions() == [DRAW, TAKE]
        with page.moving():
            for key in Keys.TAB, Keys.ENTER:
                page.press(key)
        page.press(Keys.ENTER)  # One too many does not throw the card away.
        assert browser.switch_to.active_element.get_attribute("id") == "prompt"
        with page.moving():
            page.press("x")
        assert page.text("#turns").startswith("ppo-v1 ") and len(page.find("#turns li")) == 1

        page.press(Keys.TAB)
        page.press(Keys.TAB)
        page.press("h")
        assert browser.switch_to.active_element.get_attribute("data-action") == str(TAKE)
        assert len(page.find("button .badge")) == 2 and len(page.find(".best")) == 1
        assert "draw from the stock" in page.text("#options")
        assert "the chance to win the game that it gives up" in page.text("#hints")
        assert not page.text("#thoughts")
        page.find("#analysis summary")[0].click()
        assert page.text("#thoughts").splitlines()[1] == "move cost probability"

        page.click(DRAW)
        table = page.text("#seats").split()
        browser.refresh()
        page.await_turn()
        page.press("h")
        assert page.text("#seats").split() == table and DISCARD in page.actions()

        page.finish_round()
        assert page.text("#heading") == "Round 1 of 2 is over" and not page.find("#seats .down")
        assert "went out" in page.text("#news")
        page.press("n")
        page.await_turn()
        page.finish_round()
        assert "Game over" in page.text("#prompt") and "luck of the cards" in page.text("#verdict")
        assert browser.switch_to.active_element.get_attribute("id") == "prompt"
        for key in Keys.SPACE, Keys.ENTER, "n":  # None of them wipes the review.
            page.press(key)
        assert len(page.find("figure .played")) == len(page.find("figure .better")) == 3
        shown, record = page.score_card(), Record.load(tmp_path / "golf-game.json")

        with page.moving():
            page.find("#new-game")[0].click()
        assert page.text("#heading") == "Round 1 of 2" and page.score_card() == [[0], [0]]
        assert console(browser) == []
        server.send_signal(signal.SIGINT)
        assert "--web --resume golf-game-2.json" in server.stdout.read()
        assert server.wait() == 130

    view = golf_v0.replay(record).view("player_0")
    assert shown == [[*scores, sum(scores)] for scores in zip(*view.round_scores, strict=True)]
    assert Record.load(tmp_path / "golf-game.json") == record
    assert Record.load(tmp_path / "golf-game-2.json").rounds[0].deck != record.rounds[0].deck


def test_a_killed_server_loses_no_move_and_the_terminal_goes_on(
    tmp_path,
    browser,  # noqa: F811
    monkeypatch,
    capfd,
):
    with served(tmp_path, "greedy", "--seed=1", "--set=rules.num_rounds=1") as (server, address):
        page = Page(browser, address)
        for action in FIRST_SLOT, FIRST_SLOT + 1:
            page.click(action)
        with page.moving():
            ActionChains(browser).double_click(page.find("[data-action='0']")[0]).perform()
        server.kill()
        server.wait()
        page.find(f"[data-action='{DISCARD}']")[0].click()
        page.wait_for(lambda: "The server has stopped" in page.text("#problem"))

    monkeypatch.chdir(tmp_path)
    assert Record.load("golf-game.json").actions[-1] == DRAW
    monkeypatch.setattr(sys, "stdin", io.StringIO("3\nd\n4\nd\n5\nd\n6\n"))
    assert "Game over" in golf(capfd, "play", "--resume", "golf-game.json").out


def test_the_page_says_which_moves_a_renamed_folder_lacks(tmp_path, browser):  # noqa: F811
    (tmp_path / "games").mkdir()
    with served(tmp_path, "greedy", "--seed=1", "--save=games/mine.json") as (server, address):
        page = Page(browser, address)
        (tmp_path / "games").rename(tmp_path / "old")
        page.click(FIRST_SLOT)
        server.send_signal(signal.SIGINT)
        assert server.wait() == 130
        page.press("2")
        page.wait_for(lambda: "The server has stopped" in page.text("#problem"))
        spare, problem = tmp_path / "golf-game.json", page.text("#problem")
        assert "cannot save the last move to games/mine.json" in problem and str(spare) in problem
        assert "Your game is saved" not in problem
        assert f"--resume {spare}" in server.stdout.read()
    assert Record.load(spare).actions[-1] == FIRST_SLOT


FOLDER = "<img src=x onerror=alert(1)>" + "long" * 30  # An agent is named after its path.
NAMED = """
class Named:
    def act(self, view):
        return view.legal_actions[-1]
"""


def test_four_players_with_house_rules_fit_a_narrow_window(tmp_path, browser):  # noqa: F811
    (tmp_path / FOLDER).mkdir()
    (tmp_path / FOLDER / "named.py").write_text(NAMED)
    rules = ["cards=9", "jokers=8", "flip_on_discard=true", "final_turn=true", "max_turns=2"]
    options = ["--seed=1", *(f"--set=rules.{rule}" for rule in (*rules, "num_rounds=1"))]
    with served(tmp_path, "greedy", f"{FOLDER}/named.py:Named", "random", *options) as (_, address):
        page = Page(browser, address, width=360)
        assert "cards: 9" in page.text("header") and "final turn" in page.text("header")
        for slot in range(3):
            page.click(FIRST_SLOT + slot)
        stale = browser.current_window_handle
        browser.switch_to.new_window("tab")
        Page(browser, address).click(DRAW)
        browser.close()
        browser.switch_to.window(stale)
        page.press("t")
        page.wait_for(lambda: DISCARD in page.actions())  # It has caught up, and taken nothing.

        page.click(DISCARD)
        assert page.actions() == list(range(FIRST_SLOT + 3, FIRST_SLOT + 9))
        page.press("h")
        assert "The greedy bot would" in page.text("#options") and len(page.find(".badge")) == 1
        assert all(card.accessible_name for card in page.find(".card"))
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
        page.finish_round()
        assert "were not rated" in page.text("#review")
        result, scores, review = (page.find(x)[0] for x in ("#prompt", "#scores", "#review"))
        assert result.rect["y"] < scores.rect["y"] < review.rect["y"]
        assert not page.cut_off(".name, #scores")
        assert "<img src=x" in page.text("#scores") and not page.find("img")
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360


def test_a_flip_as_a_turn_and_a_declined_flip_by_mouse_and_by_key(tmp_path, browser):  # noqa: F811
    rules = ["flip_as_turn=true", "flip_on_discard=optional", "initial_flips=0", "max_turns=4"]
    options = ["--seed=1", *(f"--set=rules.{rule}" for rule in (*rules, "num_rounds=1"))]
    with served(tmp_path, "greedy", *options) as (_, address):
        page = Page(browser, address)
        assert "or turn up one of your cards" in page.text("#prompt")
        page.click(FIRST_SLOT)
        for key in "2dx":
            with page.moving():
                page.press(key)
        assert "or pass" in page.text("#prompt") and page.text("[data-action='2']") == "pass"
        for action in DISCARD, DRAW, DISCARD:
            page.click(action)
        with page.moving():
            page.press("x")
    record = Record.load(tmp_path / "golf-game.json")
    mine = [move.action for move in review_game(record, None) if move.view.seat == 0]
    assert mine == [FIRST_SLOT, FIRST_SLOT + 1, *[DRAW, DISCARD, DISCARD] * 2]


PONDERING = """
import os, time


class Pondering:
    def act(self, view):
        while os.path.exists("wait"):
            time.sleep(0.02)
        return view.legal_actions[0]
"""


def test_the_page_shows_that_a_slow_bot_is_thinking(tmp_path, browser):  # noqa: F811
    (tmp_path / "bot.py").write_text(PONDERING)
    with served(tmp_path, "bot.py:Pondering", "--seed=1", "--set=rules.max_turns=3") as (_, url):
        page = Page(browser, url)
        for action in FIRST_SLOT, FIRST_SLOT + 1, DRAW:
            page.click(action)
        (tmp_path / "wait").touch()
        page.press("x")
        page.wait_for(lambda: "seconds" in page.text("#waited"))
        assert page.text("#prompt") == "bot.py:Pondering is thinking…"
        (tmp_path / "wait").unlink()
        page.await_turn()
        assert not page.text("#waited") and not page.find(".thinking")


FAILING = """
class Failing:
    def act(self, view):
        if view.turns:
            raise KeyError("oops")
        return view.legal_actions[0]
"""


@pytest.mark.slow
def test_a_failing_agent_is_one_message_in_each_place(tmp_path, browser):  # noqa: F811
    (tmp_path / "failing.py").write_text(FAILING)
    with served(tmp_path, "failing.py:Failing", "--seed", "1") as (server, address):
        page = Page(browser, address)
        for action in FIRST_SLOT, FIRST_SLOT + 1, DRAW:
            page.click(action)
        page.press("x")
        page.wait_for(lambda: page.text("#problem"))
        assert "An agent has failed" in page.text("#problem")
        assert server.wait(60) == 2
        errors = [line for line in server.stderr if "compiling" not in line]
    assert len(errors) == 1 and "KeyError" in errors[0]
    assert Record.load(tmp_path / "golf-game.json").actions[-1] == DISCARD
