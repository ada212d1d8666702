"""`write_dataset`: takes games to the disk as they are played."""

import json
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import Any

import numpy as np

from golf_agents.datasets.collecting import described, fill, make_plan
from golf_agents.datasets.minari_form import minari_folder, write_minari
from golf_agents.datasets.sizes import SPOOL_BYTES, Size, existing_folder, require_disk
from golf_agents.datasets.spool import Spool
from golf_agents.datasets.text_form import is_text, write_lines
from golf_agents.evaluation.options import Progress, check_keywords
from golf_agents.players.loading.loader import AgentLike
from golf_env.rendering import check_promptable
from golf_env.support import (
    Array,
    BadValue,
    StrPath,
    check_writable,
    is_stream,
    open_atomically,
    write_all,
)


def write_dataset(
    agents: Sequence[AgentLike],
    games: int,
    out: StrPath | None = None,
    *,
    minari: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Write what `collect` and `Dataset.save` would, in memory that does not grow with the data.

    Args:
        out: An `.npz` or a `.jsonl` file. An older one is replaced only by a whole dataset.
        minari: The ID of a new Minari dataset, as well or instead.
        options: Those of `collect` that decide the data, and fields of `Rules`.

    Returns:
        The dataset's metadata.
    """
    check_keywords(make_plan, options, "out", "minari", "progress")
    file = None if out is None else Path(out)
    folder = None if minari is None else minari_folder(minari)
    if file is None and folder is None:
        raise BadValue("say where the data is to go: give out, or minari")
    if file:
        if file.suffix.lower() not in (".npz", ".jsonl"):
            raise BadValue(f"out must end in .npz or .jsonl, which {file} does not")
        if is_text(file):
            check_promptable(options.get("observation"))
        check_writable(file)
    # The games wait beside their dataset, as the folder for temporary files may be in memory.
    beside = folder if file is None or is_stream(file) else file.resolve()
    scratch = existing_folder(beside) if beside else Path(gettempdir())

    def require_room(size: Size, rows_left: int) -> None:
        sizes = {file: size.lines if file and is_text(file) else size.arrays, folder: size.minari}
        sizes[scratch / ".spool"] = rows_left * SPOOL_BYTES
        require_disk(size.what, {path: needed for path, needed in sizes.items() if path})

    plan = make_plan(agents, **options)
    try:
        with ExitStack() as files:
            spool = Spool(plan, lambda: files.enter_context(TemporaryFile(dir=scratch)))
            fill(spool, games, progress, require_room)
            empty = described(spool, dict.fromkeys(spool.names, np.empty(0)))
            about, scores = empty.metadata() | {"transitions": spool.rows}, empty.round_scores
            if spool.unanswered:
                about["unanswered"] = spool.unanswered
            pieces = spool.by_games(*(x for x in spool.names if not x.startswith("next_")))
            write_all(
                {
                    file: lambda path: _write_file(path, spool, about, scores),
                    folder: lambda _: write_minari(str(minari), about, scores, pieces),
                }
            )
    except OSError as error:
        if error.errno and not error.filename:  # The spool's files have no names.
            error.filename = str(scratch)
        raise
    return about


def _write_file(path: Path, spool: Spool, about: dict[str, Any], scores: Array) -> None:
    if is_text(path):
        names = ["table", "time", "intended_action", "public", "hand"]
        if "action_values" in spool.names:
            names.append("action_values")
        return write_lines(path, spool.plan.rules, scores, spool.by_games(*names))
    small = {"round_scores": scores, "metadata": np.array(json.dumps(about))}
    with open_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name in (*spool.names, *small):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                if name in small:
                    np.save(member, small[name])
                else:
                    spool.write_array(member, name)
