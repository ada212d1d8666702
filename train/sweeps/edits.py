"""Keeps a sweep from pooling runs from before and after an edit of the user's code."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from golf_agents.run_folders import (
    STATE_FILE,
    Sources,
    fingerprints,
    read_sources,
    read_state,
    source_copies,
    source_difference,
    versions_seen,
)
from golf_env.support import BadValue, printable
from golf_train.config import Config
from golf_train.runs.own_code import OwnCode
from golf_train.sweeps.plan import PlannedRun

_WAYS_ON = (
    "use another folder, or if its results stay the same, add --accept-edits (accept_edits=True)"
)


class _Copy(NamedTuple):
    """Source files, a config's names for the code in them, and where a run keeps them."""

    sources: Sources
    names: tuple[str, ...]
    path: Path | None = None


def own_code_of(config: Config, keywords: Mapping[str, Any]) -> OwnCode:
    """Load the user's code in a config. `keywords` are `network`, `shaping` and `algorithm`."""
    return OwnCode.of(config, keywords["network"], keywords["shaping"], (), keywords["algorithm"])


def check_before_training(
    runs: Sequence[PlannedRun], keywords: Mapping[str, Any], accepted: bool
) -> None:
    """Raise if the user's code is not that with which the sweep's runs have trained so far.

    Args:
        accepted: Whether an edit of the source is meant. A network or a potential that gives other
            outputs than it did is refused all the same.
    """
    configs = {run.group: run.config for run in runs if _names(run.config)}
    code = {group: own_code_of(config, keywords) for group, config in configs.items()}
    # What is trained again from its start keeps nothing of the code that it had.
    kept = [
        run
        for run in runs
        if run.group in code and (run.done or (code[run.group].resumable and run.has_save))
    ]
    for run in kept:
        if (state := run.path / STATE_FILE).exists():
            code[run.group].check_unchanged(read_state(run.path), state)
    today = [_Copy(code[group].sources, _names(config)) for group, config in configs.items()]
    _check(kept, today, accepted)
    for name in sorted({name for run in kept for name in code[run.group].without_file}):
        warnings.warn(
            printable(
                f"{name} has no source file, so an edit of what it uses would go unnoticed; "
                "move it into a file, and import it"
            ),
            stacklevel=3,
        )


def check_after_training(runs: Sequence[PlannedRun], accepted: bool) -> list[str]:
    """Raise if finished runs have trained with different code, or say so if that is accepted."""
    return _check([run for run in runs if _names(run.config)], [], accepted)


def _check(runs: Sequence[PlannedRun], today: Sequence[_Copy], accepted: bool) -> list[str]:
    notes = []
    if edit := next(_edits([*_stored_copies(runs), *today]), None):
        copy, difference = edit
        if not accepted:
            raise BadValue(
                f"your code has been edited since a run of this sweep trained with the copy in "
                f"{copy.path}: {difference}; {_WAYS_ON}"
            )
        notes.append(f"Your code was edited while the sweep was under way: {difference}.")
    if unknown := [run for run in runs if fingerprints(versions_seen(run.path))]:
        doubt = (
            f"{unknown[0].name} began before runs kept a copy of their source, so nothing shows "
            f"whether the algorithm {unknown[0].config.algorithm} has been edited since"
        )
        if not accepted:
            raise BadValue(f"{doubt}; {_WAYS_ON}")
        notes.append(f"{doubt}.")
    return notes


def _stored_copies(runs: Iterable[PlannedRun]) -> Iterator[_Copy]:
    for run in runs:
        for path in source_copies(run.path).values():
            yield _Copy(read_sources(path), _names(run.config), path)


def _edits(copies: Iterable[_Copy]) -> Iterator[tuple[_Copy, str]]:
    """Yield an earlier copy with how a later one differs from it.

    Copies for the same names must agree in all their files, and others in those that they share.
    """
    firsts: dict[tuple[str, ...], _Copy] = {}
    for copy in copies:
        firsts.setdefault(copy.names, copy)
        for first in firsts.values():
            old, new = first.sources, copy.sources
            if first.names != copy.names:
                shared = old.keys() & new.keys()
                old, new = ({name: files[name] for name in shared} for files in (old, new))
            if first.path and (difference := source_difference(old, new)):
                yield first, difference


def _names(config: Config) -> tuple[str, ...]:
    """Return the user's algorithm, network and potential in a config."""
    return tuple(x for x in (config.algorithm, config.network.kind, config.shaping) if ":" in x)
