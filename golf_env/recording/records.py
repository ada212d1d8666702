"""Game records: JSON that holds every card and action, so that a game replays without a seed."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal

import numpy as np

from golf_env.core import check_deal, check_deck
from golf_env.core.cards import format_cards, parse_cards
from golf_env.core.rules import RULE_NAMES, Rules, resolve_rules, stored_rules
from golf_env.engine.game import Game
from golf_env.kernel.state import DRAW_STOCK, RANKS, REFUSED, RESHUFFLED, ROUND_ENDED
from golf_env.support import (
    BadType,
    BadValue,
    Schema,
    StrPath,
    brief,
    check_type,
    check_version,
    concerning,
    counted,
    read_bytes,
    validated,
    whole_number,
    write_atomically,
)

RECORD_FORMAT = "six-card-golf record"
RECORD_VERSION = 1
MAX_RECORD_BYTES = 8 * 2**20
_FIRST_RULES = 11  # Every record lists these. One that lacks a newer rule takes its default.


class RecordError(BadValue):
    """A record that cannot be read, or that does not replay as it claims."""


class RoundRecord(Schema):
    """A round: its deck, each reshuffled stock from the top, and `scores` if it was finished."""

    deck: str
    reshuffles: list[str]
    actions: list[int]
    scores: list[int] | None


class _Contents(Schema):
    format: str
    version: int
    environment: Literal["golf_v0"]
    rules: dict[str, Any]
    players: list[str]
    dealer: int
    rounds: list[RoundRecord]
    totals: list[int]


class Record:
    """A whole or unfinished game. It holds hidden cards. Loading one replays and checks it."""

    def __init__(self, contents: _Contents) -> None:
        self.rules: Rules = resolve_rules(None, contents.rules)
        self._contents = contents.model_copy(update={"rules": stored_rules(self.rules)})  # in order

    @property
    def players(self) -> tuple[str, ...]:
        """A name for each seat."""
        return tuple(self._contents.players)

    @property
    def rounds(self) -> tuple[RoundRecord, ...]:
        """The rounds that were begun."""
        return tuple(self._contents.rounds)

    @property
    def actions(self) -> tuple[int, ...]:
        """Every action of the game, in order."""
        return tuple(action for played in self.rounds for action in played.actions)

    @property
    def totals(self) -> tuple[int, ...]:
        """The totals of the finished rounds, by seat."""
        return tuple(self._contents.totals)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self._contents == other._contents

    def __repr__(self) -> str:
        return f"<Record of {counted(len(self.rounds), 'round')}, totals {self.totals}>"

    def to_json(self) -> str:
        """Return the record as JSON, with a line for each round."""
        fields = self._contents.model_dump()
        rounds = ",\n".join(f"    {json.dumps(played)}" for played in fields["rounds"])
        texts = {key: json.dumps(value) for key, value in fields.items()}
        texts["rounds"] = f"[\n{rounds}\n  ]"
        return "{\n" + ",\n".join(f'  "{key}": {text}' for key, text in texts.items()) + "\n}\n"

    def save(self, path: StrPath) -> None:
        """Write the record to a file, atomically."""
        text = self.to_json()
        _check_size(text)
        write_atomically(path, text.encode())

    @classmethod
    def from_json(cls, text: str) -> Record:
        """Read a record and check every action and score. Raises `RecordError`."""
        check_type("text", text, str, "a str")
        _check_size(text)
        return cls._checked(text.encode(errors="surrogatepass"))

    @classmethod
    def load(cls, path: StrPath) -> Record:
        """Read a record from a file, as `from_json` does."""
        with concerning(path, RecordError):
            return cls._checked(read_bytes(path, MAX_RECORD_BYTES))

    @classmethod
    def _checked(cls, data: bytes) -> Record:
        try:
            record = cls(_parse(data))
            replay_game(record, None, seed=0)
        except (TypeError, ValueError) as error:
            raise RecordError(str(error)) from None
        return record


def record_game(game: Game, players: Sequence[str] | None = None) -> Record:
    """Return the record of a game so far."""
    if game.history is None:
        raise RuntimeError("a game that was built from a view has no history to record")
    count, scores = game.rules.num_players, game.round_scores.tolist()
    if isinstance(players, str) or not isinstance(players, Iterable | None):
        raise BadType(f"players must be a list of names, not {brief(players)}")
    names = [f"player_{seat}" for seat in range(count)] if players is None else list(players)
    if len(names) != count:
        raise BadValue(f"players must have {count} names, not {len(names)}")
    contents = {
        "format": RECORD_FORMAT,
        "version": RECORD_VERSION,
        "environment": "golf_v0",
        "rules": stored_rules(game.rules),
        "players": names,
        "dealer": game.first_dealer,
        "rounds": [
            {
                "deck": format_cards(played.deck),
                "reshuffles": [format_cards(stock) for stock in played.reshuffles],
                "actions": list(played.actions),
                "scores": scores[number] if number < len(scores) else None,
            }
            for number, played in enumerate(game.history)
        ],
        "totals": game.round_scores.sum(axis=0).tolist(),
    }
    return Record(validated(_Contents, contents))


def replay_game(record: Record, moves: int | None, seed: int) -> Game:
    """Play a record's first `moves` actions, or all, checking each. Later chance follows `seed`."""
    return deque(islice(walk(record, seed), None if moves is None else moves + 1), maxlen=1)[0]


