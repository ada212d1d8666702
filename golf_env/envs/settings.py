"""The settings that every environment takes beside the rules."""

from dataclasses import dataclass
from typing import TypedDict

from golf_env.core.observation import OBSERVATIONS
from golf_env.kernel.state import MARGIN_REWARD, SCORE_REWARD, WIN_REWARD
from golf_env.support import BadValue, flag, one_of

REWARDS = {"margin": MARGIN_REWARD, "score": SCORE_REWARD, "win": WIN_REWARD}


@dataclass(frozen=True)
class Settings:
    """How an environment pays, what it shows, and what it does with an illegal action."""

    reward: str = "margin"
    observation: str = "full"
    on_illegal: str = "raise"
    remove_luck: bool = False

    def __post_init__(self) -> None:
        one_of("reward", self.reward, REWARDS)
        one_of("observation", self.observation, OBSERVATIONS)
        one_of("on_illegal", self.on_illegal, ("raise", "substitute"))
        if flag("remove_luck", self.remove_luck) and self.reward != "margin":
            raise BadValue(
                f'remove_luck needs reward="margin", not "{self.reward}": '
                "luck is measured in points of margin"
            )


class EnvSettings(TypedDict, total=False):
    """The keywords of `golf_v0.env` that are no rules."""

    render_mode: str | None
    reveal: bool
    reward: str
    observation: str
    on_illegal: str
    remove_luck: bool
