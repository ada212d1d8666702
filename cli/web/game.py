"""What the browser is told of a session. All of it comes from what the person may see."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any, TypeAlias

from golf_agents.play import Judge, Move, rate_moves
from golf_agents.reports.templating import page_names, page_scene
from golf_cli.session import Session
from golf_cli.web.turns import TurnLog
from golf_cli.words import costliest_mistakes, mistake_in_words, review_heading, verdict
from golf_env import Phase, View
from golf_env.core import DECLINE_FLIP, matched_scores
from golf_env.rendering import (
    describe_action,
    describe_card,
    describe_move,
    describe_result,
    explain_last_turn,
    round_end_scene,
    scene_of,
    sentence,
)

Json: TypeAlias = dict[str, Any]


class WebGame:
    """A session, with the latest moves that the page tells of."""

    def __init__(self, session: Session) -> None:
        self._session, self._games = session, 0
        self._matched = matched_scores(session.record.rules)
        self._names = page_names(session.table.names)
        self._begin()

    def _begin(self) -> None:
        self._games += 1
        self._log = TurnLog(self._session.record, self._names)
        self._thoughts: list[Json] = []  # on the opponents' moves since the person's last turn
        self._review: Json | None = None

    @property
    def position(self) -> str:
        """A name for the present position. A request that gives another is out of date."""
        return f"{self._games}.{len(self._session.record.actions)}"

    def move(self, action: int) -> bool:
        """Play the person's action. Tell whether it was legal."""
        view = self._session.table.view(self._session.seat)
        if legal := action in view.legal_actions:
            self._play(view, action)
        return legal

    def let_opponent_move(self) -> bool:
        """Play one action of an opponent. Tell whether one was to move."""
        session, table = self._session, self._session.table
        if table.over or table.to_move == session.seat:
            return False
        view, chances = table.view(table.to_move), table.probabilities()
        action = table.ask()
        if self._log.last_mover == session.seat:
            self._thoughts = []
        after = self._play(view, action)
        # The mover's view had nothing private but a card in hand, and the move has shown that.
        options = self._options(view)
        if chances is not None:
            options = [option | {"probability": chances[option["action"]]} for option in options]
        if session.judge or chances is not None:
            text = sentence(self._names[view.seat], describe_move(view, action, after))
            self._thoughts.append({"text": text, "played": action, "options": options})
        return True

    def new_game(self) -> bool:
        """Deal another game, if this one is over and can be saved. Tell whether it could."""
        if self._session.table.over:
            with suppress(OSError):
                self._session.new_game()
                self._begin()
                return True
        return False

    def state(self) -> Json:
        """Return all that the page shows."""
        session, names = self._session, self._names
        view = session.table.view(session.seat)
        options = self._options(view) if view.legal_actions else []
        advice = None
        if options and not session.judge:
            advice = dict(zip(("action", "text"), session.advice_without_judge(view), strict=True))
        if session.table.over and self._review is None:
            self._review = self._review_game()
        return {
            "position": self.position,
            "seat": session.seat,
            "scene": page_scene(scene_of(view, names, show_held=True), self._matched),
            "turns": self._turns(view) if self._log.ending is None else [],
            "news": explain_last_turn(view, names),
            "prompt": _prompt(view, names),
            "round_end": self._round_end(view),
            "options": options,
            "advice": advice,
            "thoughts": self._thoughts,
            "review": self._review,
            "unsaved": session.unsaved,
        }

    def _play(self, before: View, action: int) -> View:
        self._session.play(action)
        after = self._session.table.view(before.seat)
        self._log.add(before, action, after)
        return after

    def _turns(self, view: View) -> list[Json]:
        return [
            {"seat": turn.seat, "actions": turn.actions, "text": self._log.in_words(turn)}
            for turn in self._log.latest(view)
        ]

    def _round_end(self, view: View) -> Json | None:
        """Return what the page shows in place of the position, until the person goes on."""
        if self._log.ending is None:
            return None
        scene = round_end_scene(view, self._names)
        return {
            "scene": page_scene(scene, self._matched),
            "turns": self._turns(view),
            "news": self._log.ending,
            "prompt": _prompt(view, self._names) if view.to_move is None else f"{scene.caption}.",
        }

    def _options(self, view: View) -> list[Json]:
        """Describe the legal actions. With a judge they have their costs, and the best is first."""
        if judge := self._session.judge:
            return [asdict(option) for option in rate_moves(judge, view)]
        return [{"action": a, "description": describe_action(view, a)} for a in view.legal_actions]

    def _review_game(self) -> Json:
        moves, seat, judge = self._session.review(), self._session.seat, self._session.judge
        mistakes = []
        if judge:
            mistakes = [self._mistake(x, judge) for x in costliest_mistakes(moves, seat, judge)]
        return {
            "heading": " ".join(review_heading(moves, seat, judge)),
            "mistakes": mistakes,
            "verdict": verdict(moves, seat),
        }

    def _mistake(self, move: Move, judge: Judge) -> Json:
        scene = scene_of(move.view, self._names, show_held=True)
        return {
            "scene": page_scene(scene, self._matched),
            "played": move.action,
            "better": move.options[0].action,
            "text": f"In round {len(move.view.round_scores) + 1}, {mistake_in_words(move, judge)}",
        }


def _prompt(view: View, names: Sequence[str]) -> str:
    """Say who has won, who is thinking, or what the person can do."""
    if view.to_move is None:
        return describe_result(view, names)
    if view.to_move != view.seat:
        return f"{names[view.to_move]} is thinking…"
    turn = "Your last turn." if explain_last_turn(view, names) else "Your turn."
    return f"{turn} {_instruction(view)}"


def _instruction(view: View) -> str:
    """Tell someone who has never played what to click."""
    if view.phase is Phase.DRAW:
        if view.rules.flip_as_turn:
            return "Draw from the stock, take the top discard, or turn up one of your cards."
        return "Draw a card from the stock, or take the top discard."
    if view.held is None:
        if DECLINE_FLIP in view.legal_actions:
            return "Turn up one of your face-down cards, or pass."
        return "Choose one of your face-down cards to turn up."
    card = describe_card(view.held)
    target = "one of your cards" if view.rules.replace_face_up else "a face-down card"
    if view.phase is Phase.HOLD_DISCARD:
        return f"Put the {card} over {target}."
    return f"Put the {card} over {target}, or onto the discards."
