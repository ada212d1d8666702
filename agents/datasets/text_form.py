"""A dataset as JSON lines for language models, and the reward that its columns give."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from golf_env import Decisions, Rules, View, format_reply, prompt
from golf_env.kernel import PUBLIC
from golf_env.rendering import PROMPT_VERSION, last_move
from golf_env.support import Array, BadType, BadValue, StrPath, brief, open_atomically

_WORSE_BY = 1.0  # points by which no move at all is worse than the worst move


def is_text(path: StrPath) -> bool:
    """Tell whether a dataset's file is to have this form."""
    return os.fspath(path).lower().endswith(".jsonl")


def write_lines(
    path: StrPath, rules: Rules, round_scores: Array, pieces: Iterable[Mapping[str, Array]]
) -> None:
    """Write a line for each decision. The pieces have arrays of a dataset, and positions."""
    with open_atomically(path) as file:
        for piece in pieces:
            for n in range(len(piece["table"])):
                one = {name: column[n : n + 1] for name, column in piece.items()}
                cards = round_scores[one["table"]]
                view = Decisions(rules, one["public"].view(PUBLIC), one["hand"], cards).view(0)
                file.write(json.dumps(_line(view, one)).encode() + b"\n")


def _line(view: View, one: Mapping[str, Array]) -> dict[str, Any]:
    chosen, legal = one.get("intended_action", one["action"]).item(), list(view.legal_actions)
    line: dict[str, Any] = {"prompt": prompt(view), "completion": format_reply(chosen, view)}
    line["moves"] = [format_reply(action, view) for action in legal]
    if "action_values" in one:
        values = one["action_values"][0, legal].astype(np.float64)
        line["regrets"] = (values.max() - values).round(4).tolist()
    line |= {"game": one["table"].item(), "time": one["time"].item(), "seat": view.seat}
    return line | {"prompt_version": PROMPT_VERSION}


def text_reward(
    completions: Sequence[Any],
    moves: Sequence[Sequence[str]] | None = None,
    regrets: Sequence[Sequence[float]] | None = None,
    **_: Any,
) -> list[float]:
    """Return minus each reply's regret, in points: 0 for a best move. TRL takes this as it is.

    A reply with no legal move gets one point less than the worst move.

    Args:
        completions: For each row, a text, or chat messages of which the assistant's last counts.
        moves, regrets: Those columns of a dataset with values. Other keywords are ignored.
    """
    if moves is None or regrets is None:
        raise BadValue(
            "text_reward needs the columns moves and regrets; give golf dataset --values"
        )
    if isinstance(completions, str) or not len(completions) == len(moves) == len(regrets):
        raise BadValue("completions, moves and regrets must be lists with one entry for each row")
    rewards = []
    for reply, legal, costs in zip(completions, moves, regrets, strict=True):
        by_move = dict(zip(legal, costs, strict=True))
        rewards.append(0.0 - by_move.get(last_move(_text(reply)) or "", max(costs) + _WORSE_BY))
    return rewards


def _text(completion: Any) -> str:
    match completion:
        case str():
            return completion
        case [] | None:  # A message that only calls a tool has no content.
            return ""
        case [*earlier, {"role": role} as message]:
            return _text(message.get("content") if role == "assistant" else earlier)
        case [*earlier, {"type": _} as part]:  # The content of a message may come in parts.
            return _text(earlier) + str(part.get("text", ""))
        case [*_, {"content": content}]:
            return _text(content)
    raise BadType(f"a completion must be a text or a list of messages, not {brief(completion)}")
