"""Finds the champion that is to rate moves, or says how to make one."""

from golf_agents.play.review import Analyst, load_analyst
from golf_agents.players.champion import Champion
from golf_agents.players.loading import AgentLike
from golf_agents.players.shipped import ShippedChampion
from golf_env import Rules


def load_judge(judge: AgentLike | None) -> Analyst:
    """Load a champion: by default the shipped one."""
    agent = load_analyst("champion" if judge is None else judge)
    if agent.sample:
        raise ValueError(f"{agent.name} samples its moves, and must play its best; leave that out")
    return agent


def ready_judge(judge: Analyst, rules: Rules, option: str = "--judge") -> Champion:
    """Return a champion as it plays for margin, or raise with the command that trains a fit one."""
    try:
        return judge.for_margin(rules)
    except ValueError as unfit:
        problem = f"{unfit}. " if isinstance(judge, Champion) else ""
    try:
        ShippedChampion().check(rules)
    except ValueError as no_weights:
        raise ValueError(f"{problem}{no_weights} (and then give {option} DIR)") from None
    raise ValueError(f"{problem}Leave out {option}: the shipped champion knows these rules")
