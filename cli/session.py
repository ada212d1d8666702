"""The dialogue of `golf play`. It reads whole lines, so it never changes the terminal's mode."""

import os
import select
import sys
from collections.abc import Callable

from golf_agents import load
from golf_agents.play import PERSON, Exhibition, Judge, review_game, why_no_judge
from golf_cli.words import paragraph, ranking, summary
from golf_env import Phase, Record, View, render_ansi
from golf_env.core import (
    COLUMNS,
    DISCARD_HELD,
    DRAW_STOCK,
    FIRST_SLOT,
    TAKE_DISCARD,
    rules_in_words,
)
from golf_env.rendering import WIDTH, describe_action, describe_move, draw_text, round_end_scene
from golf_env.support import brief, printable

_LETTERS = {"d": DRAW_STOCK, "t": TAKE_DISCARD, "x": DISCARD_HELD}
_WORDS = {
    "draw": "d",
    "take": "t",
    "discard": "x",
    "hint": "h",
    "rules": "r",
    "help": "r",
    "?": "r",
    "score": "s",
    "quit": "q",
    "exit": "q",
}
_ALWAYS = "h hint, r rules, s table and score card, q save and quit"


class Session:
    """A person's game. `record` is always a whole record, whenever the game is cut short."""

    def __init__(self, table: Exhibition, judge: Judge | None) -> None:
        self._table, self._judge = table, judge
        self._seat = table.names.index(PERSON)
        self.record = table.record

    def run(self, keep: Callable[[Record], None]) -> None:
        """Play until the game or the input ends, or the person quits. `keep` gets each record."""
        table = self._table
        keep(self.record)
        print(f"Golf: type a key, then Enter.\n{_ALWAYS}.\n")
        while not table.over:
            mover = table.to_move
            action = self._ask() if mover == self._seat else table.ask()
            if action is None:
                return
            before = table.view(mover)
            table.play(action)
            self.record = table.record
            keep(self.record)
            self._tell(before, action, table.view(mover))
        print(summary(list(review_game(self.record, self._judge)), self._seat))

    def _tell(self, before: View, action: int, after: View) -> None:
        name = printable(self._table.names[before.seat])
        if action != DRAW_STOCK or before.seat != self._seat:
            print(paragraph(f"{name} {describe_move(before, action, after)}."))
        if after.round_scores != before.round_scores:
            scene = round_end_scene(after, self._table.names)
            print("=" * WIDTH, draw_text(scene), "=" * WIDTH, sep="\n")

    def _ask(self) -> int | None:
        view = self._table.view(self._seat)
        keys = _LETTERS | {str(slot + 1): FIRST_SLOT + slot for slot in range(view.rules.cards)}
        self._show(view)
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
                print(self._hint(view))
            elif key == "r":
                print(*(paragraph(point, "- ") for point in rules_in_words(view.rules)), sep="\n")
            elif key == "s":
                self._show(view)
            else:
                print(paragraph(f"{brief(typed)} is not a move now. Other keys: {_ALWAYS}."))

    def _show(self, view: View) -> None:
        picture = render_ansi(view, names=self._table.names).rpartition("\n\n")[0]
        print("-" * WIDTH, picture, "", sep="\n")

    def _hint(self, view: View) -> str:
        if self._judge:
            return ranking(self._judge.analyse(view))
        reason, _ = why_no_judge(view.rules)
        advice = describe_action(view, load("builtin:greedy").act(view))
        return paragraph(f"No moves are rated, as {reason}. The greedy bot would {advice}.")


def _read_line() -> str:
    # A blocking read would sleep through a signal that came just before it began.
    if os.name == "posix" and sys.stdin.isatty():
        while not select.select([sys.stdin], [], [], 0.1)[0]:
            pass
    return sys.stdin.readline()


def _prompt(view: View) -> str:
    if view.phase is Phase.DRAW:
        return f"d: draw from the stock   t: {describe_action(view, TAKE_DISCARD)}"
    slots = [
        str(slot + 1) if FIRST_SLOT + slot in view.legal_actions else "-"
        for slot in range(view.rules.cards)
    ]
    rows = " / ".join(" ".join(slots[at : at + COLUMNS]) for at in range(0, len(slots), COLUMNS))
    if view.held is None:
        return f"{rows}: turn up that card"
    if view.phase is Phase.HOLD_STOCK:
        return f"{rows}: put the card there   x: {describe_action(view, DISCARD_HELD)}"
    return f"{rows}: put the card there"
