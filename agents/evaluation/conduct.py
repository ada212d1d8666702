"""An entry's faults in a match or a tournament, and how results tell of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from golf_agents.evaluation.referee import FAULT_COUNTS, FaultReport
from golf_agents.evaluation.runner import Tally, event_counts
from golf_agents.players.base import Agent
from golf_agents.players.faults import EXIT, ILLEGAL, RAISE, START, TIMEOUT, UNREADABLE
from golf_agents.reports.document import Column, Section
from golf_env.support import counted

FAULTS = Column(
    "faults", "faults", digits=0, meaning="how often it failed to give a legal move in time"
)
_MEANINGS = {
    RAISE: "it raised an exception",
    ILLEGAL: "its action was against the rules",
    UNREADABLE: "its reply was no action's number",
    TIMEOUT: "it was too late",
    EXIT: "it exited",
    START: "it could not start",
    "withdrawn": "1 if it has no rank, and its games count for nobody",
}
_COLUMNS = [Column(key, key, digits=0, meaning=meaning) for key, meaning in _MEANINGS.items()]


@dataclass(frozen=True)
class Conduct:
    """An entry's faults by kind, the first of them, and why it was withdrawn, if it was."""

    counts: tuple[tuple[str, int], ...] = ()
    first_fault: FaultReport | None = None
    why_withdrawn: str | None = None

    @property
    def faults(self) -> Counter[str]:
        """How many faults of each kind it had."""
        return Counter(dict(self.counts))

    @property
    def withdrawn(self) -> bool:
        """Whether its games count for nobody."""
        return self.why_withdrawn is not None

    def to_dict(self) -> dict[str, Any]:
        """Return its keys of an agent's JSON."""
        plain: dict[str, Any] = {"faults": dict(self.counts), "withdrawn": self.withdrawn}
        if self.withdrawn:
            plain["why_withdrawn"] = self.why_withdrawn
        if self.first_fault:
            plain["first_fault"] = self.first_fault.to_dict()
        return plain


Entries: TypeAlias = Sequence[tuple[str, Conduct]]  # each with its name


def conduct_of(agent: Agent, tallies: Sequence[Tally]) -> Conduct:
    """Sum up an agent's faults. Games against a withdrawn one count only if it is one too."""
    job = tallies[0].job
    if job.referee is None:
        return Conduct()
    why_withdrawn = job.referee.why_withdrawn(agent)
    played = [tally for tally in tallies if any(a is agent for a in tally.job.lineup.agents)]
    played = [tally for tally in played if why_withdrawn or not tally.void]
    found = event_counts(agent, played)
    counts = tuple((kind, found[key]) for kind, key in FAULT_COUNTS.items() if found[key])
    reports = [
        report
        for tally in played
        for key, report in tally.first_faults.items()
        if tally.job.lineup.agents[key] is agent
    ]
    first = job.referee.saved(agent, reports[0]) if reports else None
    return Conduct(counts, first, why_withdrawn)


def fault_cells(conduct: Conduct, entries: Entries) -> dict[str, int]:
    """Return an entry's cell in the standings, which have that column only if any had a fault."""
    if any(other.counts for _, other in entries):
        return {FAULTS.key: conduct.faults.total()}
    return {}


def fault_sections(entries: Entries) -> list[Section]:
    """Return the table of faults by kind, if there were any."""
    rows = [
        (name, {"withdrawn": int(conduct.withdrawn), **conduct.faults})
        for name, conduct in entries
        if conduct.counts
    ]
    details = {}
    for name, conduct in entries:
        if first := conduct.first_fault:
            text = f"Position: {first.position}."
            if first.standard_error:
                text += f"\nThe end of its standard error:\n{first.standard_error}"
            details[f"The first fault of {name}"] = text
    return [Section("faults", "Faults, by kind", _COLUMNS, rows, details=details)] if rows else []


def fault_remarks(entries: Entries) -> list[str]:
    """Tell of each entry with a fault."""
    remarks = []
    for name, conduct in entries:
        if (first := conduct.first_fault) is None:
            continue
        kinds = ", ".join(f"{kind} {count:,}" for kind, count in conduct.counts)
        faults = f"{counted(conduct.faults.total(), 'fault')} ({kinds})"
        if conduct.withdrawn:
            remark = f"Withdrawn: {name}, as {conduct.why_withdrawn}. It had {faults}."
        else:
            remark = f"{name} had {faults}, for which random moves were played."
        remark += f" The first: it {first.problem}."
        remarks.append(f"{remark} Report: {first.report_path}" if first.report_path else remark)
    return remarks
