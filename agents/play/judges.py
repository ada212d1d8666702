"""The judge: `optimal` or a champion, who rates moves, in grades, datasets, hints and replays."""

import warnings

from golf_agents.players.champion import Champion
from golf_agents.players.loading import AgentLike, load
from golf_agents.players.optimal import OPTIMAL, Optimal
from golf_agents.players.shipped import CHAMPION, ShippedChampion, best_judge
from golf_agents.solver.limits import cap_warning, is_solvable
from golf_env import Rules
from golf_env.support import BadValue

AnyChampion = Champion | ShippedChampion
Judge = AnyChampion | Optimal
# With this many more turns than cards, the cap ends about 1% of good players' rounds.
_SPARE_TURNS = 4


def load_judge(judge: AgentLike | None) -> Judge:
    """Load an agent that can rate moves: by default the shipped champion."""
    agent = load(CHAMPION if judge is None else judge)
    if not isinstance(agent, Judge):
        raise BadValue(f"{agent.name} cannot rate moves; only a champion can, or optimal")
    return agent


def default_judge(rules: Rules) -> Judge:
    """Return the best built-in judge. Under rules that none knows, the champion will refuse."""
    return Optimal(0) if best_judge(rules) == OPTIMAL else ShippedChampion(0)


def judge_for(rules: Rules, judge: AgentLike | None = None) -> Judge | None:
    """Return the given judge, or else the best built-in one, if one knows these rules."""
    if judge is None and not best_judge(rules):
        return None
    agent = default_judge(rules) if judge is None else load_judge(judge)
    agent.check(rules)
    warn_of_cap(agent, rules)
    return agent


def playing_judge(judge: Judge | None, rules: Rules, option: str = "--judge") -> Champion | Optimal:
    """Return a judge, by default the best, as it plays for margin; or say how to train one."""
    judge = judge or default_judge(rules)
    if isinstance(judge, Optimal):
        return judge.for_margin(rules)
    if judge.sample:
        raise BadValue(f"{judge.name} samples its moves, and must play its best; leave that out")
    try:
        return judge.for_margin(rules)
    except ValueError as unfit:
        problem = f"{unfit}. " if isinstance(judge, Champion) else ""
    if is_solvable(rules) and option == "--judge":
        raise BadValue(f"{problem}Leave out --judge: optimal knows these rules")
    try:
        ShippedChampion().check(rules)
    except ValueError as no_weights:
        raise BadValue(f"{problem}{no_weights} (and then give {option} DIR)") from None
    raise BadValue(f"{problem}Leave out {option}: the shipped champion knows these rules")


def warn_of_cap(judge: Judge, rules: Rules, prefix: str = "") -> list[str]:
    """Warn if the turn cap ends enough rounds to spoil a judge's values. Return any warning."""
    if isinstance(judge, Optimal):  # It warns whenever it is asked.
        return list(filter(None, [cap_warning(rules)]))
    if rules.max_turns >= rules.cards + _SPARE_TURNS:
        return []
    warning = (
        f"{judge.name} does not see the turn cap coming, and max_turns={rules.max_turns} ends many "
        f"rounds, so its values and any regret are wrong; allow {rules.cards + _SPARE_TURNS} turns "
        "or more, or measure by a match"
    )
    warnings.warn(prefix + warning, stacklevel=3)
    return [warning]
