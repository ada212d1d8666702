"""The words of the `golf` command that gives a result again."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from golf_agents.evaluation.options import MatchOptions
from golf_agents.players.base import Agent
from golf_agents.players.loading.kinds import built_in_version, parse_name
from golf_agents.players.loading.loader import AgentLike
from golf_agents.run_folders import key_parts, parse_value
from golf_env import Rules
from golf_env.core import BASE_RULES, RULE_NAMES, plain_rules

# A command has another main module than the script or the notebook that made the result.
_OF_A_SCRIPT = "__main__:"


class PythonObject(NamedTuple):
    """Stands among a command's words for something that no command can name."""

    name: str


Word: TypeAlias = str | PythonObject


def agent_words(
    given: Sequence[AgentLike], loaded: Sequence[Agent], option: str = ""
) -> list[Word]:
    """Name agents as they were given, each after the text of an option, such as `--against=`."""
    words: list[Word] = []
    for thing, agent in zip(given, loaded, strict=True):
        if isinstance(thing, str | os.PathLike) and not str(thing).startswith(_OF_A_SCRIPT):
            words.append(option + _lasting_name(thing))
        else:
            words.append(PythonObject(agent.name))
    return words


def _lasting_name(given: str | os.PathLike[str]) -> str:
    """Add a built-in agent's version, as its bare name will one day stand for a newer one."""
    name = parse_name(given)
    if name.text.startswith("-"):  # It would be read as an option.
        return name.at(f"./{name.source}")
    return name.at(built_in_version(name.text) or name.source)


def match_words(options: MatchOptions) -> list[str]:
    """Return the options that decide a match's figures. The number of cores is not among them."""
    words = ["--games", str(options.game_limit), "--seed", str(options.seed)]
    words.append("--luck" if options.luck else "--no-luck")
    if options.precision is not None:
        words += ["--precision", str(options.precision)]
        if options.precision_of == "adjusted_margin":
            words.append("--adjusted")
    return words


def rule_words(rules: Rules, agents: Sequence[Agent]) -> list[Word]:
    """Set each rule that a command could take otherwise, from the defaults or from an agent."""
    sources = [BASE_RULES, Rules(cards=rules.cards)]
    sources += [agent.rules for agent in agents if agent.rules]
    # A model's file that records no rules is refused, unless the command chooses one.
    must_choose = any(agent.sha256 and not agent.rules for agent in agents)
    values = plain_rules(rules)
    # A dict would be added to the values that an agent brings, where a text takes their place.
    values["card_values"] = " ".join(f"{rank}:{x}" for rank, x in rules.card_values.items())
    words: list[Word] = []
    for name in RULE_NAMES:
        differs = any(getattr(source, name) != getattr(rules, name) for source in sources)
        if differs or (must_choose and name == "max_turns"):
            words += ["--set", settings_word({f"rules.{name}": [values[name]]})]
    return words


def settings_word(settings: Mapping[str, Sequence[Any]], start: str = "") -> Word:
    """Write keys with their values as one word: `key=a`, `key=a,b` or `key=a,other=b`."""
    for values in settings.values():
        for value in values:
            if _OF_A_SCRIPT in _quoted(value):
                return PythonObject(str(value))
    parts = [f"{_key(key)}={','.join(map(_value, values))}" for key, values in settings.items()]
    return start + ",".join(parts)


def _key(key: str) -> str:
    parts = key_parts(key)
    return ".".join(part if re.fullmatch(r"[\w-]+", part) else _quoted(part) for part in parts)


def _value(value: Any) -> str:
    """Write a value as `parse_value` reads it. A plain text needs no quotes."""
    is_plain = isinstance(value, str) and re.fullmatch(r"[\w./:-]+", value)
    return value if is_plain and parse_value(value) == value else _quoted(value)


def _quoted(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
