import json
import re
from pathlib import Path

import pytest
from browser import browser, console, set_viewport, visit  # noqa: F401
from command_line import golf
from PIL import Image
from players import HOSTILE_NAME
from positions import OPENING, finished_game, new_game, play, position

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
    assert "<img" in press(Keys.HOME, "seats")
    assert "<img src=x onerror=alert(1)>" in browser.find_element("tag name", "aside").text
    assert len(browser.find_elements("css selector", "#chart polyline")) == 2
    assert console(browser) == []


def test_a_long_replay_keeps_its_totals_in_view_and_its_step_on_a_reload(capfd, tmp_path, browser):  # noqa: F811
    from selenium.webdriver import Keys

    record = finished_game(0, num_players=4, num_rounds=12, max_turns=1).record(["same"] * 4)
    record.save("game.json")
    golf(capfd, "watch", "game.json", "--html", "game.html")
    assert visit(browser, tmp_path / "game.html") == ([], [])
    set_viewport(browser, 360)
    for key in Keys.END, Keys.LEFT:
        browser.find_element("tag name", "body").send_keys(key)
    step = browser.find_element("id", "counter").text
    browser.refresh()
    assert browser.find_element("id", "counter").text == step
    assert browser.current_url.endswith(f"#step={step.split()[0]}")

    def texts(selector):
        return [cell.text for cell in browser.find_elements("css selector", selector)]

    assert texts("#scores [scope=col]") == ["round", "1-3", *map(str, range(4, 13)), "total"]
    assert sum(map(int, texts("#scores tr:nth-child(2) td")[:-1])) == record.totals[0]
    totals = browser.find_elements("css selector", "#scores td:last-child")
    assert tuple(int(cell.text) for cell in totals) == record.totals
    assert all(cell.rect["x"] + cell.rect["width"] <= 360 for cell in totals)
    assert sorted(texts(".name")) == ["same #1", "same #2", "same #3", "same #4"]
    assert "as no judge sees the turn cap of 1 coming" in texts("#unrated")[0]
    assert texts("#news") == ["Everyone has had the limit of 1 turn, so the round ends."]


def page_of(capfd, game, *options):
    """Return the frames and the chances to win that a game's page holds."""
    game.record(["you", "b"]).save("game.json")
    golf(capfd, "watch", "game.json", "--html", "game.html", *options)
    found = re.findall(r"const (?:frames|chances) = (.*);", Path("game.html").read_text("utf-8"))
    return tuple(map(json.loads, found))


def test_a_replay_counts_a_drawn_card_only_once_it_shows(capfd):
    def until_it_shows(card, *options):
        game = position(f"5 9 A / 4 8 Q   5 J 3 / 6 Q 3   4   {card}", [*OPENING, 0, 4])
        frames, chances = page_of(capfd, game, *options)
        return frames[:-1], chances[:-1]

    assert until_it_shows("2") == until_it_shows("J")
    (_, lucky), (_, unlucky) = (until_it_shows(card, "--reveal") for card in "2J")
    assert lucky[-1][0] > unlucky[-1][0]


def test_the_end_of_a_round_does_not_count_the_next_deal(capfd):
    frames, chances = page_of(capfd, finished_game(0, num_rounds=2))
    ends = [chance for frame, chance in zip(frames, chances, strict=True) if frame["round_over"]]
    assert ends[0] is None and sum(ends[-1]) == 1 and chances.count(None) == 1


def test_a_replay_tells_of_a_flip_as_a_turn_and_of_one_that_is_declined(capfd):
    rules = {"flip_as_turn": True, "flip_on_discard": "optional", "jokers": 8}
    game = position("5 9 * / 4 8 Q   5 J 3 / 6 Q 3   4   *", [*OPENING, 5, 0, 2, 2], **rules)
    frames, _ = page_of(capfd, game)
    assert [frame["scene"]["caption"] for frame in (frames[0], *frames[-4:])] == [
        "b dealt the cards.",
        "You turned up the joker at top right.",
        "b drew from the stock.",
        "b discarded the joker.",
        "b turned up no card.",
    ]


def test_a_gif_says_that_its_font_lacks_a_names_letters(capfd):
    new_game(0).record(["Игрок", "b"]).save("game.json")
    (warning,) = golf(capfd, "watch", "game.json", "--gif", "game.gif")[2]
    assert "lacks letters of Игрок" in warning


def test_a_page_shows_what_the_scoring_gives_a_pair(capfd, tmp_path, browser, monkeypatch):  # noqa: F811
    monkeypatch.setattr(
        "golf_env.core.scoring.matched_score", lambda _, rank: -4 if rank == 1 else 0
    )
    position("2 9 A / 2 9 Q   5 J 3 / 5 Q 3   4   7", [3, 6, 3, 6]).record().save("game.json")
    golf(capfd, "watch", "game.json", "--html", "game.html")
    assert visit(browser, tmp_path / "game.html") == ([], [])
    browser.get(f"{browser.current_url}#step=5")
    browser.refresh()
    shown = [label.text for label in browser.find_elements("css selector", ".cancelled .points")]
    assert sorted(shown) == ["-2 pt", "-2 pt", "0 pt", "0 pt"]


@pytest.mark.parametrize(
    "game",
    [
        lambda: new_game(0),
        lambda: play(new_game(0, num_players=3), [3]),
        lambda: finished_game(0, jokers=8, num_rounds=1),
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


def test_a_replay_of_a_solved_game_rates_in_points_and_has_no_chances(capfd):
    frames, chances = page_of(capfd, finished_game(0, endless=True, ranks="2 5 K", num_rounds=1))
    options = [option for frame in frames for option in frame["options"]]
    assert chances == [] and any(option["cost"] for option in options)
    assert not any("%" in option["rating"] for option in options)
    assert "cost is the points that it gives up" in Path("game.html").read_text("utf-8")
