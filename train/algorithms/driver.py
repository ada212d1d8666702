"""Calls a user's algorithm, and says what went wrong with it."""

import traceback
import warnings
from pathlib import Path

import numpy as np

from golf_agents.models import Checkpoint
from golf_agents.players import POLICY_FILE, saved_arrays
from golf_env.support import BadValue, CodeFailed, UserError, describe
from golf_train.algorithms.run import Run
from golf_train.ppo.networks import torch_threads
from golf_train.runs import run as folders


def learn(folder: folders.Run) -> None:
    """Let the user's function train, until the budget is spent or it stops the run."""
    subject = f"the algorithm {folder.config.algorithm}"
    with torch_threads(folder.config.threads):
        run = Run(folder)
        try:
            folder.own_code.algorithm(run)
            run._conclude()
        except (Exception, SystemExit) as error:
            if run._saving:  # A full disk, or a callback, is no fault of the algorithm.
                raise
            raise _blame(subject, error, folder) from error
    saved, now = Checkpoint.load(folder.path / POLICY_FILE).tensors, saved_arrays(run.network)
    if not all(np.array_equal(saved[key].ravel(), x.ravel()) for key, x in now.items()):
        warnings.warn(f"{subject} changed the network after the last save, in vain", stacklevel=3)
    for key in sorted(run.options.unread):
        warnings.warn(f"{subject} never read options.{key}; is it misspelt?", stacklevel=3)


def _blame(subject: str, error: BaseException, folder: folders.Run) -> BadValue:
    """Name the function, what happened, and the innermost line of the file that it is in."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    own = [frame for frame in own if Path(frame.filename).parent != Path(__file__).parent]
    place = f", at line {own[-1].lineno} of {Path(own[-1].filename).name}" if own else ""
    saved = "; the last save is whole" * bool(folder.steps)
    if isinstance(error, UserError) and error.__cause__ is None:
        return BadValue(f"{subject}{place}: {error}{saved}")
    return CodeFailed(f"{subject}{place}, raised {describe(error)}{saved}")
