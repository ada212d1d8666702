"""Checkpoints: safetensors files whose header says what the weights are for. No pickles."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import Field, JsonValue, field_validator, model_serializer

from golf_env import Rules
from golf_env.core import (
    OBSERVATION_VERSION,
    observation_size,
    plain_rules,
    resolve_rules,
    stored_rules,
)
from golf_env.support import (
    VERSION,
    Array,
    BadValue,
    Schema,
    StrPath,
    brief,
    check_version,
    concerning,
    flatten,
    suggestion,
    validated,
    whole_number,
    write_atomically,
)

# Format 2 added the network `relations`, users' own networks and saved tables. Format 3 added
# the header's `version` and `outputs`.
FORMAT_VERSION = 3
# A champion's network is for one set of rules, or shared by all the usual rules at its table.
ORDINARY, SHARED = "afterstates", "shared_afterstates"
BUILT_IN_KINDS = ("relations", "slots", "mlp", ORDINARY, SHARED)
MAX_CHECKPOINT_BYTES = 2**30
# safetensors reads a header of 100 MB, of which the list of tensors takes a part.
_MAX_HEADER_BYTES = 90_000_000
# One key holds the whole header, because safetensors writes several in no fixed order.
HEADER_KEY = "six-card-golf"


class CheckpointError(BadValue):
    """A file that is not a whole checkpoint of a version that this release reads."""


class Network(Schema):
    """A network's shape. `golf_agents.models.policy_network` says what each built-in kind computes.

    Any other kind is a user's class, as `module:Class`, and takes `options` in place of the rest.
    """

    kind: str = "slots"
    hidden: list[int] = Field(default=[128, 128], min_length=1, max_length=8)
    slot_width: int = Field(default=32, ge=1, le=1024)
    activation: Literal["relu", "tanh"] = "relu"
    options: dict[str, JsonValue] = Field(default={})

    @field_validator("kind")
    @classmethod
    def _check_kind(cls, kind: str) -> str:
        if kind not in BUILT_IN_KINDS and not re.fullmatch(r"[\w.-]+:[\w.<>]+", kind):
            hint = suggestion(kind, BUILT_IN_KINDS)
            raise BadValue(f"{brief(kind)} is neither built in nor a module:Class; {hint}")
        return kind

    @model_serializer(mode="wrap")
    def _without_empty_options(self, dump: Any) -> Any:
        return {key: value for key, value in dump(self).items() if value != {}}

    @property
    def is_own(self) -> bool:
        """Whether this is a user's own network."""
        return self.kind not in BUILT_IN_KINDS

    @property
    def is_champion(self) -> bool:
        """Whether this is a value network, which a search plays by."""
        return self.kind in (ORDINARY, SHARED)

    def model_post_init(self, _: Any) -> None:
        """Check the layers' widths."""
        for width in self.hidden:
            whole_number("each width in hidden", width, 1, 4096)
        if self.options and not self.is_own:
            raise BadValue(f"options are for a network of your own, not for {self.kind!r}")


class Header(Schema):
    """What a checkpoint says about itself.

    Attributes:
        version: The release that wrote it.
        outputs: For a user's own network, its logits and value in each of the probe positions.
        responds_to: For a best response, the names of the frozen agents that it trained against.
        training: Set in a trainer's saved state.
    """

    format_version: int = 1
    version: str | None = None
    observation_version: int = OBSERVATION_VERSION
    rules: dict[str, Any]
    observation: Literal["full", "raw", "glimpse"] = "full"
    network: Network
    episode_rounds: int = 1  # with 1, the network never saw the totals or the rounds left change
    steps: int = 0
    outputs: list[list[float]] | None = None
    responds_to: list[str] | None = None
    training: dict[str, Any] | None = None

    @model_serializer(mode="wrap")
    def _without_empty_responds_to(self, dump: Any) -> Any:
        fields = dump(self)
        if self.responds_to is None:
            fields.pop("responds_to", None)
        return fields


