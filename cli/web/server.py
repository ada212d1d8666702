"""Serves a session on loopback, to whoever knows the secret in its address."""

import ipaddress
import logging
import queue
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import flask
from pydantic import ValidationError
from waitress.server import create_server
from werkzeug import Response

from golf_agents.play import measure_of
from golf_agents.reports.templating import card_points, cut_names, fill
from golf_cli import BadOption
from golf_cli.session import Session
from golf_cli.web.game import WebGame
from golf_env import Rules
from golf_env.core import RULE_NAMES, matched_scores, plain_rules, rules_in_words
from golf_env.support import Schema, brief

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


def allowed_host(given: str) -> str:
    """Return the host that `--allow-host` names, by itself or within an address."""
    name = _host_name(given.rpartition("://")[2])
    if not name or "*" in name:
        raise BadOption(f"--allow-host takes one name, such as hub.example.org, not {brief(given)}")
    return name


def listen(port: int) -> list[socket.socket]:
    """Take a port on loopback, for IPv6 too if that works. With 0, the system picks a free one."""
    try:
        listeners = [socket.create_server((HOST, port))]
    except OSError as error:
        reason = error.strerror.partition(" (")[0] if error.strerror else error
        raise BadOption(
            f"cannot use port {port}: {reason}; give another, or leave out --port"
        ) from None
    with suppress(OSError):
        port = listeners[0].getsockname()[1]
        listeners.append(socket.create_server(("::1", port), family=socket.AF_INET6))
    return listeners


def serve(
    session: Session, listeners: list[socket.socket], hosts: Collection[str], open_browser: bool
) -> None:
    """Print the address, and serve until Ctrl-C. If an agent fails, raise its error.

    The server's threads only read and write. This thread answers the requests, one after another,
    so agents play where they were built, and Ctrl-C reaches them.
    """
    secret = secrets.token_urlsafe(16)
    inbox: queue.Queue[Callable[[], None] | BaseException] = queue.Queue()
    app = make_app(session, secret, inbox.put, hosts)

    def hand_over(*request: Any) -> Any:
        answer: Future[Any] = Future()
        inbox.put(lambda: answer.set_result(app(*request)))
        return answer.result()

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        hand_over,
        sockets=listeners,
        max_request_body_size=MAX_BODY_BYTES,
        max_request_header_size=MAX_HEADER_BYTES,
    )
    threading.Thread(target=server.run, daemon=True).start()
    port = listeners[0].getsockname()[1]
    address = f"http://{HOST}:{port}/{secret}/"
    print(f"Play at {address}")
    if hosts:
        print(f"Through a proxy, add /{secret}/ to its address for port {port}.")
    print("Ctrl-C stops the server.", flush=True)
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


def make_app(
    session: Session, secret: str, fail: Callable[[Exception], None], hosts: Collection[str] = ()
) -> flask.Flask:
    """Return the application, which answers to loopback and to `hosts`.

    `fail` gets the error that ends the game, after its answer. A proxy may put a prefix before the
    secret, or take one away, so every link is relative. A request's origin is not checked: a proxy
    changes what it could be compared with, and no other site knows the secret.
    """
    app = flask.Flask(__name__, static_folder=None)
    app.config.update(MAX_CONTENT_LENGTH=MAX_BODY_BYTES)
    game, page = WebGame(session), _page(session)
    session.keep()
    game.state()  # What has to be compiled is compiled before the browser waits for it.

    @app.before_request
    def check_host() -> None:
        # A page of another site can reach loopback under that site's own name.
        name = _host_name(flask.request.headers.get("Host", HOST))
        if name not in hosts and not _is_loopback(name):
            flask.abort(400, f"If {name} is your proxy, start golf play with --allow-host {name}")

    @app.before_request
    def check_secret() -> None:
        parts = flask.request.path.encode().split(b"/")
        if not any(secrets.compare_digest(part, secret.encode()) for part in parts):
            flask.abort(403, "Open the whole address that golf play printed.")

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.get(f"/{secret}")
    @app.get(f"/<path:prefix>/{secret}")
    def add_slash(prefix: str = "") -> Response:
        return flask.redirect(f"{secret}/")

    @app.get(f"/{secret}/")
    @app.get(f"/<path:prefix>/{secret}/")
    def show_page(prefix: str = "") -> str:
        return page

    @app.get(f"/{secret}/game")
    @app.get(f"/<path:prefix>/{secret}/game")
    def show_game(prefix: str = "") -> flask.Response:
        return flask.jsonify(game.state())

    @app.post(f"/{secret}/game")
    @app.post(f"/<path:prefix>/{secret}/game")
    def change_game(prefix: str = "") -> tuple[flask.Response, int]:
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


def _host_name(host: str) -> str:
    """Return the name in a `Host` header, without port or brackets. A malformed one has none."""
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def _carry_out(game: WebGame, asked: _Request) -> bool:
    if asked.wish == "move":
        return game.move(asked.action)
    return game.let_opponent_move() if asked.wish == "opponent" else game.new_game()


def _page(session: Session) -> str:
    rules, judge = session.record.rules, session.judge
    given, usual = plain_rules(rules), plain_rules(Rules(rules.num_players, rules.num_rounds))
    changed = [name for name in RULE_NAMES if given[name] != usual[name]]
    return fill(
        "play.html",
        Path(__file__).parent,
        points=card_points(rules),
        rules=[rule.replace("*", "★") for rule in rules_in_words(rules)],
        house_rules=[_house_rule(name, given[name]) for name in changed],
        rows=rules.num_rows,
        columns_cancel=not any(matched_scores(rules)),
        cards=rules.cards,
        cut_names=cut_names(session.table.names),
        judge=judge,
        measure=measure_of(judge) if judge else None,
    )


def _house_rule(name: str, value: Any) -> str:
    name = name.replace("_", " ")
    if value is True:
        return name
    if value is False:
        return f"{name}: no"
    if isinstance(value, dict):
        return ", ".join(f"{card} scores {points}" for card, points in value.items())
    return f"{name}: {value}"
