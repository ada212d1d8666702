"""`golf export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from golf_cli import options as shared
from golf_cli.files import check_files
from golf_cli.output import announce_compiling


def export(
    agent: Annotated[str, Argument(help="ppo, a checkpoint, a run's folder, or torch:RUN.")],
    file: Annotated[Path, Argument(help="Its ending decides the format: .onnx, .pt2 or .zip.")],
    changes: shared.RuleChanges = None,
) -> None:
    """Write a trained policy for ONNX Runtime, torch or Stable-Baselines3."""
    import golf_train

    check_files(agents=[agent], writes=[file])
    announce_compiling()
    print(golf_train.export(agent, file, **shared.rule_fields(changes)))
