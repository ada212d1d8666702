"""`golf train`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from golf_cli import options as shared
from golf_cli.output import INTERRUPTED, announce_compiling


def train(
    config: shared.Config,
    out: Annotated[Path, Option(metavar="DIR", help="The run's folder.")],
    changes: shared.ConfigChanges = None,
    resume: shared.Resume = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Train an agent by self-play, and leave it in DIR/policy.safetensors."""
    import golf_train
    from golf_train.runs import blaming_callbacks

    announce_compiling()
    try:
        with blaming_callbacks():
            policy = golf_train.train(
                config, out, changes or [], resume=resume, overwrite=overwrite
            )
    except KeyboardInterrupt:
        print("golf: interrupted; add --resume to go on from the last save", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    print(policy)
