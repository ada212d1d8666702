"""Finds the move that a language model's reply names."""

import re
from collections.abc import Sequence

from golf_env.support import check_type

INSTRUCTION = "End your reply with one of these moves: "  # The legal moves follow, in a prompt.

_VERB = r"(?<![a-z])(?:draw|take|discard|place|flip)(?![a-z])"
_FLAGS = re.ASCII | re.IGNORECASE | re.DOTALL
# A leading `.*` finds the last match from the end, with no copy of the reply or list of matches.
# No bracket is searched past the next, so the time is linear.
_LAST_MARKED = re.compile(
    rf".*(\[(?=[^\[\]]*?{_VERB})[^\[\]]*+\]|\{{(?=[^{{}}]*?{_VERB})[^{{}}]*+\}})", _FLAGS
)
_LAST_THOUGHT_TAG = re.compile(r".*(<(/?)(?:think|thinking|thought|reasoning)>)", _FLAGS)
_REJECTING = re.compile(r"(?:\bnot|n't|\bnever|\bavoid|\bthan|\binstead of)[ *_`\\]*\Z", _FLAGS)
_BEFORE_A_NOUN = re.compile(r"\b(?:the|an?)(?: \w+)? \Z", _FLAGS)  # as in "a blind draw"
_LONGEST_MOVE = 200  # characters

_WORD = re.compile(r"[^\W\d_]+|-?\d+(?:\.\d+)?")
_NAMED_CARD = re.compile(r"\b(?:the|an?) (?:\d+|[jqk]|ace|jack|queen|king|joker)\b")
_LABELS = {"action", "answer", "choice", "final", "i", "move", "my", "will"}
_FILLERS = {"a", "at", "card", "in", "into", "it", "of", "on", "onto", "pile", "position", "slot"}
_FILLERS |= {"the", "to", "top"}


def named_move(reply: str, legal: Sequence[str]) -> str | None:
    """Return the move that a reply ends on, if it is one of the prompt's `legal` moves.

    That is its last move in brackets or braces, outside its reasoning and any echo of the prompt.
    Where the words around that move speak against it, the reply has none.
    """
    check_type("a reply", reply, str, "a text")
    menu = " ".join(legal)
    if not (found := _last_marked(reply, _end_of_echo(reply, menu))):
        return None
    (start, end), answer_end = found.span(1), found.endpos
    if end - start > _LONGEST_MOVE or (move := _move_in(found[1])) not in legal:
        return None
    if len(legal) > 1 and reply.endswith(menu, 0, end):  # It lists the moves, and picks none.
        return None
    if _REJECTING.search(reply, max(0, start - _LONGEST_MOVE), start):
        return None
    afterthought = _closing_move(reply[max(end, answer_end - _LONGEST_MOVE) : answer_end])
    return None if afterthought != move and afterthought in legal else move


def _end_of_echo(reply: str, menu: str) -> int:
    """Return where a reply's own words begin, if it repeats the prompt's last line, or a part."""
    if (start := reply.rfind(INSTRUCTION)) < 0:
        return 0
    start += len(INSTRUCTION)
    while not reply.startswith(menu, start):
        menu = menu[:-1]
    return start + len(menu)


def _last_marked(reply: str, start: int) -> re.Match[str] | None:
    """Find the last move in brackets or braces from `start` on, and not between `<think>` tags."""
    end = len(reply)
    while closing := _LAST_THOUGHT_TAG.match(reply, 0, end):
        if not closing[2]:  # The reasoning was cut off.
            return None
        if found := _LAST_MARKED.match(reply, max(start, closing.end()), end):
            return found
        opening = _LAST_THOUGHT_TAG.match(reply, 0, closing.start(1))
        if not opening or opening[2]:  # A chat template may put the opening tag in the prompt.
            return None
        end = opening.start(1)
    return _LAST_MARKED.match(reply, start, end) if start < end else None


def _closing_move(text: str) -> str | None:
    """Return the move that a text's last words name without brackets: "so I place it in slot 3"."""
    for verb in re.finditer(_VERB, text, _FLAGS):
        before, move = text[: verb.start()], _move_in(text[verb.start() :])
        if move and not _REJECTING.search(before) and not _BEFORE_A_NOUN.search(before):
            return move
    return None


def _move_in(text: str) -> str | None:
    """Spell a move as a prompt does. A word that could change its meaning makes it no move."""
    words = _WORD.findall(_NAMED_CARD.sub(" RANK ", text.lower()))
    match [word for word in words if word not in _FILLERS and word not in _LABELS]:
        case ["draw"] | ["draw" | "take", "stock" | "deck"]:
            return "[draw]"
        case ["draw" | "take", "from", "stock" | "deck" | "draw"]:
            return "[draw]"
        case ["take"] | ["take", "discard" | "discarded" | "RANK"]:
            return "[take]"
        case ["draw" | "take", "from", "discard" | "discards"]:
            return "[take]"
        case ["take", "RANK", "from", "discard" | "discards"]:
            return "[take]"
        case ["discard"]:
            return "[discard]"
        case ["place", slot] | ["place", "RANK", slot]:
            return f"[place {slot}]"
        case ["flip", slot]:
            return f"[flip {slot}]"
    return None
