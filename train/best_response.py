"""Trains a best response to a frozen agent, whose margin bounds the agent's weakness from below."""

import json
import math
import shlex
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from golf_agents import Agent, Estimate, Interrupted, Match, compare, evaluate, load
from golf_agents.evaluation import Options, Progress, bounds, plain_fields, rules_for
from golf_agents.play import AnyChampion, load_judge, playing_judge
from golf_agents.players import AgentLike, TorchAgent, check_agents, class_of
from golf_agents.reports import Answer, Section
from golf_env import Rules
from golf_env.core import RuleFields, plain_rules
from golf_env.support import BadValue, StrPath, changed_keys, one_of
from golf_train.config import FIRST_VERSION, Config, load_config, shipped_config
from golf_train.overrides import Overrides, parse_overrides, rule_changes
from golf_train.runs.folder import as_begun, begun_by, check_inputs, conflict, saved_config
from golf_train.trainers import train

_CONFIGS = {"ppo": "exploit", "search": "exploit_search"}
_MOST_TRIAL_GAMES = 5000
# A trained policy only needs nudging: the rates for starting afresh would undo it.
_NUDGING = {"learning_rate": 3e-4, "entropy": 0.003}


@dataclass(frozen=True)
class Trial:
    """The margins of a search's best response and of the champion that it started from.

    They decide which of the two plays the final match, and come from other deals than that match.
    """

    games: int
    seed: int
    trained: Estimate
    unchanged: Estimate

    @property
    def improved(self) -> bool:
        """Whether the best response did better, and so is the one that is reported."""
        return self.trained.value > self.unchanged.value

    def to_dict(self) -> dict[str, Any]:
        """Return the trial as plain values."""
        return plain_fields(self, "improved")


@dataclass(frozen=True)
class Exploitation(Match):
    """The result of `exploit`: a match whose first agent is the best response.

    Attributes:
        training: The config that the best response was trained with.
        trial: For the method `"search"`, why the first agent is the trained or the unchanged one.
    """

    training: dict[str, Any]
    trial: Trial | None = None

    @property
    def gain(self) -> Estimate:
        """The best response's margin in points a round, luck-adjusted if that was measured."""
        return self.agents[0].best_margin

    def to_dict(self) -> dict[str, Any]:
        """Return the match, the gain with its lower bound, and the training as plain values."""
        ends = bounds(self.gain)
        return super().to_dict() | {
            "gain": self.gain.value,
            "gain_ci": ends,
            "lower_bound": ends[0],
        }

    def _contents(self) -> tuple[str, list[str], list[Section]]:
        title, remarks, sections = super()._contents()
        start = self.training["init"] or "scratch"
        training = (
            f"Trained from {start} for {self.training['steps']:,} steps with seed "
            f"{self.training['seed']}, the best response"
        )
        if trial := self.trial:
            remarks = [
                f"The choice was made in {trial.games:,} games each on other deals, where the "
                f"best response gained {trial.trained.value:z.2f} and the unchanged champion "
                f"{trial.unchanged.value:z.2f}. Both play for margin.",
                *remarks,
            ]
            training += "" if trial.improved else " did no better than its start, which"
        verdict = (
            f"{training} gains {self.gain.value:.2f} points a round on fresh deals. So "
            f"{self.agents[1].name} can be beaten by at least {max(self.gain.low, 0):.2f}: a lower "
            "bound, which more training may raise."
        )
        return title, [verdict, *remarks], sections

    def _answer(self) -> Answer:
        (response, target), bound = self.agents[:2], self.gain.low
        found = f"can be beaten by at least {bound:.2f}" if bound > 0 else "was not clearly beaten"
        sentence = (
            f"{target.name} {found}: the {response.name} has a margin of "
            f"{response.margin_in_words()}. More training may find more."
        )
        return super()._answer()._replace(sentence=sentence)


