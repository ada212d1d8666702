"""What every evaluation's result has: how to reproduce it, and its four written forms."""

import json
import math
import os
import platform
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from functools import partial
from importlib import metadata
from typing import Any, ClassVar, TextIO, TypeAlias

from golf_agents.evaluation.command import PythonObject, Word
from golf_agents.evaluation.options import MatchOptions
from golf_agents.models.checkpoints import differences
from golf_agents.play.judges import luck_values
from golf_agents.players.base import Agent, is_transferred, without_pools
from golf_agents.reports.document import HOW_TO_READ, Answer, Document, Section
from golf_agents.reports.spreadsheet import to_csv
from golf_agents.statistics import Estimate
from golf_env import Rules
from golf_env.core import BASE_RULES
from golf_env.support import VERSION, StrPath, write_atomically

Target: TypeAlias = StrPath | TextIO | None

INTERVALS = "95%, over deals. They do not cover training seeds: another training run may differ."
_ILLEGAL = "{} gave no legal move in {:.1%} of its replies, and a random one was played."
_STOPS = {
    "games": "",
    "precision": "Stopped at the precision that was asked for.",
    "limit": "Stopped at the limit of games, before the precision was reached.",
    "interrupted": "Interrupted: this covers only the deals that were finished.",
}


def versions(packages: Iterable[str] = ()) -> dict[str, str]:
    """Return the versions of Python, of this project, of its numerics and of more packages."""
    found = {name: _version(name) for name in ("numpy", "numba", "scipy", *packages)}
    return {"python": platform.python_version(), "six-card-golf": VERSION} | found


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:  # It runs from a folder; that must not cost a result.
        return "unknown"


def as_plain(thing: Any) -> Any:
    """Return a result, or a part of one, as JSON has it. A part may have its own `to_dict`."""
    if isinstance(thing, list | tuple):
        return [as_plain(item) for item in thing]
    if hasattr(thing, "to_dict"):
        return thing.to_dict()
    return plain_fields(thing) if is_dataclass(thing) else thing


def plain_fields(thing: Any, *others: str) -> dict[str, Any]:
    """Return a dataclass's fields and other attributes, without arrays and what is `None`.

    Names come first. An estimate becomes `name`, and `name_ci` with `None` for no bound. An
    `illegal_rate` of `None` stays, because it means that the rate is unknown.
    """
    found = {
        key: getattr(thing, key) for key in (*(f.name for f in fields(thing) if f.compare), *others)
    }
    plain: dict[str, Any] = {}
    for key, value in sorted(found.items(), key=lambda item: not isinstance(item[1], str)):
        if isinstance(value, Estimate):
            plain |= {key: value.value, f"{key}_ci": bounds(value)}
        elif value is not None or key == "illegal_rate":
            plain[key] = as_plain(value)
    return plain


def bounds(estimate: Estimate) -> list[float | None]:
    """Return the ends of an interval, with `None` for no bound."""
    return [x if math.isfinite(x) else None for x in estimate[1:]]


def _settings(rules: Rules, names: Iterable[str]) -> str:
    return ", ".join(f"{name}={getattr(rules, name)!r}" for name in names)


def source_of_rules(rules: Rules, agents: Sequence[Agent]) -> str | None:
    """Name the first agent that was trained under the rules that were played."""
    for agent in agents:
        own = agent.rules
        if own and own.max_turns == rules.max_turns and not differences(own, rules):
            return agent.name
    return None


def _transfer(agent: Agent, rules: Rules) -> list[str]:
    """Say so, if an agent plays under other rules than its own."""
    notes = []
    own = (agent.checkpoint_for(rules) or agent).rules
    if own and (names := differences(own, rules)):
        how = "is transferred: it was" if is_transferred(agent) else "was"
        notes.append(f"{agent.name} {how} trained with {_settings(own, names)}.")
    if agent.rules and (cap := agent.rules.max_turns) != rules.max_turns:
        notes.append(f"{agent.name} was trained with max_turns={cap}, not {rules.max_turns}.")
    return notes


def _hashes(agents: Sequence[Agent], rules: Rules) -> dict[str, str]:
    hashes: dict[str, str] = {}
    for agent in agents:
        digest = (agent.checkpoint_for(rules) or agent).sha256
        # In a comparison, an opponent can have the name of one of the agents, which come first.
        if digest and hashes.setdefault(agent.name, digest) != digest:
            hashes[f"{agent.name} (opponent)"] = digest
    return hashes


