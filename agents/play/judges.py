"""Chooses the judge: `optimal` or a champion, who rates moves and measures luck."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, overload

from golf_agents.models.checkpoints import Checkpoint, house_rules, set_options
from golf_agents.play.trial import margins_against
from golf_agents.players.base import Agent
from golf_agents.players.built_in.champion import Champion, fewest_turns
from golf_agents.players.built_in.judge import Judge, cannot_rate
from golf_agents.players.built_in.optimal import Optimal
from golf_agents.players.built_in.shipped import (
    CHAMPION,
    Shipped,
    champion_knows,
    champion_margins,
    champions_error,
    first_weights,
    how_to_get_a_champion,
    is_shipped_champion,
    training_command,
)
from golf_agents.players.loading.loader import AgentLike, load
from golf_agents.run_folders import stored_settings
from golf_agents.solver.limits import FEWEST_TURNS, check_turn_cap, is_solvable, solves_quickly
from golf_agents.solver.solving import exact_margins
from golf_agents.statistics import Moments, mean_estimate
from golf_env import Rules
from golf_env.engine import ValueFunction, expected_margins
from golf_env.support import BadValue

_TRIAL_ROUNDS = 240  # a multiple of any number of seats


@dataclass(frozen=True)
class NoJudge:
    """What `choose_judge` returns if no built-in judge will do. It counts as false.

    Attributes:
        reason: Why there is none, as a clause.
        advice: What would give one.
        exact: Always false, for a caller that only asks whether regrets would be exact.
    """

    reason: str
    advice: str
    exact = False

    def __bool__(self) -> Literal[False]:
        return False


@overload
def choose_judge(
    rules: Rules,
    given: AgentLike | None = None,
    *,
    required: Literal[True],
    instead: str | None = None,
    threads: int = 1,
) -> Judge: ...


@overload
def choose_judge(
    rules: Rules, given: AgentLike | None = None, *, any_turn_cap: bool = False
) -> Judge | NoJudge: ...


def choose_judge(
    rules: Rules,
    given: AgentLike | None = None,
    *,
    required: bool = False,
    any_turn_cap: bool = False,
    instead: str | None = None,
    threads: int = 1,
) -> Judge | NoJudge:
    """Return the given judge, or else the best built-in one for these rules.

    Args:
        given: The user's choice. It is refused if its values would be wrong, or if it clearly
            loses a short match to the shipped champion.
        required: Raise in place of returning `NoJudge`, and solve the rules even if that is slow.
        any_turn_cap: Accept a built-in judge whose values a low `max_turns` spoils. It is still
            the strongest player, and luck has a mean of 0 by any values.
        instead: For a refusal of the turn cap, what the user can do without a judge.
        threads: How many solve the rules, which `optimal` needs to tell what cap it can take.
    """
    if given is None and not required:
        return _ready_judge(rules, any_turn_cap)
    if given is None:
        given = Optimal(0) if is_solvable(rules) else Shipped(CHAMPION, 0)
    agent = load(given)
    judge = _as_judge(agent, rules)
    if instead is None:
        instead = match_instead([], rules) if required else "leave out --judge"
    check_turn_cap(judge.name, rules, judge.turns_needed(rules, threads), instead)
    if not (judge.exact or is_shipped_champion(agent)):
        _refuse_if_weak(judge, rules)
    return judge


def luck_values(rules: Rules) -> tuple[str, ValueFunction]:
    """Return the value function that removes most luck under these rules, with its name."""
    if judge := choose_judge(rules, any_turn_cap=True):
        return judge.name, exact_margins if judge.exact else champion_margins
    return "expected scores", expected_margins


def match_instead(agents: Sequence[Agent], rules: Rules) -> str:
    """Return the advice to measure agents by a match under these rules, with its command."""
    names = [agent.name for agent in agents] or ["AGENT"]
    command = shlex.join(["golf", "eval", *names, "--against", "greedy"])
    options = set_options(rules, [*house_rules(rules, Rules()), "max_turns"])
    return f"play a match instead: {command} {options}"


def _ready_judge(rules: Rules, any_turn_cap: bool) -> Judge | NoJudge:
    """Return the built-in judge that needs neither training nor a long wait, if there is one."""
    judge: Judge | NoJudge
    if solves_quickly(rules):
        judge = Optimal(0)
    elif is_solvable(rules):
        judge = NoJudge("these rules are too large to be solved unasked", "give --judge optimal")
    elif champion_knows(rules):
        judge = Shipped(CHAMPION, 0).champion_under(rules)
    else:
        advice = f"run: {training_command(rules)} (and then give --judge DIR)"
        judge = NoJudge("no champion knows these rules", advice)
    if any_turn_cap:
        return judge

    # The cap comes first among the reasons, as the advice above would not help under it.
    if judge:
        needed = judge.turns_needed(rules)
    else:
        needed = FEWEST_TURNS if is_solvable(rules) else fewest_turns(rules)
    if rules.max_turns < needed:
        reason = f"no judge sees the turn cap of {rules.max_turns} coming"
        return NoJudge(reason, f"play with --set rules.max_turns={needed}")
    return judge


def _as_judge(agent: Agent, rules: Rules) -> Judge:
    """Return the judge that an agent is under these rules, or raise and say who could be one."""
    if isinstance(agent, Shipped) and agent.is_champion:
        if not champion_knows(rules):
            raise BadValue(_who_can_judge(rules))
        return agent.champion_under(rules)
    if not isinstance(agent, Judge):
        raise cannot_rate(agent)
    try:
        agent.check_can_judge(rules)
    except ValueError as unfit:
        raise BadValue(f"{unfit}. {_who_can_judge(rules)}") from None
    checkpoint = agent.checkpoint_for(rules)
    if checkpoint and (targets := _targets_of(checkpoint)):
        raise BadValue(
            f"{agent.name} is a best response to {', '.join(targets)}, so its values hold only "
            "for its own moves against that play; leave out --judge, or give a champion that "
            "trained by self-play"
        )
    return agent


def _refuse_if_weak(judge: Judge, rules: Rules) -> None:
    """Raise if a user's judge loses to the shipped champion by more than a judge's usual error.

    Under rules that the shipped one does not know, it is still a bar that any judge should clear.
    """
    shipped, player = Champion(first_weights(rules), CHAMPION).for_margin(), judge.for_margin()
    assert isinstance(player, Agent)
    loss = mean_estimate(Moments.of(-margins_against(player, shipped, rules, _TRIAL_ROUNDS)))
    if loss.low > champions_error(rules):
        has_other = champion_knows(rules) or is_solvable(rules)
        advice = "leave out --judge" if has_other else f"run: {training_command(rules)}"
        raise BadValue(
            f"{judge.name} is too weak to judge: in {_TRIAL_ROUNDS} rounds it lost "
            f"{loss.value:.2f} ± {loss.half_width:.2f} points a round to {CHAMPION}; "
            f"train it for longer, or {advice}"
        )


def _who_can_judge(rules: Rules) -> str:
    if is_solvable(rules):
        return "Leave out --judge: optimal knows these rules"
    return how_to_get_a_champion(rules, "--judge")


def _targets_of(checkpoint: Checkpoint) -> list[str]:
    """Return the agents that a champion is a best response to, by its header or else its run."""
    if checkpoint.header.responds_to is not None:
        return checkpoint.header.responds_to
    run = stored_settings(checkpoint.path) if checkpoint.path else None
    if not run or run.get("algorithm") != "champion" or not run.get("init"):
        return []
    opponents = run.get("opponents", {})
    plays_itself = opponents.get("recent") != 0 or opponents.get("older") != 0
    return [] if plays_itself else list(opponents.get("bots", ()))
