"""The choosers that `choose_judge` replaces, until their callers have moved."""

from golf_agents.play.judges import NoJudge, choose_judge
from golf_agents.players.built_in.champion import Champion
from golf_agents.players.built_in.judge import Judge
from golf_agents.players.built_in.shipped import starting_champion as margin_champion  # noqa: F401
from golf_agents.players.loading.loader import AgentLike
from golf_env import Rules


class _AnyChampion(type):
    def __instancecheck__(cls, agent: object) -> bool:
        return isinstance(agent, Champion) or getattr(agent, "is_champion", False)


class AnyChampion(metaclass=_AnyChampion):
    """A champion, shipped or not."""


def judge_for(rules: Rules, judge: AgentLike | None = None) -> Judge | None:
    """Return the judge of hints and replays, or none."""
    return choose_judge(rules, judge) or None


def why_no_judge(rules: Rules) -> tuple[str, str]:
    """Return why there is no judge under these rules, and what would give one."""
    none = choose_judge(rules)
    assert isinstance(none, NoJudge)
    return none.reason, none.advice
