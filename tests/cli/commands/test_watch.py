import pytest
from browser import browser, console, visit  # noqa: F401
from command_line import golf
from PIL import Image
from players import HOSTILE_NAME
from positions import finished_game, new_game, play, position

from golf_env import Record

SHORT = ["--seed", "2", "--set", "rules.num_rounds=2"]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_saved_game_shows_as_it_did_when_it_was_played(capfd):
    live = golf(capfd, "watch", "champion", "greedy", *SHORT, "--save", "game.json").out
    assert golf(capfd, "watch", "game.json").out == live
    assert live.count(" is over") == 3
    assert "( " not in live
    assert "( " in golf(capfd, "watch", "game.json", "--reveal").out
    assert Record.load("game.json").players == ("champion-v0", "greedy-v0")


def test_a_gif_has_a_frame_for_each_move(capfd):
    rules = ["--set", "rules.num_rounds=1", "--set", "rules.max_turns=2", "--set", "rules.cards=9"]
    golf(capfd, "watch", "greedy", "random", *rules, "--gif", "game.gif", "--save", "game.json")
    with Image.open("game.gif") as gif:
        assert gif.n_frames == len(Record.load("game.json").actions) + 2


def test_the_page_steps_through_the_game_by_keyboard(capfd, tmp_path, browser):  # noqa: F811
    from selenium.webdriver import Keys

    record = finished_game(0, num_rounds=2).record([HOSTILE_NAME + "</script>", "b"])
    record.save("game.json")
    golf(capfd, "watch", "game.json", "--html", "game.html")
    assert visit(browser, tmp_path / "game.html") == ([], [])

    def press(key, shown):
        browser.find_element("tag name", "body").send_keys(key)
        return browser.find_element("id", shown).text

    assert "turned up the" in press(Keys.RIGHT, "caption")
    assert "(played)" in browser.find_element("id", "options").text
    assert press(Keys.LEFT, "counter").startswith("1 /")
    assert press(Keys.PAGE_DOWN, "heading") == "Round 1 of 2 is over"
    assert not browser.find_elements("css selector", "#seats .down")
    assert "Game over" in press(Keys.END, "caption")
    winner_is_b = record.totals[1] < record.totals[0]
    assert browser.find_element("id", "legend").text.endswith("100.0%" if winner_is_b else " 0.0%")
    assert press(Keys.PAGE_DOWN, "heading") == "Round 2 of 2 is over"
    assert "<img src=x onerror=alert(1)>" in press(Keys.HOME, "seats")
    assert len(browser.find_elements("css selector", "#chart polyline")) == 2
    assert console(browser) == []


def test_a_page_shows_what_the_scoring_gives_a_pair(capfd, tmp_path, browser, monkeypatch):  # noqa: F811
    monkeypatch.setattr(
        "golf_env.core.scoring.matched_score", lambda _, rank: -4 if rank == 1 else 0
    )
    position("2 9 A / 2 9 Q   5 J 3 / 5 Q 3   4   7", [3, 6, 3, 6]).record().save("game.json")
    golf(capfd, "watch", "game.json", "--html", "game.html")
    assert visit(browser, tmp_path / "game.html") == ([], [])
    browser.execute_script("show(frames.length - 1)")
    shown = [label.text for label in browser.find_elements("css selector", ".cancelled .points")]
    assert sorted(shown) == ["-2 pt", "-2 pt", "0 pt", "0 pt"]


@pytest.mark.parametrize(
    "game",
    [
        lambda: new_game(0),
        lambda: play(new_game(0, num_players=3), [3]),
        lambda: finished_game(0, jokers=1, num_rounds=1),
    ],
    ids=["no moves", "unfinished", "no champion"],
)
def test_any_record_makes_a_page(capfd, tmp_path, browser, game):  # noqa: F811
    game().record().save("game.json")
    golf(capfd, "watch", "game.json", "--html", "game.html")
    assert visit(browser, tmp_path / "game.html") == ([], [])
    assert browser.find_element("id", "heading").text.startswith("Round 1")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["greedy"], "there is no record 'greedy'"),
        (["greedy", "greedy", "--gif", "nowhere/game.gif"], "cannot write"),
        (["greedy", "greedy", "--set", "rules.num_rounds=100", "--html", "a.html"], "2,000"),
        (["greedy", "greedy", "--html", "a.html", "--judge", "ppo"], "only a champion"),
    ],
)
def test_a_mistake_is_named(capfd, arguments, message):
    assert message in golf(capfd, "watch", *arguments).error