@dataclass(frozen=True)
class Setup:
    """All that decides an evaluation's result, and why it stopped."""

    rules: Rules
    seed: int
    deals: int
    stopped: str
    precision: float | None
    precision_of: str
    value_function: str | None
    checkpoints: dict[str, str]
    versions: dict[str, str]
    transfers: tuple[str, ...] = ()  # who plays under other rules than its own, in words
    illegal_rates: tuple[tuple[str, float], ...] = ()  # of all agents from text, with their names
    rules_from: str | None = None  # the agent that brought the rules
    # How it was asked for: two setups with other commands can still give the same figures.
    command: str = field(default="", compare=False)
    python_objects: tuple[str, ...] = field(default=(), compare=False)  # that no command can name

    @classmethod
    def of(
        cls, rules: Rules, options: MatchOptions, agents: Sequence[Agent], deals: int, stopped: str
    ) -> "Setup":
        """Describe an evaluation of these agents."""
        agents = without_pools(agents)
        return cls(
            rules,
            options.seed,
            deals,
            stopped,
            options.precision,
            options.precision_of,
            luck_values(rules)[0] if options.luck else None,
            _hashes(agents, rules),
            versions(),
            tuple(note for agent in agents for note in _transfer(agent, rules)),
            rules_from=source_of_rules(rules, agents),
        )

    def made_by(self, words: Sequence[Word], before: str = "") -> "Setup":
        """Return this setup with the words of its `golf` command, and any command before that."""
        objects = dict.fromkeys(word.name for word in words if isinstance(word, PythonObject))
        if objects:
            return replace(self, command="", python_objects=tuple(objects))
        command = shlex.join(["golf", *map(str, words)])
        return replace(
            self, command=f"{before} && {command}" if before else command, python_objects=()
        )

    def command_note(self) -> str:
        """Say what the command needs, or why there is none. An older release kept no command."""
        if self.python_objects:
            return (
                "There is no command for this, as Python objects were given where a command takes "
                f"names: {', '.join(self.python_objects)}. Repeat the call with these settings."
            )
        if not self.command:
            return ""
        note = "Run the command in the same folder, with the same files and versions."
        if self.stopped == "interrupted":
            note += " It plays all the deals that were planned, of which this covers the first."
        return note

    def remarks(self) -> list[str]:
        """Return what a reader of the figures must know about how they came about."""
        illegal = [_ILLEGAL.format(*pair) for pair in self.illegal_rates if pair[1]]
        remarks = [*illegal, self._rules_in_words(), *self.transfers, _STOPS[self.stopped]]
        return [remark for remark in remarks if remark]

    def _rules_in_words(self) -> str:
        """Name the house rules and who brought them. The base game by default needs no words."""
        usual = Rules(num_players=self.rules.num_players, cards=self.rules.cards)
        names = list(differences(usual, self.rules))
        if self.rules.cards != BASE_RULES.cards:
            names.insert(0, "cards")
        if self.rules.max_turns != usual.max_turns:
            names.append("max_turns")
        source = f", from {self.rules_from}" if self.rules_from else ""
        if names:
            return f"House rules{source}: {_settings(self.rules, names)}."
        return f"Base rules{source}." if source else ""

    def facts(self) -> dict[str, str]:
        """Return the setup in words."""
        rules = " ".join(f"{k}={json.dumps(v)}" for k, v in asdict(self.rules).items())
        facts = {"seed": str(self.seed), "deals": str(self.deals), "rules": rules}
        if self.precision is not None:
            facts["precision"] = f"{self.precision_of} within {self.precision}"
        if self.value_function:
            facts["luck judged by"] = self.value_function
        facts |= {f"sha256 of {name}": digest for name, digest in self.checkpoints.items()}
        if self.transfers:
            facts["transfers"] = " ".join(self.transfers)
        facts |= {f"illegal_rate of {name}": f"{rate:.4f}" for name, rate in self.illegal_rates}
        facts["versions"] = ", ".join(f"{name} {number}" for name, number in self.versions.items())
        return facts | {"intervals": INTERVALS}


class Result(ABC):
    """A finished evaluation. `print` it, or write it as JSON, CSV or HTML.

    Each of those methods returns the text, or writes it to the path or open file that it is given.
    """

    setup: Setup
    _intervals: ClassVar[str] = INTERVALS

    @abstractmethod
    def _contents(self) -> tuple[str, list[str], list[Section]]:
        """Return the title, the remarks and the sections."""

    @abstractmethod
    def _answer(self) -> Answer:
        """Return the answer, without the remarks that the setup calls for."""

    def answer(self) -> Answer:
        """Return what the result comes to, which a command prints first."""
        answer = self._answer()
        return answer._replace(remarks=[*answer.remarks, *self.setup.remarks()])

    def summary(self) -> str:
        """Return the answer as a few lines of text. `print` gives the whole report."""
        from golf_agents.reports.terminal import show_answer, to_text

        return to_text(partial(show_answer, self.answer()))

    def to_dict(self) -> dict[str, Any]:
        """Return the figures and the setup as plain values."""
        figures = {key: value for key, value in plain_fields(self).items() if key != "setup"}
        setup = {k: as_plain(x) for k, x in asdict(self.setup).items() if x != ()}
        for key in ("command", "python_objects"):  # Equal results have equal JSON.
            setup.pop(key, None)
        return figures | setup | {"intervals": self._intervals}

    def to_json(self, path: Target = None) -> Any:
        """Give one JSON object."""
        return deliver(json.dumps(self.to_dict(), indent=2, allow_nan=False), path)

    def document(self) -> Document:
        """Return the result laid out for people."""
        title, remarks, sections = self._contents()
        facts = self.setup.facts() | {"intervals": self._intervals}
        return Document(
            title,
            [*remarks, *self.setup.remarks()],
            sections,
            facts,
            answer=self._answer().sentence,
            command=self.setup.command,
            command_note=self.setup.command_note(),
        )

    def to_csv(self, path: Target = None) -> Any:
        """Give a row for each figure, and for each fact of the setup."""
        return deliver(to_csv(self.document()), path)

    def to_html(self, path: Target = None) -> Any:
        """Give a page with tables and charts that needs no other file."""
        from golf_agents.reports.page import to_html

        return deliver(to_html(self.document()), path)

    def __str__(self) -> str:
        from golf_agents.reports.terminal import show, to_text

        return to_text(partial(show, self.document()))

    def _repr_html_(self) -> str:
        """Return tables for a notebook. They bring no styles, which would change its whole page."""
        from golf_agents.reports.templating import fill

        return fill("notebook.html", document=self.document(), how_to_read=HOW_TO_READ)


def deliver(text: str, target: Target) -> str | None:
    """Return a text, or write it if there is somewhere to."""
    if target is None:
        return text
    if isinstance(target, str | os.PathLike):
        write_atomically(os.path.expanduser(target), text.encode())
    else:
        target.write(text)
    return None