def walk(record: Record, seed: int = 0) -> Iterator[Game]:
    """Yield one game again and again: as it was dealt, and after each of a record's actions."""
    rules, contents = record.rules, record._contents
    if len(record.players) != rules.num_players:
        raise BadValue(f"players must have {rules.num_players} names")
    if not 1 <= len(record.rounds) <= rules.num_rounds:
        raise BadValue(f"rounds must have 1 to {rules.num_rounds} rounds")
    game = Game(rules, seed)
    game.begin(
        whole_number("dealer", contents.dealer, 0, rules.num_players - 1),
        [
            check_deal(f"round {number}: deck", played.deck, rules)
            for number, played in enumerate(record.rounds, 1)
        ],
    )
    yield game
    for number, played in enumerate(record.rounds, 1):
        yield from _walk_round(game, number, played)
        _check_round(game, number, played, last=number == len(record.rounds))
    totals = game.round_scores.sum(axis=0).tolist()
    if totals != contents.totals:
        raise BadValue(f"totals is {brief(contents.totals)}, but the rounds add up to {totals}")


def _check_round(game: Game, number: int, played: RoundRecord, last: bool) -> None:
    finished = len(game.round_scores) == number
    scores = game.round_scores[-1].tolist() if finished else None
    if not finished and (played.scores is not None or not last):
        raise BadValue(f"round {number}: actions stops before the round is over")
    if scores != played.scores:
        raise BadValue(
            f"round {number}: scores is {brief(played.scores)}, but the cards score {scores}"
        )
    if finished and last and number < game.rules.num_rounds:
        raise BadValue(f"rounds lacks round {number + 1} of {game.rules.num_rounds}")


def _walk_round(game: Game, number: int, played: RoundRecord) -> Iterator[Game]:
    reshuffles = events = 0
    undrawn = len(parse_cards(played.deck)) - game.rules.num_players * game.rules.cards - 1
    for move, action in enumerate(played.actions, 1):
        if events & ROUND_ENDED:
            raise BadValue(f"round {number}, move {move}: the round is already over")
        events = game.play(action)
        if events == REFUSED:
            raise game.refusal(action, f"round {number}, move {move}: ")
        if action == DRAW_STOCK and game.rules.endless and (undrawn := undrawn - 1) < 0:
            raise BadValue(f"round {number}, move {move}: deck has no card left to draw")
        if events == RESHUFFLED:
            name = f"round {number}, move {move}: reshuffles[{reshuffles}]"
            if reshuffles == len(played.reshuffles):
                raise BadValue(f"{name} is missing")
            copies = tuple(np.bincount(game.stock, minlength=RANKS).tolist())
            game.stack_stock(check_deck(name, played.reshuffles[reshuffles], copies))
            reshuffles += 1
        yield game
    if reshuffles != len(played.reshuffles):
        raise BadValue(f"round {number}: reshuffles has a stock that the actions never reach")


def _check_size(text: str) -> None:
    if len(text) > MAX_RECORD_BYTES:
        raise RecordError(f"the record is larger than the limit of {MAX_RECORD_BYTES:,} bytes")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise RecordError(f"the key {brief(key)} is given twice")
        table[key] = value
    return table


def _json_problem(error: json.JSONDecodeError) -> str:
    """Say what is wrong with a text. It is called truncated only if it stops within a value."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :].rstrip()
    ends_early = any(word.startswith(rest) for word in ("null", "true", "false", "-"))
    if ends_early or error.msg.startswith("Unterminated string"):
        return f"not valid JSON, perhaps truncated: {error}"
    if before.endswith(",") and rest.startswith(("]", "}")):
        return f"not valid JSON: {error}; remove the trailing comma before that place"
    return f"not valid JSON: {error}"


def _parse(encoded: bytes) -> _Contents:
    try:
        data = json.loads(encoded, object_pairs_hook=_without_repeats)
    except RecordError:
        raise
    except UnicodeDecodeError as error:
        raise BadValue(f"not Unicode text; save the file as UTF-8: {error}") from None
    except json.JSONDecodeError as error:
        raise BadValue(_json_problem(error)) from None
    except (ValueError, RecursionError) as error:
        raise BadValue(f"not valid JSON: {error}") from None
    if not isinstance(data, dict) or data.get("format") != RECORD_FORMAT:
        raise BadValue(f"not a game record: format must be {RECORD_FORMAT!r}")
    check_version("version", data.get("version"), 1, RECORD_VERSION)
    contents = validated(_Contents, data)
    resolve_rules(None, contents.rules)
    for name in RULE_NAMES[:_FIRST_RULES]:
        if contents.rules.get(name) is None:
            raise BadValue(f"rules.{name} is missing")
    return contents
