"""The result of `exploit`: by how much an agent can at least be beaten."""

from dataclasses import dataclass, field
from typing import Any

from golf_agents import Estimate, Match
from golf_agents.evaluation import bounds, plain_fields
from golf_agents.reports import Answer, Section

_BEST_RESPONSE = "A best response is an agent that is trained only to beat this one opponent."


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
        folder: The training run's, if it was kept.
        load_as: What `load` takes for the first agent, if that can still be loaded by a name.
    """

    training: dict[str, Any]
    trial: Trial | None = None
    folder: str | None = field(default=None, compare=False)
    load_as: str | None = field(default=None, compare=False)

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
            "load_as": self.load_as,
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
            if not trial.improved:
                training += " did no better than its start, which"
        verdict = (
            f"{training} gains {self.gain.value:.2f} points a round on fresh deals. So "
            f"{self.agents[1].name} can be beaten by at least {max(self.gain.low, 0):.2f}: a lower "
            "bound, which more training may raise."
        )
        return title, [verdict, _BEST_RESPONSE, *self._which_agent(), *remarks], sections

    def _answer(self) -> Answer:
        (response, target), bound = self.agents[:2], self.gain.low
        found = f"can be beaten by at least {bound:.2f}" if bound > 0 else "was not clearly beaten"
        sentence = (
            f"{target.name} {found}: the {response.name} has a margin of "
            f"{response.margin_in_words()}. More training may find more."
        )
        answer = super()._answer()
        return answer._replace(sentence=sentence, remarks=[*self._which_agent(), *answer.remarks])

    def _which_agent(self) -> list[str]:
        """Say which agent has the gain, where the run's folder as it loads is not that one."""
        if not (self.trial and self.folder):
            return []
        if self.trial.improved:
            return [f"The best response plays for margin: load it as {self.load_as}."]
        start = self.load_as or "the champion that it started from"
        return [
            f"That is the margin of {start}. The best response in {self.folder} did no better, "
            "and is not the one that is reported."
        ]
