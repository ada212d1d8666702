"""The one place where a command names the files that it reads and writes.

A command calls `check_files` before it does any work.
"""

import itertools
from collections.abc import Iterable
from pathlib import Path

from golf_cli import BadOption


def check_files(
    *,
    agents: Iterable[str | Path | None] = (),
    reads: Iterable[Path | None] = (),
    writes: Iterable[Path | None] = (),
    creates: Iterable[Path | None] = (),
    updates: Iterable[Path | None] = (),
    folders: Iterable[Path | None] = (),
) -> None:
    """Refuse outputs that cannot be written, or whose writing would lose something.

    An option that was not given may be passed as `None`.

    Args:
        agents: Agents as the user typed them. All files behind them are inputs.
        reads: Other inputs, such as a record or a config.
        writes: Outputs that may replace an older file, unless it is an input or a saved game.
        creates: Outputs that may replace nothing.
        updates: Files that are read in order to be written anew, such as a resumed game.
        folders: Folders that the command fills. A run guards its own files against its inputs.
    """
    from golf_agents.players import agent_files
    from golf_agents.run_folders import owns
    from golf_env.support import check_writable, first_shared, same_file

    creates, updates = list(creates), list(updates)
    inputs = [*filter(None, reads), *(path for agent in agents for path in agent_files(agent))]
    outputs = list(filter(None, [*writes, *creates, *updates]))
    places = list(filter(None, folders))
    for first, second in itertools.combinations([*outputs, *places], 2):
        if same_file(first, second):
            raise BadOption(f"two options name the same file, {second}; give each its own")
    for path in outputs:
        if source := first_shared(inputs, [path]):
            raise BadOption(
                f"writing {path} would replace this command's input {source}; choose another name"
            )
        if any(owns(folder, path) for folder in places):
            raise BadOption(f"{path} is the name of a run's own file; choose another name")
        check_writable(path)
        if path not in updates and path.is_file() and path.stat().st_size:
            if _is_game(path):
                raise BadOption(f"{path} holds a saved game; choose another name, or delete it")
            if path in creates:
                raise BadOption(f"{path} exists; choose another name, or delete it")


def _is_game(path: Path) -> bool:
    from golf_env import Record

    try:
        Record.load(path)
    except (OSError, ValueError):
        return False
    return True
