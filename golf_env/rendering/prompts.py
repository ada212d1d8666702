"""A view as a prompt for a language model, and moves as the replies that it gives."""

from golf_env.core import rules_in_words
from golf_env.core.actions import as_action, refusal
from golf_env.core.cards import NAMES, format_cards
from golf_env.core.view import Phase, View
from golf_env.core.view_packing import check_view
from golf_env.kernel.state import DECLINE_FLIP, FIRST_SLOT
from golf_env.rendering.narration import describe_grid, describe_status
from golf_env.rendering.replies import INSTRUCTION, named_move
from golf_env.support import BadValue, check_type

PROMPT_VERSION = 0  # The words of a version never change, as a model may be trained on them.

_VERBS = ("draw", "take", "discard")


def prompt(view: View) -> str:
    """Return the rules in force, all that a view holds, the legal moves, and how to answer."""
    check_view(view)
    rules, over = view.rules, view.phase is Phase.OVER
    names = [f"player {seat + 1}" for seat in range(len(view.grids))]
    names[view.seat] += " (you)"
    slots = " / ".join(("1 2 3", "4 5 6", "7 8 9")[: rules.num_rows])
    finished = len(view.round_scores)
    lines = [
        "You are playing the card game Golf. " + " ".join(rules_in_words(rules)),
        f"Grids are written row by row, as slots {slots}, and ? is a face-down card.",
        "",
        f"Round {finished if over else finished + 1}, dealt by {names[view.dealer]}. "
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
    if not rules.endless:
        lines += _counts(view)
    if view.held is not None:
        lines.append(f"In hand: {format_cards([view.held])}")
    lines.append(f"{describe_status(view, names)}.")
    if view.legal_actions:
        moves = " ".join(format_reply(action, view) for action in view.legal_actions)
        lines.append(INSTRUCTION + moves)
    return "\n".join(lines)


def _counts(view: View) -> list[str]:
    """Count the cards that the seat has not seen, and those of a stock that was reshuffled."""

    def listed(counts: list[int]) -> str:
        return " ".join(f"{name}:{n}" for name, n in zip(NAMES, counts, strict=True) if n) or "none"

    lines = [f"Unseen: {listed(list(view.unseen))}", f"Cards in the stock: {view.stock_size}"]
    pool = view.stock_size
    if view.held is not None and view.held < 0:  # Another player has drawn one of its cards.
        pool += 1
    face_down = sum(card < 0 for grid in view.grids for card in grid)
    if view.stock_size and sum(view.unseen) == face_down:
        lines.append(f"Reshuffled from: {listed([round(x * pool) for x in view.stock_odds])}")
    return lines


def format_reply(action: int, view: View) -> str:
    """Write a legal action: `[draw]`, `[take]`, `[discard]`, `[place 3]`, `[flip 2]` or `[pass]`.

    `[pass]` declines an optional flip. Slots count from 1, as in `golf play`.
    """
    if (action := as_action(action)) not in _legal_actions(view):
        raise refusal(view, action)
    if action == DECLINE_FLIP and view.phase == Phase.FLIP:
        return "[pass]"
    if action < FIRST_SLOT:
        return f"[{_VERBS[action]}]"
    return f"[{'flip' if view.held is None else 'place'} {action - FIRST_SLOT + 1}]"


def parse_reply(reply: str, view: View) -> int | None:
    """Return the action of the move that a reply names in brackets, or `None` if it plays none.

    A move counts if it is the only legal one named, or if it ends the reply and is alone in its
    sentence. Thinking, an echo of the prompt and a move after "not" are left out.
    """
    actions = {format_reply(action, view): action for action in _legal_actions(view)}
    move = named_move(reply, list(actions))
    return None if move is None else actions[move]


def check_promptable(observation: object) -> None:
    """Raise if prompts would show more than this kind of observation is meant to."""
    if observation == "glimpse":
        raise BadValue(
            'prompts show every face-up card, so they cannot follow observation="glimpse"; '
            'use the default, "full"'
        )


def _legal_actions(view: View) -> tuple[int, ...]:
    check_type("view", view, View, "a golf_env.View")
    return view.legal_actions
