"""What the browser is told of a session. All of it comes from what the person may see."""

from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from golf_agents.play import Move
from golf_agents.reports.templating import page_scene
from golf_cli.session import Session
from golf_cli.words import cost_in_words, costliest_mistakes, review_heading, verdict
from golf_env import Phase, View
from golf_env.core import NAMES, matched_scores
from golf_env.rendering import describe_action, round_end_scene, scene_of

Json: TypeAlias = dict[str, Any]


class _Latest(NamedTuple):
    """The move that led to the position."""

    seat: int
    action: int
    text: str
    ended_round: bool


class WebGame:
    """A session, with the latest moves that the page tells of."""

    def __init__(self, session: Session) -> None:
        self._session, self._games = session, 1
        self._matched = matched_scores(session.record.rules)
        self._latest: _Latest | None = None
        self._thoughts: list[Json] = []  # on the opponents' moves since the person's last turn

    @property
    def position(self) -> str:
        """A name for the present position. A request that gives another is out of date."""
        return f"{self._games}.{len(self._session.record.actions)}"

    def move(self, action: int) -> bool:
        """Play the person's action. Tell whether it was legal."""
        session = self._session
        if legal := action in session.table.view(session.seat).legal_actions:
            self._play(action)
        return legal

    def let_opponent_move(self) -> bool:
        """Play one action of an opponent. Tell whether one was to move."""
        session, table = self._session, self._session.table
        if table.over or table.to_move == session.seat:
            return False
        view, chances = table.view(table.to_move), table.probabilities()
        action = table.ask()
        if self._latest and self._latest.seat == session.seat:
            self._thoughts = []
        text = self._play(action)
        # The mover's view had nothing private but a card in hand, and the move has shown that.
        options = self._options(view)
        if chances is not None:
            options = [option | {"probability": chances[option["action"]]} for option in options]
        if session.judge or chances is not None:
            self._thoughts.append({"text": text, "played": action, "options": options})
        return True

    def new_game(self) -> bool:
        """Deal another game, if this one is over and can be saved. Tell whether it could."""
        if self._session.table.over:
            with suppress(OSError):
                self._session.new_game()
                self._games, self._latest, self._thoughts = self._games + 1, None, []
                vars(self).pop("_review", None)
                return True
        return False

    def state(self) -> Json:
        """Return all that the page shows."""
        session, latest = self._session, self._latest
        view, names, over = (
            session.table.view(session.seat),
            session.table.names,
            session.table.over,
        )
        scene = scene_of(view, names, show_held=True)
        ended = over or (latest is not None and latest.ended_round)
        options = self._options(view) if view.legal_actions else []
        advice = None
        if options and not session.judge:
            advice = dict(zip(("action", "text"), session.advice_without_judge(view), strict=True))
        return {
            "position": self.position,
            "seat": session.seat,
            "scene": page_scene(scene, self._matched),
            "round_end": page_scene(round_end_scene(view, names), self._matched) if ended else None,
            "prompt": _prompt(view) if options else scene.caption,
            "latest": latest._asdict() if latest else None,
            "options": options,
            "advice": advice,
            "thoughts": self._thoughts,
            "review": self._review if over else None,
            "unsaved": session.unsaved,
        }

    def _play(self, action: int) -> str:
        table = self._session.table
        before = table.view(table.to_move)
        text = self._session.play(action)
        ended = table.view(before.seat).round_scores != before.round_scores
        self._latest = _Latest(before.seat, action, text, ended)
        return text

    def _options(self, view: View) -> list[Json]:
        """Describe the legal actions. With a judge they have its values, and the best is first."""
        if judge := self._session.judge:
            return [asdict(option) for option in judge.analyse(view)]
        return [{"action": a, "description": describe_action(view, a)} for a in view.legal_actions]

    @cached_property
    def _review(self) -> Json:
        moves, seat = self._session.review(), self._session.seat
        return {
            "heading": " ".join(review_heading(moves, seat, self._session.judge)),
            "mistakes": [self._mistake(move) for move in costliest_mistakes(moves, seat)],
            "verdict": verdict(moves, seat),
        }

    def _mistake(self, move: Move) -> Json:
        scene = scene_of(move.view, self._session.table.names, show_held=True)
        return {
            "scene": page_scene(scene, self._matched),
            "played": move.action,
            "better": move.options[0].action,
            "text": f"{scene.heading}: {cost_in_words(move)}",
        }


def _prompt(view: View) -> str:
    """Tell someone who has never played what to click."""
    if view.phase is Phase.DRAW:
        return "Your turn. Draw a card from the stock, or take the top discard."
    if view.held is None:
        return "Your turn. Choose one of your face-down cards to turn up."
    card = NAMES[view.held].replace("*", "joker")
    target = "one of your cards" if view.rules.replace_face_up else "a face-down card"
    if view.phase is Phase.HOLD_DISCARD:
        return f"Put the {card} over {target}."
    return f"Put the {card} over {target}, or onto the discards."
