"""A dataset as JSON lines for language models, and the reward that its columns give."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from golf_agents.datasets.playing import NO_MOVE
from golf_env import Decisions, Rules, View, format_reply, prompt
from golf_env.kernel import PUBLIC
from golf_env.rendering import PROMPT_VERSION, named_move
from golf_env.support import Array, BadType, BadValue, StrPath, brief, open_atomically

_WORSE_BY = 1.0  # points by which no move at all is worse than the worst move
_TEXT_PARTS = ("text", "output_text")
_NO_VALUES = "text_reward needs the columns moves and regrets; give golf dataset --values"


def is_text(path: StrPath) -> bool:
    """Tell whether a dataset's file is to have this form."""
    return os.fspath(path).lower().endswith(".jsonl")


def write_lines(
    path: StrPath, rules: Rules, round_scores: Array, pieces: Iterable[Mapping[str, Array]]
) -> None:
    """Write a line for each move that an agent chose, game by game.

    The pieces have whole games: arrays of a dataset, with `intended_action`, and the positions.
    """
    lines = 0
    with open_atomically(path) as file:
        for piece in pieces:
            public, hands = piece["public"].view(PUBLIC), piece["hand"]
            order = piece["table"].argsort(kind="stable")
            for row in order[piece["intended_action"][order] != NO_MOVE]:
                one = slice(row, row + 1)
                cards = round_scores[piece["table"][one]]
                view = Decisions(rules, public[one], hands[one], cards).view(0)
                file.write(json.dumps(_line(view, piece, row)).encode() + b"\n")
                lines += 1
        if not lines:
            raise BadValue(
                "no reply had a legal move, so there is no completion to learn from; "
                "have the model end its reply with a move such as [draw]"
            )


def _line(view: View, piece: Mapping[str, Array], row: int) -> dict[str, Any]:
    legal = list(view.legal_actions)
    # Without the space, the prompt's last bracket and the move's first become one token.
    completion = " " + format_reply(piece["intended_action"][row], view)
    line: dict[str, Any] = {"prompt": prompt(view), "completion": completion}
    line["moves"] = [format_reply(action, view) for action in legal]
    if "action_values" in piece:
        values = piece["action_values"][row, legal].astype(np.float64)
        line["regrets"] = (values.max() - values).round(4).tolist()
    line |= {"game": piece["table"][row].item(), "time": piece["time"][row].item()}
    return line | {"seat": view.seat, "prompt_version": PROMPT_VERSION}


def text_reward(
    completions: Sequence[Any],
    moves: Sequence[Sequence[str] | None] | None = None,
    regrets: Sequence[Sequence[float] | None] | None = None,
    **_: Any,
) -> list[float | None]:
    """Return minus each reply's regret, in points: 0 for a best move. TRL takes this as it is.

    A reply with no legal move gets one point less than the worst move. A row without moves belongs
    to another task, and gets `None`.

    Args:
        completions: For each row, a text, or chat messages of which the assistant's last counts.
        moves, regrets: Those columns of a dataset with values. Other keywords are ignored.
    """
    if moves is None or regrets is None:
        raise BadValue(_NO_VALUES)
    if isinstance(completions, str) or not len(completions) == len(moves) == len(regrets):
        raise BadValue("completions, moves and regrets must be lists with one entry for each row")
    return list(map(_reward, completions, moves, regrets))


def _reward(
    completion: Any, legal: Sequence[str] | None, regrets: Sequence[float] | None
) -> float | None:
    if legal is None or len(legal) == 0:
        return None
    if regrets is None:
        raise BadValue(_NO_VALUES)
    if len(regrets) != len(legal):
        raise BadValue(f"a row must have a regret for each of its moves {brief(legal)}")
    by_move = dict(zip(legal, map(float, regrets), strict=True))
    move = named_move(_text(completion), list(by_move))
    regret = max(by_move.values()) + _WORSE_BY if move is None else by_move[move]
    return 0.0 - regret  # never -0.0


def _text(completion: Any) -> str:
    """Return the text of a completion, or of a message's content."""
    match completion:
        case str():
            return completion
        case [] | None:  # A message that only calls a tool has no content.
            return ""
        case [*_] if all(isinstance(entry, Mapping) for entry in completion):
            if "role" in completion[-1] or "content" in completion[-1]:
                said = [x for x in completion if x.get("role", "assistant") == "assistant"]
                return _text(said[-1].get("content")) if said else ""
            if all("type" in part for part in completion):  # Other parts are images, or reasoning.
                return "".join(x.get("text") or "" for x in completion if x["type"] in _TEXT_PARTS)
    raise BadType(f"a completion must be a text or a list of messages, not {brief(completion)}")
