"""A dataset as JSON lines for language models, and the reward that its columns give."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from golf_env import Decisions, format_reply, prompt
from golf_env.rendering import PROMPT_VERSION, last_move
from golf_env.support import Array, BadType, BadValue, StrPath, brief, open_atomically

_WORSE_BY = 1.0  # points by which no move at all is worse than the worst move


def write_lines(path: StrPath, seen: Decisions, arrays: Mapping[str, Array]) -> None:
    """Write a line for each decision. `seen` has their positions, without the score cards."""
    chosen = arrays.get("intended_action", arrays["action"])
    with open_atomically(path) as file:
        for n, game in enumerate(arrays["table"].tolist()):
            at = seen.take(np.array([n]))
            at.score_cards = arrays["round_scores"][game, None]
            view = at.view(0)
            row: dict[str, Any] = {
                "prompt": prompt(view),
                "completion": format_reply(chosen[n], view),
            }
            row["moves"] = [format_reply(action, view) for action in view.legal_actions]
            if "action_values" in arrays:
                values = arrays["action_values"][n, list(view.legal_actions)].astype(np.float64)
                row["regrets"] = (values.max() - values).round(4).tolist()
            row |= {"game": game, "time": int(arrays["time"][n]), "seat": view.seat}
            file.write(json.dumps(row | {"prompt_version": PROMPT_VERSION}).encode() + b"\n")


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
    return [
        0.0
        - dict(zip(legal, costs, strict=True)).get(
            last_move(_text(reply)) or "", max(costs) + _WORSE_BY
        )
        for reply, legal, costs in zip(completions, moves, regrets, strict=True)
    ]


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
