"""What the server of `golf play --web` tells, to whom, and what it refuses."""

import http.client
import io
import json
import os
import signal
import socket
import sys
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from command_line import golf
from web_table import served

from golf_agents import AgentError, load
from golf_agents.play import Exhibition, NoJudge, choose_judge
from golf_agents.players.checkpoint_policy import BuiltInModel
from golf_cli.game_file import GameFile
from golf_cli.session import Session
from golf_cli.web.server import MAX_BODY_BYTES, listen, make_app
from golf_env import Record, Rules
from golf_env.engine import Game
from golf_env.recording import walk

RULES = Rules(num_rounds=1)
GAME = "/secret/game"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))  # A game may be saved there.
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def client_at(deck=None, path="game.json", dealer=1, opponent="ppo", hosts=()):
    game = Game(RULES, 0)
    game.begin(dealer, [] if deck is None else [deck])
    (file := GameFile(Path(path))).close()  # A test may begin many games in one file.
    session = Session(Exhibition(game, {1: load(opponent)}, 0), choose_judge(RULES), file)
    return make_app(session, "secret", pytest.fail, hosts).test_client()


def step(client, state):
    """Let the mover act. The person draws, and covers a face-down card."""
    wish = {"wish": "opponent"}
    if actions := [option["action"] for option in state["options"]]:
        cards = [card for row in state["scene"]["grids"][0] for card in row]
        down = [3 + slot for slot, (_, face_up) in enumerate(cards) if not face_up]
        wish = {"wish": "move", "action": 0 if 0 in actions else down[0]}
    answer = client.post(GAME, json={"position": state["position"], **wish})
    assert answer.status_code == 200
    return answer


def transcript(deck):
    """Return the bytes of each answer, and the game's record."""
    client = client_at(deck)
    answers = [client.get("/secret/"), client.get(GAME)]
    while not answers[-1].json["review"]:
        answers.append(step(client, answers[-1].json))
    return [answer.data for answer in answers], Record.load("game.json")


def first_sight(record, place):
    """Return the number of the move that shows the person the card at a place in the deck."""
    games = walk(record)
    game, stock_top, in_hand = next(games), 13, None
    for number, action in enumerate(record.actions):
        mover, view = game.to_move, game.view(game.to_move)
        shown = {in_hand}
        in_hand = None
        if action == 0:
            in_hand, stock_top = stock_top, stock_top + 1
            shown = {in_hand} if mover == 0 else set()
        elif action >= 3 and view.grids[mover][action - 3] < 0:
            shown.add(6 * mover + action - 3)
        next(games)
        if game.to_move < 0:
            shown |= set(range(12))
        if place in shown:
            return number
    return None


@pytest.mark.parametrize("seed", range(3))
def test_games_that_differ_in_hidden_cards_send_the_same_bytes_until_one_shows(seed):
    deck = np.random.default_rng(seed).permutation(np.arange(13).repeat(4))
    answers, record = transcript(deck.tolist())
    # Each card of the grids and of the stock's top changes places with one that is never drawn.
    for place in (*range(12), *range(13, 19)):
        other, spare = deck.copy(), next(n for n in range(51, 40, -1) if deck[n] != deck[place])
        other[[place, spare]] = other[[spare, place]]
        changed, _ = transcript(other.tolist())
        if (move := first_sight(record, place)) is None:
            assert changed == answers
        else:
            same = 2 + move  # The page and the deal come before the first move.
            assert changed[:same] == answers[:same] and changed[same] != answers[same]


def test_an_opponents_move_comes_with_its_probabilities_and_the_judges_values():
    client = client_at(dealer=0)
    view = Exhibition.resume(Record.load("game.json"), {}, 0).view(1)
    (thought,) = step(client, client.get(GAME).json).json["thoughts"]
    chances = load("ppo").probabilities(load("ppo").on_turn(view))[0]
    expected = [(x.action, x.margin, chances[x.action]) for x in load("champion").analyse(view)]
    assert [(x["action"], x["margin"], x["probability"]) for x in thought["options"]] == expected

    client = client_at(dealer=0, path="other.json", opponent="greedy")
    (thought,) = step(client, client.get(GAME).json).json["thoughts"]
    assert "probability" not in thought["options"][0]


def test_the_points_of_a_pair_come_from_the_scoring(monkeypatch):
    monkeypatch.setattr("golf_env.core.scoring.matched_score", lambda *_: -5)
    client = client_at([0, 1, 2, 0, *np.arange(13).repeat([2, 3, 3, *[4] * 10]).tolist()])
    state = client.get(GAME).json
    for action in 3, 6:
        while not state["options"]:
            state = step(client, state).json
        state = client.post(GAME, data=request(position=state["position"], action=action)).json
    assert state["scene"]["matched"][0] == [[-2, -3], None, None]
    assert "column score 0" not in client.get("/secret/").text


