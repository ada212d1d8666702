"""A view as a prompt for a language model, and moves as the replies that it gives."""

import re

from golf_env.core.actions import as_action, refusal
from golf_env.core.cards import NAMES, format_cards
from golf_env.core.rules import rules_in_words
from golf_env.core.view import Phase, View
from golf_env.core.view_packing import check_view
from golf_env.kernel.state import FIRST_SLOT
from golf_env.rendering.narration import describe_grid, describe_status
from golf_env.support import check_type

PROMPT_VERSION = 0  # The words of a version never change, as a model may be trained on them.

_VERBS = ("draw", "take", "discard")
# No bracket is searched past the next, so the time is linear.
_MOVE = re.compile(r"\[[\s*_`\\]*+(draw|take|discard|place|flip)(?![a-z])([^\[\]]*+)\]")
_WORD = re.compile(r"[^\s*_`\\:#]+")  # without Markdown
_FILLERS = {"a", "at", "card", "from", "in", "into", "it", "slot", "stock", "the"}


def prompt(view: View) -> str:
    """Return the rules in force, all that a view holds, the legal moves, and how to answer."""
    check_view(view)
    rules, over = view.rules, view.phase is Phase.OVER
    names = [
        f"player {seat + 1}" + " (you)" * (seat == view.seat) for seat in range(len(view.grids))
    ]
    slots = " / ".join(("1 2 3", "4 5 6", "7 8 9")[: rules.num_rows])
    lines = [
        "You are playing the card game Golf. " + " ".join(rules_in_words(rules)),
        f"Grids are written row by row, as slots {slots}, and ? is a face-down card.",
        "",
        f"Round {len(view.round_scores) + (not over)}, dealt by {names[view.dealer]}. "
        f"Turns played: {view.turns}.",
    ]
    if view.round_scores and view.last_grids:
        scores = ", ".join(" ".join(map(str, scores)) for scores in view.round_scores)
        lines.append(f"Scores by round: {scores}. Totals: {' '.join(map(str, view.totals))}.")
        lines.append(f"Grids of the last round: {', '.join(map(describe_grid, view.last_grids))}")
    lines += [
        f"Grid of {name}: {describe_grid(x)}" for name, x in zip(names, view.grids, strict=True)
    ]
    lines.append(f"Discards, top last: {format_cards(view.discards) or 'none'}")
    lines += [] if rules.endless else _counts(view)
    lines += [] if view.held is None else [f"In hand: {format_cards([view.held])}"]
    lines.append(f"{describe_status(view, names)}.")
    if view.legal_actions:
        moves = " ".join(format_reply(action, view) for action in view.legal_actions)
        lines.append(f"End your reply with one of these moves: {moves}")
    return "\n".join(lines)


def _counts(view: View) -> list[str]:
    """Count the cards that the seat has not seen, and those of a stock that was reshuffled."""

    def listed(counts: list[int]) -> str:
        return " ".join(f"{name}:{n}" for name, n in zip(NAMES, counts, strict=True) if n) or "none"

    lines = [f"Unseen: {listed(list(view.unseen))}", f"Cards in the stock: {view.stock_size}"]
    pool = view.stock_size + (view.held is not None and view.held < 0)
    face_down = sum(card < 0 for grid in view.grids for card in grid)
    if view.stock_size and sum(view.unseen) == face_down:
        lines.append(f"Reshuffled from: {listed([round(x * pool) for x in view.stock_odds])}")
    return lines


def format_reply(action: int, view: View) -> str:
    """Write a legal action: `[draw]`, `[take]`, `[discard]`, `[place 3]` or `[flip 2]`.

    Slots count from 1, as in `golf play`.
    """
    if (action := as_action(action)) not in _legal_actions(view):
        raise refusal(view, action)
    if action < FIRST_SLOT:
        return f"[{_VERBS[action]}]"
    return f"[{'flip' if view.held is None else 'place'} {action - FIRST_SLOT + 1}]"


def parse_reply(reply: str, view: View) -> int | None:
    """Return the action of the last move in brackets; `None` if there is none or it is illegal."""
    move = last_move(reply)
    return next((a for a in _legal_actions(view) if format_reply(a, view) == move), None)


def last_move(reply: str) -> str | None:
    """Return the last move in a reply, spelt as `format_reply` does."""
    check_type("a reply", reply, str, "a text")
    if not (moves := _MOVE.findall(reply.casefold())):
        return None
    verb, rest = moves[-1]
    return f"[{' '.join([verb, *(word for word in _WORD.findall(rest) if word not in _FILLERS)])}]"


def _legal_actions(view: View) -> tuple[int, ...]:
    check_type("view", view, View, "a golf_env.View")
    return view.legal_actions