@dataclass(frozen=True)
class Checkpoint:
    """Weights, with their header, and the hash and path of the file that they were read from."""

    header: Header
    tensors: dict[str, Array]
    sha256: str | None = None
    path: str | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls, tensors: dict[str, Array], rules: Rules, network: Network, **header: Any
    ) -> "Checkpoint":
        """Describe weights that were trained under these rules."""
        header |= {"format_version": FORMAT_VERSION, "version": VERSION}
        return cls(Header(rules=stored_rules(rules), network=network, **header), tensors)

    @property
    def rules(self) -> Rules:
        """The rules that the weights are for."""
        return resolve_rules(None, self.header.rules)

    def save(self, path: StrPath) -> None:
        """Write the file, atomically. One that would be too large to load is refused."""
        tensors = {name: np.ascontiguousarray(array) for name, array in self.tensors.items()}
        metadata = {HEADER_KEY: json.dumps(self.header.model_dump())}
        if (size := len(json.dumps(metadata))) > _MAX_HEADER_BYTES:
            raise BadValue(
                f"cannot save {path}: its header would take {size:,} bytes, and a checkpoint's can "
                f"have at most {_MAX_HEADER_BYTES:,}"
            )
        data = safetensors.numpy.save(tensors, metadata)
        if len(data) > MAX_CHECKPOINT_BYTES:
            raise BadValue(
                f"cannot save {path}: it would take {len(data):,} bytes, and a checkpoint can have "
                f"at most {MAX_CHECKPOINT_BYTES:,}"
            )
        write_atomically(path, data)

    @classmethod
    def load(cls, path: StrPath) -> "Checkpoint":
        """Read a file, or raise `CheckpointError`."""
        with concerning(path, CheckpointError):
            return _read(Path(path))


def _read(path: Path) -> Checkpoint:
    while True:
        with path.open("rb") as file:
            data = _contents(file)
            try:
                tensors = safetensors.numpy.load(data)
                with safetensors.safe_open(path, "numpy") as opened:
                    metadata = opened.metadata() or {}
            except (safetensors.SafetensorError, KeyError) as error:
                raise BadValue(f"truncated, damaged or not a safetensors file ({error})") from None
            # If a trainer has replaced the file meanwhile, the header is not that of these bytes.
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                break
    header = _header(json.loads(metadata.get(HEADER_KEY, "null")))
    for name, array in tensors.items():
        # A user's network may keep masks and bounds. Its outputs are checked instead.
        if not header.network.is_own and not np.isfinite(array).all():
            raise BadValue(f"the tensor {name!r} has values that are not finite")
    return Checkpoint(header, tensors, hashlib.sha256(data).hexdigest(), os.path.abspath(path))


def _contents(file: BinaryIO) -> bytes:
    if os.fstat(file.fileno()).st_size > MAX_CHECKPOINT_BYTES:
        raise BadValue(f"the file is larger than the limit of {MAX_CHECKPOINT_BYTES:,} bytes")
    data = file.read()
    if data.startswith(b"PK\x03\x04"):
        raise BadValue(
            "this is a zip archive, not a checkpoint. If it is a Stable-Baselines3 model that you "
            "trust (loading one can run code), put sb3: before its path"
        )
    return data


def _header(fields: Any) -> Header:
    if not isinstance(fields, dict):
        raise BadValue("a safetensors file, but not a six-card-golf checkpoint")
    check_version("format_version", fields.get("format_version"), 0, FORMAT_VERSION)
    check_version("observation_version", fields.get("observation_version"), 0, OBSERVATION_VERSION)
    try:
        header = validated(Header, fields)
        resolve_rules(None, header.rules)
    except (TypeError, ValueError) as error:
        if _release_numbers(writer := fields.get("version")) > _release_numbers(VERSION):
            raise BadValue(
                f"written by the release {brief(writer)}, which is newer than this one "
                f"({VERSION}); upgrade six-card-golf ({error})"
            ) from None
        raise
    if header.network.kind == "relations" and header.observation != "full":
        raise BadValue("the network relations needs the full observation")
    return header


