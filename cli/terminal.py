"""The dialogue of `golf play`. It reads whole lines, so it never changes the terminal's mode."""

import os
import select
import sys

from golf_cli.session import Session
from golf_cli.words import paragraph, ranking, summary
from golf_env import Phase, View, render_ansi
from golf_env.core import (
    COLUMNS,
    DECLINE_FLIP,
    DISCARD_HELD,
    DRAW_STOCK,
    FIRST_SLOT,
    TAKE_DISCARD,
    rules_in_words,
)
from golf_env.rendering import WIDTH, describe_action, draw_text, round_end_scene
from golf_env.support import brief, printable

_LETTERS = {"d": DRAW_STOCK, "t": TAKE_DISCARD, "x": DISCARD_HELD}
_WORDS = {
    "draw": "d",
    "take": "t",
    "discard": "x",
    "pass": "x",
    "hint": "h",
    "rules": "r",
    "help": "r",
    "?": "r",
    "score": "s",
    "quit": "q",
    "exit": "q",
}
_ALWAYS = "h hint, r rules, s table and score card, q save and quit"


def play_in_terminal(session: Session) -> None:
    """Play until the game or the input ends, or the person quits."""
    table = session.table
    session.keep()
    print(f"Golf: type a key, then Enter.\n{_ALWAYS}.\n")
    while not table.over:
        before = table.view(table.to_move)
        action = _ask(session) if before.seat == session.seat else table.ask()
        if action is None:
            return
        told, after = session.play(action), table.view(before.seat)
        if action != DRAW_STOCK or before.seat != session.seat:
            print(paragraph(told))
        if after.round_scores != before.round_scores:
            scene = round_end_scene(after, table.names)
            print("=" * WIDTH, draw_text(scene), "=" * WIDTH, sep="\n")
    print(summary(session.review(), session.seat, session.judge))


def _ask(session: Session) -> int | None:
    view = session.table.view(session.seat)
    keys = _LETTERS | {str(slot + 1): FIRST_SLOT + slot for slot in range(view.rules.cards)}
    _show(view, session.table.names)
    while True:
        print(f"{_prompt(view)}\n> ", end="", flush=True)
        if not (line := _read_line()):
            return None
        typed = line.strip().lower()
        if not sys.stdin.isatty():  # Nothing has echoed the line.
            print(printable(typed)[: WIDTH - 2])
        key = _WORDS.get(typed, typed)
        if keys.get(key) in view.legal_actions:
            return keys[key]
        if key == "q":
            return None
        if key == "h":
            print(_hint(session, view))
        elif key == "r":
            print(*(paragraph(point, "- ") for point in rules_in_words(view.rules)), sep="\n")
        elif key == "s":
            _show(view, session.table.names)
        else:
            print(paragraph(f"{brief(typed)} is not a move now. Other keys: {_ALWAYS}."))


def _show(view: View, names: list[str]) -> None:
    picture = render_ansi(view, names=names).rpartition("\n\n")[0]
    print("-" * WIDTH, picture, "", sep="\n")


def _hint(session: Session, view: View) -> str:
    if session.judge:
        return ranking(session.judge.analyse(view))
    return paragraph(session.advice_without_judge(view)[1])


def _read_line() -> str:
    # A blocking read would sleep through a signal that came just before it began.
    if os.name == "posix" and sys.stdin.isatty():
        while not select.select([sys.stdin], [], [], 0.1)[0]:
            pass
    return sys.stdin.readline()


def _prompt(view: View) -> str:
    if view.phase is Phase.DRAW:
        piles = f"d: draw from the stock   t: {describe_action(view, TAKE_DISCARD)}"
        if view.rules.flip_as_turn:
            return f"{piles}\n{_slot_keys(view)}: turn up that card, as your whole turn"
        return piles
    rows = _slot_keys(view)
    if view.phase is Phase.FLIP and DECLINE_FLIP in view.legal_actions:
        return f"{rows}: turn up that card   x: {describe_action(view, DECLINE_FLIP)}"
    if view.held is None:
        return f"{rows}: turn up that card"
    if view.phase is Phase.HOLD_STOCK:
        return f"{rows}: put the card there   x: {describe_action(view, DISCARD_HELD)}"
    return f"{rows}: put the card there"


def _slot_keys(view: View) -> str:
    """Write the keys of the slots row by row, with a dash for each that may not be chosen."""
    slots = [
        str(slot + 1) if FIRST_SLOT + slot in view.legal_actions else "-"
        for slot in range(view.rules.cards)
    ]
    return " / ".join(" ".join(slots[at : at + COLUMNS]) for at in range(0, len(slots), COLUMNS))
