"""The card game Golf as a reinforcement-learning environment."""

import pettingzoo

from golf_env import golf_v0
from golf_env.core import score
from golf_env.core.actions import IllegalAction
from golf_env.core.cards import format_cards, parse_cards
from golf_env.core.rules import Rules
from golf_env.core.view import Phase, View
from golf_env.engine.decisions import Decisions
from golf_env.engine.real_table import view_of_table
from golf_env.kernel.state import DOWN
from golf_env.recording.records import Record, RecordError
from golf_env.rendering.notebook import view_html
from golf_env.rendering.prompts import PROMPT_VERSION, format_reply, parse_reply, prompt
from golf_env.rendering.text import render_ansi

__all__ = [
    "DOWN",
    "PROMPT_VERSION",
    "Decisions",
    "IllegalAction",
    "Phase",
    "Record",
    "RecordError",
    "Rules",
    "View",
    "format_cards",
    "format_reply",
    "golf_v0",
    "parse_cards",
    "parse_reply",
    "prompt",
    "render_ansi",
    "score",
    "view_of_table",
]

View._repr_html_ = view_html  # type: ignore[attr-defined]  # Drawing comes after `View` in the layout.

if hasattr(pettingzoo, "register"):  # The registry is new in PettingZoo 1.27.
    pettingzoo.register("aec", "golf/golf-v0", "golf_env.golf_v0:env")
    pettingzoo.register("parallel", "golf/golf-v0", "golf_env.golf_v0:parallel_env")