def _release_numbers(version: object) -> list[int]:
    """Return the major, minor and patch number of a version such as "0.3.0"."""
    return [int(number) for number in re.findall(r"[0-9]{1,9}", str(version))[:3]]


def check_shapes(name: str, tensors: dict[str, Array], layers: dict[str, tuple[int, int]]) -> None:
    """Raise unless there are weights for these layers, each with its outputs and inputs."""
    shapes: dict[str, tuple[int, ...]] = {}
    for layer, size in layers.items():
        shapes |= {f"{layer}.weight": size, f"{layer}.bias": size[:1]}
    for key, shape in shapes.items():
        found = tensors[key].shape if key in tensors else "nothing"
        if found != shape:
            raise CheckpointError(
                f"{name}: the weights do not fit the observation size or network in the header: "
                f"{key} should have shape {shape}, but has {found}"
            )


@lru_cache(maxsize=256)  # Agents ask before every move.
def differences(trained: Rules, game_rules: Rules) -> tuple[str, ...]:
    """Name the rules that make weights unfit for a table."""
    ours, theirs = asdict(trained), asdict(game_rules)
    harmless = {"num_rounds", "max_turns"} | (set() if game_rules.jokers else {"joker_value"})
    return tuple(name for name in ours if name not in harmless and ours[name] != theirs[name])


def house_rules(rules: Rules, usual: Rules) -> list[str]:
    """Name the rules that a command must set, to play the same rounds in place of the usual."""
    names = list(differences(usual, rules))
    if rules.cards != usual.cards:  # Otherwise these two would follow the number of cards.
        names += ["decks", "initial_flips"]
    return names


def set_options(rules: Rules, names: Collection[str]) -> str:
    """Write the options of a command that give some rules these values."""
    values = flatten({name: plain_rules(rules)[name] for name in names}, "rules.")
    return " ".join(f"--set {key}={shlex.quote(json.dumps(x))}" for key, x in values.items())


def command_to_train(config: str, rules: Rules) -> str:
    """Write the command that trains a shipped config under these rules."""
    options = set_options(rules, house_rules(rules, Rules()))
    return f"golf train {config} --out DIR {options}".rstrip()


def check_policy_fit(
    name: str, trained: Rules, game_rules: Rules, transfer: str | None = None
) -> None:
    """Raise as `check_fit` does, and say how to get a policy that plays under these rules."""
    try:
        check_fit(name, trained, game_rules, transfer)
    except BadValue as unfit:
        advice = f"train one for these rules: {command_to_train('demo', game_rules)}"
        if _shapes(trained, "full") == _shapes(game_rules, "full"):
            advice = f"play it anyway with the option :transfer=true, or {advice}"
        raise BadValue(f"{unfit}; {advice}") from None


def _shapes(rules: Rules, observation: str) -> str:
    return f"{observation_size(rules, observation)} features and {rules.num_actions} actions"


def check_fit(name: str, trained: Rules, game_rules: Rules, transfer: str | None = None) -> None:
    """Raise unless weights from one set of rules can play under another.

    With `transfer`, which is the kind of their observation, only the shapes must agree.
    """
    if transfer:
        ours, theirs = _shapes(trained, transfer), _shapes(game_rules, transfer)
        if ours != theirs:
            raise BadValue(f"{name} cannot be transferred: it has {ours}, but this table {theirs}")
    elif trained is not game_rules and (names := differences(trained, game_rules)):
        ours, theirs = (
            ", ".join(f"{n}={getattr(r, n)!r}" for n in names) for r in (trained, game_rules)
        )
        raise BadValue(
            f"{name} is for another kind of table: it was trained with {ours}, "
            f"but this one has {theirs}"
        )
