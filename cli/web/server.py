"""Serves a session on loopback, to whoever knows the secret in its address."""

import logging
import queue
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, Literal

import flask
from pydantic import ValidationError
from waitress.server import create_server

from golf_agents.reports.templating import card_points, fill
from golf_cli import BadOption
from golf_cli.session import Session
from golf_cli.web.game import WebGame
from golf_env import Rules
from golf_env.core import RULE_NAMES, plain_rules, rules_in_words
from golf_env.support import Schema

HOST = "127.0.0.1"
MAX_BODY_BYTES, MAX_HEADER_BYTES = 1024, 64 * 1024
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; connect-src 'self'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _Request(Schema):
    """What the page asks for, at the position that it shows."""

    position: str
    wish: Literal["move", "opponent", "new game"]
    action: int = -1


def listen(port: int) -> socket.socket:
    """Take a port on loopback. With 0, the system picks a free one."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        reason = error.strerror.partition(" (")[0] if error.strerror else error
        raise BadOption(
            f"cannot use port {port}: {reason}; give another, or leave out --port"
        ) from None


def serve(session: Session, listener: socket.socket, open_browser: bool) -> None:
    """Print the address, and serve until Ctrl-C. If an agent fails, raise its error.

    The server's threads only read and write. This thread answers the requests, one after another,
    so agents play where they were built, and Ctrl-C reaches them.
    """
    secret = secrets.token_urlsafe(16)
    inbox: queue.Queue[Callable[[], None] | BaseException] = queue.Queue()
    app = make_app(session, secret, inbox.put)

    def hand_over(*request: Any) -> Any:
        answer: Future[Any] = Future()
        inbox.put(lambda: answer.set_result(app(*request)))
        return answer.result()

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        hand_over,
        sockets=[listener],
        max_request_body_size=MAX_BODY_BYTES,
        max_request_header_size=MAX_HEADER_BYTES,
    )
    threading.Thread(target=server.run, daemon=True).start()
    address = f"http://{HOST}:{listener.getsockname()[1]}/{secret}/"
    print(f"Play at {address}\nCtrl-C stops the server.", flush=True)
    if open_browser:  # A browser for the terminal would not return.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    while True:
        try:
            job = inbox.get(timeout=0.2)  # On Windows, Ctrl-C cannot end a wait.
        except queue.Empty:
            continue
        if isinstance(job, BaseException):
            raise job
        job()


def make_app(session: Session, secret: str, fail: Callable[[Exception], None]) -> flask.Flask:
    """Return the application. `fail` gets the error that ends the game, after its answer."""
    app = flask.Flask(__name__, static_folder=None)
    # A page of another site can reach loopback under that site's own name.
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=MAX_BODY_BYTES)
    game, page = WebGame(session), _page(session)
    session.keep()
    game.state()  # What has to be compiled is compiled before the browser waits for it.

    @app.before_request
    def check_secret() -> None:
        given = flask.request.path.split("/")[1]
        if not secrets.compare_digest(given.encode(), secret.encode()):
            flask.abort(403, "Open the whole address that golf play printed.")

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.get(f"/{secret}/")
    def show_page() -> str:
        return page

    @app.get(f"/{secret}/game")
    def show_game() -> flask.Response:
        return flask.jsonify(game.state())

    @app.post(f"/{secret}/game")
    def change_game() -> tuple[flask.Response, int]:
        try:
            asked = _Request.model_validate_json(flask.request.get_data())
        except ValidationError:
            return flask.jsonify(game.state()), 400
        try:
            done = asked.position == game.position and _carry_out(game, asked)
            return flask.jsonify(game.state()), 200 if done else 409
        except Exception as error:
            # The error may name a hidden card, so only the terminal shows it.
            response = flask.jsonify(failed=True)
            response.call_on_close(partial(fail, error))
            return response, 500

    return app


def _carry_out(game: WebGame, asked: _Request) -> bool:
    if asked.wish == "move":
        return game.move(asked.action)
    return game.let_opponent_move() if asked.wish == "opponent" else game.new_game()


def _page(session: Session) -> str:
    rules = session.record.rules
    usual = plain_rules(Rules(rules.num_players, rules.num_rounds))
    house_rules = [
        name.replace("_", " ") + ("" if value is True else f": {'no' if value is False else value}")
        for name in RULE_NAMES
        if (value := plain_rules(rules)[name]) != usual[name]
    ]
    return fill(
        "play.html",
        Path(__file__).parent,
        points=card_points(rules),
        rules=rules_in_words(rules),
        house_rules=house_rules,
        rows=rules.num_rows,
        cards=rules.cards,
        judge=session.judge.name if session.judge else None,
    )