def exploit(
    agent: AgentLike,
    out: StrPath | None = None,
    overrides: Overrides = (),
    *,
    method: str = "ppo",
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
    """Train against a table of the frozen `agent`, and measure the result on deals it never saw.

    Args:
        agent: Anything that `load` takes.
        out: The training run's folder. By default a temporary one, which is removed.
        overrides: Changes to the shipped config `exploit` or `exploit_search`, as for `train`.
        method: `"ppo"` trains a policy. `"search"` trains a champion, which finds more; the
            better of it and the champion that it started from is reported.
        init: What to start from. For `"ppo"` a trained policy, by default none; for `"search"` a
            champion, by default the shipped one.
        seed: For the training and for the final match, which never share deals.
        show_training: Show the training's progress on standard error.

    `resume` and `overwrite` are those of `train`, and the other arguments those of `evaluate`.
    """
    options = Options.of(exploit, locals())
    method, changes = one_of("method", method, _CONFIGS), parse_overrides(overrides)
    house = rule_changes({k: changes.pop(k) for k in list(changes) if k.startswith("rules.")})
    if init is not None and "init" in changes:
        raise BadValue("init is given twice: as an option and as a setting; leave one out")
    if method == "search":
        init = changes.pop("init", init)
        for key in changes:
            if key.partition(".")[0] in ("ppo", "rllib"):
                raise BadValue(f"the method search has no use for {key}; its table is champion")
    saved = saved_config(Path(out)) if resume and out is not None else None
    if out is not None:  # A loaded agent no longer says which files its options named.
        check_inputs(Path(out), None, [agent, init], resume)
        if saved and begun_by(Path(out)) == FIRST_VERSION:
            # A run of version 0.1.0 goes on with what the bare name meant then.
            agent, init = ("ppo-v0" if given == "ppo" else given for given in (agent, init))
    target, start = load(agent), None if init is None else load(init)
    game_rules = rules_for([target, *filter(None, [start])], None, rules, rule_fields | house)

    agents = {target.name: target}
    settings: dict[str, Any] = {
        "seed": options.seed,
        "rules": plain_rules(game_rules),
        "opponents": {"recent": 0.0, "older": 0.0, "bots": {target.name: 1.0}},
        "eval.against": target.name,
        "eval.seed": (options.seed + 1) % 2**63,
    }
    if method == "search":
        start = _champion(start, game_rules)
        settings["episode_rounds"] = game_rules.num_rounds  # The target may mind the totals.
    if start is not None:
        name = start.name if start.name != target.name else f"a copy of {start.name}"
        agents[name] = start
        settings |= {"init": name} | _start_settings(start, game_rules, method)
    config = load_config(shipped_config(_CONFIGS[method]), settings | changes)
    if saved and out and (problem := conflict(saved, as_begun(Path(out), config, ()))):
        raise BadValue(f"{problem}; to go on as it was, run: {_resuming(saved, out)}")

    own = class_of(start.module) if isinstance(start, TorchAgent) else None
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
    response.name, trial = "best response", None
    if method == "search":
        response, trial = _better_of(response, start, target, game_rules, options)
    lineup = [response, *[target] * (game_rules.num_players - 1)]
    try:
        match = evaluate(lineup, rules=game_rules, **vars(options))
    except Interrupted as stop:
        if stop.result is not None:
            stop.result = Exploitation(
                **vars(stop.result), training=config.model_dump(), trial=trial
            )
        raise
    return Exploitation(**vars(match), training=config.model_dump(), trial=trial)


def _resuming(saved: Config, out: StrPath) -> str:
    """Return the command that goes on with a run."""
    method = "search" if saved.algorithm == "champion" else "ppo"
    target = next(iter(saved.opponents.bots), saved.eval.against)
    words = ["golf", "exploit", target, "--method", method, "--seed", str(saved.seed)]
    words += ["--init", saved.init.removeprefix("a copy of ")] * bool(saved.init)
    usual = load_config(shipped_config(_CONFIGS[method])).model_dump()
    usual["ppo"] |= _NUDGING if saved.init and method == "ppo" else {}
    for key, (_, value) in changed_keys(usual, saved.model_dump()).items():
        if key not in ("seed", "init") and not key.startswith("opponents.bots."):
            words += ["--set", f"{key}={json.dumps(value)}"]
    return shlex.join([*words, "--out", str(out), "--resume"])


def _champion(start: Agent | None, rules: Rules) -> Agent:
    """Return the champion that a search starts from."""
    if not isinstance(start, AnyChampion | None):
        raise BadValue(f"for the method search, init must be a champion, and {start.name} is not")
    return playing_judge(load_judge(start), rules, "--init")


def _start_settings(start: Agent, rules: Rules, method: str) -> dict[str, Any]:
    check_agents([start], rules)
    weights = start.checkpoint_for(rules)
    if weights is None or (method == "ppo" and isinstance(start, AnyChampion)):
        hint = "; a champion is the start of --method search" * isinstance(start, AnyChampion)
        raise BadValue(f"init must be a trained policy, and {start.name} is not one{hint}")
    shape = {
        "observation": weights.header.observation,
        "network": weights.header.network.model_dump(),
    }
    return shape | {f"ppo.{key}": rate for key, rate in _NUDGING.items() if method == "ppo"}


def _better_of(
    response: Agent, start: Agent | None, target: Agent, rules: Rules, options: Options
) -> tuple[Agent, Trial]:
    """Choose between two champions, on deals that neither training nor the final match has."""
    trained, unchanged = (load_judge(agent).for_margin(rules) for agent in (response, start))
    unchanged.name = f"unchanged {unchanged.name}"
    games = min(math.ceil(options.game_limit / 4), _MOST_TRIAL_GAMES)
    seed = (options.seed + 2) % 2**63
    options = replace(options, games=games, seed=seed, precision=None, record=None)
    try:
        match = compare([trained, unchanged], target, rules=rules, **vars(options))
    except Interrupted:  # The deals that choose the better one give no bound.
        raise KeyboardInterrupt from None
    trial = Trial(match.games, seed, *[agent.best_margin for agent in match.agents])
    return trained if trial.improved else unchanged, trial
