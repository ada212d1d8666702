"""Calls a run's algorithm, and says what went wrong with it."""

import traceback
from pathlib import Path

from golf_env import IllegalAction
from golf_env.support import BadValue, CodeFailed, UserError, describe
from golf_train.config import Config
from golf_train.networks import Diverged, torch_threads
from golf_train.runs.interrupts import LostInterrupts
from golf_train.runs.own_algorithm import Algorithm, keywords_for
from golf_train.runs.run import Run
from golf_train.runs.saves import Saves
from golf_train.runs.setup import Setup


def call_algorithm(
    learn: Algorithm, setup: Setup, saves: Saves, interrupts: LostInterrupts
) -> None:
    """Let an algorithm train, until the budget is spent or the run is stopped."""
    config = setup.config
    with torch_threads(config.threads):
        run = Run(setup, saves, interrupts)
        try:
            learn(run, **keywords_for(learn, run.options))
            run.conclude()
        except (Exception, SystemExit) as error:
            if run.is_saving:  # A full disk, or a callback, is no fault of the algorithm.
                raise
            if config.is_own:
                raise _blame(config, error, saves.state.steps) from error
            if _has_diverged(run, error):
                raise _divergence(config, saves.state.steps) from error
            raise


def _has_diverged(run: Run, error: BaseException) -> bool:
    try:
        run.check_finite()
    except Diverged:
        return True
    # The learner's actions are masked, so only logits that have blown up make one illegal.
    return isinstance(error, IllegalAction | FloatingPointError)


def _divergence(config: Config, steps: int) -> BadValue:
    if config.algorithm == "champion":
        advice = "champion.learning_rate"
    else:
        advice = "ppo.learning_rate, ppo.entropy or ppo.value_weight"
    if config.network.is_own:
        advice += f", or look for NaN in the network {config.network.kind}"
    return BadValue(f"training diverged after step {steps:,}; lower {advice}")


def _blame(config: Config, error: BaseException, saved_steps: int) -> BadValue:
    """Name the user's function, what happened, and the innermost line of its file."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    subject = f"the algorithm {config.algorithm}"
    if own and Path(own[-1].filename).parent != Path(__file__).parent:
        subject += f", at line {own[-1].lineno} of {Path(own[-1].filename).name}"
    saved = "; the last save is whole" if saved_steps else ""
    if isinstance(error, Diverged):
        return BadValue(f"{subject}: it made the weights NaN, infinite or too large{saved}")
    if isinstance(error, UserError) and error.__cause__ is None:
        return BadValue(f"{subject}: {error}{saved}")
    return CodeFailed(f"{subject}, raised {describe(error)}{saved}")
