"""`golf train` and `golf exploit`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from golf_cli import options as shared
from golf_cli.files import check_files
from golf_cli.output import INTERRUPTED, announce_compiling, report


def train(
    config: Annotated[str, Argument(help="A TOML file, or a shipped config such as demo.")],
    out: Annotated[Path, Option(metavar="DIR", help="The run's folder.")],
    changes: shared.ConfigChanges = None,
    resume: shared.Resume = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Train an agent by self-play, and leave it in DIR/policy.safetensors."""
    import golf_train

    shared.settings(changes)
    announce_compiling()
    try:
        policy = golf_train.train(config, out, changes or [], resume=resume, overwrite=overwrite)
    except KeyboardInterrupt:
        print("golf: interrupted; add --resume to go on from the last save", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    print(policy)


def exploit(
    agent: Annotated[str, Argument(help="The agent to find weaknesses in.")],
    init: Annotated[
        str | None, Option(metavar="AGENT", help="A trained policy to start from, such as ppo.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the training run here.")] = None,
    changes: shared.ConfigChanges = None,
    resume: shared.Resume = False,
    overwrite: shared.Overwrite = False,
    games: Annotated[int, Option(help="Games in the final match, on fresh deals.")] = 4000,
    seed: Annotated[int, Option(help="For the training and for the final match.")] = 0,
    workers: shared.Workers = 1,
    as_json: shared.Json = False,
    csv: shared.Csv = None,
    html: shared.Html = None,
) -> None:
    """Train a best response to a frozen agent, and report how much it wins by."""
    import golf_train

    named = _texts(shared.settings(changes))  # A setting such as eval.against names an agent too.
    check_files(agents=[agent, init, *named], writes=[csv, html], folders=[out])

    def work(progress: Any) -> Any:
        return golf_train.exploit(
            agent,
            out,
            changes or [],
            init=init,
            games=games,
            seed=seed,
            resume=resume,
            overwrite=overwrite,
            workers=workers,
            progress=progress,
        )

    report(work, as_json, csv, html)


def _texts(settings: dict[str, Any]) -> Iterator[str]:
    for key, value in settings.items():
        yield key.removeprefix("opponents.bots.")
        if isinstance(value, dict):
            yield from _texts(value)
        elif isinstance(value, str):
            yield value
