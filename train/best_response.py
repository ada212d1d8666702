"""Trains a best response to a frozen agent, whose margin bounds the agent's weakness from below."""

import math
import tempfile
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Unpack

from golf_agents import Estimate, Interrupted, Match, evaluate, load
from golf_agents.evaluation import Options, Progress, figures, rules_for
from golf_agents.players import AgentLike, TorchAgent
from golf_agents.reports import Section
from golf_env import Rules
from golf_env.core import RuleFields
from golf_env.support import StrPath
from golf_train.config import Overrides, load_config, parse_overrides, shipped_config
from golf_train.runs.folder import check_inputs, saved_config
from golf_train.trainers import train


@dataclass(frozen=True)
class Exploitation(Match):
    """The result of `exploit`: a match whose first agent is the best response.

    Attributes:
        training: The config that the best response was trained with.
    """

    training: dict[str, Any]

    @property
    def gain(self) -> Estimate:
        """The best response's margin in points a round, luck-adjusted if that was measured."""
        return self.agents[0].adjusted_margin or self.agents[0].margin

    def _fields(self) -> dict[str, Any]:
        bound = self.gain.low if math.isfinite(self.gain.low) else None
        extra = {**figures(gain=self.gain), "lower_bound": bound, "training": self.training}
        return super()._fields() | extra

    def _contents(self) -> tuple[str, list[str], list[Section]]:
        title, remarks, sections = super()._contents()
        start = self.training["init"] or "scratch"
        verdict = (
            f"Trained from {start} for {self.training['steps']:,} steps with seed "
            f"{self.training['seed']}, the best response gains {self.gain.value:.2f} points a "
            f"round on fresh deals. So {self.agents[1].name} can be beaten by at least "
            f"{max(self.gain.low, 0):.2f}: a lower bound, which more training may raise."
        )
        return title, [verdict, *remarks], sections


def exploit(
    agent: AgentLike,
    out: StrPath | None = None,
    overrides: Overrides = (),
    *,
    init: AgentLike | None = None,
    games: int | None = None,
    seed: int = 0,
    rules: Rules | None = None,
    resume: bool = False,
    overwrite: bool = False,
    show_training: bool = True,
    precision: float | None = None,
    precision_of: str = "margin",
    luck: bool = True,
    workers: int = 1,
    threads: int = 1,
    record: StrPath | None = None,
    progress: Progress | None = None,
    **rule_fields: Unpack[RuleFields],
) -> Exploitation:
    """Train PPO against a table of `agent`, and measure the last policy on deals it never saw.

    Args:
        agent: Anything that `load` takes.
        out: The training run's folder. By default a temporary one, which is removed.
        overrides: Changes to the shipped config `exploit`, as for `train`.
        init: A trained policy to start from, instead of from scratch.
        seed: For the training and for the final match, which never share deals.
        show_training: Show the training's progress on standard error.

    `resume` and `overwrite` are those of `train`, and the other arguments those of `evaluate`.
    """
    options = Options(
        games, seed, precision, precision_of, luck, workers, threads, record, progress
    )
    changes = parse_overrides(overrides)
    house = {key[6:]: changes.pop(key) for key in list(changes) if key.startswith("rules.")}
    if init is not None and "init" in changes:
        raise ValueError("init is given twice: as an option and as a setting; leave one out")
    if out is not None:  # A loaded agent no longer says which files its options named.
        check_inputs(Path(out), None, [agent, init], resume)
        if resume and (saved := saved_config(Path(out))) and saved.ppo.restart_tables:
            # A run of version 0.1.0 goes on with what the bare name meant then.
            agent, init = ("ppo-v0" if given == "ppo" else given for given in (agent, init))
    target, start = load(agent), None if init is None else load(init)
    game_rules = rules_for([target, *filter(None, [start])], None, rules, rule_fields | house)

    agents = {target.name: target}
    settings: dict[str, Any] = {
        "seed": options.seed,
        "rules": asdict(game_rules),
        "opponents": {"recent": 0.0, "older": 0.0, "bots": {target.name: 1.0}},
        "eval.against": target.name,
        "eval.seed": (options.seed + 1) % 2**63,
    }
    if start is not None:
        start.check(game_rules)
        weights = start.checkpoint_for(game_rules)
        if weights is None or weights.header.network.kind == "afterstates":
            raise ValueError(f"init must be a trained policy, and {start.name} is not one")
        name = start.name if start.name != target.name else f"a copy of {start.name}"
        agents[name], header = start, weights.header
        settings |= {"init": name, "observation": header.observation}
        settings |= {"network": header.network.model_dump()}
        # A trained policy only needs nudging: the rates for starting afresh would undo it.
        settings |= {"ppo.learning_rate": 3e-4, "ppo.entropy": 0.003}
    config = load_config(shipped_config("exploit"), settings | changes)

    own = type(start.module) if isinstance(start, TorchAgent) else None
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out
        try:
            path = train(
                config,
                folder,
                resume=resume,
                overwrite=overwrite,
                progress=show_training,
                agents=agents,
                network=own,
            )
        except Interrupted:  # Its result is a point of the learning curve, and no bound.
            raise KeyboardInterrupt from None
        config = saved_config(Path(folder)) or config  # with what resuming and `init` settled
        response = load(f"torch:{path}", network=own)
    response.name = "best response"
    lineup = [response, *[target] * (game_rules.num_players - 1)]
    try:
        match = evaluate(lineup, rules=game_rules, **vars(options))
    except Interrupted as stop:
        if stop.result is not None:
            stop.result = Exploitation(**vars(stop.result), training=config.model_dump())
        raise
    return Exploitation(**vars(match), training=config.model_dump())