def request(**fields):
    return json.dumps({"position": "1.0", "wish": "move", "action": 3} | fields)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (request(position="1.1"), 409),
        (request(action=0), 409),
        (request(action=2**70), 409),
        (request(wish="opponent"), 409),
        (request(wish="new game"), 409),
        (request(action="3"), 400),
        (request(action=True), 400),
        (request(wish="peek"), 400),
        ("[" * 500, 400),
        (b"\xff\xfe", 400),
        ("", 400),
    ],
)
def test_a_stale_illegal_or_malformed_request_changes_nothing_and_gets_the_game(body, status):
    client = client_at()
    before, saved = client.get(GAME).json, Path("game.json").read_bytes()
    answer = client.post(GAME, data=body)
    assert (answer.status_code, answer.json) == (status, before)
    assert Path("game.json").read_bytes() == saved


def test_the_same_request_twice_plays_one_move():
    client = client_at()
    assert [client.post(GAME, data=request()).status_code for _ in range(2)] == [200, 409]
    assert Record.load("game.json").actions == (3,)


def test_a_game_that_cannot_be_saved_says_so_and_is_not_given_up(monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    client = client_at()
    state = client.get(GAME).json
    with monkeypatch.context() as patch, pytest.warns(match="No space"):
        patch.setattr(Record, "save", full)
        while not state["review"]:
            state = step(client, state).json
        again = {"position": state["position"], "wish": "new game"}
        assert "no other folder works either" in state["unsaved"]
        assert client.post(GAME, json=again).status_code == 409
    assert client.post(GAME, json=again).status_code == 200
    assert Record.load("game.json").totals == tuple(state["scene"]["totals"])


def test_a_game_whose_folder_is_gone_says_which_moves_are_missing_and_where_they_are(tmp_path):
    Path("games").mkdir()
    client = client_at(path="games/mine.json")
    state = step(client, client.get(GAME).json).json
    assert state["unsaved"] is None
    Path("games").rename("old")
    with pytest.warns(match="cannot save to games.mine.json"):
        state = step(client, step(client, state).json).json
    spare = tmp_path / "golf-game.json"
    assert "the last 2 moves" in state["unsaved"] and str(spare) in state["unsaved"]
    assert (len(Record.load("old/mine.json").actions), len(Record.load(spare).actions)) == (1, 3)

    Path("old").rename("games")
    assert step(client, state).json["unsaved"] is None
    assert len(Record.load("games/mine.json").actions) == 4


def test_what_another_program_wrote_to_the_file_is_not_replaced():
    client = client_at()
    Path("game.json").write_text("another game")
    with pytest.warns(match="Another program has changed the file"):
        step(client, client.get(GAME).json)
    assert Path("game.json").read_text() == "another game"
    assert len(Record.load("golf-game.json").actions) == 1


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("[::1]:8000", 200),
        ("[::1]", 200),
        ("LOCALHOST:80", 200),
        ("127.0.0.2", 200),
        ("hub.example:8443", 200),
        ("other.hub.example", 400),
        ("127.0.0.1.golf.example", 400),
        ("[::2]", 400),
    ],
)
def test_loopback_and_an_allowed_host_are_answered(host, status):
    answer = client_at(hosts=["hub.example"]).get(GAME, headers={"Host": host})
    assert answer.status_code == status
    assert status == 200 or "--allow-host" in answer.text


@pytest.mark.parametrize("prefix", ["", "/user/ada/proxy/absolute/8000"])
def test_a_proxy_may_keep_its_prefix_or_take_it_away(prefix):
    client = client_at(hosts=["hub.example"])
    headers = {"Host": "hub.example", "Origin": "https://hub.example"}
    assert client.get(f"{prefix}/secret", headers=headers).location == "secret/"
    assert "<title>Golf" in client.get(f"{prefix}/secret/", headers=headers).text
    assert client.post(f"{prefix}/guess/game", data=request(), headers=headers).status_code == 403
    assert client.post(prefix + GAME, data=request(), headers=headers).status_code == 200


def test_the_server_answers_only_on_loopback_to_its_own_name_and_secret(tmp_path):
    with served(tmp_path, "greedy", "--allow-host=https://Hub.example/user/ada") as (_, address):
        url = urlsplit(address)

        def status(path, body=None, **headers):
            connection = http.client.HTTPConnection(url.hostname, url.port, timeout=60)
            connection.request("POST" if body else "GET", path, body, headers)
            answer = connection.getresponse()
            assert answer.status == 200 or url.path.encode() not in answer.read()
            return answer.status

        assert url.hostname == "127.0.0.1" and len(url.path) > 20
        assert status(url.path) == status(url.path + "game", Host="localhost:1234") == 200
        assert status(url.path, Host="[::1]:1234") == status(url.path, Host="hub.example") == 200
        for path in "/", "/game", "/guess/game", url.path[:-2] + "/", "/%C3%A9/":
            assert status(path) == status(path, request()) == 403
        for path in url.path, url.path + "game":
            assert status(path, Host="golf.example") == 400
        assert status(url.path + "game", request(), Host="golf.example") == 400
        assert status(url.path + "game", " " * MAX_BODY_BYTES + request()) == 413
        assert Record.load("golf-game.json").actions == ()
        # A server that listened on every address would have this one of loopback's too.
        with pytest.raises(OSError):
            socket.create_connection(("127.0.0.2", url.port), timeout=5)


