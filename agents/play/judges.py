"""The judge: `optimal` or a champion, who rates moves, in grades, datasets, hints and replays."""

import shlex
import warnings
from collections.abc import Sequence

from golf_agents.models.checkpoints import differences, set_options
from golf_agents.players.base import Agent
from golf_agents.players.champion import Champion, fewest_turns
from golf_agents.players.loading import AgentLike, load
from golf_agents.players.optimal import Optimal
from golf_agents.players.shipped import CHAMPION, ShippedChampion, best_judge
from golf_agents.solver.limits import FEWEST_TURNS, is_solvable
from golf_env import Rules
from golf_env.support import BadValue

AnyChampion = Champion | ShippedChampion
Judge = AnyChampion | Optimal


def load_judge(judge: AgentLike | None) -> Judge:
    """Load an agent that can rate moves: by default the shipped champion."""
    agent = load(CHAMPION if judge is None else judge)
    if not isinstance(agent, Judge):
        raise BadValue(f"{agent.name} cannot rate moves; only a champion can, or optimal")
    return agent


def default_judge(rules: Rules) -> Judge:
    """Return the best built-in judge, whatever it costs. It may refuse the rules."""
    return Optimal(0) if is_solvable(rules) else ShippedChampion(0)


def judge_for(rules: Rules, judge: AgentLike | None = None) -> Judge | None:
    """Return the judge of hints and replays: the given one, or else `best_judge`, or none."""
    if judge is None:
        return default_judge(rules) if best_judge(rules) else None
    return required_judge(rules, judge, "leave out --judge")


def required_judge(
    rules: Rules, judge: AgentLike | None = None, instead: str | None = None
) -> Judge:
    """Return the given judge, or else the best built-in one. Raise if its values would be wrong.

    `instead` is what the user can do without a judge: by default, a match.
    """
    agent = default_judge(rules) if judge is None else load_judge(judge)
    _check_rules(agent, rules, "--judge")
    needed = FEWEST_TURNS if isinstance(agent, Optimal) else fewest_turns(rules)
    if rules.max_turns < needed:
        raise BadValue(
            f"{agent.name} does not see the turn cap coming, so it cannot rate moves with "
            f"max_turns={rules.max_turns}; allow more turns with --set rules.max_turns={needed}, "
            f"or {instead or match_instead([], rules)}"
        )
    return agent


def match_instead(agents: Sequence[Agent], rules: Rules) -> str:
    """Return the advice to measure agents by a match under these rules, with its command."""
    names = [agent.name for agent in agents] or ["AGENT"]
    words = shlex.join(["golf", "eval", *names, "--against", "greedy"])
    options = set_options(rules, [*differences(Rules(), rules), "max_turns"])
    return f"play a match instead: {words} {options}"


def margin_champion(champion: Agent | None, rules: Rules) -> Champion:
    """Return a champion, by default the shipped one, as it plays for margin in `golf exploit`.

    It only plays, so it may be a best response, and the turn cap may be anything.
    """
    champion = champion or ShippedChampion(0)
    if not isinstance(champion, AnyChampion):
        raise BadValue(f"init must be a champion, and {champion.name} is not")
    _refuse_sampling(champion)
    _check_rules(champion, rules, "--init")
    return champion.for_margin(rules)


def playing_judge(judge: Judge | None, rules: Rules, option: str = "--judge") -> Champion | Optimal:
    """Return a judge, by default the best, as it plays for margin; or say how to train one."""
    judge = judge or default_judge(rules)
    _refuse_sampling(judge)
    _check_rules(judge, rules, option)
    return judge.for_margin(rules)


def _refuse_sampling(agent: Judge) -> None:
    if agent.sample:
        raise BadValue(f"{agent.name} samples its moves, and must play its best; leave that out")


def _check_rules(agent: Judge, rules: Rules, option: str) -> None:
    """Raise unless the agent knows these rules, and say which does, or how to train one."""
    try:
        agent.check(rules)
        return
    except ValueError as unfit:
        if isinstance(agent, Optimal):
            raise
        problem = f"{unfit}. " if isinstance(agent, Champion) else ""
    if is_solvable(rules) and option == "--judge":
        raise BadValue(f"{problem}Leave out --judge: optimal knows these rules")
    try:
        ShippedChampion().check(rules)
    except ValueError as no_weights:
        raise BadValue(f"{problem}{no_weights} (and then give {option} DIR)") from None
    raise BadValue(f"{problem}Leave out {option}: the shipped champion knows these rules")


def warn_of_cap(judge: Judge, rules: Rules, prefix: str = "") -> list[str]:
    """Warn if the turn cap ends enough rounds to spoil a judge's values. Return any warning."""
    if isinstance(judge, Optimal) or rules.max_turns >= fewest_turns(rules):
        return []
    warnings.warn(warning := f"{prefix}{judge.name} does not see the turn cap coming", stacklevel=3)
    return [warning]
