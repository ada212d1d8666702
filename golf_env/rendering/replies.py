"""Finds the move that a language model's reply names."""

import re
from collections.abc import Sequence

from golf_env.support import check_type

INSTRUCTION = "End your reply with one of these moves: "  # The legal moves follow, in a prompt.

_FLAGS = re.ASCII | re.IGNORECASE
_THOUGHT_TAG = re.compile(r"<(?P<closing>/?)(?:think|thinking|thought|reasoning)>", _FLAGS)
_NEGATION = r"(?:\bnot|n't|\bnever|\bavoid|\bthan|\binstead of)[ *_`\"'\\\[]*"
# No bracket is searched past the next, or for more than 200 characters, so the time is linear.
_BRACKETED = r"[\[{](?P<words>[^\[\]{}]{1,200})[\]}]"
_MENTION = re.compile(rf"(?P<negation>{_NEGATION})?{_BRACKETED}", _FLAGS)
_SENTENCE_END = re.compile(r"[.!?](?!\w)|[\n\u2026\u3002]")
_TAG = re.compile(r"<[^<>\s]+>")  # such as </answer>

_WORD = re.compile(r"[^\W\d_]+|-?\d+(?:\.\d+)?")
_NAMED_CARD = re.compile(r"\b(?:the|an?) (?:\d+|[jqk]|ace|jack|queen|king|joker)\b")
_LABELS = {"action", "answer", "choice", "final", "i", "move", "my", "will"}
_FILLERS = {"a", "at", "card", "in", "into", "it", "of", "on", "onto", "pile", "position", "slot"}
_FILLERS |= {"the", "to", "top"}


def named_move(reply: str, legal: Sequence[str]) -> str | None:
    """Return the one of a prompt's `legal` moves that a reply plays, or `None`.

    A reply names a move in brackets or braces. The move counts if it is the only legal one named,
    or if it ends the reply and is alone in its sentence. Thinking, an echo of the prompt and a
    move after "not" are left out.
    """
    check_type("a reply", reply, str, "a text")
    answer = _after_echo(_without_thinking(reply), " ".join(legal))
    mentions = _last_mentions(answer, legal)
    moves = sorted(mentions, key=lambda move: mentions[move].start())
    if len(moves) < 2:
        return moves[0] if moves else None
    previous, last = mentions[moves[-2]], mentions[moves[-1]]
    ends_the_reply = not _WORD.search(_TAG.sub("", answer[last.end() :]))
    alone = _SENTENCE_END.search(answer, previous.end(), last.start())
    return moves[-1] if ends_the_reply and alone else None


def _without_thinking(reply: str) -> str:
    """Return what stands outside `<think>` tags, and nothing if the thinking was cut off."""
    parts: list[str] = []
    start, thinking = 0, False
    for tag in _THOUGHT_TAG.finditer(reply):
        if tag["closing"] and not thinking:  # A chat template put the opening tag in the prompt.
            parts.clear()
        elif not thinking:
            parts.append(reply[start : tag.start()])
        start, thinking = tag.end(), not tag["closing"]
    return "" if thinking else "\n".join([*parts, reply[start:]])


def _after_echo(reply: str, menu: str) -> str:
    """Return a reply's own words, if it repeats the prompt's last line, or a part of that."""
    if (start := reply.rfind(INSTRUCTION)) < 0:
        return reply
    start += len(INSTRUCTION)
    while not reply.startswith(menu, start):
        menu = menu[:-1]
    return reply[start + len(menu) :]


def _last_mentions(answer: str, legal: Sequence[str]) -> dict[str, re.Match[str]]:
    """Find where each legal move is last named. Leave it out if that is after a negation."""
    mentions = {}
    for mention in _MENTION.finditer(answer):
        move = _move_in(mention["words"])
        if move is not None and move in legal:
            mentions[move] = mention
    return {move: mention for move, mention in mentions.items() if not mention["negation"]}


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
        case ["pass" | "decline" | "skip"] | ["no" | "decline" | "skip", "flip"]:
            return "[pass]"
        case ["place", slot] | ["place", "RANK", slot]:
            return f"[place {slot}]"
        case ["flip", slot]:
            return f"[flip {slot}]"
    return None