BOUND = """
import sqlite3


class Bound:
    def __init__(self):
        self.notes = sqlite3.connect(":memory:")  # It works only in this thread.

    def act(self, view):
        return self.notes.execute("select ?", view.legal_actions[:1]).fetchone()[0]
"""


def test_an_agent_plays_in_the_thread_that_built_it(tmp_path):
    (tmp_path / "bound.py").write_text(BOUND)
    with served(tmp_path, "bound.py:Bound", "--judge=champion") as (server, address):
        state = json.load(urllib.request.urlopen(address + "game"))
        while not state["thoughts"]:
            state = play_a_move(address)
        server.send_signal(signal.SIGINT)
        assert "bound.py:Bound --judge champion --web --resume" in server.stdout.read()
        assert server.wait() == 130


@pytest.mark.parametrize("error", [KeyError("oops"), SystemExit(3)])
def test_a_policy_that_fails_is_reported_as_any_agent_is(error, monkeypatch):
    def fail(*_):
        raise error

    game, failures = Game(RULES, 0), []
    game.begin(0)
    table = Exhibition(game, {1: load("ppo")}, 0)
    session = Session(table, NoJudge("none is needed", ""), GameFile(Path("game.json")))
    monkeypatch.setattr(BuiltInModel, "forward", fail)
    client = make_app(session, "secret", failures.append).test_client()
    with client.post(GAME, data=request(wish="opponent")) as answer:
        assert (answer.status_code, answer.json) == (500, {"failed": True})
    assert [type(failure) for failure in failures] == [AgentError]


def test_a_port_in_use_is_named_and_leaves_no_file(capfd, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        error = golf(capfd, "play", "--web", "--port", port).error
    assert f"cannot use port {port}: Address already in use; give another" in error
    assert not list(tmp_path.iterdir())


def test_the_port_is_taken_on_the_loopback_of_ipv6_too():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    first, second = listen(0)
    with first, second:
        assert second.getsockname()[:2] == ("::1", first.getsockname()[1])


@pytest.mark.parametrize("name", ["", "*", "[hub"])
def test_an_allowed_host_must_be_one_name(capfd, name):
    assert "takes one name" in golf(capfd, "play", "--web", "--allow-host", name).error


def test_a_missing_extra_is_named(capfd, monkeypatch):
    monkeypatch.setitem(sys.modules, "waitress", None)
    assert 'pip install ".[web]"' in golf(capfd, "play", "--web").error


@pytest.mark.parametrize("option", ["--port=8000", "--no-open", "--allow-host=hub"])
def test_an_option_of_the_browser_needs_web(capfd, option):
    assert "add --web" in golf(capfd, "play", option).error


def play_a_move(address):
    state = json.load(urllib.request.urlopen(address + "game"))
    wish = {"wish": "opponent"}
    if state["options"]:
        wish = {"wish": "move", "action": state["options"][0]["action"]}
    body = json.dumps({"position": state["position"], **wish}).encode()
    return json.load(urllib.request.urlopen(address + "game", body))


def test_a_file_in_play_is_refused_to_others_until_its_process_is_killed(capfd, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("q\n"))
    with served(Path.cwd(), "greedy", "--save=game.json") as (_, address):
        Path("link.json").symlink_to("game.json")
        play_a_move(address)
        for options in "--resume game.json", "--resume link.json --web", "--save game.json":
            assert "another golf play is using" in golf(capfd, "play", *options.split()).error
        play_a_move(address)
        assert len(Record.load("game.json").actions) == 2
    assert golf(capfd, "play", "--resume", "game.json").code == 0
    assert sorted(os.listdir()) == ["game.json", "link.json"]


def test_a_browser_game_that_a_release_saved_goes_on_in_the_server():
    sample = Path(__file__).parents[2] / "released" / "samples_0.4.0" / "web_game.json"
    Path("game.json").write_bytes(sample.read_bytes())
    before = Record.load(sample)
    with served(Path.cwd(), "--resume=game.json") as (_, address):
        scene = play_a_move(address)["scene"]
    assert (scene["heading"], scene["totals"]) == ("Round 2 of 2", [41, 32])
    after = Record.load("game.json")
    assert after.actions[:-1] == before.actions and after.rounds[1].deck == before.rounds[1].deck


def test_a_server_under_nohup_outlives_its_terminal():
    with served(Path.cwd(), "greedy", ignoring=[signal.SIGHUP]) as (server, address):
        server.send_signal(signal.SIGHUP)
        play_a_move(address)
        server.terminate()
        assert server.wait() == 130
    assert len(Record.load("golf-game.json").actions) == 1
