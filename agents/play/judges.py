"""The judge: `optimal` or a champion, who rates moves, in grades, datasets, hints and replays."""

import shlex
from collections.abc import Sequence

from golf_agents.models.checkpoints import Checkpoint, house_rules, set_options
from golf_agents.players.base import Agent
from golf_agents.players.built_in.champion import Champion, fewest_turns
from golf_agents.players.built_in.optimal import Optimal
from golf_agents.players.built_in.shipped import ShippedChampion, best_judge, training_command
from golf_agents.players.loading.loader import AgentLike, load
from golf_agents.run_folders import stored_settings
from golf_agents.solver.limits import (
    FEWEST_TURNS,
    check_solvable,
    check_turn_cap,
    is_solvable,
    solves_quickly,
)
from golf_agents.solver.solving import turns_needed
from golf_env import Rules
from golf_env.support import BadValue

AnyChampion = Champion | ShippedChampion
Judge = AnyChampion | Optimal


def load_judge(judge: AgentLike | None) -> Judge:
    """Load an agent that can rate moves: by default the shipped champion."""
    agent = ShippedChampion(0) if judge is None else load(judge)
    if not isinstance(agent, Judge):
        raise BadValue(f"{agent.name} cannot rate moves; only a champion can, or optimal")
    if isinstance(agent, Champion) and (targets := _targets_of(agent.checkpoint)):
        raise BadValue(
            f"{agent.name} is a best response to {', '.join(targets)}, so its values hold only "
            "for its own moves against that play; leave out --judge, or give a champion that "
            "trained by self-play"
        )
    return agent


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


def judge_for(rules: Rules, judge: AgentLike | None = None) -> Judge | None:
    """Return the judge of hints and replays: the given one, or else `best_judge`, or none."""
    if judge is None and not best_judge(rules):
        return None
    return required_judge(rules, judge, "leave out --judge")


def why_no_judge(rules: Rules) -> tuple[str, str]:
    """Return why `judge_for` finds no judge under these rules, and what would give one."""
    needed = FEWEST_TURNS if is_solvable(rules) else fewest_turns(rules)
    if solves_quickly(rules):
        needed = turns_needed(rules)
    if rules.max_turns < needed:
        reason = f"no judge sees the turn cap of {rules.max_turns} coming"
        return reason, f"play with --set rules.max_turns={needed}"
    if is_solvable(rules):
        return "these rules are too large to be solved unasked", "give --judge optimal"
    advice = f"run: {training_command(rules)} (and then give --judge DIR)"
    return "no champion knows these rules", advice


def required_judge(
    rules: Rules, judge: AgentLike | None = None, instead: str | None = None, threads: int = 1
) -> Judge:
    """Return the given judge, or else the best built-in one. Raise if its values would be wrong.

    Args:
        instead: What the user can do without a judge. By default, play a match.
        threads: How many solve the rules, if the judge is `optimal`.
    """
    agent = Optimal(0) if judge is None and is_solvable(rules) else load_judge(judge)
    if isinstance(agent, Optimal):
        check_solvable(rules)
        needed = turns_needed(rules, threads)
    else:
        _check_champion(agent, rules, "--judge")
        needed = fewest_turns(rules)
    check_turn_cap(agent.name, rules, needed, instead or match_instead([], rules))
    return agent


def match_instead(agents: Sequence[Agent], rules: Rules) -> str:
    """Return the advice to measure agents by a match under these rules, with its command."""
    names = [agent.name for agent in agents] or ["AGENT"]
    command = shlex.join(["golf", "eval", *names, "--against", "greedy"])
    options = set_options(rules, [*house_rules(rules, Rules()), "max_turns"])
    return f"play a match instead: {command} {options}"


def margin_champion(champion: Agent | None, rules: Rules) -> Champion:
    """Return a champion, by default the shipped one, as it plays for margin in `golf exploit`.

    It only plays, so it may be a best response, and the turn cap may be anything.
    """
    champion = champion or ShippedChampion(0)
    if not isinstance(champion, AnyChampion):
        raise BadValue(f"init must be a champion, and {champion.name} is not")
    _check_champion(champion, rules, "--init")
    refuse_sampling(champion)
    return champion.for_margin(rules)


def refuse_sampling(judge: Judge) -> None:
    """Raise if a judge, who is to play its best, was loaded to sample its moves."""
    if judge.sample:
        raise BadValue(f"{judge.name} samples its moves, and must play its best; leave that out")


def _check_champion(champion: AnyChampion, rules: Rules, option: str) -> None:
    """Raise unless a champion knows these rules, and say who does, or how to train one."""
    try:
        champion.check(rules)
        return
    except ValueError as unfit:
        problem = f"{unfit}. " if isinstance(champion, Champion) else ""
    if is_solvable(rules) and option == "--judge":
        raise BadValue(f"{problem}Leave out --judge: optimal knows these rules")
    try:
        ShippedChampion().check(rules)
    except ValueError as no_weights:
        raise BadValue(f"{problem}{no_weights} (and then give {option} DIR)") from None
    raise BadValue(f"{problem}Leave out {option}: the shipped champion knows these rules")
